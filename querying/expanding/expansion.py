"""A whole query's expansion: each SELECT with MEASURE, and then each table whose dimensions are named."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sqlglot import exp, parse_one

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricQuery, TargetWarehouse
from knowledge.compiler.computed import order_of, rank_in
from knowledge.compiler.guards import FaultCount
from knowledge.compiler.query import build_rows
from knowledge.compiling import warehouse_for
from knowledge.queries import CompiledMetrics, cited
from querying.expanding.measures import MeasureSelect, has_measure
from querying.expanding.subqueries import selects_around, uncorrelated
from querying.governing.columns import UsedColumns
from querying.governing.names import free_name, words_in
from querying.governing.rewriting import Replacement, rewritten
from querying.schemas import ColumnOrigin
from sql_analysis import Resolution, resolve
from sql_analysis.catalog import Catalog
from sql_analysis.resolution import Relation
from sql_check.runnable.text import written_name

MAX_SELECTS = 10


@dataclass
class Expansion:
    sql: str
    compiled: list[CompiledMetrics] = field(default_factory=list)  # the text of each stands in `sql`
    faults: list[FaultCount] = field(default_factory=list)
    origins: dict[str, list[ColumnOrigin]] = field(
        default_factory=dict
    )  # by the alias of each compiled query
    selects: list[tuple[MeasureSelect, MetricQuery]] = field(default_factory=list)

    def is_compiled(self, offset: int) -> bool:
        """Tell whether the compiler wrote the text at this place."""
        return any(
            0 <= self.sql.rfind(each.sql, 0, offset + len(each.sql)) > offset - len(each.sql)
            for each in self.compiled
        )

    def figures(self, dialect: str) -> list[str]:
        """Return a query for each metric, and one for all that the caller wrote around them."""
        rest = self.sql
        for _, query in reversed(self.selects):
            nulls = exp.select(*(exp.Null().as_(name, quoted=True) for name in query.columns))
            rest = rest.replace(query.sql, nulls.sql(dialect))
        return [rest, *(sql for select, _ in self.selects for sql in select.figures())]


def expand_query(found: Resolution, lookup: Lookup, catalog: Catalog) -> Expansion | None:
    """Return the query in plain SQL, or None if it names no metric, dimension or segment."""
    if not found.tree:
        return None
    selects = (
        [each for each in found.tree.find_all(exp.Select) if has_measure(each)]
        if "measure" in found.sql.lower()
        else []
    )
    if not (selects or any(problem.rule == "unknown-column" for problem in found.problems)):
        return None
    if len(selects) > MAX_SELECTS or (selects and found.preamble):
        raise InvalidError(f"A query can have {MAX_SELECTS} SELECTs with MEASURE, and no script before it.")
    warehouse = replace(warehouse_for(lookup, catalog), reserved=frozenset(_cte_names(found.tree)))
    lookup.preload(name for column in _unbound(found) for name in (column.name, column.name.lower()))
    expansion, tree = Expansion(found.sql), uncorrelated(found, found.tree, selects, catalog)
    for select in reversed([each for each in tree.find_all(exp.Select) if selects and has_measure(each)]):
        _expand_measures(select, expansion, lookup, warehouse)
    if _keep_order(tree, _given_other_values(found), expansion, warehouse) or selects:
        expansion.sql = tree.sql(catalog.dialect, comments=False)
    _add_columns(expansion, lookup, warehouse)
    return expansion if expansion.compiled else None


def _expand_measures(
    select: exp.Select, expansion: Expansion, lookup: Lookup, warehouse: TargetWarehouse
) -> None:
    measures = MeasureSelect(select, lookup, warehouse)
    query = measures.compile()
    query = replace(query, sql=_in_full(query.sql, warehouse))
    alias = free_name("measures", words_in(expansion.sql) | expansion.origins.keys())
    expansion.origins[alias] = measures.origins(query)
    measures.read_from(query, alias)
    expansion.compiled.append(cited(lookup, warehouse.catalog, query, measures.served))
    expansion.faults += query.faults
    expansion.selects.append((measures, query))


def _add_columns(expansion: Expansion, lookup: Lookup, warehouse: TargetWarehouse) -> None:
    """Give each table the dimensions and segments that the query reads as its columns."""
    found = resolve(expansion.sql, warehouse.catalog)
    named = [
        (column, entry) for column in _unbound(found) if (entry := warehouse.row_expression(column.name))
    ]
    used = UsedColumns(found)

    def replacement(relation: Relation) -> Replacement | None:
        table = relation.table
        keys = {
            warehouse.rules.stored(column.this)
            for column, entry in named
            if warehouse.table(entry.table) is table
            and column.table.casefold() in ("", relation.name.casefold())
            and any(each is relation.node.parent_select for each in selects_around(column))
        }
        if not (table and keys):
            return None
        items = parse_one(
            f"SELECT {used.select_list(relation, table, table.name)}", read=warehouse.dialect
        ).expressions
        stored = [
            each.name for each in (table.columns if items[0].is_star else items) if table.column(each.name)
        ]
        query = build_rows(table, [*stored, *sorted(keys)], warehouse)
        query = replace(query, sql=_in_full(query.sql, warehouse))
        expansion.compiled.append(cited(lookup, warehouse.catalog, query, {}))
        expansion.faults += query.faults
        return Replacement(table.name, query.sql)

    if named:
        expansion.sql = rewritten(found, replacement)


def _in_full(sql: str, warehouse: TargetWarehouse) -> str:
    """Name the tables of compiled SQL in full, so that no CTE of the caller's can take their place."""
    sql = rewritten(resolve(sql, warehouse.catalog), lambda _: None)
    for relation in resolve(sql, warehouse.catalog).relations if warehouse.reserved else ():
        if (
            relation.table
            and len(written_name(relation.node)) == 1
            and relation.table.name.casefold() in warehouse.reserved
        ):
            raise InvalidError(
                f"The CTE {relation.table.name} hides a table that a definition reads. Rename it."
            )
    return sql


