"""Importing and exporting files. The browser sends them twice, to preview and to import, so none is kept."""

import hashlib
from collections.abc import Sequence
from typing import Any, cast, get_args

from django import forms
from django.db import transaction
from django.http import HttpResponse, JsonResponse, QueryDict
from django.urls import path
from django.utils.http import content_disposition_header

from common.errors import InvalidError, NotFoundError
from governance.content import schemas
from governance.models import Role
from groundbook.console.forms import choices_of, errors_of, set_choices, validated
from groundbook.console.navigation import NavItem
from groundbook.console.progress import progress_of, reporting_progress
from groundbook.console.queries import source_names
from groundbook.console.views import ConsoleRequest, page, render
from interchange import queries
from interchange.actions import import_files
from interchange.bundle import MAX_BYTES, MEGABYTE, Bundle
from interchange.files import read_uploads
from interchange.formats.sheets.columns import ColumnsError, UnknownColumnsError
from interchange.formats.sheets.headers import IGNORE
from interchange.queries import ExportFormat, SheetFormat
from interchange.reading import Options, SheetColumn
from interchange.registry import known_suffixes
from interchange.report import OUTCOMES, Report

SHOWN = 1000
SHOWN_COLUMNS = 200

_TONES = {"new": "good", "changed": "info", "retired": "bad", "differing": "warn", "skipped": "warn"}
_USUAL_FIELDS = {
    "title": "Term or name",
    "body": "Definition",
    "synonyms": "Synonyms",
    "owner": "Owner",
    "status": "Status",
    "schema": "Schema",
    "table": "Table",
    "column": "Column",
    "table_body": "Table description",
    "metric": "Metric",
    "expression": "Expression",
    "filters": "Filters",
    "question": "Question",
    "sql": "SQL",
    IGNORE: "Ignore: it does not matter",
}


def _help(option: str) -> str:
    return Options.model_fields[option].description or ""


class OptionsForm(forms.Form):
    source = forms.ChoiceField(required=False, help_text=_help("source"))
    approve = forms.BooleanField(
        required=False, label="Reviewed elsewhere", help_text="Serve it at once. It is cited as imported."
    )
    name = forms.CharField(required=False, help_text=_help("name"))
    dialect = forms.CharField(required=False, label="SQL dialect", help_text=_help("dialect"))
    date_order = forms.ChoiceField(
        required=False,
        choices=[("", "Ask if unclear"), ("day-first", "Day first"), ("month-first", "Month first")],
        help_text=_help("date_order"),
    )
    encoding = forms.CharField(required=False, help_text=_help("encoding"))
    commit = forms.CharField(required=False, help_text=_help("commit"))
    move = forms.BooleanField(required=False, label="Move entries", help_text=_help("move"))
    accept_lost_filters = forms.BooleanField(required=False, widget=forms.HiddenInput)
    sourceless = forms.CharField(required=False, widget=forms.HiddenInput)  # the preview asks, if need be
    overwrite = forms.BooleanField(required=False, label="The file wins", help_text=_help("overwrite"))

    def __init__(self, request: ConsoleRequest, *data: Any) -> None:
        super().__init__(*data)
        set_choices(self, "source", choices_of(source_names(request.actor), "As the files say"))

    def options(self, bundle: Bundle) -> Options:
        if not self.is_valid():
            raise InvalidError(errors_of(self))
        given = {name: value for name, value in self.cleaned_data.items() if value}
        if self.data.get("about") == bundle.name:  # or the last preview was of other files
            given |= self._answers()
        else:
            given.pop("accept_lost_filters", None)
        options = validated(self, Options, given)
        if options is None:
            raise InvalidError(errors_of(self))
        return options

    def _answers(self) -> dict[str, list[str]]:
        """Return the columns that were chosen in the preview, and what its ticks leave out and take."""
        data = cast(QueryDict, self.data)
        ticked = data.getlist("ticked")
        return {
            "columns": [pair for pair in data.getlist("columns") if pair],
            "exclude": sorted(set(data.getlist("listed")).difference(ticked)),
            "include": ticked,
        }


