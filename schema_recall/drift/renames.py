"""Today's names for tables and columns that were renamed."""

from datetime import datetime

from django.db.models import F

from governance.models import Source
from schema_recall.catalogs.changes import ChangeKind
from schema_recall.models import SchemaChange
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName


class Renames:
    """An empty column name stands for the table."""

    def __init__(self, source: Source) -> None:
        renamed = source.changes.filter(kind__in=[ChangeKind.TABLE_RENAMED, ChangeKind.COLUMN_RENAMED])
        dated = renamed.annotate(at=F("snapshot__created_at"))
        self._history = list(dated.order_by("snapshot__number", "kind"))  # columns before their tables

    def follow(self, name: ColumnName, since: datetime) -> ColumnName:
        """What had the name then. An earlier rename was of something else that once had it."""
        for change in self._history:
            if change.at >= since:
                name = _after(change, name)
        return name

    def successors(self, name: ColumnName, since: datetime) -> set[ColumnName]:
        """Return the name, and every later name of whatever has had it since then."""
        names = {name}
        for change in self._history:
            if change.at >= since:
                names |= {_after(change, each) for each in names}
        return names


def _after(change: SchemaChange, name: ColumnName) -> ColumnName:
    if list(name.table) != change.table:
        return name
    if change.kind == ChangeKind.TABLE_RENAMED:
        return ColumnName(TableName(*change.new_table), name.column)
    return ColumnName(name.table, change.new_column) if change.column == name.column else name
