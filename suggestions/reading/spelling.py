"""One spelling for conditions and aggregates that people write in several ways."""

from sqlglot import exp

_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.EQ: exp.EQ,
    exp.NEQ: exp.NEQ,
    exp.GT: exp.LT,
    exp.LT: exp.GT,
    exp.GTE: exp.LTE,
    exp.LTE: exp.GTE,
}


def plain_condition(stored: exp.Expr) -> exp.Expr:
    """`NOT is_test`, `is_test IS FALSE` and `FALSE = is_test` all become `is_test = FALSE`."""
    node = stored.unnest()
    inner = node.this.unnest() if isinstance(node, exp.Not) else None
    if isinstance(node, exp.Column):
        return exp.EQ(this=node, expression=exp.true())
    if isinstance(inner, exp.Column):
        return exp.EQ(this=inner, expression=exp.false())
    if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean) and not node.args.get("negate"):
        return exp.EQ(this=node.this, expression=node.expression)
    if type(node) in _MIRRORED and not node.this.find(exp.Column):
        return _MIRRORED[type(node)](this=node.expression, expression=node.this)
    listed = inner or node
    if isinstance(listed, exp.In) and len(listed.expressions) == 1:
        return (exp.NEQ if inner else exp.EQ)(this=listed.this, expression=listed.expressions[0])
    if isinstance(listed, exp.In):
        listed.set("expressions", sorted(listed.expressions, key=lambda value: value.name))
    return node


def unformatted(item: exp.Expr) -> exp.Expr:
    """A selected item without its alias, and without rounding or a zero for no rows."""
    while isinstance(item, exp.Alias | exp.Paren | exp.Round | exp.Cast) or (
        isinstance(item, exp.Coalesce) and all(map(_may_be_zero, item.expressions))
    ):
        item = item.this
    return item


def _may_be_zero(value: exp.Expr) -> bool:
    return value.name == "0" or isinstance(value, exp.Parameter | exp.Placeholder)


def plain_aggregate(stored: exp.Expr) -> exp.Expr:
    for count in stored.find_all(exp.Count):
        if isinstance(count.this, exp.Literal | exp.Parameter | exp.Placeholder):
            count.set("this", exp.Star())
    return stored
