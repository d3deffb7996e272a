"""The form field for each shape of value."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from groundbook.console.editing.layout import HINTS, PICKERS
from groundbook.console.editing.shapes import Shape
from groundbook.console.forms import DayField, TextField


class Repeated(forms.Widget):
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


def field_for(shape: Shape) -> forms.Field:
    """None is required here: the kind's schema alone judges what is missing."""
    hint = HINTS.get(shape.name, shape.description)
    common: dict[str, Any] = {"label": shape.label, "help_text": hint, "required": False}
    if shape.is_list:
        return ListField(widget=Repeated(_text_input(shape), shape.label), **common)
    match shape.style:
        case "flag":
            return forms.BooleanField(**common)
        case "number":
            return forms.IntegerField(min_value=shape.minimum, max_value=shape.maximum, **common)
        case "date" | "moment":
            return DayField(**common)
        case "choice":
            blank = [] if shape.default else [("", "Not set")]
            named = [(choice, choice.replace("-", " ").capitalize()) for choice in shape.choices]
            return forms.ChoiceField(choices=blank + named, **common)
    return TextField(widget=_text_input(shape), **common)


def _text_input(shape: Shape) -> forms.Widget:
    if shape.style == "sql":
        rows = 5 if shape.name.endswith("sql") else 1
        return forms.Textarea({"rows": rows, "data-sql": True, "spellcheck": "false"})
    if shape.style == "prose":
        return forms.Textarea({"rows": 3 if shape.name == "body" else 1})
    if shape.name not in PICKERS:
        return forms.TextInput({"autocomplete": "off"})
    return picker(*PICKERS[shape.name])


def picker(wanted: str, source: str = "", table: str = "") -> forms.TextInput:
    """Suggests names as one types. `source` and `table` name the fields that say where to look."""
    looks_in = {"data-picker": wanted, "data-source": source, "data-table": table}
    return forms.TextInput({"list": "suggestions", "autocomplete": "off", "spellcheck": "false", **looks_in})