def _keep_order(tree: exp.Expr, taken: set[str], expansion: Expansion, warehouse: TargetWarehouse) -> bool:
    """Sort a dimension's values in their own order, and tell whether any ORDER BY needed that."""
    is_changed = False
    for select in (
        each for each in tree.find_all(exp.Select) if each.args.get("order") and not each.args.get("distinct")
    ):
        items = {item.alias.casefold(): item.this for item in select.expressions if item.alias}
        items |= {str(place): item.unalias() for place, item in enumerate(select.expressions, 1)}
        keys = []
        for key in select.args["order"].expressions:
            value = key.this if key.this.text("table") else items.get(key.this.name.casefold(), key.this)
            may_be_one = isinstance(value, exp.Column) and (
                value.table in expansion.origins or value.name.casefold() not in taken
            )
            entry = warehouse.row_expression(value.name) if may_be_one else None
            if order := order_of(entry, warehouse.dialect):
                keys.append(exp.Ordered(**key.copy().args | {"this": rank_in(order, value)}))
                is_changed = True
            keys.append(key)
        select.args["order"].set("expressions", keys)
    return is_changed


def _given_other_values(found: Resolution) -> set[str]:
    """Return the names that are stored columns or aliases in this query, whatever dimension has that key."""
    aliases = found.tree.find_all(exp.Alias) if found.tree else ()
    given = {each.alias.casefold() for each in aliases if each.alias.casefold() != each.this.name.casefold()}
    return given | {each.column.casefold() for each in found.columns}


def _unbound(found: Resolution) -> Iterator[exp.Column]:
    columns = found.tree.find_all(exp.Column) if found.tree else ()
    return (each for each in columns if isinstance(each.this, exp.Identifier) and not found.binding(each))


def _cte_names(tree: exp.Expr) -> Iterator[str]:
    return (cte.alias.casefold() for cte in tree.find_all(exp.CTE))
