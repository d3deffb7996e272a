"""A query's rows as JSON, in a form that no JSON reader changes."""

from datetime import date, time
from decimal import Decimal
from math import isfinite, isnan
from typing import Any

MAX_EXACT_INTEGER = 2**53  # JavaScript reads every number as a double, which rounds those beyond


def as_json(value: object) -> Any:
    """Return a value of a `QueryResult` as JSON. A number that a reader would round is given as text."""
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if abs(value) <= MAX_EXACT_INTEGER else str(value)
        case float():
            return value if isfinite(value) else _not_finite(value)
        case Decimal():
            return _decimal(value)
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.hex()
        case list() | tuple():
            return [as_json(item) for item in value]
        case dict():
            return {str(as_json(key)): as_json(item) for key, item in value.items()}
    return str(value)


def _not_finite(value: float) -> str:
    return "nan" if isnan(value) else "infinity" if value > 0 else "-infinity"


def _decimal(value: Decimal) -> int | float | str:
    if not value.is_finite():
        return _not_finite(float(value))
    if value == (whole := value.to_integral_value()):
        return int(whole) if whole.copy_abs() <= MAX_EXACT_INTEGER else f"{whole:f}"
    # An average has endless digits. Only those that an amount of money could have must survive.
    nearest = float(value)
    is_close = abs(Decimal(repr(nearest)) - value) < Decimal("1e-6")
    return nearest if is_close else f"{value:f}"
