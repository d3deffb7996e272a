"""What this package asks of the apps above it."""

from common.hooks import Hook
from governance.entries.lookup import Lookup
from sql_analysis.catalog import Catalog


@Hook
def broken_rules(lookup: Lookup, catalog: Catalog, sql: str) -> list[str]:
    """Return a warning for each approved rule that a metric's SQL breaks."""
    raise NotImplementedError
