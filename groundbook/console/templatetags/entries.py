"""Components that show entries and tables."""

from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from governance.access import Actor
from governance.content import Content
from governance.entries.kinds import all_kinds
from groundbook.console.diffs import as_text
from groundbook.console.editing.field_specs import field_specs
from groundbook.console.exploring.offer import FIELD_OF_KIND
from schema_recall.models import Connection
from sql_analysis.catalog import TableName
from sql_analysis.join import Evidence

register = template.Library()

_EVIDENCE = {
    Evidence.APPROVED: "Approved",
    Evidence.DECLARED: "A declared key",
    Evidence.DBT: "Tested in dbt",
    Evidence.DATA: "Confirmed by the data",
    Evidence.SAMPLE: "Confirmed in a sample",
    Evidence.VIEW: "Used in a view",
    Evidence.APPROVED_SQL: "Used in approved SQL",
    Evidence.QUERY_LOG: "Seen in the query log",
    Evidence.INFERRED: "Guessed from names",
}


@register.inclusion_tag("console/parts/content.html")
def show_content(content: Content, without: str = "") -> dict[str, Any]:
    """Its description, then each field that is not at its default."""
    hidden = {"key", "title", "body", *without.split()}
    values = [
        (spec, value if spec.is_list else [as_text(value)])
        for name, spec in field_specs(content.kind).items()
        if name not in hidden and (value := getattr(content, name)) and value != spec.default
    ]
    return {"content": content, "values": values}


@register.inclusion_tag("console/parts/new_entry.html")
def new_entry_menu() -> dict[str, Any]:
    return {"kinds": all_kinds()}


@register.simple_tag
def query(**parameters: str) -> str:
    return urlencode({name: value for name, value in parameters.items() if value})


@register.simple_tag
def explorer_url(kind: str, key: str) -> str:
    """Return the address of the explorer with this entry ticked, if the explorer offers its kind."""
    name = FIELD_OF_KIND.get(kind)
    return f"{reverse('console:explorer')}?{query(**{name: key})}" if name else ""


@register.simple_tag
def table_url(source: str, table: TableName) -> str:
    """The name goes in the query string, since it may hold a slash or a dot."""
    return f"{reverse('console:table', args=[source])}?{query(**table._asdict())}"


@register.filter
def with_schema(table: TableName) -> SafeString:
    """Its name, after what tells it from a table of that name elsewhere."""
    qualifier = "".join(f"{part}." for part in (table.database, table.schema) if part)
    return format_html('<span class="muted">{}</span>{}', qualifier, table.name)


@register.filter
def evidence(kind: Evidence) -> str:
    return _EVIDENCE[kind]


@register.filter
def sync_error(connection: Connection, actor: Actor) -> str:
    return connection.error_for(actor)
