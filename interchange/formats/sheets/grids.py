"""CSV and XLSX files, and lists of objects, as rows of text."""

import csv
import io
import json
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from common.errors import InvalidError, TooLargeError
from interchange.bundle import BROKEN_ARCHIVE, MAX_COLUMNS, MEGABYTE, File

MAX_UNPACKED = 100 * MEGABYTE
MAX_ROWS = 200_000
MAX_CELLS = 3_000_000

# How well a row would do as the header; zero if it cannot be one.
HeaderScore = Callable[[list[str]], int]

_HEADER_ROWS = 30
_HEADER_CHARACTERS = 130_000
csv.field_size_limit(10 * MEGABYTE)  # a cell can hold a long query

# The apostrophe that an export puts before text which a spreadsheet would run.
FORMULA_START = re.compile(r"'*\s*[=+\-@]")
UNCALCULATED = "#UNCALCULATED!"

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')


@dataclass(frozen=True)
class Grid:
    """Rows are numbered as a spreadsheet shows them. Empty rows are absent."""

    where: str
    rows: dict[int, list[str]]
    hidden: bool = False
    delimited: bool = False
    title: str = ""  # of a workbook's sheet

    def header(self, score: HeaderScore) -> int | None:
        """Return the number of the first row that scores best, near the top."""
        scores = {number: score(cells) for number, cells in islice(self.rows.items(), _HEADER_ROWS)}
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best is not None and scores[best] else None


def read_delimited(file: File, encoding: str | None, score: HeaderScore) -> Grid:
    """Read it with the separator that gives the best header. Without a header, only its start is read."""
    text = file.text(encoding)
    starts = {delimiter: _first_rows(text, delimiter) for delimiter in ",;\t|"}
    scores = {delimiter: max(map(score, rows), default=0) for delimiter, rows in starts.items()}
    delimiter = max(scores, key=scores.__getitem__)
    if not scores[delimiter]:  # it may be a licence beside the data, whose quotation marks are no fault
        rows_by_shape = max(starts.values(), key=_regularity)
        return Grid(str(file), dict(enumerate(rows_by_shape, 1)) if _regularity(rows_by_shape) else {})
    rows: dict[int, list[str]] = {}
    number = 0
    try:
        for number, cells in enumerate(_split(text, delimiter, strict=True), 1):
            _check_extent(str(file), number)
            if any(cells := [_unguarded(cell.strip()) for cell in cells]):
                rows[number] = cells
    except csv.Error as error:
        raise InvalidError(
            f"{file}, row {number + 1}: {error}. Look for a quotation mark that is not closed or not doubled."
        ) from error
    return Grid(str(file), rows, delimited=True)


def _split(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _first_rows(text: str, delimiter: str) -> list[list[str]]:
    rows = (
        list(map(str.strip, cells)) for cells in _split(text[:_HEADER_CHARACTERS], delimiter, strict=False)
    )
    return list(islice(filter(any, rows), _HEADER_ROWS))


def _regularity(rows: list[list[str]]) -> int:
    """Count the cells of the rows that have the usual width, if most have it and it is more than one."""
    for width, count in Counter(map(len, rows)).most_common(1):
        if width > 1 and 2 * count >= len(rows):
            return width * count
    return 0


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell) else cell


def records_grid(records: Sequence[dict[str, Any]], where: str) -> Grid:
    """Return JSON or YAML objects as a table. Row 0 is the header, so that row 1 is the first object."""
    headers = list(dict.fromkeys(str(name) for record in records for name in record))
    if len(headers) > MAX_COLUMNS or len(records) > MAX_ROWS:
        raise TooLargeError(
            f"{where}: a list can have {MAX_ROWS:,} objects, with {MAX_COLUMNS} names among them."
        )
    rows = {0: headers}
    for number, record in enumerate(records, 1):
        if any(cells := [_as_cell(record.get(header)) for header in headers]):
            rows[number] = cells
    return Grid(where, rows)


def _as_cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True) if value else ""
    return "" if value is None else str(value).strip()


def read_workbook(file: File) -> list[Grid]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise TooLargeError(
                    f"{file}: a workbook can be up to {MAX_UNPACKED // MEGABYTE} MB unpacked."
                )
            warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it would not save
            return list(_sheets(file, archive))
    except (*BROKEN_ARCHIVE, KeyError, IndexError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise InvalidError(
            f"{file}: this is not a readable XLSX workbook ({error}). Save it again, without a password."
        ) from error


def _sheets(file: File, archive: zipfile.ZipFile) -> Iterator[Grid]:
    def load(*, data_only: bool) -> Any:
        return closing(openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=data_only))

    with load(data_only=True) as results, load(data_only=False) as formulas:
        for sheet in results.worksheets:
            where = f"{file}, sheet {sheet.title}"
            rows = _rows(sheet, where)
            markup = archive.read(sheet._worksheet_path)  # a streamed sheet does not offer its merged cells
            if re.search(rb"<(\w+:)?f[ >]", markup):
                _mark_uncalculated(rows, sheet, formulas[sheet.title])
            _fill_merged(rows, [match.decode() for match in _MERGED.findall(markup)], where)
            yield Grid(where, rows, hidden=sheet.sheet_state != "visible", title=sheet.title.strip())


def _rows(sheet: Any, where: str) -> dict[int, list[str]]:
    sheet.reset_dimensions()  # many programs record them wrongly
    rows: dict[int, list[str]] = {}
    cells = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells += len(values) or 1
        if cells > MAX_CELLS:
            raise TooLargeError(f"{where}: a sheet can span up to {MAX_CELLS:,} cells.")
        if any(texts := [_as_text(value) for value in values]):
            _check_extent(where, len(rows) + 1)
            if any(texts[MAX_COLUMNS:]):
                raise TooLargeError(f"{where}: columns after {get_column_letter(MAX_COLUMNS)} are not read.")
            rows[number] = texts[:MAX_COLUMNS]
    return rows


def _mark_uncalculated(rows: dict[int, list[str]], results: Any, formulas: Any) -> None:
    """A workbook that a program wrote, and no spreadsheet has opened, holds formulas without results."""
    formulas.reset_dimensions()
    for number, pair in enumerate(zip(results.iter_rows(), formulas.iter_rows(), strict=True), 1):
        for index, (result, formula) in enumerate(islice(zip(*pair, strict=True), MAX_COLUMNS)):
            if formula.data_type == "f" and result.value is None and result.data_type == "n":
                rows.setdefault(number, [""] * len(pair[0]))[index] = UNCALCULATED


def _fill_merged(rows: dict[int, list[str]], ranges: list[str], where: str) -> None:
    """A cell that is merged downward holds for each of its rows."""
    spanned = 0
    for reference in ranges:
        column, first, _, last = (bound or 0 for bound in range_boundaries(reference))
        spanned += max(0, last - first)
        if spanned > MAX_CELLS:
            raise TooLargeError(f"{where}: a sheet can span up to {MAX_CELLS:,} cells.")
        for value in rows.get(first, [])[column - 1 : column]:
            for cells in filter(None, map(rows.get, range(first + 1, last + 1))):
                cells.extend([""] * (column - len(cells)))
                cells[column - 1] = value


def _as_text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, str):
        return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", unescape(value))).strip()
    return "" if value is None else str(value)


def _check_extent(where: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise TooLargeError(f"{where}: a sheet can have up to {MAX_ROWS:,} rows.")
