"""The `{key}` placeholders by which a formula names other metrics."""

import re
from collections.abc import Callable

PLACEHOLDER = re.compile(r"\{\s*(\w[\w.:-]*)\s*\}")
MEASURE = "MEASURE"

_OUTSIDE_TEXT = re.compile(rf"""'[^']*'|"[^"]*"|{PLACEHOLDER.pattern}""")


def keys_in(formula: str) -> tuple[str, ...]:
    """Each key once, in the order of first use."""
    return tuple(dict.fromkeys(PLACEHOLDER.findall(formula)))


def keys_outside_text(sql: str) -> tuple[str, ...]:
    """Return the keys in braces, less those in quotes, such as PostgreSQL's array `'{a}'`."""
    return tuple(dict.fromkeys(found[1] for found in _OUTSIDE_TEXT.finditer(sql) if found[1]))


def with_keys(sql: str, write: Callable[[str], str]) -> str:
    """Return the SQL with each `{key}` outside quotes written anew."""
    return _OUTSIDE_TEXT.sub(lambda found: write(found[1]) if found[1] else found[0], sql)


def as_calls(sql: str) -> str:
    """Return the SQL with each `{key}` as `MEASURE('key')`, which parses."""
    return with_keys(sql, lambda key: f"{MEASURE}('{key}')")


def as_placeholders(sql: str) -> str:
    return re.sub(rf"\b{MEASURE}\('([\w.:-]+)'\)", r"{\1}", sql)
