"""An answer as the explorer shows it. The table and the exported file have the same headings and rows."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from common.errors import TooLargeError
from groundbook.console.exploring.form import COMPARISONS, PERIOD
from groundbook.console.results import Cell, MetricChart, ResultTable, as_csv, charts_of
from querying.metrics import MetricAnswer, MetricRunRequest


class SortableHeading(NamedTuple):
    cell: Cell
    direction: str  # as `aria-sort` has it, or empty if the rows are not sorted by this column
    order: str  # what pressing it asks for


@dataclass(frozen=True)
class ExploredAnswer:
    asked: MetricRunRequest
    answer: MetricAnswer

    @cached_property
    def table(self) -> ResultTable:
        truncated = bool(self.answer.truncated)
        return ResultTable.of(self._titles, self._marked_rows, truncated=truncated, labels=len(self._labels))

    @property
    def headings(self) -> list[SortableHeading]:
        earlier = [f"{key}_previous" for key in self.asked.metrics] if self.asked.compare else []
        names, current = [*self._labels, *self.asked.metrics, *earlier], "".join(self.asked.order_by)
        headings = []
        for name, cell in zip(names, self.table.columns, strict=True):
            direction = {name: "ascending", f"-{name}": "descending"}.get(current, "")
            goes_down = direction == "ascending" if direction else name not in self._labels
            headings.append(SortableHeading(cell, direction, f"-{name}" if goes_down else name))
        return headings

    @property
    def charts(self) -> list[MetricChart]:
        asked = self.asked
        is_cut = asked.grain and asked.limit == len(self._rows)  # a line would skip the periods that were cut
        if self.answer.truncated or is_cut:
            return []
        first = len(self._labels)
        return charts_of(
            self._titles[first : first + len(asked.metrics)],
            self._marked_rows,
            groups=len(asked.group_by),
            has_period=bool(asked.grain),
            earlier=COMPARISONS.get(asked.compare or "", ""),
        )

    @cached_property
    def partial_periods(self) -> dict[str, str]:
        """Map each partial period among the rows to what it has."""
        shown = {row[0] for row in self._rows}
        return {
            period: "the minutes up to now" if isinstance(each.period, datetime) else each.days
            for each in self.answer.partial_periods
            if (period := self._period(each.period)) and period in shown
        }

    def as_csv(self) -> bytes:
        if self.answer.truncated:  # a file cannot say that it is only a part
            raise TooLargeError(
                "There are too many rows to export. Narrow the dates or the groups, or take the top."
            )
        if not (partial := self.partial_periods):
            return as_csv(self._titles, self._rows)
        return as_csv([*self._titles, "partial_period"], [[*row, partial.get(row[0])] for row in self._rows])

    @property
    def _labels(self) -> list[str]:
        """Return the period and the groups, as `order_by` names them."""
        return [PERIOD, *self.asked.group_by] if self.asked.grain else self.asked.group_by

    @cached_property
    def _titles(self) -> list[str]:
        title_of = {each.key: each.title for each in self.answer.definitions}
        groups = (title_of.get(name, name) for name in self.asked.group_by)
        figures = [title_of[key] for key in self.asked.metrics]
        if earlier := COMPARISONS.get(self.asked.compare or ""):
            figures += [f"{title}, {earlier}" for title in figures]
        return [*([self.asked.grain.capitalize()] if self.asked.grain else []), *groups, *figures]

    @cached_property
    def _rows(self) -> list[list[Any]]:
        rows = self.answer.rows or []
        return [[self._period(row[0]), *row[1:]] for row in rows] if self.asked.grain else rows

    @cached_property
    def _marked_rows(self) -> list[list[Any]]:
        if not (partial := self.partial_periods):
            return self._rows
        return [[f"{row[0]} (partial)", *row[1:]] if row[0] in partial else row for row in self._rows]

    def _period(self, start: object) -> str | None:
        """Spell a period's start in one way, whichever type the warehouse gave it."""
        length = len("2024-01-31 09:00" if self.asked.grain == "hour" else "2024-01-31")
        return None if start is None else str(start).replace("T", " ")[:length]
