"""A metric's time column in SQL: which period a row is in, and whether it is inside a range."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from enum import Enum, auto
from typing import Self
from zoneinfo import ZoneInfo

from sqlglot import exp, parse_one

from common.errors import InvalidError
from knowledge.compiler.fragments import type_of
from knowledge.compiler.ranges import ONE_DAY, Days
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.compiler.zone_offsets import is_ever_behind, minutes_ahead
from knowledge.periods import Grain, Span
from sql_analysis.dialects import rules_of
from sql_analysis.dialects.templates import DateSql

IS_LOCAL = "is_local"  # in the `meta` of a time that was put into the local zone
_AT_NOON = "at_noon"


class Clock(Enum):
    DATE = auto()
    LOCAL = auto()  # timestamps that need no conversion
    UTC = auto()
    ZONED = auto()


@dataclass(frozen=True)
class MetricTimeline:
    value: exp.Expr
    clock: Clock
    warehouse: TargetWarehouse

    @classmethod
    def of(cls, value: exp.Expr, warehouse: TargetWarehouse, *, local: bool) -> Self:
        dialect, rules, stored = warehouse.dialect, warehouse.rules, type_of(value)
        if stored.is_type(*exp.DataType.NUMERIC_TYPES, exp.DType.BOOLEAN, exp.DType.TIME):
            raise InvalidError(
                f"{value.sql(dialect)} is of type {stored.sql(dialect)}, not a date. "
                "Give the metric a time_column that is one, or an expression that converts it."
            )
        if stored.is_type(exp.DType.DATE, exp.DType.DATE32):
            clock = Clock.DATE
        elif any(IS_LOCAL in node.meta for node in value.walk()):
            clock = Clock.LOCAL
        elif warehouse.is_zoned(stored) and not (local and rules.has_only_zoned_times):
            clock = Clock.ZONED
        else:
            clock = Clock.LOCAL if local or warehouse.calendar.time_zone == "UTC" else Clock.UTC
        is_text = stored.is_type(*exp.DataType.TEXT_TYPES)
        if clock is Clock.UTC and (is_text or rules.stores_times_as_text):
            value = _with_dates_at_noon(value, warehouse)
        if is_text and not rules.stores_times_as_text:
            value = exp.cast(value, exp.DType.TIMESTAMP)
        return cls(value, clock, warehouse)

    def in_local_time(self) -> Self:
        """Return the same times as the local clock shows them."""
        if self.clock not in (Clock.UTC, Clock.ZONED):
            return self
        warehouse, dialect, sql = self.warehouse, self.warehouse.dialect, self.warehouse.rules.dates
        text = sql and self._wall_clock(sql)
        if sql and sql.add_minutes and not text:
            # A date that was given an hour keeps its day under any offset, so the column alone chooses one.
            stored = self.value.args["default"] if _AT_NOON in self.value.meta else self.value
            time = warehouse.rules.comparable_time(stored.copy())
            minutes = minutes_ahead(time, warehouse.calendar.time_zone, warehouse.now)
            text = sql.add_minutes.format(x=self.value.sql(dialect), n=minutes.sql(dialect))
        if not text:
            raise InvalidError(
                f"Groundbook cannot put {self.value.sql(dialect)} into {warehouse.calendar.time_zone} in "
                f"{dialect}. Convert it in the definition, or set local_time if it needs no converting."
            )
        value = parse_one(text, read=dialect)
        value.meta[IS_LOCAL] = True
        return replace(self, value=value, clock=Clock.LOCAL)

    def hour(self) -> exp.Expr:
        """Return the start of a row's hour on the local clock."""
        dialect, sql = self.warehouse.dialect, self.warehouse.rules.dates
        if self.clock is Clock.DATE:
            raise InvalidError("Its time_column holds dates, so it has no hours.")
        if not sql:
            raise InvalidError(f"Groundbook knows no date arithmetic for {dialect}. Choose a longer grain.")
        return parse_one(
            sql.hour.format(x=self.in_local_time().value.sql(dialect, comments=False)), read=dialect
        )

    def period(self, grain: Grain) -> exp.Expr | None:
        """The first day of a row's period, or None if the dialect cannot work it out."""
        dialect, calendar = self.warehouse.dialect, self.warehouse.calendar
        sql = self.warehouse.rules.dates
        moment = sql and self._wall_clock(sql)
        if not (sql and moment):
            return None

        def truncate(x: str, to: Grain) -> str:
            return sql.special.get(to, sql.truncate).format(x=x, grain=to)

        def shifted(x: str, add: str, n: int) -> str:
            return sql.day.format(x=add.format(x=truncate(add.format(x=x, n=-n), grain), n=n))

        if grain == "day":
            text = sql.day.format(x=moment)
        elif grain == "week" and calendar.week_start:
            text = shifted(moment, sql.add_days, calendar.week_start)
        elif grain != "week" and (months := (calendar.fiscal_year_start - 1) % Span(1, grain).months):
            text = shifted(moment, sql.add_months, months)
        else:
            text = truncate(moment, grain)
        return parse_one(text, read=dialect)

    def within(self, days: Days) -> list[exp.Expr]:
        return self.between(
            self.midnight(days.first) if days.first else None,
            self.midnight(days.last + ONE_DAY) if days.last else None,
        )

    def between(self, start: exp.Expr | None, stop: exp.Expr | None) -> list[exp.Expr]:
        """The bounds are converted and the column is not, so that indexes and partitions serve."""
        value = self.comparable()
        bounds = ((exp.GTE, start), (exp.LT, stop))
        return [compare(this=value.copy(), expression=bound) for compare, bound in bounds if bound]

    def comparable(self) -> exp.Expr:
        return self.warehouse.rules.comparable_time(self.value.copy(), is_date=self.clock is Clock.DATE)

    def exact(self) -> exp.Expr:
        """Return the time in a form that tells apart even those within one second."""
        return self.comparable() if self.clock is Clock.DATE else _exact(self.value.copy(), self.warehouse)

    def midnight(self, day: date) -> exp.Expr:
        """When a local day begins, in the column's terms."""
        is_text = self.warehouse.rules.stores_times_as_text
        if self.clock is Clock.DATE or (self.clock is Clock.LOCAL and not is_text):
            return date_literal(day)
        moment = datetime.combine(day, time(), ZoneInfo(self.warehouse.calendar.time_zone))
        if self.clock is Clock.ZONED:
            return self.warehouse.rules.moment(moment, exp.DType.TIMESTAMPTZ)
        if self.clock is Clock.UTC:
            moment = moment.astimezone(UTC)
        text = exp.Literal.string(moment.replace(tzinfo=None).isoformat(" "))
        return text if is_text else exp.cast(text, exp.DType.TIMESTAMP)

    def in_terms_of(self, other: "MetricTimeline") -> exp.Expr:
        """The time in a form that can be compared with the other's, when that is put in terms of this one."""
        dialect, clocks = self.warehouse.dialect, {self.clock, other.clock}
        if Clock.DATE in clocks and len(clocks) > 1:
            value = self.period("day")
        elif len(clocks) == 1 and self.clock is not Clock.ZONED:
            value = self.value.copy()
        else:
            sql = self.warehouse.rules.dates
            text = sql and self._wall_clock(sql, None if Clock.LOCAL in clocks else "UTC")
            value = parse_one(text, read=dialect) if text else None
        if not value:
            raise InvalidError(
                f"{self.value.sql(dialect)} and {other.value.sql(dialect)} are in different time zones, "
                f"which {dialect} cannot convert. Give both metrics dates, or times in one zone."
            )
        if Clock.DATE in clocks:
            return self.warehouse.rules.comparable_time(value)
        return _exact(value, self.warehouse)

    def _wall_clock(self, sql: DateSql, time_zone: str | None = None) -> str | None:
        template = {Clock.UTC: sql.from_utc, Clock.ZONED: sql.from_zoned}.get(self.clock, "{x}")
        zone = exp.Literal.string(time_zone or self.warehouse.calendar.time_zone)
        dialect = self.warehouse.dialect
        return template and template.format(x=self.value.sql(dialect, comments=False), zone=zone.sql(dialect))


