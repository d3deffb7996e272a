"""Views that read what the catalog lacks, such as an excluded schema. Anything could be behind that."""

import re

from sqlglot import exp

from sql_analysis import Resolution
from sql_analysis.catalog import Catalog
from sql_analysis.lookup import is_system_table, tables_written

_AFTER_FROM = re.compile(r"""\b(?:from|join)[\s(]+(?!select\b)([\w$."`\[\]-]+)""", re.IGNORECASE)


def reads_unknown_tables(view: Resolution, catalog: Catalog) -> bool:
    """Tell whether the view's SQL names a table that is neither in the catalog nor the warehouse's own."""
    if not view.errors:
        return False
    if view.tree:
        ctes = {cte.alias.casefold() for cte in view.tree.find_all(exp.CTE)}
        tables = (t for t in view.tree.find_all(exp.Table) if t.db or t.name.casefold() not in ctes)
        names = [[part for part in table.parts if isinstance(part, exp.Identifier)] for table in tables]
    else:
        names = [_parts_of(text) for text in _AFTER_FROM.findall(view.sql)]
    return any(
        parts and not (tables_written(parts, catalog) or is_system_table(parts, view.dialect))
        for parts in names
    )


def _parts_of(name: str) -> list[exp.Identifier]:
    bare = ((part, part.strip('"`[]')) for part in name.split("."))
    return [exp.Identifier(this=text, quoted=text != part) for part, text in bare]
