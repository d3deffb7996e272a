"""Checking and running a query in the playground."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from common.errors import InvalidError
from common.limits import MAX_SQL
from governance.access import acting
from groundbook.console.forms import TextField
from groundbook.console.results import MAX_SHOWN, ResultTable
from groundbook.console.views import ConsoleRequest, page, render
from querying.check import check_sql
from querying.running import RefusedQueryError, RunRequest, run_sql


class QueryForm(forms.Form):
    source = forms.CharField(max_length=100)
    sql = TextField(max_length=MAX_SQL)


@require_POST
@page(in_transaction=False)
def try_query(request: ConsoleRequest, receipt_id: UUID) -> HttpResponse:
    form = QueryForm(request.POST)
    if not form.is_valid():
        raise InvalidError(f"Choose a source, and type a query of at most {MAX_SQL:,} characters.")
    asked = RunRequest(**form.cleaned_data, receipt=receipt_id, max_rows=MAX_SHOWN)
    context: dict[str, Any]
    try:
        if "run" in request.POST:
            result = run_sql(request.actor, asked)
            table = ResultTable.of(result.columns, result.rows, truncated=result.truncated)
            context = {"findings": result.findings, "definitions": result.definitions, "table": table}
            context["governed"] = result
        else:
            checked = check_sql(request.actor, asked)
            context = {"findings": checked.findings, "governed": checked}
    except RefusedQueryError as refusal:
        context = {"findings": refusal.result.findings, "was_refused": True}
    with acting(request.actor):
        return render(request, "console/playground/result.html", context)


urlpatterns = [path("playground/<uuid:receipt_id>/query/", try_query, name="try-query")]
