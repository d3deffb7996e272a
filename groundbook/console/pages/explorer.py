"""The metric explorer: approved metrics by groups and over time, without writing SQL."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, get_args

from django import forms
from django.http import HttpResponse
from django.urls import path

from common.errors import ForbiddenError, GroundbookError, InvalidError, TooLargeError
from governance.access import Actor, acting
from governance.queries import servable, source_named
from groundbook.console.editing.pickers import table_named
from groundbook.console.forms import DayField, NamesField, choices_of, set_choices, validated
from groundbook.console.navigation import NavItem
from groundbook.console.results import ResultTable, as_csv, charts_of
from groundbook.console.views import ConsoleRequest, page, render
from knowledge.compiler.request import Operator, typed_list
from knowledge.periods import Grain
from querying.metrics import MetricAnswer, MetricRunRequest, query_metrics
from querying.running import MAX_ROWS, RefusedQueryError
from schema_recall.queries import sensitive_columns
from sql_analysis import ColumnName, spell_table

_MOST_GROUPS = 3
_MOST_FILTERS = 10
_MOST_SUGGESTIONS = 1_000


def _column_input(label: str) -> forms.TextInput:
    return forms.TextInput(
        {"list": "columns", "autocomplete": "off", "placeholder": "table.column", "aria-label": label}
    )


class ExplorerForm(forms.Form):
    metrics = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, error_messages={"required": "Pick a metric."}
    )
    grain = forms.ChoiceField(
        label="Over time",
        required=False,
        choices=[("", "No"), *((each, f"By {each}") for each in get_args(Grain))],
    )
    start = DayField(label="From", required=False)
    end = DayField(label="To", required=False)
    joins = NamesField(required=False, help_text="Where a refusal lists several, the ones to take.")

    def __init__(self, data: Any, metrics: list[tuple[str, str]]) -> None:
        """There are empty inputs for more groups and filters than are in use."""
        super().__init__(data)
        set_choices(self, "metrics", metrics)
        self.groups, self.filters = [], []
        for n in range(_rows_needed(data, "group", _MOST_GROUPS)):
            self.fields[f"group{n}"] = forms.CharField(required=False, widget=_column_input("Group by"))
            self.groups.append(self[f"group{n}"])
        for n in range(_rows_needed(data, "column", _MOST_FILTERS)):
            self.fields |= {
                f"column{n}": forms.CharField(required=False, widget=_column_input("Filter's column")),
                f"operator{n}": forms.ChoiceField(
                    required=False,
                    choices=choices_of(get_args(Operator)),
                    widget=forms.Select({"aria-label": "Operator"}),
                ),
                f"value{n}": forms.CharField(
                    required=False, widget=forms.TextInput({"aria-label": "Value", "placeholder": "value"})
                ),
            }
            self.filters.append([self[f"{part}{n}"] for part in ("column", "operator", "value")])

    def request(self) -> MetricRunRequest | None:
        if not self.is_valid():
            return None
        given = self.cleaned_data
        filters = ([given[field.name] for field in row] for row in self.filters)
        try:
            conditions = [_filter(*parts) for parts in filters if parts[0] or parts[2]]
        except InvalidError as refusal:
            self.add_error(None, str(refusal))
            return None
        values = {
            **{name: given[name] for name in ("metrics", "grain", "start", "end", "joins") if given[name]},
            "group_by": [given[field.name] for field in self.groups if given[field.name]],
            "filters": conditions,
        }
        return validated(self, MetricRunRequest, values | {"max_rows": MAX_ROWS})


@page(in_transaction=False)
def explorer(request: ConsoleRequest) -> HttpResponse:
    """Running is a POST, since it is audited and costs the warehouse work."""
    actor = request.actor
    with acting(actor):
        served = servable(actor).filter(entry__kind="metric").order_by("revision__title")
        metrics = list(served.values_list("entry__key", "revision__title"))
    form = ExplorerForm(request.POST or None, metrics)
    context: dict[str, Any] = {"title": "Explore metrics", "form": form, "has_metrics": bool(metrics)}
    if asked := form.request():
        try:
            answer = context["answer"] = query_metrics(actor, asked)
            answer = query_metrics(actor, asked.model_copy(update={"run": True}))
            if "csv" in request.POST:
                return _download(answer)
            context |= _shown(answer, asked)
        except RefusedQueryError as refusal:
            context |= {"findings": refusal.result.findings, "not_run": "The SQL check refused it."}
            if "answer" not in context:
                form.add_error(None, str(refusal))
        except ForbiddenError as refusal:
            context["not_run"] = str(refusal)
        except GroundbookError as refusal:
            form.add_error(None, str(refusal))
    with acting(actor):
        context["columns"] = list(islice(_suggested_columns(actor), _MOST_SUGGESTIONS))
        return render(request, "console/metrics/explorer.html", context)


def _rows_needed(data: Any, prefix: str, most: int) -> int:
    used = [n for n in range(most) if data and data.get(f"{prefix}{n}", "").strip()]
    return min(most, max(used, default=0) + 2)


def _filter(column: str, operator: str, text: str) -> dict[str, Any]:
    value: str | list[Any] | None = text or None
    if operator in ("in", "not in") and text:  # a value with a comma goes in double quotes
        value = typed_list(text)
    return {"column": column, "operator": operator or "=", "value": None if "null" in operator else value}


def _shown(answer: MetricAnswer, asked: MetricRunRequest) -> dict[str, Any]:
    rows, keys = _with_partial_labels(answer), list(dict.fromkeys(asked.metrics))
    title_of = {each.key: each.title for each in answer.definitions}
    titles, labels = [title_of[key] for key in keys], len(answer.columns) - len(keys)
    has_period, truncated = bool(asked.grain), bool(answer.truncated)
    charts = charts_of(titles, rows, groups=labels - has_period, has_period=has_period)
    return {
        "answer": answer,
        "findings": answer.findings,
        "table": ResultTable.of(
            [*answer.columns[:labels], *titles], rows, truncated=truncated, labels=labels
        ),
        "charts": [] if truncated else charts,
    }


def _with_partial_labels(answer: MetricAnswer) -> list[list[Any]]:
    partial = _partial_days(answer)
    return [[f"{row[0]} (partial)", *row[1:]] if str(row[0]) in partial else row for row in answer.rows or []]


def _partial_days(answer: MetricAnswer) -> dict[str, str]:
    """Map each partial period, as the rows write it, to the days that it has."""
    days = {str(each.period): each.days for each in answer.partial_periods}
    written = {str(row[0]) for row in answer.rows or []}
    return {text: days[text[:10]] for text in written if text[:10] in days}


def _download(answer: MetricAnswer) -> HttpResponse:
    if answer.truncated:  # a file cannot say that it is only a part
        raise TooLargeError("There are too many rows to export. Narrow the dates or the groups.")
    headers = {"Content-Disposition": 'attachment; filename="metrics.csv"'}
    columns, rows = answer.columns, answer.rows or []
    if partial := _partial_days(answer):
        columns, rows = [*columns, "partial_period"], [[*row, partial.get(str(row[0]))] for row in rows]
    return HttpResponse(as_csv(columns, rows), "text/csv; charset=utf-8", headers=headers)


def _suggested_columns(actor: Actor) -> Iterator[str]:
    """Those of the metrics' tables, and of the tables that they refer to."""
    served = servable(actor).filter(entry__kind="metric", revision__payload__table__gt="")
    homes = served.order_by().values_list("revision__source__name", "revision__payload__table").distinct()
    found = filter(None, (table_named(actor, source or "", name) for source, name in homes))
    sensitive: dict[str, frozenset[ColumnName]] = {}
    seen = set()
    for home, catalog in found:
        if catalog.name not in sensitive:
            sensitive[catalog.name] = sensitive_columns(actor, source_named(actor, catalog.name))
        for table in (home, *(catalog.by_name[key.target] for key in home.foreign_keys)):
            if (catalog.name, table.full_name) not in seen:
                seen.add((catalog.name, table.full_name))
                marked = {name.column for name in sensitive[catalog.name] if name.table == table.full_name}
                names = (each.name for each in table.columns if not marked & {"", each.name})
                yield from (f"{spell_table(table, catalog)}.{name}" for name in names)


navigation = [NavItem("Explore metrics", "explorer", "monitoring", order=35)]
urlpatterns = [path("explore/", explorer, name="explorer")]
