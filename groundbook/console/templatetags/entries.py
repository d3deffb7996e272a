"""Components that show entries and tables."""

from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse

from governance.content import Content
from governance.kinds import all_kinds
from groundbook.console.diffs import as_text
from groundbook.console.editing.shapes import shapes_of

register = template.Library()


@register.inclusion_tag("console/parts/content.html")
def show_content(content: Content, without: str = "") -> dict[str, Any]:
    """Its description, then each field that is not at its default."""
    hidden = {"key", "title", "body", *without.split()}
    values = [
        (shape, value if shape.is_list else [as_text(value)])
        for name, shape in shapes_of(content.kind).items()
        if name not in hidden and (value := getattr(content, name)) and value != shape.default
    ]
    return {"content": content, "values": values}


@register.inclusion_tag("console/parts/new_entry.html")
def new_entry_menu() -> dict[str, Any]:
    return {"kinds": all_kinds()}


@register.simple_tag
def table_url(source: str, database: str, schema: str, name: str) -> str:
    """The parts go in the query string, since a name may hold a slash or a dot."""
    parts = {"database": database, "schema": schema, "name": name}
    return f"{reverse('console:table', args=[source])}?{urlencode({k: v for k, v in parts.items() if v})}"
