"""The periods that a request's range, or today, cuts short."""

from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from knowledge.compiler.ranges import ONE_DAY, Days
from knowledge.compiler.request import RequestGrain
from knowledge.periods import Calendar, Span


class PartialPeriod(BaseModel):
    period: date | datetime = Field(description="Its first day, or its hour, as the rows name it.")
    start: date = Field(description="The first day that is counted.")
    end: date = Field(description="The last day that is counted, or today.")

    @property
    def days(self) -> str:
        return f"{self.start} to {self.end}"


@dataclass(frozen=True)
class ReportedPeriods:
    grain: RequestGrain
    days: Days
    calendar: Calendar

    def partial(self, now: datetime) -> list[PartialPeriod]:
        """Today is not over, so its period is partial even on its last day."""
        local = now.astimezone(ZoneInfo(self.calendar.time_zone))
        today, first, last = local.date(), self.days.first or date.min, self.days.last or date.max
        if self.grain == "hour":
            hour = local.replace(minute=0, second=0, microsecond=0, tzinfo=None)
            return [PartialPeriod(period=hour, start=today, end=today)] if first <= today <= last else []
        edges = {self.days.first, self.days.last, today if first <= today <= last else None}
        found = []
        for period in sorted({self.calendar.period_start(day, self.grain) for day in edges if day}):
            final = period + Span(1, self.grain).delta - ONE_DAY
            start, end = max(period, first), min(final, last)
            if start <= today <= end:
                found.append(PartialPeriod(period=period, start=start, end=today))
            elif (start, end) != (period, final):
                found.append(PartialPeriod(period=period, start=start, end=end))
        return found
