from ninja import Router

from groundbook.api.middleware import ApiRequest
from knowledge.compiler import MetricRequest
from knowledge.preview import Comparison, PreviewRequest, preview_metric
from knowledge.queries import CompiledMetrics, compile_metrics

router = Router(tags=["Metrics"])


@router.post("metrics/query", response=CompiledMetrics)
def query_metrics(request: ApiRequest, body: MetricRequest) -> CompiledMetrics:
    """SQL for approved metrics, in their source's dialect. Groundbook does not run it."""
    return compile_metrics(request.actor, body)


@router.post("metrics/preview", response=Comparison)
def show_the_number(request: ApiRequest, body: PreviewRequest) -> Comparison:
    """Run a draft and the live definition against the warehouse. For people only; nothing is stored."""
    return preview_metric(request.actor, body)
