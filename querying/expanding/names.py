"""What the names in a SELECT with MEASURE mean, written as the compiler knows them."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler import TargetWarehouse
from knowledge.compiler.computed import METRIC_TIME, measure_key
from knowledge.compiler.measures import Measure
from knowledge.compiler.routes import leads_to
from knowledge.compiler.warehouse import no_such_column
from querying.expanding.tables import FromTables, column_named
from sql_analysis import ColumnName, find_table
from sql_analysis.catalog import Table

CLAUSES = ("where", "group", "having", "qualify", "order", "windows", "distinct")


def parts_of(select: exp.Select, *clauses: str) -> list[exp.Expr]:
    values = filter(None, map(select.args.get, clauses))
    return [part for value in values for part in (value if isinstance(value, list) else [value])]


def own_nodes(select: exp.Select, *clauses: str) -> Iterator[exp.Expr]:
    """Yield the nodes of these clauses, less the insides of subqueries and of MEASURE."""
    for part in parts_of(select, *clauses):
        yield from part.walk(bfs=False, prune=_has_its_own_names)


def settle_names(select: exp.Select, tables: FromTables) -> None:
    """Spell out positions and aliases, and give each column its table, so that equal values look equal."""
    aliases: dict[str, exp.Expr] = {}
    for item in list(select.expressions):
        if item.is_star:
            raise InvalidError("A SELECT with MEASURE cannot have *. List its groups.")
        named = (
            item.replace(exp.Alias(this=item.copy(), alias=item.this.copy()))
            if isinstance(item, exp.Column)
            else item
        )
        _settle(named, tables, aliases)
        if name := named.alias or measure_key(named):
            aliases[name.casefold()] = named.unalias()
    for part in parts_of(select, *CLAUSES):
        _settle(part, tables, aliases)
    for key in [key for group in parts_of(select, "group") for key in group.expressions if key.is_int]:
        if not 1 <= key.to_py() <= len(select.expressions):
            raise InvalidError(f"GROUP BY {key.name} names no item of the select list.")
        key.replace(select.expressions[key.to_py() - 1].unalias().copy())


def _has_its_own_names(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query) or bool(measure_key(node))


def _settle(root: exp.Expr, tables: FromTables, aliases: Mapping[str, exp.Expr]) -> None:
    nodes = root.walk(prune=_has_its_own_names)
    for column in [node for node in nodes if isinstance(node, exp.Column) and not node.is_star]:
        alias = None if column.table else aliases.get(column.name.casefold())
        sorts_by_alias = alias and isinstance(column.parent, exp.Ordered) and column.parent.parent is root
        if not sorts_by_alias and (meant := _as_known(column, tables, alias)):
            column.replace(meant)


def _as_known(column: exp.Column, tables: FromTables, alias: exp.Expr | None) -> exp.Expr | None:
    first, *rest = parts = list(column.parts)
    warehouse = tables.warehouse
    if rest and (named := tables.called(first.name)):
        return _of(named.words, named.table, rest, warehouse)
    if owners := tables.having(first.name):
        if len(owners) > 1 and not any(
            first.name in step.start.columns and first.name in step.end.columns for step in tables.steps
        ):
            raise InvalidError(f"More than one table here has {first.name}. Write its table before it.")
        if not (rest and find_table(first.name, warehouse.catalog)):
            return _of(owners[0].words, owners[0].table, parts, warehouse)
    if rest:
        table = find_table(".".join(part.name for part in parts[:-1]), warehouse.catalog)
        return _of(tables.words_for(table), table, parts[-1:], warehouse) if table else None
    if first.name.casefold() == METRIC_TIME:
        return exp.column(METRIC_TIME)
    if entry := warehouse.row_expression(first.name):
        table = warehouse.table(entry.table)
        same = [each for each in tables.tables if each.table is table]
        return _of(same[0].words if len(same) == 1 else tables.words_for(table), table, parts, warehouse)
    if alias:
        is_loose = isinstance(alias, exp.Binary | exp.Unary | exp.Predicate)
        return exp.Paren(this=alias.copy()) if is_loose else alias.copy()
    if tables.tables:
        raise no_such_column(tables.tables[0].table, first.name)
    return None


def _of(
    words: Sequence[exp.Identifier], table: Table, parts: Sequence[exp.Expr], warehouse: TargetWarehouse
) -> exp.Expr:
    name = parts[0].name
    stored = table.column(name)
    entry = None if stored else warehouse.row_expression(name)
    name = stored.name if stored else entry.key if entry else name
    return column_named([*words, warehouse.identifier(name), *parts[1:]])


def stored_name(node: exp.Expr, warehouse: TargetWarehouse) -> ColumnName | None:
    """Return the stored column that a settled name stands for, unless a role leads to it."""
    if not (isinstance(node, exp.Column) and node.table):
        return None
    table = find_table(".".join(part.sql(warehouse.dialect) for part in node.parts[:-1]), warehouse.catalog)
    return ColumnName(table.full_name, node.name) if table and table.column(node.name) else None


def time_of(measure: Measure, warehouse: TargetWarehouse) -> ColumnName | None:
    """Return the measure's time column, if that is a stored one."""
    text, table = measure.rows.time_column or "", warehouse.table(measure.rows.table)
    qualifier, _, name = text.rpartition(".")
    owner = table if table.column(text) else find_table(qualifier, warehouse.catalog) if qualifier else None
    column = owner and (owner.column(text) or owner.column(name))
    return ColumnName(owner.full_name, column.name) if owner and column else None


def is_metric_time(
    name: ColumnName, metrics: Mapping[str, Sequence[Measure]], warehouse: TargetWarehouse
) -> bool:
    """Tell whether the column stands for each metric's own time, as a request's grain and range do.

    It does if it is the time of every metric that could read it. For another metric of its own table it is
    just a column. For one of a table that joins to it, it could be either.
    """
    times = {key: {time_of(each, warehouse) for each in measures} for key, measures in metrics.items()}
    dated = [key for key in metrics if name in times[key]]
    others = {
        key: {warehouse.table(m.rows.table).full_name for m in metrics[key]}
        for key in metrics
        if key not in dated
    }
    readers = [
        key
        for key, own in others.items()
        if any(t == name.table or leads_to(t, name.table, warehouse) for t in own)
    ]
    if not (dated and readers):
        return bool(dated)
    if all(others[key] == {name.table} for key in readers) and all(times[key] == {name} for key in dated):
        return False
    raise InvalidError(
        f"{name.table.name}.{name.column} is the time of {dated[0]}, but not of {readers[0]}. Write "
        f"{METRIC_TIME} for each metric's own time, or ask for them apart."
    )
