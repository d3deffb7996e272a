"""What this package asks of the apps above it."""

from common.hooks import Hook
from governance.access import Actor
from governance.models import Source
from sql_analysis import ColumnName


@Hook
def marked_columns(actor: Actor, source: Source) -> list[ColumnName]:
    """Return the columns that people marked sensitive. An empty column name marks a whole table."""
    raise NotImplementedError
