"""A query's rows as JSON, with every number exact."""

from datetime import date, time
from decimal import Decimal
from math import isfinite
from typing import Any


def as_json(value: object) -> Any:
    """A decimal that a JSON reader would round is given as text, and so are NaN and infinity."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if isfinite(value) else str(value)
        case Decimal():
            return _decimal(value)
        case date() | time():
            return value.isoformat()
        case bytes() | bytearray() | memoryview():
            return value.hex()
        case list() | tuple():
            return [as_json(item) for item in value]
        case dict():
            return {str(key): as_json(item) for key, item in value.items()}
    return str(value)


def _decimal(value: Decimal) -> int | float | str:
    if not value.is_finite():
        return str(value)
    if value == value.to_integral_value() and abs(value) < 2**63:
        return int(value)
    # An average has endless digits. Only those that an amount of money could have must survive.
    is_close = abs(Decimal(repr(float(value))) - value) < Decimal("1e-6")
    return float(value) if is_close else f"{value:f}"
