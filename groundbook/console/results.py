"""A query's rows as the console shows and exports them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import to_json

from interchange.formats.sheets.writer import write_csv

MAX_SHOWN = 200
MAX_LINES = 8
MAX_BARS = 30

Rows = Sequence[Sequence[Any]]

_EXACT_NUMBER = re.compile(r"-?\d{10,}\.\d+|-?\d{16,}")  # one that came as text, so as not to be rounded
_TIME_OF_DAY = re.compile(r"[T ]\d\d:\S*")


class Cell(NamedTuple):
    text: str
    style: str  # its CSS class


@dataclass(frozen=True)
class ResultTable:
    columns: list[Cell]
    rows: list[list[Cell]]
    count: int
    truncated: bool

    @classmethod
    def of(cls, columns: Sequence[str], rows: Rows, *, truncated: bool, labels: int = 0) -> "ResultTable":
        """The first `labels` columns name groups, so a number there is no amount."""
        shown = rows[:MAX_SHOWN]
        formats = [
            None if i < labels else _number_format([row[i] for row in shown]) for i in range(len(columns))
        ]
        heads = [
            Cell(name, "" if spec is None else "number") for name, spec in zip(columns, formats, strict=True)
        ]
        return cls(heads, [list(map(cell_of, row, formats)) for row in shown], len(rows), truncated)


@dataclass(frozen=True)
class MetricChart:
    title: str
    labels: list[str]
    series: dict[str, list[float | None]]
    bars: bool
    left_out: int  # groups


def charts_of(titles: Sequence[str], rows: Rows, *, groups: int, has_period: bool) -> list[MetricChart]:
    """One for each metric, since their scales differ. A row is the period, the groups, then the metrics."""
    first = has_period + groups
    if not (first and rows):
        return []
    charts = []
    for place, title in enumerate(titles, first):
        values: dict[str, dict[str, float | None]] = {}
        for row in rows:
            group = ", ".join(cell_of(each).text for each in row[has_period:first])
            period = _TIME_OF_DAY.sub("", str(row[0] or "")) if has_period else ""
            if period or not has_period:
                values.setdefault(group or title, {})[period] = _plotted(row[place])
        largest = sorted(values, key=lambda group: -sum(abs(each or 0) for each in values[group].values()))
        drawn = largest[: MAX_LINES if has_period else MAX_BARS]
        if has_period:
            labels = sorted({period for each in values.values() for period in each})
            series = {group: list(map(values[group].get, labels)) for group in drawn}
        else:
            labels, series = drawn, {title: [values[group][""] for group in drawn]}
        charts.append(MetricChart(title, labels, series, not has_period, len(largest) - len(drawn)))
    return charts


def as_csv(columns: Sequence[str], rows: Rows) -> bytes:
    return write_csv([columns, *([_exported(value) for value in row] for row in rows)])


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
