"""Whether a query may be run.

The check gives a query the benefit of the doubt. Running does not: whatever is not known here is refused.
"""

from collections.abc import Collection

from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog
from sql_check.findings import Finding
from sql_check.runnable.followed import unfollowed_parts
from sql_check.runnable.functions import unknown_functions
from sql_check.runnable.sensitive import SensitiveColumns
from sql_check.runnable.text import tokens_of


def refusals_to_run(
    found: Resolution,
    catalog: Catalog,
    sensitive: Collection[ColumnName] = (),
    functions: Collection[str] = (),
) -> list[Finding]:
    """Return why the query, as `resolve_plain` read it, may not run.

    An empty column name in `sensitive` marks a whole table. `functions` adds to the allowed ones.
    """
    # A warning about a table or a column means that the warehouse may read its name another way.
    if doubts := [problem for problem in found.problems if problem.rule != "unknown-field"]:
        return [Finding.of(problem).as_error() for problem in doubts]
    tokens = tokens_of(found.sql, found.dialect)
    refusals = [
        *unknown_functions(found, tokens, functions),
        *SensitiveColumns(catalog, sensitive).refusals(found),
    ] or unfollowed_parts(found, tokens)
    return list({each.message: each for each in refusals}.values())
