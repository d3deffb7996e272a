"""A whole query's expansion: each SELECT with MEASURE, and then each table whose dimensions are named."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sqlglot import exp, parse_one

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricQuery, TargetWarehouse
from knowledge.compiler.guards import FaultCount
from knowledge.compiler.query import build_rows
from knowledge.compiling import warehouse_for
from knowledge.queries import CompiledMetrics, cited
from querying.expanding.measures import MeasureSelect, has_measure
from querying.expanding.ordering import keep_order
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
    if keep_order(tree, found, expansion.origins, warehouse) or selects:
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
    unknown = {each.position.end for each in found.errors if each.position and each.rule == "unknown-column"}
    for column, entry in named:
        table, position = warehouse.table(entry.table), found.position(column)
        if position and position.end in unknown and table.full_name not in found.tables:
            raise InvalidError(
                f"{entry.key} is a {entry.kind} of {table.name}. Join that table, or use MEASURE, which does."
            )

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


def _unbound(found: Resolution) -> Iterator[exp.Column]:
    columns = found.tree.find_all(exp.Column) if found.tree else ()
    return (each for each in columns if isinstance(each.this, exp.Identifier) and not found.binding(each))


def _cte_names(tree: exp.Expr) -> Iterator[str]:
    return (cte.alias.casefold() for cte in tree.find_all(exp.CTE))
