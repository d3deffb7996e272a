"""Writing a new entry, an edit, or a proposal's next revision."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

from governance import actions
from governance.access import lock_knowledge
from governance.content import Content
from governance.entries.inspection import inspect_content
from governance.entries.kinds import kind_named
from governance.entries.lookup import Lookup
from governance.models import Proposal, Role
from governance.queries import entries, proposals
from groundbook.console.diffs import changed_fields
from groundbook.console.editing import initial_state, pickers
from groundbook.console.editing.checks import check
from groundbook.console.editing.forms import ContentForm, draft_form
from groundbook.console.editing.initial_state import InitialState
from groundbook.console.forms import validated
from groundbook.console.queries import source_names
from groundbook.console.templatetags.console import kind_label
from groundbook.console.timeline import requested_changes
from groundbook.console.views import ConsoleRequest, page, refusals_on, render
from knowledge.groupings import GroupingFinder
from sql_analysis import quote_name

_MOST_COLUMNS = 100
_WHY = ("reason", "evidence")


@page(Role.EDITOR)
def new_entry(request: ConsoleRequest, kind: str) -> HttpResponse:
    """The query string fills fields in."""
    _lock_to_send(request)
    sources = source_names(request.actor)
    initial = {"owner": request.member.name, "source": sources[0] if len(sources) == 1 else None}
    return _edit(request, InitialState(kind), initial | request.GET.dict())


@page(Role.EDITOR)
def edit_entry(request: ConsoleRequest, key: str) -> HttpResponse:
    _lock_to_send(request)
    return _edit(request, initial_state.from_entry(request.actor, key), {})


@page(Role.EDITOR)
def revise_proposal(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    _lock_to_send(request)
    return _edit(request, initial_state.from_proposal(request.actor, proposal_id), {})


@require_POST
@page(Role.EDITOR)
def check_draft(request: ConsoleRequest, kind: str) -> HttpResponse:
    form = draft_form(request, kind)
    is_new, is_untitled = "new" in request.GET, not request.POST.get("title", "").strip()
    context: dict[str, Any] = {"form": form, "checks": None, "is_untitled": is_untitled}
    if form.is_valid():
        context["checks"] = checks = check(request.actor, form.content, is_new=is_new)
        context["open_proposal"] = (
            _open_proposal(request, form.content.key) if is_new and not is_untitled else None
        )
        context["problems"] = checks.inspection.problems
    if found := pickers.table_named(
        request.actor, request.POST.get("source", ""), request.POST.get("table", "")
    ):
        table, catalog = found
        columns = [(each, quote_name(each.name, catalog.dialect)) for each in table.columns[:_MOST_COLUMNS]]
        context |= {"table": table, "columns": columns}
        if kind_named(kind).is_computed:
            keys = GroupingFinder(Lookup(request.actor)).keys_on([table.full_name], catalog)
            others = sorted({key for each in keys.values() for key in each} - {request.POST.get("key")})
            context["computed"] = [(key, quote_name(key, catalog.dialect)) for key in others[:_MOST_COLUMNS]]
    return render(request, "console/editor/checked.html", context)


@page(Role.EDITOR)
def suggest(request: ConsoleRequest) -> HttpResponse:
    asked = (request.GET.get(name, "")[:500] for name in ("wanted", "typed", "source", "table"))
    return JsonResponse({"suggestions": pickers.suggestions(request.actor, *asked)})


def _open_proposal(request: ConsoleRequest, key: str) -> Proposal | None:
    return proposals(request.actor).filter(entry__key__iexact=key, state__in=Proposal.OPEN).first()


def _edit(request: ConsoleRequest, start: InitialState, initial: dict[str, Any]) -> HttpResponse:
    actor = request.actor
    form = ContentForm(actor, start, request.POST or None, initial=initial)
    is_stale = has_errors = False
    if form.is_valid():
        if start.content:
            start = initial_state.carried_over(actor, start, form.base, form.content)
        content = start.content or form.content
        if is_stale := start.needs_a_look or start.was_retired:
            form = ContentForm(actor, start, initial={name: form.cleaned_data[name] for name in _WHY})
        elif validated(form, type(content), dict(content)) and _is_a_change(request, start, form, content):
            has_errors = "anyway" not in request.POST and _has_errors(request, form, content)
            if not has_errors:
                with refusals_on(form):
                    return redirect("console:proposal", _submit(request, start, form, content).id)
    context = {
        "title": f"Edit {start.content.title}" if start.content else f"New {kind_label(start.kind).lower()}",
        "form": form,
        "start": start,
        "is_stale": is_stale,
        "has_errors": has_errors,
        "is_scheduled": start.live and start.live.starts_at > timezone.now(),
        "requested": requested_changes(start.proposal) if start.proposal else [],
    }
    return render(request, "console/editor/editor.html", context)


def _is_a_change(request: ConsoleRequest, start: InitialState, form: ContentForm, content: Content) -> bool:
    if start.content is None:
        if taken := entries(request.actor).filter(entry__key__iexact=content.key).first():
            form.add_error(
                "key", f"An entry has the key {taken.entry.key}. Edit that one, or choose another key."
            )
        elif other := _open_proposal(request, content.key):
            form.add_error(
                "key",
                f"{other.author or 'Groundbook'} has proposed “{other.head.title}” under the key "
                f"{other.entry.key}. Revise that proposal, or choose another key.",
            )
    elif start.live and not changed_fields(start.live.content, content):
        if kind_named(content.kind).would_change_if_approved_again(content, Lookup(request.actor)):
            return not form.errors
        advice = " You can withdraw the proposal." if start.proposal else ""
        form.add_error(None, f"Nothing differs from the live version.{advice}")
    return not form.errors


def _has_errors(request: ConsoleRequest, form: ContentForm, content: Content) -> bool:
    for problem in inspect_content(request.actor, content).errors:
        form.add_error(problem.field if problem.field in form.fields else None, problem.message)
    return bool(form.errors)


def _submit(request: ConsoleRequest, start: InitialState, form: ContentForm, content: Content) -> Proposal:
    why = {name: form.cleaned_data[name] for name in _WHY}
    if start.proposal:
        proposal = actions.revise(request.actor, start.proposal.id, content, rebased=True, **why)
    else:
        proposal = actions.propose(request.actor, content, rebased=True, **why)
    owned = ""
    if start.content is None and content.owner:
        owned = f" {'You' if content.owner == request.member.name else content.owner} will own it."
    messages.success(request, f"Sent for review. Agents get it once it is approved.{owned}")
    return proposal


def _lock_to_send(request: ConsoleRequest) -> None:
    """So that nothing changes between the merge and the proposal."""
    if request.method == "POST":
        lock_knowledge(request.actor)


urlpatterns = [
    path("entries/-/new/<kind>/", new_entry, name="new-entry"),
    path("entries/-/check/<kind>/", check_draft, name="check-draft"),
    path("entries/-/suggest/", suggest, name="suggest"),
    path("entries/<key>/edit/", edit_entry, name="edit-entry"),
    path("reviews/<uuid:proposal_id>/revise/", revise_proposal, name="revise"),
]
