"""Which field each column of a table holds: as the person chose, or else as its header says."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from common.errors import InvalidError
from interchange.formats.sheets.cells import type_of
from interchange.formats.sheets.dates import evident_order
from interchange.formats.sheets.grids import Grid
from interchange.formats.sheets.headers import IGNORE, as_typed, chosen_field, fields_of, header_score
from interchange.formats.sheets.misleading_headers import misleading_columns
from interchange.reading import DateOrder, ImportTarget, SheetColumn

_JOINED = ("body", "synonyms", "status", IGNORE)  # several columns can hold these
_LONGEST_HEADER = 200


class ColumnsError(InvalidError):
    """The table has faults that another choice of its columns may mend."""

    def __init__(self, message: str, columns: Sequence[SheetColumn]) -> None:
        super().__init__(message)
        self.columns = list({column.header: column for column in columns}.values())


class UnknownColumnsError(ColumnsError):
    """Nothing can be read until a person says which of these columns is which."""


@dataclass(frozen=True)
class ColumnReading:
    header: str
    field: str | None
    order: DateOrder | None


class ColumnChoices:
    def __init__(self, target: ImportTarget, origin: str) -> None:
        self._target = target
        self._earlier = {as_typed(header) for header in target.remembered_columns.get(origin, {})}
        self._chosen = {
            as_typed(header): chosen_field(name) for header, name in target.columns(origin).items()
        }
        self._seen: set[str] = set()

    @property
    def to_remember(self) -> dict[str, str]:
        """Return the choices without those that were meant for the columns of other files."""
        return {
            header: field for header, field in self._chosen.items() if header in self._earlier | self._seen
        }

    def score(self, cells: list[str]) -> int:
        return header_score(cells, self._chosen)

    def fields(self, headers: list[str]) -> list[str | None]:
        return fields_of(headers, self._chosen)

    def columns(self, where: str, headers: list[str], rows: list[list[str]]) -> list[ColumnReading]:
        self._seen.update(map(as_typed, headers))
        fields = self.fields(headers)
        chosen = [index for index, header in enumerate(headers) if as_typed(header) in self._chosen]
        for index in misleading_columns(fields, rows, self._target).difference(chosen):
            fields[index] = None
        first: dict[str, int] = {}
        for index in dict.fromkeys([*chosen, *range(len(fields))]):
            field = fields[index]
            if field is None or field in _JOINED or first.setdefault(field, index) == index:
                continue
            if (
                first[field] in chosen and type_of(field) is tuple
            ):  # a second list of filters adds to the first
                continue
            if index not in chosen:
                fields[index] = None
            else:
                both = f"{headers[first[field]]} and {headers[index]}"
                raise InvalidError(f"{where}: {both} cannot both be {field}. Choose {IGNORE} for one.")
        return [
            ColumnReading(header, field, self._date_order(field, index, rows))
            for index, (header, field) in enumerate(zip(headers, fields, strict=True))
        ]

    def _date_order(self, field: str | None, index: int, rows: list[list[str]]) -> DateOrder | None:
        if self._target.options.date_order or not field or type_of(field) not in (date, datetime):
            return self._target.options.date_order
        return evident_order(cell for cells in rows for cell in cells[index : index + 1])

    def unknown(self, grid: Grid) -> list[SheetColumn]:
        """Return the columns of a table with no known header, taking its first full row for that."""
        widest = max((len(cells) for cells in grid.rows.values()), default=0)
        header = grid.header(lambda cells: min(sum(map(bool, cells)), widest // 2 + 1))
        if header is None or sum(map(bool, grid.rows[header])) < 2:
            return []
        headers = grid.rows[header]
        return shown(headers, self.fields(headers), [cells for n, cells in grid.rows.items() if n > header])


def shown(headers: list[str], fields: Sequence[str | None], rows: list[list[str]]) -> list[SheetColumn]:
    """Return the columns as a person is asked about them, each with its first value."""
    return [
        SheetColumn(
            header=" ".join(header.split()),
            field=field or "",
            example=next((cell[:100] for cells in rows for cell in cells[index : index + 1] if cell), ""),
        )
        for index, (header, field) in enumerate(zip(headers, fields, strict=True))
        if 0 < len(header) <= _LONGEST_HEADER
    ]


def how_to_choose(columns: Sequence[SheetColumn]) -> str:
    """Say why a table with these columns is not read, and what would make it so."""
    reason = (
        "none of its first rows names two known columns, such as Term and Definition, "
        "Table, Column and Description, or Question and SQL"
    )
    if len(columns) < 2:
        return reason
    names = ["".join(filter(str.isprintable, column.header)) for column in columns[:12]]
    listed = ", ".join(names)
    return (
        f"{reason}. Say which of {listed} is which, in the console or as in "
        f'--column "{names[0]}=term" --column "{names[1]}=definition"'
    )
