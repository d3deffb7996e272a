"""Whether something that a file says about a metric or a join, and that is not read, may change numbers."""

import re

# Whole words: Controlling is no rolling window, and Windows is a product.
_TIME_RULES = (
    r"window(ed)?|(time|rolling|date) windows|rolling|trailing|moving|cumulative|running.?totals?|to.?date"
    r"|(week|month|quarter|year)todate|[wmqy]td|offsets?|(non|semi)?additive"
)
_IN_A_VALUE = re.compile(rf"\b({_TIME_RULES})\b")
_IN_A_NAME = re.compile(
    rf"\b({_TIME_RULES}|windows|filter(s|ed|ing)?|condition(s|al)?|criteria|exclu\w+|where.?clause|look.?back"
    r"|balances?|distinct|aggregat\w+)\b|\b(where|lag|joins?|as.?of)$"
)
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Za-z])|(?<=[A-Z])(?=\d|[A-Z][a-z])")
_LONGEST_VALUE = 3  # words; more is prose
_SAYS_NO = frozenset({"", "-", "n/a", "none", "no", "n", "false", "0"})


def may_change_numbers(name: str, value: object) -> bool:
    """By its name, as in `Filter 2`, or by a short value, as in `Type: cumulative`."""
    if isinstance(value, dict):
        return any(may_change_numbers(f"{name} {key}", inner) for key, inner in value.items())
    if isinstance(value, list):
        return any(may_change_numbers(name, item) for item in value)
    text = _words(str(value or ""))
    is_short = len(text.split()) <= _LONGEST_VALUE
    return text not in _SAYS_NO and bool(
        _IN_A_NAME.search(_words(name)) or (is_short and _IN_A_VALUE.search(text))
    )


def why_left_out(name: str) -> str:
    return (
        f"its {name} is not read, and may change its numbers. Write that in Groundbook's fields, or remove it"
    )


def _words(text: str) -> str:
    return _WORD_BREAK.sub(" ", text[:200]).casefold().strip()
