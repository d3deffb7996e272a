"""Rows under a header, as entries: glossaries, data dictionaries, metric lists, and questions with SQL."""

from collections.abc import Iterator, Sequence

from common.errors import InvalidError
from interchange.bundle import File
from interchange.documents import DOCUMENT_SUFFIXES
from interchange.formats.ddl import add_ddl
from interchange.formats.sheets.columns import ColumnChoices, ColumnsError, UnknownColumnsError, how_to_choose
from interchange.formats.sheets.data_catalogs import datahub_terms
from interchange.formats.sheets.entries import RowReader
from interchange.formats.sheets.grids import Grid, read_delimited, read_workbook, records_grid
from interchange.formats.sheets.headers import as_typed
from interchange.formats.sheets.rows import rows_of
from interchange.reading import ImportTarget, Reading, SheetColumn, Skip
from interchange.records import records_in
from interchange.registry import UnreadFiles, import_format

_SUFFIXES = DOCUMENT_SUFFIXES | {".csv", ".tsv", ".txt", ".xlsx"}


@import_format(_SUFFIXES, order=100)  # last, since it takes any list of objects
def read_sheets(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    unknown: list[SheetColumn] = []
    for file in files.ending_in(_SUFFIXES):
        name = str(file.path.with_suffix(""))
        reading = Reading("spreadsheet", target.origin("sheet", name))
        choices = ColumnChoices(target, reading.origin)
        if not (grids := _grids(file, files, choices, target)):
            files.refuse(
                file, "it is not dbt, Ossie, a catalog, or a list of entries or of questions with SQL"
            )
        elif all(grid.header(choices.score) is None for grid in grids):
            columns = [column for grid in grids if not grid.hidden for column in choices.unknown(grid)]
            files.refuse(file, how_to_choose(columns))
            unknown += columns
        else:
            files.take([file])
            try:
                _read_grids(grids, name, reading, choices, target)
            except InvalidError as error:
                if not reading.sheet_columns:
                    raise
                raise ColumnsError(str(error), reading.sheet_columns) from error
            if len(files.bundle.files) == 1:
                _note_absent_headers(reading, target)
            yield reading
    if unknown and len(skips := files.skips()) == len(files.bundle.files):
        raise UnknownColumnsError("\n".join(f"{skip.where}: {skip.reason}." for skip in skips[:5]), unknown)
    if unknown:
        yield Reading("", "", sheet_columns=unknown)


def _grids(file: File, files: UnreadFiles, choices: ColumnChoices, target: ImportTarget) -> list[Grid]:
    if file.suffix == ".xlsx":
        return read_workbook(file)
    if file.suffix not in DOCUMENT_SUFFIXES:
        return [read_delimited(file, target.options.encoding, choices.score)]
    records = datahub_terms(files.document(file)) or records_in(files.document(file))
    return [records_grid(records, str(file))] if records else []


def _read_grids(
    grids: Sequence[Grid], name: str, reading: Reading, choices: ColumnChoices, target: ImportTarget
) -> None:
    rows = RowReader(reading, target.options)
    for grid in grids:
        header = grid.header(choices.score)
        if grid.hidden or header is None:
            if grid.rows:
                columns = [] if grid.hidden else choices.unknown(grid)
                reading.sheet_columns += columns
                reading.skips.append(
                    Skip(grid.where, "the sheet is hidden" if grid.hidden else how_to_choose(columns))
                )
                reading.unread_texts.update(cell.casefold() for row in grid.rows.values() for cell in row)
            continue
        rows.start_sheet(grid.title if lists_one_table(choices.fields(grid.rows[header])) else "")
        for where, fields, unread in rows_of(grid, header, choices, reading):
            with reading.collecting_errors():
                rows.read(fields, where, unread)
    reading.columns = choices.to_remember
    if rows.ddl:
        _supply_catalog(reading, rows.ddl, name, target)
    if reading.errors:
        raise InvalidError("\n".join(reading.errors))
    if not (reading.drafts or reading.skips or reading.sources):
        raise InvalidError(f"{grids[0].where}: there are no rows below the column names.")


def _note_absent_headers(reading: Reading, target: ImportTarget) -> None:
    present = {as_typed(column.header) for column in reading.sheet_columns}
    if absent := [header for header in target.options.columns if as_typed(header) not in present]:
        reading.note(f"These columns were chosen, but the file has none of that name: {', '.join(absent)}.")


def lists_one_table(fields: Sequence[str | None]) -> bool:
    """Return whether its rows go by their columns' names, and none says in which table."""
    names = [field for field in fields if field in ("title", "metric", "table", "column")]
    return names[:1] == ["column"] and "table" not in names


def _supply_catalog(reading: Reading, scripts: dict[str, str], name: str, target: ImportTarget) -> None:
    source = target.source(name)
    if target.own_catalog(source, reading.origin):
        reading.skips += [
            Skip(where, f"it is DDL, and {source} has a catalog of its own") for where in scripts
        ]
    else:
        add_ddl(reading, scripts, source, target)
