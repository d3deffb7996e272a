"""`compare`: each metric again, as it was a while before."""

from collections.abc import Mapping

from dateutil.relativedelta import relativedelta

from common.errors import InvalidError
from knowledge.compiler.measures import Part, expand
from knowledge.compiler.ranges import ONE_DAY
from knowledge.compiler.request import PREVIOUS, MetricRequest
from knowledge.content import Metric
from knowledge.periods import Span

_EARLIER = "compare"  # the key of a formula that stands only here


def earlier_parts(request: MetricRequest, definitions: Mapping[str, Metric]) -> dict[str, Part]:
    """Return each of the request's metrics with the offset that it asks for, by the name of its column."""
    if not request.compare:
        return {}
    offset = str(_span(request))

    def earlier(key: str) -> Part:
        name = f"{_EARLIER} on {key}"
        formula = Metric.model_construct(key=name, title=name, formula=f"{{{key}}}", offset=offset)
        return expand(name, {**definitions, name: formula})

    return {f"{key}_previous": earlier(key) for key in request.metrics}


def _span(request: MetricRequest) -> Span:
    if request.compare != PREVIOUS:
        return Span.parse(request.compare or "")
    if grain := request.calendar_grain:
        return Span(1, grain)
    if not (request.start and request.end):
        raise InvalidError(f"To compare with the {PREVIOUS}, give a grain, or a start and an end.")
    length = relativedelta(request.end + ONE_DAY, request.start)
    is_months = request.start.day == 1 and not length.days
    span = (
        Span(12 * length.years + length.months, "month")
        if is_months
        else Span((request.end - request.start).days + 1, "day")
    )
    try:
        return Span.parse(str(span))
    except ValueError:
        raise InvalidError(
            f"The range is too long to compare with its {PREVIOUS}. Use whole months."
        ) from None
