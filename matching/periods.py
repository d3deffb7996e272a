"""Phrases such as "last month", which say when a question is about, and not what."""

import re

RELATIVE_PERIOD = re.compile(
    r"\b(?:(?:last|past|previous|prior|this|current|next)"
    r"(?: (?:\d+|two|three|four|five|six|seven|eight|nine|ten|twelve|few|calendar|fiscal|full))?"
    r" (?:hour|day|week|month|quarter|year)s?|yesterday|today)\b",
    re.IGNORECASE,
)


def without_periods(text: str) -> str:
    return RELATIVE_PERIOD.sub(" ", text)
