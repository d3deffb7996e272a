"""Sorting a dimension's values in their own order, as bands are, in a result and in a window."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlglot import exp

from knowledge.compiler import TargetWarehouse
from knowledge.compiler.computed import order_of, rank_in
from sql_analysis import Resolution


def keep_order(
    tree: exp.Expr, found: Resolution, compiled: Collection[str], warehouse: TargetWarehouse
) -> bool:
    """Change the tree, and tell whether any ORDER BY needed it. `compiled` names the compiled queries."""
    is_changed, meanings = False, _meanings(found)
    for order in list(tree.find_all(exp.Order)):
        holder = order.parent
        if not isinstance(holder, exp.Select | exp.Window) or holder.args.get("distinct"):
            continue
        listed = holder.expressions if isinstance(holder, exp.Select) else []
        items = {item.alias.casefold(): item.this for item in listed if item.alias}
        items |= {str(place): item.unalias() for place, item in enumerate(listed, 1)}
        keys = []
        for key in order.expressions:
            value = key.this if key.this.text("table") else items.get(key.this.name.casefold(), key.this)
            name = value.name if isinstance(value, exp.Column) else None
            if name and value.text("table") not in compiled:
                name = meanings.get(name.casefold(), name)
            if name and (values := order_of(warehouse.row_expression(name), warehouse.dialect)):
                keys.append(exp.Ordered(**key.copy().args | {"this": rank_in(values, value)}))
                is_changed = True
            keys.append(key)
        order.set("expressions", keys)
    return is_changed


def _meanings(found: Resolution) -> Mapping[str, str | None]:
    """Return the name that each alias passes on, and None for a stored column or any other value."""
    given = defaultdict[str, set[str | None]](set)
    for alias in found.tree.find_all(exp.Alias) if found.tree else ():
        is_name = isinstance(alias.this, exp.Column) and not found.origin(alias.this)
        given[alias.alias.casefold()].add(alias.this.name.casefold() if is_name else None)
    for stored in found.columns:
        given[stored.column.casefold()].add(None)
    return {name: each.pop() if len(each) == 1 else None for name, each in given.items()}
