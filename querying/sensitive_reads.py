"""Warning of all that a sensitive mark covers, beyond the column that it names."""

from collections.abc import Iterator
from dataclasses import replace

from governance.access import Actor, seeing_all
from governance.queries import source_named
from schema_recall.queries import sensitive_columns
from sql_analysis import Resolution
from sql_analysis.catalog import Catalog
from sql_check.findings import Finding
from sql_check.runnable.sensitive import SensitiveColumns


def sensitive_warnings(actor: Actor, found: Resolution, catalog: Catalog) -> Iterator[Finding]:
    """Yield a warning for each read that a run would refuse, such as that of a generated column."""
    with seeing_all(actor) as system:
        covered = sensitive_columns(system, source_named(system, catalog.name))
    # A run refuses all of a nested column. The check knows its fields, and warns only of the marked one.
    columns = [name for name in covered if "." not in name.column]
    refusals = {each.message: each for each in SensitiveColumns(catalog, columns).refusals(found)}
    yield from (replace(each, severity="warning") for each in refusals.values())
