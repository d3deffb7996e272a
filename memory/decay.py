"""How fast an unused memory fades."""

from datetime import timedelta
from math import log2
from typing import Literal

Cadence = Literal["daily", "weekly", "monthly", "quarterly", "yearly"]

CADENCE_DAYS = {"daily": 1, "weekly": 7, "monthly": 30, "quarterly": 91, "yearly": 365}
DEFAULT_CADENCE: Cadence = "weekly"
ARCHIVE_BELOW = 0.1


def half_life(cadence: str, importance: int, uses: int) -> timedelta:
    """One cycle of the workflow for an ordinary, unused memory. Each step of importance doubles it."""
    return timedelta(days=CADENCE_DAYS[cadence] * 2 ** (importance - 3) * (1 + log2(1 + uses) / 2))


def relevance(idle: timedelta, half_life: timedelta) -> float:
    """From 1, when just used, towards 0."""
    return float(0.5 ** max(idle / half_life, 0))
