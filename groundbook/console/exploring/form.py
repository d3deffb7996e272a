"""The explorer's form, whose fields are also the parameters of a view's address."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from django import forms
from django.http import QueryDict

from common.errors import InvalidError
from groundbook.console.exploring.offer import ExplorerOffer
from groundbook.console.forms import DayField, NamesField, choices_of, set_choices, validated
from knowledge.compiler.request import PREVIOUS, Operator, RequestGrain, typed_list
from querying.metrics import MetricRunRequest
from querying.running import MAX_ROWS

PERIOD = "period"
COMPARISONS = {PREVIOUS: PREVIOUS, **{f"1 {each}": f"a {each} before" for each in ("week", "month", "year")}}
_MOST_GROUPS = 3
_MOST_FILTERS = 10


def _ticks(label: str, *, required: bool = False) -> forms.MultipleChoiceField:
    messages = {"required": "Pick a metric.", "invalid_choice": "%(value)s is not served to you."}
    return forms.MultipleChoiceField(
        label=label, required=required, widget=forms.CheckboxSelectMultiple, error_messages=messages
    )


def _name_input(label: str, placeholder: str) -> forms.CharField:
    attributes = {"list": "columns", "autocomplete": "off", "placeholder": placeholder, "aria-label": label}
    return forms.CharField(required=False, widget=forms.TextInput(attributes))


class ExplorerForm(forms.Form):
    metrics = _ticks("Metrics", required=True)
    dimensions = _ticks("Group by dimensions")
    segments = _ticks("Only these segments")
    grain = forms.ChoiceField(
        label="Over time",
        required=False,
        choices=[("", "No"), *((each, f"By {each}") for each in get_args(RequestGrain))],
    )
    start = DayField(label="From", required=False)
    end = DayField(label="To", required=False)
    compare = forms.ChoiceField(
        label="Compare with",
        required=False,
        choices=[("", "Nothing"), *((span, words.capitalize()) for span, words in COMPARISONS.items())],
    )
    order = forms.CharField(label="Sort by", required=False, widget=forms.Select)
    top = forms.IntegerField(
        required=False, min_value=1, max_value=MAX_ROWS, widget=forms.NumberInput({"placeholder": "All rows"})
    )
    joins = NamesField(required=False, help_text="Where a refusal lists several, the ones to take.")

    def __init__(self, data: QueryDict | None, offer: ExplorerOffer) -> None:
        """There are empty inputs for more groups and filters than are in use."""
        super().__init__(data)
        self._titles = {key: title for titles in offer.titles.values() for key, title in titles.items()}
        for name, titles in offer.titles.items():
            set_choices(self, name, list(titles.items()))
        self.groups, self.filters = [], []
        for n in range(_rows_needed(data, "group", _MOST_GROUPS)):
            self.fields[f"group{n}"] = _name_input("Group by a column", "table.column")
            self.groups.append(self[f"group{n}"])
        for n in range(_rows_needed(data, "column", _MOST_FILTERS)):
            self.fields |= {
                f"column{n}": _name_input("Filter's column", "dimension or table.column"),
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
        self._orders = dict(self._orders_on_offer())
        self.fields["order"].widget.choices = [("", "Default"), *self._orders.items()]

    def request(self, has_own_order: Callable[[str], bool]) -> MetricRunRequest | None:
        """Return what is asked for, or None with the reasons on the form."""
        if not self.is_valid():
            return None
        given = self.cleaned_data
        filters = ([given[field.name] for field in row] for row in self.filters)
        try:
            conditions = [_filter(*parts) for parts in filters if parts[0] or parts[2]]
        except InvalidError as refusal:
            self.add_error(None, str(refusal))
            return None
        metrics, groups = self._ticked("metrics"), self._group_by()
        order = given["order"] if given["order"] in self._orders else ""  # its column may be unticked by now
        if not order and (given["top"] or (groups and not (given["grain"] or has_own_order(groups[0])))):
            order = f"-{metrics[0]}"
        plain = ("segments", "grain", "start", "end", "compare", "joins")
        values = {name: given[name] for name in plain if given[name]}
        values |= {"metrics": metrics, "group_by": groups, "filters": conditions, "limit": given["top"]}
        return validated(
            self, MetricRunRequest, values | {"order_by": [order] if order else [], "max_rows": MAX_ROWS}
        )

    def state(self) -> list[tuple[str, str]]:
        """Return the fields that are filled in, as the parameters that would fill them in again."""
        idle = {operator.name for column, operator, _ in self.filters if not column.value()}
        idle |= set() if self["order"].value() in self._orders else {"order"}
        values = ((field.name, field.value()) for field in self if field.name not in idle)
        return [
            (name, each)
            for name, value in values
            for each in (value if isinstance(value, list) else [value])
            if each
        ]

    def _ticked(self, name: str) -> list[str]:
        return list(dict.fromkeys(self[name].value() or ()))

    def _group_by(self) -> list[str]:
        typed = filter(None, ((field.value() or "").strip() for field in self.groups))
        return list(dict.fromkeys((*self._ticked("dimensions"), *typed)))

    def _orders_on_offer(self) -> Iterator[tuple[str, str]]:
        """Yield both directions of each column that the result would have."""
        figures = {key: self._titles.get(key, key) for key in self._ticked("metrics")}
        if earlier := COMPARISONS.get(self["compare"].value()):
            figures |= {f"{key}_previous": f"{title}, {earlier}" for key, title in figures.items()}
        for name, title in figures.items():
            yield from ((f"-{name}", f"{title}: highest first"), (name, f"{title}: lowest first"))
        for name in (*([PERIOD] if self["grain"].value() else []), *self._group_by()):
            title = "Period" if name == PERIOD else self._titles.get(name, name)
            yield from ((name, f"{title}: in order"), (f"-{name}", f"{title}: in reverse"))


def _rows_needed(data: Any, prefix: str, most: int) -> int:
    used = [n for n in range(most) if data and data.get(f"{prefix}{n}", "").strip()]
    return min(most, max(used, default=0) + 2)


def _filter(column: str, operator: str, text: str) -> dict[str, Any]:
    value: str | list[Any] | None = text or None
    if operator in ("in", "not in") and text:  # a value with a comma goes in double quotes
        value = typed_list(text)
    return {"column": column, "operator": operator or "=", "value": None if "null" in operator else value}
