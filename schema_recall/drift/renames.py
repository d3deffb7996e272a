"""Today's names for tables and columns that were renamed."""

from governance.models import Source
from schema_recall.catalog import TableName
from schema_recall.changes import ChangeKind
from schema_recall.sql import ColumnName


class Renames:
    def __init__(self, source: Source) -> None:
        renamed = source.changes.filter(kind__in=[ChangeKind.TABLE_RENAMED, ChangeKind.COLUMN_RENAMED])
        self._history = list(renamed.order_by("snapshot__number", "kind"))  # columns before their tables

    def follow(self, name: ColumnName) -> ColumnName:
        """Through every rename in turn. An empty column name stands for the table."""
        for change in self._history:
            if list(name.table) != change.table:
                continue
            if change.kind == ChangeKind.TABLE_RENAMED:
                name = ColumnName(TableName(*change.new_table), name.column)
            elif change.column == name.column:
                name = ColumnName(name.table, change.new_column)
        return name
