"""The type of a definition's expression, with the time zones that sqlglot overlooks."""

import re

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from sql_analysis.dialects import rules_of

_ZONE_IN_FORMAT = re.compile(r"%z|TZ|OF", re.IGNORECASE)


def with_types(tree: exp.Expr, dialect: str) -> exp.Expr:
    holder, rules = exp.Paren(this=tree), rules_of(dialect)
    if rules.functions_give_zoned_times:
        for node in reversed(list(tree.find_all(exp.Func, exp.AtTimeZone))):  # the innermost first
            if _gives_zoned_time(node, dialect):
                node.type = exp.DType.TIMESTAMPTZ.into_expr()
            elif isinstance(node, exp.StrToTime) and rules.parses_times_in_session_zone:
                # The text is read in the session's zone. The cast gives back the time as it is written.
                node.replace(cast := exp.Cast(to=exp.DType.TIMESTAMP.into_expr()))
                cast.set("this", node)
    return _annotated(holder.this, dialect)


def _gives_zoned_time(node: exp.Expr, dialect: str) -> bool:
    match node:
        case exp.UnixToTime():
            return not node.args.get("scale")  # DuckDB's epoch_ms has a scale, and gives no zone
        case exp.StrToTime():
            return bool(_ZONE_IN_FORMAT.search(node.text("format")))
        case exp.AtTimeZone():
            return _annotated(node.this, dialect).is_type(exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ)
        case exp.TimestampTrunc():
            return _annotated(node.this, dialect).is_type(exp.DType.TIMESTAMPTZ)
    return False


def _annotated(node: exp.Expr, dialect: str) -> exp.Expr:
    return annotate_types(node, dialect=dialect, overwrite_types=False)
