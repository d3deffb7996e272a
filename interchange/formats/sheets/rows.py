"""The rows under a table's header, as fields."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from common.errors import InvalidError
from interchange.formats.sheets.cells import parse_cell
from interchange.formats.sheets.columns import ColumnChoices, ColumnReading, shown
from interchange.formats.sheets.grids import Grid
from interchange.formats.sheets.headers import IGNORE
from interchange.reading import Reading


def rows_of(
    grid: Grid, header: int, choices: ColumnChoices, reading: Reading
) -> Iterator[tuple[str, dict[str, Any], list[tuple[str, str]]]]:
    """Yield each row's place, its fields, and the header and text of each cell that is not read."""
    names = grid.rows[header]
    rows = {number: cells for number, cells in grid.rows.items() if number > header and cells != names}
    columns = choices.columns(grid.where, names, list(rows.values()))
    reading.sheet_columns += shown(names, [column.field for column in columns], list(rows.values()))
    unread: dict[str, None] = {}
    for number, cells in rows.items():
        where = f"{grid.where}, row {number}"
        with reading.collecting_errors():
            if grid.delimited and any(cells[len(columns) :]):
                raise InvalidError(
                    f"{where}: it has more cells than there are column names. "
                    "Put quotation marks around a cell that holds the separator."
                )
            fields, left = _fields(columns, cells, where)
            unread |= dict.fromkeys(name for name, _ in left)
            yield where, fields, left
    if unread:
        reading.note(f"{grid.where}: these columns were not read: {', '.join(unread)}.")


def _fields(
    columns: list[ColumnReading], cells: list[str], where: str
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    fields: dict[str, Any] = {}
    unread = []
    for number, (column, text) in enumerate(zip_longest(columns, cells), 1):
        if not text or (column and column.field == IGNORE):
            continue
        if column is None or column.field is None:
            unread.append((column.header if column and column.header else f"number {number}", text))
            continue
        try:
            value = parse_cell(column.field, text, column.order)
        except ValueError as error:
            raise InvalidError(f"{where}, column {column.header}: {error}.") from error
        if value is None:
            continue
        if column.field in fields:  # a definition and a description, synonyms and acronyms, or two statuses
            value = fields[column.field] + ("\n\n" + value if isinstance(value, str) else value)
        fields[column.field] = value
    return fields, unread
