"""A query's rows as the console shows and exports them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from pydantic_core import to_json

from interchange.formats.sheets.writer import write_csv

MAX_SHOWN = 200
ROWS_ON_A_PAGE = 50
MAX_LINES = 8
MAX_BARS = 30
MAX_CHARACTERS = 500  # of a cell

Rows = Sequence[Sequence[Any]]

_EXACT_NUMBER = re.compile(r"-?\d{10,}\.\d+|-?\d{16,}")  # one that came as text, so as not to be rounded


class Cell(NamedTuple):
    text: str
    style: str  # its CSS class


class ResultPage(NamedTuple):
    span: str  # of the rows' numbers
    html: SafeString


@dataclass(frozen=True)
class ResultTable:
    columns: list[Cell]
    rows: list[list[Cell]]
    truncated: bool

    @classmethod
    def of(cls, columns: Sequence[str], rows: Rows, *, truncated: bool, labels: int = 0) -> "ResultTable":
        """The first `labels` columns name groups, so a number there is no amount."""
        formats = [
            None if i < labels else _number_format([row[i] for row in rows]) for i in range(len(columns))
        ]
        heads = [
            Cell(name, "" if spec is None else "number") for name, spec in zip(columns, formats, strict=True)
        ]
        return cls(heads, [list(map(cell_of, row, formats)) for row in rows], truncated)

    @property
    def pages(self) -> list[ResultPage]:
        """All are sent at once, since turning a page must not run the query again."""
        starts = range(0, len(self.rows), ROWS_ON_A_PAGE)
        pages = ((start, self.rows[start : start + ROWS_ON_A_PAGE]) for start in starts)
        return [
            ResultPage(f"{start + 1:,} to {start + len(rows):,}", _as_html(rows)) for start, rows in pages
        ]


@dataclass(frozen=True)
class MetricChart:
    title: str
    labels: list[str]
    series: dict[str, list[float | None]]
    bars: bool
    left_out: int  # groups


def charts_of(
    titles: Sequence[str], rows: Rows, *, groups: int, has_period: bool, earlier: str = ""
) -> list[MetricChart]:
    """Return a chart for each metric, since their scales differ.

    A row is the period, the groups, the metrics, and then their values of an `earlier` time if one is named.
    """
    first = has_period + groups
    if not (first and rows):
        return []

    def by_group(place: int, title: str) -> dict[str, dict[str, float | None]]:
        values: dict[str, dict[str, float | None]] = {}
        for row in rows:
            group = ", ".join(cell_of(each).text for each in row[has_period:first])
            period = str(row[0] or "") if has_period else ""
            if period or not has_period:
                values.setdefault(group if groups else title, {})[period] = _plotted(row[place])
        return values

    charts = []
    for place, title in enumerate(titles, first):
        values, name = by_group(place, title), earlier.capitalize()
        before = by_group(place + len(titles), name) if earlier else {}
        largest = sorted(values, key=lambda group: -sum(abs(each or 0) for each in values[group].values()))
        drawn = largest[: MAX_LINES if has_period else MAX_BARS]
        if has_period:
            lines = {group: values[group] for group in drawn} | ({} if groups else before)
            labels = sorted({period for each in values.values() for period in each})
            series = {group: list(map(line.get, labels)) for group, line in lines.items()}
        else:
            labels = [group for group in values if group in drawn]  # in the table's order
            bars = {title: values} | ({name: before} if before else {})
            series = {each: [found[group][""] for group in labels] for each, found in bars.items()}
        charts.append(MetricChart(title, labels, series, not has_period, len(largest) - len(drawn)))
    return charts


def as_csv(columns: Sequence[str], rows: Rows) -> bytes:
    return write_csv([columns, *([_exported(value) for value in row] for row in rows)])


def _as_html(rows: Sequence[Sequence[Cell]]) -> SafeString:
    """Write the table's rows here, since a template is slow for thousands of them."""

    def cells(row: Sequence[Cell]) -> SafeString:
        parts = ((style, text[:MAX_CHARACTERS], "…" * (len(text) > MAX_CHARACTERS)) for text, style in row)
        return format_html_join("", '<td class="{}">{}{}</td>', parts)

    return format_html_join("", "<tr>{}</tr>", ((cells(row),) for row in rows))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _plotted(value: Any) -> float | None:
    return float(value) if _is_number(value) or _EXACT_NUMBER.fullmatch(str(value)) else None


def _number_format(values: list[Any]) -> str | None:
    """One for a whole column, so that its digits line up. None if it has no number."""
    numbers = [abs(value) for value in values if _is_number(value)]
    if not numbers:
        return None
    if all(isinstance(number, int) for number in numbers):
        return "" if min(numbers) >= 1900 and max(numbers) <= 2100 else ","  # those may be years
    smallest = min(filter(None, numbers), default=1)
    return ".4g" if smallest < 0.0001 and max(numbers) < 1 else ",.4f" if smallest < 1 else ",.2f"


def cell_of(value: Any, number_format: str | None = None) -> Cell:
    style = "" if number_format is None else "number"
    if value is None:
        return Cell("NULL", f"muted {style}")
    if number_format is not None and _is_number(value):
        return Cell(format(value, number_format), style)
    return Cell(value if isinstance(value, str) else to_json(value).decode(), style)


def _exported(value: Any) -> Any:
    if value is None or _is_number(value):
        return value
    return value if isinstance(value, str) else to_json(value).decode()
