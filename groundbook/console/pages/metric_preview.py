"""Show the number: fragments for a metric's editor, and for the review of a metric or a rule."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from common.errors import ForbiddenError, InvalidError, NotFoundError
from governance.access import acting
from governance.content import Content
from governance.models import Role
from governance.queries import proposal_with_id
from groundbook.console.editing.forms import draft_from
from groundbook.console.views import ConsoleRequest, page, render
from knowledge.content import Metric
from knowledge.periods import Grain
from querying.impact import impact_of
from querying.preview import Comparison, Figure, PreviewRequest, preview_metric
from querying.rule_preview import compare_metric

_LABEL_FORMATS: Mapping[Grain, str] = {
    "week": "%d %b %Y",
    "month": "%b %Y",
    "quarter": "%b %Y",
    "year": "%b %Y",
}


@require_POST
@page(Role.EDITOR, in_transaction=False)
def draft_number(request: ConsoleRequest) -> HttpResponse:
    with acting(request.actor):
        draft = draft_from(request, "metric")
    return _show(request, draft)


@require_POST
@page(Role.EDITOR, in_transaction=False)
def proposal_number(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    with acting(request.actor):
        draft = proposal_with_id(request.actor, proposal_id).head.content
    return _show(request, draft)


@page()
def proposal_impact(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    proposal = proposal_with_id(request.actor, proposal_id)
    try:
        impact = impact_of(request.actor, proposal.id)
    except NotFoundError:
        return HttpResponse()
    return render(request, "console/reviews/impact.html", {"proposal": proposal, "impact": impact})


@require_POST
@page(Role.EDITOR, in_transaction=False)
def impact_number(request: ConsoleRequest, proposal_id: UUID, key: str) -> HttpResponse:
    context: dict[str, Any]
    try:
        comparison = compare_metric(request.actor, proposal_id, key)
    except (ForbiddenError, InvalidError) as refusal:
        context = {"refusal": str(refusal)}
    else:
        both = (comparison.live, comparison.proposed)
        context = {
            "figures": [(each, _summary(each)) for each in both if each],
            "change": _change(comparison),
        }
    with acting(request.actor):
        return render(request, "console/reviews/impact_number.html", context)


def _summary(figure: Figure) -> str:
    groups = (f"{group}: {_format_number(value)}" for group, value in figure.groups.items())
    return _format_number(figure.total) or "; ".join(groups) or "No value"


def _show(request: ConsoleRequest, draft: Content) -> HttpResponse:
    if not isinstance(draft, Metric):
        raise InvalidError("Only a metric has a number to show.")
    grain: Grain = next((each for each in _LABEL_FORMATS if each == request.GET.get("grain")), "month")
    comparison = preview_metric(request.actor, PreviewRequest(metric=draft, grain=grain))
    live = comparison.live
    figures = ({f"Live, version {live.version}": live} if live else {}) | {"Proposed": comparison.proposed}
    context = {
        "figures": [(name, figure, _format_number(figure.total)) for name, figure in figures.items()],
        "groups": _by_group(figures),
        "unit": draft.unit,
        "change": _change(comparison),
        "notes": list(dict.fromkeys(note for figure in figures.values() for note in figure.notes)),
        "grain": grain,
        "grains": list(_LABEL_FORMATS),
        **_chart(figures, grain),
    }
    with acting(request.actor):
        return render(request, "console/metrics/figures.html", context)


def _change(comparison: Comparison) -> str:
    before, after = comparison.live and comparison.live.total, comparison.proposed.total
    if not (isinstance(before, float) and isinstance(after, float)):
        return ""
    if before == after:
        return "The same total"
    share = f" ({(after - before) / abs(before):+.1%})" if before else ""
    return f"{'+' if after > before else ''}{_format_number(after - before)}{share}"


def _by_group(figures: Mapping[str, Figure]) -> list[tuple[str, list[str]]]:
    groups = dict.fromkeys(group for figure in figures.values() for group in figure.groups)
    return [
        (group, [_format_number(figure.groups.get(group)) for figure in figures.values()]) for group in groups
    ]


def _format_number(total: float | str | None) -> str:
    if not isinstance(total, float):
        return total or ""
    return f"{total:.3g}" if abs(total) < 1 else f"{total:,.2f}".removesuffix(".00")


def _chart(figures: Mapping[str, Figure], grain: Grain) -> dict[str, Any]:
    periods = sorted({period for figure in figures.values() for period in figure.series})
    return {
        "labels": [period.strftime(_LABEL_FORMATS[grain]) for period in periods],
        "series": {
            name: list(map(figure.series.get, periods)) for name, figure in figures.items() if figure.series
        },
    }


urlpatterns = [
    path("number/", draft_number, name="draft-number"),
    path("reviews/<uuid:proposal_id>/number/", proposal_number, name="proposal-number"),
    path("reviews/<uuid:proposal_id>/impact/", proposal_impact, name="proposal-impact"),
    path("reviews/<uuid:proposal_id>/impact/<str:key>/", impact_number, name="impact-number"),
]
