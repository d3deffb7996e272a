"""What differs between SQL dialects: one subclass of `DialectRules` for each, in a module of its name.

Other code asks `rules_of(dialect)` for a fact, and never tests a dialect's name. A module here is found by
itself, and states only what differs from the defaults in `base.py`. This one, as `exasol.py`, would do:

    class ExasolRules(DialectRules):
        case = "upper"
        exact_percentiles = PERCENTILES
        functions = STANDARD_FUNCTIONS | word_set("add_days add_months median")
"""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from sqlglot import Dialect
from sqlglot.dialects import DIALECT_MODULE_NAMES

from sql_analysis.dialects.base import Case, DialectRules, word_set

__all__ = ["DialectRules", "dialect_names", "rules_of", "word_set"]

_CASES: dict[str, Case] = {"LOWERCASE": "lower", "UPPERCASE": "upper", "CASE_SENSITIVE": "exact"}


@cache
def rules_of(dialect: str) -> DialectRules:
    """Return the dialect's rules. One with no module gets the defaults, and folds names as sqlglot does."""
    if rules_class := _classes().get(dialect):
        return rules_class(dialect)
    rules = DialectRules(dialect)
    rules.case = _CASES.get(Dialect.get_or_raise(dialect).normalization_strategy.name, "any")
    return rules


def dialect_names() -> list[str]:
    """Return the dialects that a source can have."""
    return sorted({*DIALECT_MODULE_NAMES, *_classes()})


@cache
def _classes() -> dict[str, type[DialectRules]]:
    modules = {item.name: import_module(f"{__name__}.{item.name}") for item in pkgutil.iter_modules(__path__)}
    return {
        name: member
        for name, module in modules.items()
        for _, member in inspect.getmembers(module, inspect.isclass)
        if DialectRules in member.__mro__[1:] and member.__module__ == module.__name__
    }
