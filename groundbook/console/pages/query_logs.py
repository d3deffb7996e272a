"""Sending a query log, seeing what became of it, and forgetting it."""

from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from governance.models import Role, Source
from groundbook.console.views import ConsoleRequest, action, back, page, paginate, refusals_on, render
from interchange.bundle import File
from interchange.query_logs import read_log
from schema_recall.actions import clear_query_log
from suggestions import actions, queries
from suggestions.models import QueryLog


class QueryLogForm(forms.Form):
    source = forms.ModelChoiceField(Source.objects.none(), to_field_name="name", empty_label=None)
    file = forms.FileField(
        required=False,
        help_text="SQL, or an export as CSV, XLSX or JSON with a column such as query_text. "
        "A column such as calls says how often each ran.",
    )
    pasted = forms.CharField(
        label="Or paste queries",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false"}),
    )
    suggest = forms.BooleanField(
        label="Suggest entries from it",
        required=False,
        initial=True,
        help_text="This keeps the queries' text, less dates and values that look personal. "
        "Otherwise only the names of tables and columns are kept.",
    )

    def __init__(self, request: ConsoleRequest) -> None:
        data, files = (request.POST, request.FILES) if request.method == "POST" else (None, None)
        super().__init__(data, files, initial={"source": request.GET.get("source")})
        field: Any = self.fields["source"]
        synced = Source.objects.filter(workspace=request.actor.workspace, state__snapshot__isnull=False)
        field.queryset = self.sources = synced.order_by("name")

    def clean(self) -> None:
        if "file" not in self.errors and bool(self.files.get("file")) == bool(
            self.data.get("pasted", "").strip()
        ):
            raise forms.ValidationError("Choose a file or paste queries, but not both.")

    @property
    def log_file(self) -> File:
        if upload := self.cleaned_data["file"]:
            return File(PurePosixPath(upload.name), upload.read())
        return File(PurePosixPath("Pasted queries"), self.cleaned_data["pasted"].encode())


@page(Role.EDITOR)
def query_log_list(request: ConsoleRequest) -> HttpResponse:
    form = QueryLogForm(request)
    if form.is_valid():
        source, file, suggest = form.cleaned_data["source"], form.log_file, form.cleaned_data["suggest"]
        with refusals_on(form):
            entries = read_log(file, source.dialect)
            log = actions.add_query_log(request.actor, source.name, entries, name=str(file), suggest=suggest)
            messages.add_message(
                request, messages.SUCCESS if log.used or log.pending else messages.WARNING, _outcome(log)
            )
            return redirect("console:query-logs")
    logs = paginate(request, queries.query_logs(request.actor))
    context = {"title": "Suggestions", "form": form, "rows": logs}
    context["is_reading"] = not all(each.is_read for each in logs)
    return render(request, "console/suggestions/logs.html", context)


@action(Role.EDITOR)
def forget_log(request: ConsoleRequest, source: str, log_id: UUID) -> HttpResponse:
    actions.forget_query_log(request.actor, source, log_id)
    messages.success(request, "The log is forgotten.")
    return back(request)


@action(Role.ADMIN)
def forget_all_logs(request: ConsoleRequest, source: str) -> HttpResponse:
    clear_query_log(request.actor, source)
    messages.success(request, f"Every log of {source} is forgotten.")
    return back(request)


def _outcome(log: QueryLog) -> str:
    if log.pending:
        return f"Added {log}. It is being read, and the list below shows how far."
    why = " The list below says why." if log.skipped else ""
    return f"Added {log}: {log.used:,} used and {log.skipped:,} skipped.{why}"


urlpatterns = [
    path("suggestions/logs/", query_log_list, name="query-logs"),
    path("suggestions/logs/<source>/forget/", forget_all_logs, name="forget-all-logs"),
    path("suggestions/logs/<source>/<uuid:log_id>/forget/", forget_log, name="forget-log"),
]
