"""A batch, reviewed by owner with one decision for all that is ticked."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from common.errors import ForbiddenError, InvalidError
from governance import actions, queries
from governance.access import Actor
from governance.content import MAX_BODY
from governance.entries.inspection import ContentInspector
from governance.entries.kinds import Problem
from governance.entries.rebasing import bases_as_written
from governance.models import Basis, Member, Proposal, Reference, Role
from governance.review.authority import Panel, panels
from governance.review.roster import Roster
from groundbook.console.diffs import changed_fields
from groundbook.console.forms import TextField
from groundbook.console.views import ConsoleRequest, page, paginate, refusals_on, render
from interchange.origins import origin_warnings

PAGE_SIZE = 1_000
NO_OWNER = "(nobody)"


class BatchForm(forms.Form):
    verdict = forms.ChoiceField(choices=[("approve", "approve"), ("reject", "reject")])
    comment = TextField(required=False, max_length=MAX_BODY)

    def ticked(self) -> dict[UUID, int]:
        """Each box carries a proposal's id and the revision that was shown."""
        try:
            pairs = [value.split(":") for value in self.data.getlist("items")]  # type: ignore[attr-defined]
            found = {UUID(proposal_id): int(number) for proposal_id, number in pairs}
        except ValueError:
            raise InvalidError("The form is damaged. Reload the page.") from None
        if not found:
            raise InvalidError("Tick at least one entry.")
        return found


@dataclass(frozen=True)
class BatchItem:
    proposal: Proposal
    changed: list[str]
    problems: Sequence[Problem]
    basis: Basis | None  # on which this person could decide it
    stale: str  # why, if it is
    shortfalls: list[str]

    @property
    def value(self) -> str:
        return f"{self.proposal.id}:{self.proposal.head.number}"

    @property
    def is_ready(self) -> bool:
        """Ticked from the start. An admin's override never is."""
        is_sound = not self.stale and all(problem.severity != "error" for problem in self.problems)
        is_pending = self.proposal.state == Proposal.State.PENDING
        return is_sound and is_pending and self.basis not in (None, Basis.OVERRIDDEN)


@page()
def batch(request: ConsoleRequest, batch_id: UUID) -> HttpResponse:
    actor, form = request.actor, BatchForm(request.POST or None)
    found = queries.batch_with_id(actor, batch_id)
    if form.is_bound:
        actor.require_person(Role.EDITOR)
    every = queries.proposals(actor).filter(batch=found).order_by("entry__kind", "entry__key")
    still_open, roster = list(every.filter(state__in=Proposal.OPEN)), Roster(actor.workspace)
    owners = {each.id: _owner_of(each, roster) for each in still_open}
    counts = dict(sorted(Counter(owners.values()).items()))
    mine = (request.member.name, *request.member.teams.values_list("name", flat=True))
    owner = request.GET.get("owner", next((name for name in mine if name in counts), ""))
    rows = paginate(request, [each for each in still_open if owner in ("", owners[each.id])], PAGE_SIZE)
    if form.is_valid():
        with refusals_on(form):
            messages.success(request, _decide(actor, batch_id, form))
            _leave_out(request, batch_id, {each.id for each in rows} - form.ticked().keys())
            return redirect("console:batch", batch_id)

    items, left_out = _items(request, list(rows), still_open, roster), _left_out(request, batch_id)
    ready = (item.value for item in items if item.is_ready and str(item.proposal.id) not in left_out)
    context = {
        "title": found.title,
        "batch": found,
        "form": form,
        "states": every.order_by("state").values_list("state").annotate(Count("id")),
        "owners": counts,
        "owner": owner,
        "rows": rows if still_open else paginate(request, every),
        "items": items,
        "ticked": set(request.POST.getlist("items") if form.is_bound else ready),
        "shortfalls": list(dict.fromkeys(text for item in items for text in item.shortfalls)),
        "may_decide": any(item.basis for item in items),
    }
    return render(request, "console/reviews/batch.html", context)


def _decide(actor: Actor, batch_id: UUID, form: BatchForm) -> str:
    ticked, comment = form.ticked(), form.cleaned_data["comment"]
    if form.cleaned_data["verdict"] == "reject":
        return f"Rejected {len(actions.reject_batch(actor, batch_id, ticked, comment)):,}."
    approved = actions.approve_batch(actor, batch_id, ticked, comment)
    outcomes = {
        "Approved {:,}.": len(approved),
        "Of those, {:,} still await another approval.": sum(each.is_open for each in approved),
        "Left out {:,} more, built on entries that were left out.": len(ticked) - len(approved),
    }
    return " ".join(text.format(count) for text, count in outcomes.items() if count)


def _left_out(request: ConsoleRequest, batch_id: UUID) -> set[str]:
    return set(request.session.get(f"left-out {batch_id}", ()))


def _leave_out(request: ConsoleRequest, batch_id: UUID, ids: set[UUID]) -> None:
    """What a reviewer left out of a decision is not ticked for them again."""
    request.session[f"left-out {batch_id}"] = sorted(_left_out(request, batch_id) | set(map(str, ids)))


def _owner_of(proposal: Proposal, roster: Roster) -> str:
    """Its present owner, or for a new entry the one that it names."""
    named = roster.find(proposal.head.payload.get("owner") or "")
    return proposal.entry.owner_name or (named.name if named else NO_OWNER)


def _items(
    request: ConsoleRequest, shown: list[Proposal], still_open: list[Proposal], roster: Roster
) -> list[BatchItem]:
    actor = request.actor
    inspector = ContentInspector(actor, [each.head.content for each in still_open if not each.retires])
    referred = Reference.objects.filter(revision__in=[each.head_id for each in shown]).exclude(key="")
    inspector.lookup.preload(set(referred.values_list("key", flat=True)))
    bases, stale = bases_as_written(shown), queries.stale_proposals(actor, shown)
    panel = panels(actor, shown, roster)
    warnings = origin_warnings(actor, [each.head.content for each in shown if not each.retires])
    return [
        BatchItem(
            each,
            [spec.label.lower() for spec in changed_fields(bases[each.id], each.head.content)]
            if each.id in bases
            else [],
            () if each.retires else (*inspector.inspect(each.entry.key).problems, *warnings[each.entry.key]),
            _basis(panel[each.id], request.member),
            stale.get(each.id, ""),
            panel[each.id].shortfalls,
        )
        for each in shown
    ]


def _basis(panel: Panel, member: Member) -> Basis | None:
    with suppress(ForbiddenError):
        return panel.basis_for(member)
    return None


urlpatterns = [path("reviews/batches/<uuid:batch_id>/", batch, name="batch")]
