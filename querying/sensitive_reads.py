"""Warning of all that a sensitive mark covers, beyond the column that it names."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from governance.access import Actor, seeing_all
from governance.queries import source_named
from querying.environments import OpenEnvironment
from querying.environments.safeguards import protected_in
from schema_recall.queries import sensitive_columns
from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog
from sql_check.findings import Finding
from sql_check.runnable.sensitive import SensitiveColumns


def protected_columns(
    actor: Actor, source: str, environment: OpenEnvironment | None
) -> Collection[ColumnName]:
    """Return all that the marks cover. A mark protects its column even from those who cannot see it."""
    with seeing_all(actor) as system:
        covered = sensitive_columns(system, source_named(system, source))
    return protected_in(environment.tables, covered) if environment else covered


def sensitive_warnings(
    found: Resolution, catalog: Catalog, covered: Collection[ColumnName]
) -> Iterator[Finding]:
    """Yield a warning for each read that a run would refuse, such as that of a generated column."""
    # A run refuses all of a nested column. The check knows its fields, and warns only of the marked one.
    columns = [name for name in covered if "." not in name.column]
    refusals = {each.message: each for each in SensitiveColumns(catalog, columns).refusals(found)}
    yield from (replace(each, severity="warning") for each in refusals.values())
