"""Approved entries: the list, one entry's page, and looking after it."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import path
from django.utils import timezone

from common.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from corrections.queries import hits_of
from governance import actions, queries
from governance.access import Actor
from governance.entries.kinds import all_kinds, kind_named
from governance.entries.rebasing import bases_as_written
from governance.models import Alert, Entry, Proposal, Publication, Reference, Revision, Role
from governance.queries import EntryState
from governance.receipts.queries import times_served
from governance.review.authority import basis_to_manage
from governance.review.roster import Roster
from groundbook.console.diffs import FieldChange, as_text, compare
from groundbook.console.forms import choices_of
from groundbook.console.navigation import NavItem
from groundbook.console.queries import owner_choices, source_names
from groundbook.console.views import ConsoleRequest, action, back, page, paginate, render
from interchange.following import restored
from interchange.merging import fingerprint
from interchange.models import ImportedEntry
from interchange.origins import followed
from playbooks.queries import track_record
from schema_recall.joins import TableRef
from sql_analysis.catalog import TableName

_RECENT = timedelta(days=30)
_VERSIONS_PER_PAGE = 10
_MOST_LISTED = 20


class EntryFilters(forms.Form):
    search = forms.CharField(required=False, max_length=200)
    kind = forms.CharField(required=False)
    owner = forms.CharField(required=False)
    source = forms.CharField(required=False)
    state = forms.CharField(required=False)

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request.GET)
        options: dict[str, list[Any]] = {
            "kind": [("", "Any kind"), *((kind.name, kind.label) for kind in all_kinds())],
            "owner": [("", "Any owner"), *owner_choices(request.actor)],
            "source": choices_of(source_names(request.actor), "Any source"),
            "state": [("", "Any state"), *EntryState.choices],
        }
        for name, choices in options.items():
            self.fields[name].widget = forms.Select({"aria-label": name.capitalize()}, choices)
        self.fields["search"].widget = forms.SearchInput(
            {"aria-label": "Search", "placeholder": "Search titles, synonyms and text", "maxlength": 200}
        )


@page()
def entries(request: ConsoleRequest) -> HttpResponse:
    filters = EntryFilters(request)
    if not filters.is_valid():
        raise InvalidError("A search has at most 200 characters.")
    found = queries.entries(request.actor, **filters.cleaned_data)
    context = {
        "title": "Entries",
        "filters": filters,
        "is_filtered": any(filters.cleaned_data.values()),
        "rows": paginate(request, found.order_by(Lower("revision__title"), "entry__key")),
    }
    return render(request, "console/entries/list.html", context)


@page()
def entry(request: ConsoleRequest, key: str) -> HttpResponse:
    actor = request.actor
    identity = queries.entry_named(actor, key)
    proposals = queries.proposals(actor).filter(entry=identity)
    version = queries.entries(actor).filter(entry=identity).first()
    if version is None:
        if proposal := proposals.first():
            return redirect("console:proposal", proposal.id)
        raise NotFoundError(f"No entry with the key {key!r} is served.")  # its proposals are hidden
    roster = Roster(actor.workspace)
    references = list(version.revision.references.select_related("source").order_by("table", "column"))
    context = {
        "title": version.revision.title,
        "version": version,
        "entry": identity,
        "alerts": Alert.objects.filter(entry=identity).exclude(
            reason__in=[*EntryState.values, Alert.Reason.DIVERGED]
        ),
        "origins": [_origin(record, version) for record in followed(actor, key)],
        "scheduled": queries.unended(actor, timezone.now()).filter(
            entry=identity, starts_at__gt=version.starts_at
        ),
        "open_proposals": proposals.filter(state__in=Proposal.OPEN)[:_MOST_LISTED],
        "reads": _by_table(references),
        "builds_on": queries.entries(actor).filter(entry__key__in=[each.key for each in references]),
        "dependents": queries.dependents(actor, key),
        "may_maintain": _may_maintain(actor, version, roster),
        "renewed_expiry": actions.renewed_expiry(version, roster, timezone.now()),
        "owners": owner_choices(actor),
        **_history(request, key),
        **_usage(actor, identity),
    }
    return render(request, "console/entries/entry.html", context)


@action(Role.EDITOR)
def renew(request: ConsoleRequest) -> HttpResponse:
    """One entry by its button, or all that are ticked."""
    keys = request.POST.getlist("only") or request.POST.getlist("keys")
    if not keys:
        raise InvalidError("Tick the entries that still hold.")
    before = dict(
        queries.entries(request.actor).filter(entry__key__in=keys).values_list("entry", "expires_at")
    )
    renewed = actions.renew(request.actor, keys)
    moved = [
        f" {each.revision.title} now expires on {_day(each.expires_at)}, not {_day(before[each.entry_id])}."
        for each in renewed
        if each.expires_at != before[each.entry_id]
    ]
    if more := moved[_MOST_LISTED:]:
        moved[_MOST_LISTED:] = [f" The expiry of {len(more)} more is moved too."]
    messages.success(request, f"Renewed {len(renewed)} entr{pluralize(renewed, 'y,ies')}.{''.join(moved)}")
    return back(request)


@action(Role.EDITOR)
def revert(request: ConsoleRequest, key: str, version: int) -> HttpResponse:
    proposal = actions.revert(request.actor, key, version)
    messages.success(request, f"Going back to version {version} is proposed. It is reviewed like any edit.")
    return redirect("console:proposal", proposal.id)


@action(Role.EDITOR)
def transfer(request: ConsoleRequest, key: str) -> HttpResponse:
    moved = actions.transfer(request.actor, key, request.POST.get("owner", ""))
    messages.success(request, f"{moved.owner_name} owns it now.")
    return redirect("console:entry", key)


@action(Role.EDITOR)
def retire(request: ConsoleRequest, key: str) -> HttpResponse:
    actions.retire(request.actor, key)
    messages.success(request, "Retired. Agents no longer get it.")
    return redirect("console:entry", key)


@action(Role.ADMIN)
def erase(request: ConsoleRequest, key: str) -> HttpResponse:
    actions.erase(request.actor, key)
    messages.success(request, f"The text of {key} is erased.")
    return redirect("console:entries")


def _day(moment: datetime | None) -> str:
    return as_text(moment and timezone.localdate(moment))


def _may_maintain(actor: Actor, version: Publication, roster: Roster) -> bool:
    with suppress(ForbiddenError):
        return bool(basis_to_manage(actor, version, roster))
    return False


def _origin(record: ImportedEntry, version: Publication) -> dict[str, Any]:
    """Return an origin, with what restoring its file's version would change."""
    with suppress(ConflictError):
        content = restored(record, version.content)
        return {"record": record, "changes": compare(version.content, content), "seen": fingerprint(content)}
    return {"record": record}