@page(Role.EDITOR)
def importing(request: ConsoleRequest) -> HttpResponse:
    if request.method != "POST":
        context = {
            "title": "Import and export",
            "form": OptionsForm(request),
            "accepted": ",".join([*sorted(known_suffixes()), ".zip"]),
            "megabytes": MAX_BYTES // MEGABYTE,
        }
        return render(request, "console/importing/page.html", context)
    bundle = read_uploads((file.name or "", file) for file in request.FILES.getlist("files"))
    options = OptionsForm(request, request.POST).options(bundle)
    seen = _digest(bundle, options)
    # Files or options that were changed after the preview get a preview of their own.
    is_preview = request.POST.get("previewed") != seen
    if is_preview:  # it asks again, since these files may expose other entries
        options = options.model_copy(update={"sourceless": None})
    try:
        with reporting_progress(request.actor) as progress, transaction.atomic():
            report = import_files(request.actor, bundle, options, preview=is_preview, progress=progress)
    except UnknownColumnsError as error:
        return _ask_for_columns(request, bundle, _chooser(error.columns, options))
    except ColumnsError as error:
        return _ask_for_columns(request, bundle, _chooser(error.columns, options), str(error))
    except InvalidError as error:
        if not options.columns:
            raise
        chosen = [SheetColumn(header=header) for header in options.columns]  # so that they can be corrected
        return _ask_for_columns(request, bundle, _chooser(chosen, options), str(error))
    groups = _groups(report)
    context = {
        "report": report,
        "previewed": seen,
        "groups": groups,
        "listed": any(g["listed"] for g in groups),
        "about": bundle.name,
        "columns": _chooser(report.columns, options),
        "has_unread_columns": any(not column.field for column in report.columns),
        "has_ticks": not report.applied
        and any(item.outcome == "new" or item.excluded for item in report.items),
        "asks_about_filters": options.accept_lost_filters
        or any(each.kind == "access" and not each.accepted for each in report.lost_filters),
        "accepts_lost_filters": options.accept_lost_filters,
    }
    return render(request, "console/importing/report.html", context)


def _ask_for_columns(
    request: ConsoleRequest, bundle: Bundle, columns: list[dict[str, Any]], fault: str = ""
) -> HttpResponse:
    context = {"about": bundle.name, "columns": columns, "fault": fault}
    return render(request, "console/importing/unknown_columns.html", context, status=400 if fault else 200)


def _chooser(columns: Sequence[SheetColumn], options: Options) -> list[dict[str, Any]]:
    """Return each column with its menu. Only what a person chose is sent back, and so remembered."""
    others = sorted({name for schema in schemas.values() for name in schema.model_fields} - {*_USUAL_FIELDS})
    labels = _USUAL_FIELDS | {name: name.replace("_", " ").capitalize() for name in others}
    rows = []
    for column in columns[:SHOWN_COLUMNS]:
        chosen = options.columns.get(column.header, "")
        first = [] if chosen else [("", labels.get(column.field, column.field) or "Not read")]
        menu = [
            (f"{column.header}={name}", label)
            for name, label in labels.items()
            if chosen or name != column.field
        ]
        rows.append(
            {"column": column, "menu": first + menu, "selected": chosen and f"{column.header}={chosen}"}
        )
    return rows


@page(Role.EDITOR)
def import_progress(request: ConsoleRequest) -> HttpResponse:
    return JsonResponse({"progress": progress_of(request.actor)})


def _digest(bundle: Bundle, options: Options) -> str:
    digest = hashlib.sha256(options.model_dump_json(exclude={"sourceless", "exclude", "include"}).encode())
    for file in bundle.files:
        digest.update(str(file).encode() + file.data)
    return digest.hexdigest()


def _groups(report: Report) -> list[dict[str, Any]]:
    groups = []
    for outcome in OUTCOMES:
        items = [item for item in report.items if item.outcome == outcome]
        listed = [item for item in items if outcome != "unchanged" or item.conflicts]
        groups.append(
            {
                "outcome": outcome,
                "tone": _TONES.get(outcome, ""),
                "count": len(items),
                "listed": listed[:SHOWN],
                "more": len(listed[SHOWN:]),
            }
        )
    return groups


@page()
def export(request: ConsoleRequest) -> HttpResponse:
    """`?format=` names what to download, and `&template` asks for an empty spreadsheet."""
    name, is_template = request.GET.get("format", "markdown"), "template" in request.GET
    if name not in get_args(SheetFormat if is_template else ExportFormat):
        raise NotFoundError("There is no such format.")
    made = (
        queries.template(cast(SheetFormat, name))
        if is_template
        else queries.export(request.actor, cast(ExportFormat, name))
    )
    filename, data = made.as_one_file(request.actor.workspace.name)
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(data, "application/octet-stream", headers={"Content-Disposition": disposition})


navigation = [NavItem("Import and export", "import", "upload_file", order=60, role=Role.EDITOR)]
urlpatterns = [
    path("import/", importing, name="import"),
    path("import/progress/", import_progress, name="import-progress"),
    path("export/", export, name="export"),
]
