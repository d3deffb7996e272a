"""Count the rows: a fragment for the editor and the review of a dimension or segment."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from common.errors import InvalidError
from governance.access import acting
from governance.content import Content
from governance.models import Role
from governance.queries import proposal_with_id
from groundbook.console.editing.forms import draft_from
from groundbook.console.results import Cell, cell_of
from groundbook.console.views import ConsoleRequest, page, render
from knowledge.row_expressions import Dimension, Segment
from querying.value_counts import ValueCountRequest, ValueCounts, count_values


class CountedValue(NamedTuple):
    label: Cell
    counts: list[int | None]  # by each definition; None where it is not known
    change: str


@require_POST
@page(Role.EDITOR, in_transaction=False)
def draft_counts(request: ConsoleRequest, kind: str) -> HttpResponse:
    with acting(request.actor):
        draft = draft_from(request, kind)
    return _show(request, draft)


@require_POST
@page(Role.EDITOR, in_transaction=False)
def proposal_counts(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    with acting(request.actor):
        draft = proposal_with_id(request.actor, proposal_id).head.content
    return _show(request, draft)


def _show(request: ConsoleRequest, draft: Content) -> HttpResponse:
    if not isinstance(draft, Dimension | Segment):
        raise InvalidError("Only a dimension or a segment has values to count.")
    comparison = count_values(request.actor, ValueCountRequest(entry=draft))
    live = comparison.live
    sides = ({f"Live, version {live.version}": live} if live else {}) | {"Proposed": comparison.proposed}
    context = {
        "sides": sides,
        "values": list(_side_by_side(list(sides.values()), is_segment=isinstance(draft, Segment))),
        "notes": list(dict.fromkeys(note for side in sides.values() for note in side.notes)),
    }
    with acting(request.actor):
        return render(request, "console/metrics/value_counts.html", context)


def _side_by_side(sides: list[ValueCounts], *, is_segment: bool) -> Iterator[CountedValue]:
    """Yield the draft's values in its order, then those that only the live definition has."""
    names = {True: "In the segment", False: "Not in it"} if is_segment else {}
    by_label = [
        {cell_of(names[each.value] if names else each.value): each.rows for each in side.counts}
        for side in sides
    ]
    always = map(cell_of, names.values()) if any(by_label) else ()  # an empty segment is worth seeing
    for label in dict.fromkeys((*always, *(label for found in reversed(by_label) for label in found))):
        counts = [
            found.get(label, None if side.error or side.truncated else 0)
            for side, found in zip(sides, by_label, strict=True)
        ]
        match counts:
            case [int(before), int(after)] if before != after:
                yield CountedValue(label, counts, f"{after - before:+,}")
            case _:
                yield CountedValue(label, counts, "")


urlpatterns = [
    path("entries/-/counts/<kind>/", draft_counts, name="draft-counts"),
    path("reviews/<uuid:proposal_id>/counts/", proposal_counts, name="proposal-counts"),
]
