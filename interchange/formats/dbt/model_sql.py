"""A model's SQL with tables' names in place of its Jinja, so that entries can be suggested from it."""

import re
from collections.abc import Mapping

from interchange.formats.dbt.jinja import MAX_TEMPLATE, Call, expand
from interchange.formats.dbt.project import Node
from interchange.reading import InexpressibleError
from sql_analysis import quote_table
from sql_analysis.catalog import Table, TableName

# Neither changes the rows that the model holds.
_CONFIG = re.compile(r"\{\{-?\s*config\s*\([^\x00]{0,5000}?\)\s*-?\}\}")
_INCREMENTAL = re.compile(
    r"\{%-?\s*if\s+is_incremental\(\)\s*-?%\}(?:(?!\{%).){0,5000}\{%-?\s*endif\s*-?%\}", re.DOTALL
)


def plain_sql(node: Node, tables: Mapping[Node, Table], dialect: str) -> str:
    """Empty where it needs Jinja to be run, or a model that is no table."""
    return sql_over(node, {each: tables[each].full_name for each in node.parents if each in tables}, dialect)


def config_calls(code: str) -> list[str]:
    return _CONFIG.findall(code[:MAX_TEMPLATE])


def sql_over(node: Node, names: Mapping[Node, TableName], dialect: str) -> str:
    """Return its SQL with these names for its parents, or nothing if it needs Jinja to be run."""
    parents = {parent.name: name for parent, name in names.items()}

    def table_of(call: Call) -> str:
        given = [str(each) for each in call.arguments]
        name = ".".join(given if call.name == "source" else given[-1:])
        if call.name not in ("ref", "source") or name not in parents:
            raise InexpressibleError(f"it calls {call.name}()")
        return quote_table(parents[name], dialect)

    if len(node.sql) > MAX_TEMPLATE:
        return ""
    try:
        return expand(_INCREMENTAL.sub("", _CONFIG.sub("", node.sql, 3)), table_of).strip()
    except InexpressibleError:
        return ""
