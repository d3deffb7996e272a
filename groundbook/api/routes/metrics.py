from groundbook.api.views import ApiRequest, WorkspaceViewSet
from querying import running
from querying.preview import Comparison, PreviewRequest, preview_metric
from querying.running import MetricAnswer, MetricRunRequest


class MetricViewSet(WorkspaceViewSet):
    tag = "Metrics"

    def query_metrics(self, request: ApiRequest, body: MetricRunRequest) -> MetricAnswer:
        """SQL for approved metrics, in their source's dialect. With `run`, its rows too."""
        if body.run:
            self.end_transaction()
        return running.query_metrics(request.actor, body)

    def show_the_number(self, request: ApiRequest, body: PreviewRequest) -> Comparison:
        """Run a draft and the live definition against the warehouse. For people only; nothing is stored."""
        self.end_transaction()
        return preview_metric(request.actor, body)
