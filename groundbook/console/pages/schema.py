"""Sources, their tables and their joins."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from common.errors import InvalidError
from governance import actions, queries
from governance.models import Reference, Role
from groundbook.console.join_diagram import draw
from groundbook.console.navigation import NavItem, Section
from groundbook.console.schema_browser import SchemaBrowser
from groundbook.console.views import ConsoleRequest, action, back, is_fragment, page, paginate, render
from interchange.actions import description_key
from schema_recall.actions import request_sync
from schema_recall.joins import TableRef
from schema_recall.queries import source_overview, sources
from sql_analysis.catalog import Column, Table, TableName

_LISTED = 5
_COLUMNS_PER_PAGE = 200
_MOST_JOINS = 100
_PREFILLED = 1_500  # characters, so that the address stays short enough for any proxy


@page()
def schema(request: ConsoleRequest) -> HttpResponse:
    rows = paginate(request, sources(request.actor))
    return render(request, "console/schema/sources.html", {"title": "Schema", "rows": rows})


@page()
def source(request: ConsoleRequest, source: str) -> HttpResponse:
    found, search = source_overview(request.actor, source), request.GET.get("search", "")[:200]
    context: dict[str, Any] = {"title": found.name, "source": found, "search": search}
    if found.table_count:
        browser = SchemaBrowser(request.actor, source)
        guesses, undocumented = browser.guesses(), browser.undocumented()
        context |= {
            "rows": paginate(request, browser.tables(search)),
            "has_log": bool(browser.usage.queries),
            "undocumented": [(each, _describe_url(browser, each.subject)) for each in undocumented[:_LISTED]],
            "undocumented_count": len(undocumented),
            "guesses": browser.shown(guesses[:_LISTED]),
            "guess_count": len(guesses),
        }
    return render(request, "console/schema/source.html", context)


@page()
def sync_state(request: ConsoleRequest, source: str) -> HttpResponse:
    """Polled while a sync runs. Once it ends, the page reloads to show what it found."""
    found = source_overview(request.actor, source)
    response = render(request, "console/schema/sync.html", {"source": found})
    if is_fragment(request) and not found.syncing:
        response["HX-Refresh"] = "true"
    return response


@page()
def table(request: ConsoleRequest, source: str) -> HttpResponse:
    browser = SchemaBrowser(request.actor, source)
    name = TableName(*(request.GET.get(part, "") for part in TableName._fields))
    found, joins = browser.table(name), browser.graph.joins_of(name)
    named = Reference.objects.filter(
        source__name=source, database=name.database, schema=name.schema, table=name.name
    )
    rows = paginate(request, browser.columns(name), _COLUMNS_PER_PAGE)
    about = queries.current(request.actor).filter(revision__in=named.values("revision"))
    context = {
        "title": browser.label(name),
        "source": source,
        "table": found,
        "is_restricted": name in browser.restricted,
        "describe_url": _describe_url(browser, found.subject),
        "spelled": browser.spelled(name),
        "rows": rows,
        "columns": [(each, _describe_url(browser, found.subject, each.subject)) for each in rows],
        "joins": browser.shown(joins[:_MOST_JOINS]),
        "drawing": draw(TableRef(source, name), joins),
        "about": about.order_by("entry__kind", "entry__key"),
    }
    return render(request, "console/schema/table.html", context)


@page()
def guessed_joins(request: ConsoleRequest, source: str) -> HttpResponse:
    browser = SchemaBrowser(request.actor, source)
    rows = paginate(request, browser.guesses())
    context = {
        "title": "Joins to confirm",
        "source": source,
        "rows": rows,
        "joins": browser.shown(list(rows)),
    }
    return render(request, "console/schema/guesses.html", context)


@action(Role.EDITOR)
def review_join(request: ConsoleRequest, source: str) -> HttpResponse:
    browser = SchemaBrowser(request.actor, source)
    key = request.POST.get("confirm") or request.POST.get("refuse")
    if not key:
        raise InvalidError("Choose a join to confirm or refuse.")
    refused = "refuse" in request.POST
    reason = f"Groundbook guessed this join, and the guess is {'wrong' if refused else 'right'}."
    proposal = actions.propose(request.actor, browser.join_entry(key, refused=refused), reason=reason)
    messages.success(request, f"Sent for review: {proposal.head.title}.")
    return back(request)


@action(Role.EDITOR)
def sync(request: ConsoleRequest, source: str) -> HttpResponse:
    request_sync(request.actor, source)
    return redirect("console:source", source)


def _describe_url(browser: SchemaBrowser, table: Table, column: Column | None = None) -> str:
    """The editor, started from what the warehouse or dbt says, if anything."""
    spelled, name = browser.spelled(table.full_name), browser.label(table.full_name)
    filled = {
        "key": description_key(browser.catalog, table, column.name if column else ""),
        "topic": "column" if column else "table",
        "title": f"{name}.{column.name}" if column else f"The {name} table",
        "body": (column or table).description[:_PREFILLED],
        "source": browser.source,
        "table": spelled,
        "column": column.name if column else "",
    }
    return f"{reverse('console:new-entry', args=['dictionary'])}?{urlencode(filled)}"


navigation = [NavItem("Schema", "schema", "database", Section.WAREHOUSE, order=0)]
urlpatterns = [
    path("schema/", schema, name="schema"),
    path("schema/<source>/", source, name="source"),
    path("schema/<source>/state/", sync_state, name="sync-state"),
    path("schema/<source>/sync/", sync, name="sync"),
    path("schema/<source>/table/", table, name="table"),
    path("schema/<source>/joins/", guessed_joins, name="guessed-joins"),
    path("schema/<source>/joins/judge/", review_join, name="judge-join"),
]
