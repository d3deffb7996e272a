"""`{member.NAME}` in a row policy, which stands for that attribute of the member who asks."""

import re
from collections.abc import Sequence

from sqlglot import exp

from common.errors import InvalidError
from governance.attributes import Attributes, AttributeValue
from schema_recall.joins.inference import type_family
from sql_analysis import Resolution
from sql_analysis.catalog import Catalog

PLACEHOLDER = re.compile(r"\{member\.(\w+)\}")

_WRITTEN = re.compile(rf"'{PLACEHOLDER.pattern}'|{PLACEHOLDER.pattern}")
_BARE_LIST = re.compile(rf"(\bIN\s*)('{PLACEHOLDER.pattern}')", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,38}")


def quoted(condition: str) -> str:
    """Return the condition with each placeholder as a string, so that it parses."""
    return _BARE_LIST.sub(
        r"\1(\2)", _WRITTEN.sub(lambda name: f"'{{member.{name[1] or name[2]}}}'", condition)
    )


def unquoted(condition: str) -> str:
    return _WRITTEN.sub(lambda name: name[0].strip("'"), condition)


def placeholders_in(condition: Resolution) -> list[exp.Literal]:
    literals = condition.tree.find_all(exp.Literal) if condition.tree else ()
    return [each for each in literals if each.is_string and PLACEHOLDER.fullmatch(each.name)]


def filled(condition: Resolution, attributes: Attributes, catalog: Catalog) -> str:
    """Return the condition with the attributes' values in it, each as a literal."""
    if not (condition.tree and (placeholders := placeholders_in(condition))):
        return condition.sql
    holder = exp.Paren(this=condition.tree.copy())  # so that the root can be replaced too
    copies = dict(zip(map(id, condition.tree.walk()), holder.this.walk(), strict=True))
    for placeholder in placeholders:
        name = placeholder.name.removeprefix("{member.").removesuffix("}")
        if name not in attributes:
            raise InvalidError(f"It needs the attribute {name}, which is not set. An admin can set it.")
        family = _family_beside(placeholder, condition, catalog)
        _fill(copies[id(placeholder)], name, [_literal(value, name, family) for value in attributes[name]])
    return str(holder.this.sql(condition.dialect, comments=False))


def _fill(placeholder: exp.Expr, name: str, values: Sequence[exp.Expr]) -> None:
    test, other = _comparison_of(placeholder)
    if isinstance(test, exp.In):
        listed = (each for item in test.expressions for each in (values if item is placeholder else [item]))
        test.set("expressions", list(listed))
    elif test and other and (len(values) > 1 or placeholder.parent is not test):
        among = exp.In(this=other, expressions=list(values))
        test.replace(exp.Paren(this=among if isinstance(test, exp.EQ) else exp.Not(this=among)))
    elif len(values) == 1:
        placeholder.replace(values[0])
    else:
        raise InvalidError(f"The attribute {name} has several values, where the policy can use only one.")


def _comparison_of(placeholder: exp.Expr) -> tuple[exp.Expr | None, exp.Expr | None]:
    """Return the `=`, `<>` or `IN` that a list of values can stand in, and its other side."""
    side = placeholder
    while isinstance(side.parent, exp.Paren) or (
        isinstance(side.parent, exp.Any) and isinstance(side.parent.parent, exp.EQ)
    ):
        side = side.parent
    test = side.parent
    if isinstance(test, exp.EQ | exp.NEQ):
        return test, test.left if side is test.right else test.right
    return (
        (test, test.this)
        if isinstance(test, exp.In) and placeholder.arg_key == "expressions"
        else (None, None)
    )


def _family_beside(placeholder: exp.Expr, condition: Resolution, catalog: Catalog) -> str:
    around = placeholder.find_ancestor(exp.Predicate)
    sides = (condition.origin(side) for side in around.iter_expressions()) if around else ()
    origin = next(filter(None, sides), None) if placeholder.parent is around else None
    column = origin and catalog.by_name[origin.table].column(origin.column)
    return type_family(column.type) if column else ""


def _literal(value: AttributeValue, name: str, family: str) -> exp.Expr:
    """Return the value in its column's type: to MySQL, `'north' = 0` is true."""
    if family == "text":
        return exp.Literal.string(str(value).lower() if isinstance(value, bool) else value)
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, int) or (family == "number" and _WHOLE_NUMBER.fullmatch(value)):
        number = exp.Literal.number(abs(int(value)))
        return exp.Paren(this=exp.Neg(this=number)) if int(value) < 0 else number
    if family == "number":
        raise InvalidError(f"The attribute {name} is compared with a number, but is not a whole number.")
    return exp.Literal.string(value)
