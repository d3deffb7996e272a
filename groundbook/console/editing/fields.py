"""The form field for each type of value."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from groundbook.console.editing.field_specs import FieldSpec
from groundbook.console.editing.layout import HINTS, PICKERS
from groundbook.console.forms import DayField, TextField


class ListWidget(forms.Widget):
    """One input for each item of a list, all under one name, since an item may span lines."""

    def __init__(self, item: forms.Widget, label: str) -> None:
        super().__init__()
        self.item, self.label = item, label

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return list(data.getlist(name))

    def render(
        self, name: str, value: Any, attrs: Mapping[str, Any] | None = None, renderer: Any = None
    ) -> SafeString:
        first = {**(attrs or {})}
        others = {key: text for key, text in first.items() if key != "id"} | {"aria-label": self.label}
        inputs = [
            self.item.render(name, item, others if n else first) for n, item in enumerate(value or [""])
        ]
        context = {"inputs": inputs, "label": self.label, "short": isinstance(self.item, forms.TextInput)}
        return render_to_string("console/editor/repeated.html", context)


class ListField(forms.Field):
    def to_python(self, value: Any) -> tuple[str, ...]:
        return tuple(filter(None, map(TextField().to_python, value or ())))


def field_for(spec: FieldSpec) -> forms.Field:
    """None is required here: the kind's schema alone judges what is missing."""
    hint = HINTS.get(spec.name, spec.description)
    common: dict[str, Any] = {"label": spec.label, "help_text": hint, "required": False}
    if spec.is_list:
        return ListField(widget=ListWidget(_text_input(spec), spec.label), **common)
    match spec.style:
        case "flag" if spec.default is None:
            answers = [("unknown", "Not set"), ("true", "Yes"), ("false", "No")]
            widget = forms.NullBooleanSelect()
            widget.choices = answers
            return forms.NullBooleanField(widget=widget, **common)
        case "flag":
            return forms.BooleanField(**common)
        case "number":
            return forms.IntegerField(min_value=spec.minimum, max_value=spec.maximum, **common)
        case "date" | "moment":
            return DayField(**common)
        case "choice":
            blank = [] if spec.default else [("", "Not set")]
            named = [(choice, choice.replace("-", " ").capitalize()) for choice in spec.choices]
            return forms.ChoiceField(choices=blank + named, **common)
    return TextField(widget=_text_input(spec), **common)


def _text_input(spec: FieldSpec) -> forms.Widget:
    if spec.style == "sql":
        rows = 5 if spec.name.endswith("sql") else 1
        return forms.Textarea({"rows": rows, "data-sql": True, "spellcheck": "false"})
    if spec.style == "prose":
        return forms.Textarea({"rows": 3 if spec.name == "body" else 1})
    if spec.name not in PICKERS:
        return forms.TextInput({"autocomplete": "off"})
    return picker(*PICKERS[spec.name])


def picker(wanted: str, source: str = "", table: str = "") -> forms.TextInput:
    """Suggests names as one types. `source` and `table` name the fields that say where to look."""
    looks_in = {"data-picker": wanted, "data-source": source, "data-table": table}
    return forms.TextInput({"list": "suggestions", "autocomplete": "off", "spellcheck": "false", **looks_in})