def _exact(time: exp.Expr, warehouse: TargetWarehouse) -> exp.Expr:
    if not (template := warehouse.rules.dates and warehouse.rules.dates.exact):
        return time
    tree = parse_one(template.format(x="x"), read=warehouse.dialect)
    return tree.transform(lambda node: time.copy() if isinstance(node, exp.Column) else node)


def _with_dates_at_noon(text: exp.Expr, warehouse: TargetWarehouse) -> exp.Expr:
    """Keep a text that is only a date on that day. Read as midnight in UTC, it would be the day before."""
    if not is_ever_behind(warehouse.calendar.time_zone, warehouse.now):
        return text
    noon = exp.DPipe(this=text.copy(), expression=exp.Literal.string(" 12:00:00"))
    value = exp.case().when(exp.Length(this=text.copy()).eq(len("2000-01-01")), noon).else_(text)
    value.meta[_AT_NOON], value.type = True, text.type
    return value


def earlier(moment: exp.Expr, span: Span, dialect: str) -> exp.Expr:
    if not (sql := rules_of(dialect).dates):
        raise InvalidError(
            f"Groundbook knows no date arithmetic for {dialect}, so it cannot apply the window."
        )
    template = (sql.months_earlier if span.months else None) or sql.earlier
    unit = "MONTH" if span.months else "DAY"
    text = template.format(x=moment.sql(dialect, comments=False), n=span.months or span.days, unit=unit)
    return parse_one(text, read=dialect)


def date_literal(day: date) -> exp.Expr:
    return exp.cast(exp.Literal.string(day.isoformat()), exp.DType.DATE)
