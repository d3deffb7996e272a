"""Proposals: the queue, and the page on which one is decided."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone

from common.errors import ForbiddenError, NotFoundError
from corrections.queries import reports_on
from governance import actions, queries
from governance.access import Actor
from governance.content import MAX_BODY
from governance.entries.rebasing import bases_as_written, rebase
from governance.models import Proposal, Role
from governance.review.authority import panels
from groundbook.console.diffs import FieldChange, compare, compare_texts
from groundbook.console.editing.checks import check
from groundbook.console.forms import TextField
from groundbook.console.navigation import NavItem
from groundbook.console.queries import one_per_batch, review_rows, version_replaced_by
from groundbook.console.timeline import timeline_of
from groundbook.console.views import ConsoleRequest, page, paginate, refusals_on, render
from knowledge.join_faults import is_testable
from retrieval.review.previews import before_and_after

_TABS = {"yours": "For you to review", "proposed": "Proposed by you", "open": "All open", "closed": "Closed"}
_MOST_REPORTS = 50


class DecisionForm(forms.Form):
    verdict = forms.ChoiceField(
        choices=[(name, name) for name in ("approve", "request-changes", "reject", "comment", "withdraw")]
    )
    revision = forms.IntegerField()
    comment = TextField(required=False, max_length=MAX_BODY, widget=forms.Textarea({"rows": 3}))


@page()
def reviews(request: ConsoleRequest) -> HttpResponse:
    actor, tab = (
        request.actor,
        request.GET.get("tab", "yours" if request.member.has_role(Role.EDITOR) else "open"),
    )
    if tab not in _TABS:
        raise NotFoundError("There is no such list of proposals.")
    every = queries.proposals(actor)
    narrowed = {
        "proposed": every.filter(author=request.member),
        "open": every.filter(state__in=Proposal.OPEN),
        "closed": every.exclude(state__in=Proposal.OPEN).order_by("-closed_at", "id"),
    }
    found = queries.awaiting_review(actor) if tab == "yours" else narrowed[tab]
    rows = paginate(request, one_per_batch(found))
    context = {"title": "Reviews", "tabs": _TABS, "tab": tab, "rows": rows}
    return render(request, "console/reviews/list.html", context | {"reviews": review_rows(actor, list(rows))})


@page()
def proposal(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    actor, form = request.actor, DecisionForm(request.POST or None)
    if form.is_bound:
        actor.require_person(Role.EDITOR)
    if form.is_valid():
        with refusals_on(form):
            messages.success(request, _decide(actor, proposal_id, **form.cleaned_data))
            return redirect("console:proposal", proposal_id)
    found = queries.proposal_with_id(actor, proposal_id)
    context = {
        "title": found.head.title,
        "proposal": found,
        "decision": form,
        "has_join": not found.retires and is_testable(found.head.content),
        "timeline": timeline_of(found),
        "dependents": queries.dependents(actor, found.entry.key),
        "reports": reports_on(actor, found.entry.key)[:_MOST_REPORTS],
        **_difference(actor, found),
        **(_approval_status(request, found) if found.is_open else {}),
    }
    return render(request, "console/reviews/proposal.html", context)


@page()
def proposal_changes(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    found = queries.proposal_with_id(request.actor, proposal_id)
    return render(
        request, "console/reviews/changes.html", {"proposal": found, **_difference(request.actor, found)}
    )


@page()
def proposal_preview(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    found = queries.proposal_with_id(request.actor, proposal_id)
    preview = before_and_after(request.actor, found, request.GET.get("question", ""))
    context = {
        "proposal": found,
        "preview": preview,
        "changes": [FieldChange("", is_code=True, hunks=compare_texts(preview.before, preview.after))],
    }
    return render(request, "console/reviews/preview.html", context)


def _decide(actor: Actor, proposal_id: UUID, verdict: str, revision: int, comment: str) -> str:
    """Returns what to tell the person."""
    match verdict:
        case "approve":
            waits = actions.approve(actor, proposal_id, revision, comment).is_open
            return "Your approval is recorded. It needs another." if waits else "Approved."
        case "request-changes":
            actions.request_changes(actor, proposal_id, revision, comment)
            return "Sent back to its author."
        case "reject":
            actions.reject(actor, proposal_id, revision, comment)
            return "Rejected."
        case "withdraw":
            if comment:
                actions.comment(actor, proposal_id, comment)
            actions.withdraw(actor, proposal_id)
            return "Withdrawn."
    actions.comment(actor, proposal_id, comment)
    return "Your comment is added."


def _difference(actor: Actor, found: Proposal) -> dict[str, Any]:
    """Only what its author changed: against the live version, or once closed, against its base."""
    live = version_replaced_by(actor, found) if found.is_open else None
    older, proposed = live.revision if live else found.base, found.head.content
    if older is None or found.retires:
        return {"older": None, "proposed": proposed}
    before = base = bases_as_written([found]).get(found.id)
    if live:
        before, proposed = live.content, rebase(base, proposed, live.content)[0] if base else proposed
    assert before is not None
    return {"older": older, "proposed": proposed, "changes": compare(before, proposed)}


def _approval_status(request: ConsoleRequest, found: Proposal) -> dict[str, Any]:
    """Who is waited for, and what this person may do."""
    actor, member = request.actor, request.member
    panel = panels(actor, [found])[found.id]
    others = sorted(person.name for person in panel.awaited - {member})
    basis, now = panel.approvals.get(member), timezone.now()
    start = max(now, found.head.valid_from or now)
    with suppress(ForbiddenError):
        basis = panel.basis_for(member)
    return {
        "checks": None if found.retires else check(actor, found.head.content),
        "obstacle": actions.obstacle_to_approval(actor, found),
        "awaited": ["you", *others] if member in panel.awaited else others,
        "basis": basis,
        "panel": panel,
        "stale": queries.stale_proposals(actor, [found]).get(found.id),
        "revives": not found.base_id and queries.entries(actor, state="retired").filter(entry=found.entry),
        "followed_by": queries.unended(actor, start).filter(entry=found.entry, starts_at__gt=start),
        "may_withdraw": actor.is_admin or found.author == member,
    }


navigation = [NavItem("Reviews", "reviews", "rate_review", order=10)]
urlpatterns = [
    path("reviews/", reviews, name="reviews"),
    path("reviews/<uuid:proposal_id>/", proposal, name="proposal"),
    path("reviews/<uuid:proposal_id>/changes/", proposal_changes, name="proposal-changes"),
    path("reviews/<uuid:proposal_id>/preview/", proposal_preview, name="proposal-preview"),
]
