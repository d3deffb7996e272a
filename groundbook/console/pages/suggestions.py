"""The inbox of suggested entries, and the gaps beside it."""

from collections import Counter
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from common.errors import InvalidError
from governance.access import acting
from governance.entries.inspection import inspect_content
from governance.entries.kinds import all_kinds
from governance.models import Role
from governance.queries import entries
from groundbook.console.editing.forms import ContentForm
from groundbook.console.editing.initial_state import InitialState
from groundbook.console.navigation import NavItem
from groundbook.console.views import ConsoleRequest, action, back, page, paginate, refusals_on, render
from schema_recall.models import Connection
from suggestions import actions, queries
from suggestions.actions.deciding import reason_for
from suggestions.gaps import gaps

_TYPES = {
    "conflict": "Conflicts",
    "disagreement": "Disagreements",
    "metric": "Metrics",
    "dimension": "Dimensions",
    "segment": "Segments",
    "rule": "Rules",
    "join": "Joins",
    "codes": "Codes",
    "old-table": "Old tables",
    "verified-query": "Verified queries",
}


@page()
def suggestion_list(request: ConsoleRequest) -> HttpResponse:
    found, chosen = queries.inbox(request.actor), request.GET.get("type", "")
    counts = Counter(each.row.type for each in found)
    connected = Connection.objects.filter(workspace=request.actor.workspace)
    context = {
        "title": "Suggestions",
        "rows": paginate(request, [each for each in found if chosen in ("", each.row.type)]),
        "types": [
            ("", "All", len(found)),
            *((n, label, counts[n]) for n, label in _TYPES.items() if counts[n]),
        ],
        "chosen": chosen,
        "connected": set(connected.values_list("source", flat=True)),
        "has_several_sources": len({each.row.source_id for each in found}) > 1,
        "is_drafting": queries.is_drafting(request.actor),
    }
    return render(request, "console/suggestions/inbox.html", context)


@action(Role.EDITOR)
def decide_ticked(request: ConsoleRequest) -> HttpResponse:
    try:
        ids = {UUID(text) for text in request.POST.getlist("ids")}
    except ValueError as error:
        raise InvalidError("Tick suggestions in the list.") from error
    if request.POST.get("verdict") == "dismiss":
        actions.dismiss(request.actor, ids)
        messages.success(request, f"Dismissed {len(ids)} for good.")
        return back(request)
    batch = actions.propose_suggestions(request.actor, ids)
    messages.success(request, "Sent for review. Agents get them once they are approved.")
    return redirect("console:batch", batch.id)


@action(Role.EDITOR)
def propose_suggestion(request: ConsoleRequest, suggestion_id: UUID) -> HttpResponse:
    proposal = actions.propose_suggestion(request.actor, suggestion_id, alternative=_alternative(request))
    messages.success(request, f"{proposal.head.title} is sent for review.")
    return back(request)


@action(Role.EDITOR)
def dismiss_suggestion(request: ConsoleRequest, suggestion_id: UUID) -> HttpResponse:
    actions.dismiss(request.actor, [suggestion_id])
    messages.success(request, "Dismissed for good.")
    return back(request)


@page(Role.EDITOR)
def edit_suggestion(request: ConsoleRequest, suggestion_id: UUID) -> HttpResponse:
    actor = request.actor
    suggestion = queries.suggestion_with_id(actor, suggestion_id)
    if suggestion.approved:
        raise InvalidError("Propose one of its ways, and then edit that proposal.")
    content = suggestion.alternative(_alternative(request))
    initial = dict(content) | {"owner": request.member.name, "reason": reason_for(suggestion)}
    start = InitialState(content.kind)
    form = ContentForm(actor, start, request.POST or None, initial=initial)
    if form.is_valid():
        if entries(actor).filter(entry__key=form.content.key).exists():
            form.add_error("key", f"An entry has the key {form.content.key}. Choose another.")
        for problem in inspect_content(actor, form.content).errors:
            form.add_error(problem.field if problem.field in form.fields else None, problem.message)
    if form.is_valid():
        why: dict[str, Any] = {name: form.cleaned_data[name] for name in ("reason", "evidence")}
        with refusals_on(form):
            proposal = actions.propose_suggestion(actor, suggestion_id, edited=form.content, **why)
            messages.success(request, f"{proposal.head.title} is sent for review.")
            return redirect("console:suggestions")
    context = {"title": "Edit a suggestion", "form": form, "start": start}
    return render(request, "console/editor/editor.html", context)


@require_POST
@page(Role.EDITOR, in_transaction=False)
def suggested_numbers(request: ConsoleRequest, suggestion_id: UUID) -> HttpResponse:
    with acting(request.actor):
        suggestion = queries.suggestion_with_id(request.actor, suggestion_id)
    figures = queries.figures_of(request.actor, suggestion)
    with acting(request.actor):
        return render(
            request, "console/suggestions/numbers.html", {"figures": figures, "approved": suggestion.approved}
        )


@action(Role.EDITOR)
def draft_again(request: ConsoleRequest) -> HttpResponse:
    actions.request_drafting(request.actor)
    return back(request)


@page()
def gap_list(request: ConsoleRequest) -> HttpResponse:
    context = {"title": "Suggestions", "rows": paginate(request, gaps(request.actor)), "kinds": all_kinds()}
    return render(request, "console/suggestions/gaps.html", context)


def _alternative(request: ConsoleRequest) -> int:
    try:
        return forms.IntegerField(required=False).clean(request.GET.get("alternative")) or 0
    except forms.ValidationError as error:
        raise InvalidError("Choose one of its alternatives.") from error


navigation = [NavItem("Suggestions", "suggestions", "lightbulb", order=15)]
urlpatterns = [
    path("suggestions/", suggestion_list, name="suggestions"),
    path("suggestions/gaps/", gap_list, name="gaps"),
    path("suggestions/decide/", decide_ticked, name="decide-suggestions"),
    path("suggestions/draft/", draft_again, name="draft-suggestions"),
    path("suggestions/<uuid:suggestion_id>/edit/", edit_suggestion, name="edit-suggestion"),
    path("suggestions/<uuid:suggestion_id>/propose/", propose_suggestion, name="propose-suggestion"),
    path("suggestions/<uuid:suggestion_id>/dismiss/", dismiss_suggestion, name="dismiss-suggestion"),
    path("suggestions/<uuid:suggestion_id>/numbers/", suggested_numbers, name="suggested-numbers"),
]
