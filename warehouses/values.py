"""The values that drivers give, as Python's own types and with their meaning unchanged.

Where Python has no type that holds a value, it becomes ISO 8601 text. A `timedelta` has no months, so every
interval does:

    parse_interval("1 year 2 mons -3 days")   ->  "P1Y2M-3D"
    parse_date("2024-01-31")                  ->  date(2024, 1, 31)
    parse_date("0044-03-15 BC")               ->  "-0043-03-15"
    parse_timestamp("infinity")               ->  "infinity"
"""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from dateutil.relativedelta import relativedelta

_INFINITIES = ("infinity", "-infinity")
_DATE_PART = re.compile(r"([+-]?\d+) (year|mon|day)")
_TIME_PART = re.compile(r"([+-]?)(\d+):(\d+):([\d.]+)")
_BEFORE_CHRIST = re.compile(r" \(?BC\)?")
_FINER_THAN_MICROSECONDS = re.compile(r"\.\d{7}")
_OFFSET_IN_HOURS = re.compile(r"(:[\d.]+[+-]\d\d)$")


def to_builtin(value: Any) -> Any:
    """Return a value that can be read without the driver that gave it."""
    if value is None or type(value) in (bool, int, float, str, bytes, Decimal, date):
        return value
    match value:
        case datetime() | time():
            return _to_builtin_time(value)
        case timedelta():
            days, seconds = divmod(_seconds(value // timedelta(microseconds=1)), 86_400)
            return format_interval(days=int(days), seconds=seconds)
        case relativedelta():
            seconds = value.hours * 3600 + value.minutes * 60 + value.seconds + _seconds(value.microseconds)
            return format_interval(value.years * 12 + value.months, value.days, seconds)
        case bytearray() | memoryview():
            return bytes(value)
        case list() | tuple():
            return [to_builtin(item) for item in value]
        case Mapping():
            return {_to_builtin_key(key): to_builtin(item) for key, item in value.items()}
    return to_builtin(value.tolist()) if hasattr(value, "tolist") else str(value)  # NumPy's have it


def format_interval(months: int = 0, days: int = 0, seconds: Decimal | int = 0) -> str:
    """Return an ISO 8601 duration. As in PostgreSQL, each part has its own sign."""
    years, odd_months = divmod(Decimal(months), 12)  # a Decimal is divided toward zero
    hours, rest = divmod(Decimal(seconds), 3600)
    minutes, rest = divmod(rest, 60)

    def written(units: str, *amounts: Decimal | int) -> str:
        parts = zip(amounts, units, strict=True)
        return "".join(f"{Decimal(amount).normalize():f}{unit}" for amount, unit in parts if amount)

    calendar, clock = written("YMD", years, odd_months, days), written("HMS", hours, minutes, rest)
    return f"P{calendar}T{clock}" if clock else f"P{calendar or 'T0S'}"


def parse_interval(text: str) -> str:
    """Return the ISO 8601 duration for an interval as PostgreSQL and DuckDB write it."""
    if text in _INFINITIES:
        return text
    amounts = {unit: int(amount) for amount, unit in _DATE_PART.findall(text)}
    seconds = Decimal(0)
    if clock := _TIME_PART.search(text):
        seconds = (int(clock[2]) * 3600 + int(clock[3]) * 60 + Decimal(clock[4])) * int(f"{clock[1]}1")
    return format_interval(
        amounts.get("year", 0) * 12 + amounts.get("mon", 0), amounts.get("day", 0), seconds
    )


def parse_date(text: str) -> date | str:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return _in_iso_8601(text)


def parse_timestamp(text: str) -> datetime | str:
    try:
        return _in_iso_8601(text) if _FINER_THAN_MICROSECONDS.search(text) else datetime.fromisoformat(text)
    except ValueError:
        return _in_iso_8601(text)


def parse_time(text: str) -> time | str:
    if text.startswith("24") or _FINER_THAN_MICROSECONDS.search(text):
        return _OFFSET_IN_HOURS.sub(r"\1:00", text)
    return time.fromisoformat(text)


def _in_iso_8601(text: str) -> str:
    """Rewrite a date or timestamp. In ISO 8601, 1 BC is the year 0, and a year past 9999 has a sign."""
    if text in _INFINITIES:
        return text
    text, is_before_christ = _BEFORE_CHRIST.subn("", text)
    digits, _, rest = text.partition("-")
    year = 1 - int(digits) if is_before_christ else int(digits)
    written = f"{year:04}" if 0 <= year <= 9999 else f"{year:+05}"
    return _OFFSET_IN_HOURS.sub(r"\1:00", f"{written}-{rest.replace(' ', 'T')}")


def _to_builtin_time(value: datetime | time) -> datetime | time | str:
    """Drop the driver's own subclass and its class of time zone."""
    text = value.isoformat()
    return parse_timestamp(text) if isinstance(value, datetime) else parse_time(text)


def _to_builtin_key(key: Any) -> Any:
    key = to_builtin(key)
    return str(key) if isinstance(key, list | dict) else key


def _seconds(microseconds: int) -> Decimal:
    return Decimal(microseconds).scaleb(-6)
