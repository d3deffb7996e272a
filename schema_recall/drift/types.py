"""Which changes of a column's type alter the figures that are computed from it."""

from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

from sql_analysis.dialects import rules_of

ZONED = "timestamp with a zone"

_T = exp.DType
_FAMILIES = {
    "boolean": {_T.BOOLEAN},
    "number": {*exp.DataType.NUMERIC_TYPES, _T.SERIAL, _T.BIGSERIAL, _T.SMALLSERIAL},
    "text": {*exp.DataType.TEXT_TYPES, _T.BPCHAR, _T.LONGTEXT, _T.MEDIUMTEXT, _T.TINYTEXT, _T.UUID, _T.ENUM},
    "date": {_T.DATE, _T.DATE32},
    "time of day": {_T.TIME, _T.TIMETZ},
    "timestamp": set(exp.DataType.TEMPORAL_TYPES),
    "interval": {_T.INTERVAL},
    "json": {_T.JSON, _T.JSONB, _T.VARIANT, _T.SUPER},
}


def alters_meaning(old: str, new: str, dialect: str) -> bool:
    """Return whether the values now sort, add up or fall into days in another way.

    A wider number or a longer text does not. Nor does a type that is not known.
    """
    before, after = meaning_of(old, dialect), meaning_of(new, dialect)
    return bool(before and after) and before != after


@lru_cache(maxsize=4096)
def meaning_of(type_name: str, dialect: str) -> str:
    try:
        parsed = exp.DataType.build(type_name, dialect)
    except (SqlglotError, ValueError, RecursionError):
        return ""
    while parsed.is_type(_T.LOWCARDINALITY) and parsed.expressions:
        parsed = parsed.expressions[0]
    if parsed.this in rules_of(dialect).zoned_types:
        return ZONED
    return next((family for family, types in _FAMILIES.items() if parsed.this in types), "")
