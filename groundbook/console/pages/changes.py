"""A source's schema changes, and the entries that they hit."""

from django.contrib import messages
from django.http import HttpResponse
from django.urls import path

from common.errors import InvalidError
from governance.models import Role
from groundbook.console.views import ConsoleRequest, action, back, page, paginate, render
from schema_recall import actions, queries
from schema_recall.actions import lineage
from schema_recall.drift.history import report_changes, report_lineage


@page()
def changes(request: ConsoleRequest, source: str) -> HttpResponse:
    found = queries.source_overview(request.actor, source)
    rows = paginate(request, queries.changes_of(found))
    connection = getattr(found, "connection", None)
    context = {
        "title": f"Changes in {found.name}",
        "source": found,
        "connection": connection,
        "error": connection and connection.error_for(request.actor),
        "rows": rows,
        "changes": report_changes(request.actor, list(rows)),
        "lineage": report_lineage(request.actor, found),
    }
    return render(request, "console/changes/changes.html", context)


@action(Role.ADMIN)
def confirm_loss(request: ConsoleRequest, source: str) -> HttpResponse:
    try:
        count = int(request.POST.get("tables", ""))
    except ValueError:
        raise InvalidError("Reload the page, and confirm again.") from None
    actions.confirm_loss(request.actor, source, count)
    messages.success(
        request, "The tables are dropped from the catalog, and entries that use them are withheld."
    )
    return back(request)


@action(Role.ADMIN)
def restore_table(request: ConsoleRequest, source: str) -> HttpResponse:
    table = request.POST.get("table", "")
    moved = lineage.restore_table(request.actor, source, table)
    messages.success(request, f"{table} is served again.")
    if moved:
        messages.info(request, f"These moved to its successor, and cover both: {', '.join(moved)}.")
    return back(request)


urlpatterns = [
    path("schema/<str:source>/changes/", changes, name="source-changes"),
    path("schema/<str:source>/changes/restore/", restore_table, name="source-restore-table"),
    path("schema/<str:source>/changes/confirm/", confirm_loss, name="source-confirm-loss"),
]