def _by_table(references: list[Reference]) -> list[tuple[TableRef, list[Reference]]]:
    """Each table with its references: its own first, then its columns'."""
    grouped = defaultdict(list)
    for each in references:
        if each.source:
            grouped[TableRef(each.source.name, TableName(each.database, each.schema, each.table))].append(
                each
            )
    return list(grouped.items())


def _history(request: ConsoleRequest, key: str) -> dict[str, Any]:
    history = queries.history(request.actor, key)
    rows = paginate(request, history, _VERSIONS_PER_PAGE)
    with_older = list(history[max(rows.start_index() - 1, 0) : rows.end_index() + 1])
    pairs = zip_longest(with_older[:_VERSIONS_PER_PAGE], with_older[1:])
    made = list(queries.proposals(request.actor).filter(id__in=[each.proposal_id for each in with_older]))
    bases, base_ids = bases_as_written(made), {each.id: each.base_id for each in made}

    def changes(new: Revision, old: Revision) -> list[FieldChange]:
        """Renewals and transfers between the two are no part of the newer one's edit."""
        is_its_base = base_ids.get(new.proposal_id) == old.id
        return compare(bases[new.proposal_id] if is_its_base else old.content, new.content)

    return {
        "rows": rows,
        "history": [
            (new, old, old and changes(new, old), range(old.number + 1 if old else 1, new.number))
            for new, old in pairs
        ],
    }


def _usage(actor: Actor, identity: Entry) -> dict[str, Any]:
    key = identity.key
    return {
        "served": times_served(actor, key=key).get(identity.id, 0),
        "served_lately": times_served(actor, timezone.now() - _RECENT, key).get(identity.id, 0),
        "track_record": track_record(actor, key) if kind_named(identity.kind).has_outcomes else None,
        "hits": hits_of(actor, key),
    }


navigation = [NavItem("Entries", "entries", "menu_book", order=20)]
urlpatterns = [
    path("entries/", entries, name="entries"),
    path("entries/-/renew/", renew, name="renew"),
    path("entries/<key>/", entry, name="entry"),
    path("entries/<key>/revert/<int:version>/", revert, name="revert"),
    path("entries/<key>/transfer/", transfer, name="transfer"),
    path("entries/<key>/retire/", retire, name="retire"),
    path("entries/<key>/erase/", erase, name="erase"),
]
