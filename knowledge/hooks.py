"""What this package asks of the apps above it."""

from common.hooks import Hook
from governance.entries.lookup import Lookup
from sql_analysis.catalog import Catalog, TableName


@Hook
def broken_rules(lookup: Lookup, catalog: Catalog, sql: str) -> list[str]:
    """Return a warning for each approved rule that a metric's SQL breaks."""
    raise NotImplementedError


@Hook
def has_rules(lookup: Lookup, catalog: Catalog, table: TableName) -> bool:
    """Return whether a rule or a row policy may hide some of the table's rows."""
    raise NotImplementedError
