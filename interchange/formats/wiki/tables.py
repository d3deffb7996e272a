"""A page's table as the rows of a spreadsheet."""

from bs4 import Tag

from common.errors import TooLargeError
from interchange.bundle import MAX_COLUMNS
from interchange.formats.sheets.columns import ColumnChoices
from interchange.formats.sheets.grids import Grid
from interchange.formats.sheets.reader import lists_one_table
from interchange.formats.wiki.pages import markdown_in, rows_in, text_in

_PROSE = ("body", "table_body")
_NAMES = ("title", "metric", "question")


def table_grid(table: Tag, where: str, choices: ColumnChoices) -> tuple[Grid, int | None]:
    """Return its cells, and its header's number if its columns are known. Only prose keeps its Markdown."""
    cells = _laid_out(table, where)
    texts = {number: [text_in(cell) if cell else "" for cell in row] for number, row in cells.items()}
    grid = Grid(where, {number: row for number, row in texts.items() if any(row)})
    header = grid.header(choices.score)
    if header is None or lists_one_table(fields := choices.fields(grid.rows[header])):
        return grid, None
    for number, row in grid.rows.items():
        for index, (field, cell) in enumerate(zip(fields, cells[number], strict=False)):
            if number > header and cell and field in _PROSE:
                row[index] = markdown_in(cell)
            elif field in _NAMES:
                row[index] = " ".join(row[index].split())
    return grid, header


def _laid_out(table: Tag, where: str) -> dict[int, list[Tag | None]]:
    """Return the cells by their places. One that is merged downward holds for each of its rows."""
    laid: dict[int, list[Tag | None]] = {}
    merged: dict[int, tuple[Tag, int]] = {}  # by column: a cell, and its last row
    for number, cells in enumerate(rows_in(table), 1):
        row = laid[number] = []
        for cell in [*cells, None]:
            while len(row) in merged and merged[len(row)][1] >= number:
                row.append(merged[len(row)][0])
            if cell:
                merged[len(row)] = (cell, number + _span(cell, "rowspan") - 1)
                row += [cell, *[None] * (_span(cell, "colspan") - 1)]
            if len(row) > MAX_COLUMNS:
                raise TooLargeError(f"{where}: a table can have up to {MAX_COLUMNS} columns.")
    return laid


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))[:3]
    return max(1, int(value)) if value.isdecimal() else 1
