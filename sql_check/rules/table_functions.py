"""Functions in FROM, whose rows can come from a file or from a table that the check cannot see."""

from collections.abc import Iterator

from sqlglot import exp

from sql_analysis import Resolution
from sql_analysis.dialects import rules_of
from sql_check.findings import Finding


def unknown_table_functions(found: Resolution) -> Iterator[Finding]:
    for relation in found.relations:
        call = relation.node.this if isinstance(relation.node, exp.Table | exp.Lateral) else None
        if isinstance(call, exp.Func) and "start" in call.meta:
            name = found.sql[call.meta["start"] : call.meta["end"] + 1]
            if name.lower() not in rules_of(found.dialect).functions:
                message = f"{name}() gives rows from outside the catalog, so no rule was checked on them."
                yield Finding("unknown-function", message, found.position(call), severity="warning")
