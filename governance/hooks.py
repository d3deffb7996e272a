"""What this package asks of the apps above it."""

from collections.abc import Mapping
from uuid import UUID

from common.hooks import Hook
from sql_analysis.catalog import TableName


@Hook
def left_behind_tables(source_id: UUID | None) -> Mapping[TableName, str]:
    """Return the source's tables that their project no longer builds, each with a sentence that says so."""
    raise NotImplementedError
