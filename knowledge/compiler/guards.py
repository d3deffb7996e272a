"""Make a query fail where one of its joins would make a figure wrong.

If no enforced key proves that `customers.id` is unique, revenue by `customers.name` becomes:

    WITH repeated_customers AS (... each id that counted orders use, and that customers has twice ...),
         figures AS (SELECT customers.name, SUM(orders.amount) FROM orders LEFT JOIN customers ON ...)
    SELECT ... FROM figures
    WHERE (SELECT CAST(COALESCE(MAX('customers.id repeats'), '1') AS INT) FROM repeated_customers) = 1

With no such id the cast is of '1'. With one, it fails and quotes the text. A warehouse whose casts never fail
gives no rows. Guards are made from the finished SELECTs, so a new sort of aggregation needs no code here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal

from sqlglot import exp

from knowledge.compiler.fragments import own_columns
from knowledge.compiler.joined import (
    IS_DEFINED,
    IS_VOUCHED,
    NEEDS_ROW,
    NEEDS_VALUE,
    ONLY_REPEATS,
    JoinedTable,
    aliases_read,
)
from knowledge.compiler.naming import CteList
from knowledge.compiler.routes import describe
from knowledge.compiler.warehouse import TargetWarehouse
from schema_recall.joins import JoinStep
from schema_recall.joins.building import is_unique
from schema_recall.joins.inference import type_family
from sql_analysis.catalog import TableName
from sql_analysis.nested import column_or_key
from sql_analysis.resolution import conjuncts

_ROW_COUNT = "row_count"


@dataclass(frozen=True)
class Guard:
    """A query that has a row for each key at fault: its values, and how many rows have it."""

    fault: Literal["repeated", "unmatched"]
    step: JoinStep
    rows: exp.Select
    keys: tuple[str, ...]  # its first columns, as the user knows them
    is_filtered: bool = False  # a match has to meet the definition's filters too

    @property
    def summary(self) -> str:
        side = self.step.end if self.fault == "repeated" else self.step.start
        key = ", ".join(f"{side.table.name}.{column}" for column in side.columns)
        return f"{key} repeats" if self.fault == "repeated" else f"{key} finds no {self.step.end.table.name}"


@dataclass(frozen=True)
class FaultCount:
    """Finds out whether a guard's fault is in the data, and says so in words."""

    guard: Guard
    warehouse: TargetWarehouse = field(repr=False)
    ctes: CteList = field(repr=False)  # those that the guard may read

    def sql(self, *, with_example: bool) -> str:
        """Return a query with one row if the fault is there: keys at fault, their rows, and the first key."""
        warehouse = self.warehouse
        *keys, rows = (warehouse.column("faults", name) for name in self.guard.rows.named_selects)
        totals = {"key_count": exp.Count(this=exp.Star()), "total_rows": exp.Sum(this=rows)}
        select = exp.select().from_(self.guard.rows.subquery(warehouse.identifier("faults")))
        if with_example:
            counts = (warehouse.named(exp.Window(this=total), name) for name, total in totals.items())
            select = select.select(*counts, *keys).order_by(*keys).limit(1)
        else:
            counts = (warehouse.named(total, name) for name, total in totals.items())
            select = select.select(*counts).having(exp.Count(this=exp.Star()) > 0)
        for name, body in self.ctes.read_by(select).items():
            select.with_(exp.TableAlias(this=warehouse.identifier(name)), as_=body.copy(), copy=False)
        warehouse.rules.finish_query(select)
        return select.sql(warehouse.dialect, pretty=True, comments=False)

    def finding(self, row: Sequence[Any]) -> str:
        """Describe the row that `sql` gave."""
        guard, (keys, rows, *values) = self.guard, row
        start, end = guard.step.start.table.name, guard.step.end.table.name
        pairs = zip(guard.keys, values, strict=False)
        first = ", ".join(f"{key} = {'NULL' if value is None else str(value)[:80]}" for key, value in pairs)
        example = f" The first is {first}." if values else ""
        join = f"`{describe(guard.step, self.warehouse)}`"
        if guard.fault == "repeated":
            count = "1 key matches" if int(keys) == 1 else f"{int(keys):,} keys match"
            return (
                f"{guard.summary}: {count} {int(rows):,} rows of {end}, so {join} would count rows of "
                f"{start} more than once.{example}"
            )
        count = f"1 row of {start} finds" if int(rows) == 1 else f"{int(rows):,} rows of {start} find"
        wanted = " that meets the metric's filters" if guard.is_filtered else ""
        return f"{count} no row of {end}{wanted} through {join}.{example}"

    @property
    def advice(self) -> str:
        if self.guard.fault == "repeated":
            return "Fix the data, or approve a join that matches one row and approve the metric again."
        if self.guard.is_filtered:
            return (
                "If the filter chooses which row to join, move it into the metric's joins. "
                'If it chooses the rows to count, set when_unmatched to "null".'
            )
        return "Add the missing rows, or say in the metric's when_unmatched what such rows count as."


def guards_of(queries: Iterable[exp.Expr], warehouse: TargetWarehouse) -> list[Guard]:
    """Return what has to be tested for the joins in these queries. Repeats come first."""
    selects = [select for query in queries for select in query.find_all(exp.Select)]
    joins = [(select, joined) for select in selects for joined in JoinedTable.all_in(select)]
    guards = [
        repeated_keys(select, joined, warehouse)
        for select, joined in joins
        if joined.step.is_to_one and not is_proved(joined.step, warehouse)
    ]
    for select, joined in joins:
        values, rows = _marked(select, joined, NEEDS_VALUE), _marked(select, joined, NEEDS_ROW)
        if rows and warehouse.has_rules(joined.step.end.table):
            rows = []  # a row that a rule hides would look missing
        if tests := [*values, *rows]:
            guards.append(unmatched_keys(select, joined, exp.or_(*tests), warehouse))
        if values and (guard := _filtered_out(select, joined, exp.or_(*values), warehouse)):
            guards.append(guard)
    return list({guard.rows: guard for guard in guards}.values())


def guarded(
    select: exp.Select, guards: Sequence[Guard], ctes: CteList, warehouse: TargetWarehouse
) -> exp.Select:
    """Return a SELECT of the same rows, which fails unless every guard finds nothing."""
    if not guards:
        return select
    tests = []
    for guard in guards:
        name = ctes.add(f"{guard.fault}_{guard.step.end.table.name}", guard.rows.copy())
        # It depends on a column so that no planner can cast the text before it has read the data.
        message = exp.case().when(warehouse.column(name, _ROW_COUNT) > 0, exp.Literal.string(guard.summary))
        one = warehouse.rules.one_or_error(exp.Max(this=message))
        tests.append(exp.select(one).from_(warehouse.cte(name)).subquery().eq(1))
    figures = ctes.add("figures", select)
    columns = (warehouse.column(figures, name) for name in select.named_selects)
    return exp.select(*columns).from_(warehouse.cte(figures)).where(*tests, copy=False)


def is_proved(step: JoinStep, warehouse: TargetWarehouse) -> bool:
    """Return whether the warehouse itself keeps a row from matching two."""
    if not (warehouse.rules.enforces_keys and warehouse.has_own_keys and _compares_alike(step, warehouse)):
        return False
    catalog = warehouse.catalog
    table = catalog.by_name[step.end.table]
    if any(table.full_name in catalog.by_name[child].inherits for child in catalog.direct_parents):
        return False  # its key does not cover the rows that it shows of its children
    keys = {table.primary_key, *table.unique_keys} - {(), *table.claimed_keys}
    return table.kind == "table" and any(set(key) <= set(step.end.columns) for key in keys)


def repeated_keys(
    select: exp.Select, joined: JoinedTable, warehouse: TargetWarehouse, *, whole_table: bool = False
) -> Guard:
    """Find the keys that the SELECT's rows use and that match several rows.

    A request's filter on the joined table is not applied: a row with two matches would meet both that
    filter and its opposite. A definition's is, since it says which of the table's rows exist for it.
    """
    before = joined.joins_before(select)
    known = {select.args["from_"].alias_or_name, *(join.alias_or_name for join in before)}
    using = exp.select().from_(select.args["from_"].this.copy())
    using.set("joins", [join.copy() for join in before])
    using.where(*_conditions(select, lambda test: aliases_read(test) <= known), copy=False)
    existing = [] if whole_table else _defined_on(select, joined)
    if joined.other_values or not _compares_alike(joined.step, warehouse):
        rows = _repeats_by_matching(using, joined, existing, warehouse)
        return Guard("repeated", joined.step, rows, joined.labels(warehouse.dialect))

    # Grouping the joined table alone is cheap, and where nothing repeats the rest has nothing to read.
    keys = [theirs.copy() for _, theirs in joined.pairs]
    table = exp.select().from_(joined.node.this.copy()).where(*joined.filters, *existing)
    repeats = _counted(table, keys, warehouse).having(exp.Count(this=exp.Star()) > 1)
    columns = [warehouse.column(joined.alias, name) for name in repeats.named_selects]
    on = exp.and_(*(ours.eq(column) for (ours, _), column in zip(joined.pairs, columns, strict=False)))
    rows = using.select(*columns).distinct().join(repeats.subquery(warehouse.identifier(joined.alias)), on=on)
    return Guard("repeated", joined.step, rows, joined.step.end.columns)


def unmatched_keys(
    select: exp.Select, joined: JoinedTable, is_unmatched: exp.Expr, warehouse: TargetWarehouse
) -> Guard:
    """Find the SELECT's rows that meet `is_unmatched`, even those that a filter on the joined table drops."""
    beyond = {
        other.alias for other in JoinedTable.all_in(select) if joined.node in other.joins_before(select)
    }
    beyond.add(joined.alias)
    rows = exp.select().from_(select.args["from_"].this.copy())
    rows.set("joins", [join.copy() for join in select.args["joins"] if ONLY_REPEATS not in join.meta])
    rows.set("laterals", [lateral.copy() for lateral in select.args.get("laterals") or ()])
    where = select.args.get("where")
    tests = (test for test in conjuncts(where and where.this) if not aliases_read(test) & beyond)
    rows = _counted(rows.where(*tests, is_unmatched), [value.copy() for value in joined.values], warehouse)
    return Guard("unmatched", joined.step, rows, joined.labels(warehouse.dialect))


def _filtered_out(
    select: exp.Select, joined: JoinedTable, is_unmatched: exp.Expr, warehouse: TargetWarehouse
) -> Guard | None:
    """Find the rows left with no match by a definition's filter that chooses among a row's matches.

    `rates.kind = 'spot'` chooses a rate, but `products.kind = 'toy'` chooses sales. A key tells which it is.
    Without one, it chooses among matches if only the definition vouches for the join, or a row has several.
    """
    choice, end = _defined_on(select, joined), joined.step.end
    if not (choice and joined.step.is_to_one) or is_unique(end, warehouse.catalog):
        return None
    if not any(test.find(exp.Is, exp.Coalesce) for test in choice):  # it drops even a row that needs no value
        is_unmatched = exp.or_(is_unmatched, exp.and_(joined.is_missing, joined.has_key))
    guard = replace(unmatched_keys(select, joined, is_unmatched, warehouse), is_filtered=True)
    [join] = (each for each in guard.rows.args["joins"] if each.alias_or_name == joined.alias)
    join.set("on", exp.and_(join.args["on"], *choice))
    if IS_VOUCHED not in joined.node.meta:
        repeats = repeated_keys(select, joined, warehouse, whole_table=True).rows
        count = exp.select(exp.Count(this=exp.Star())).from_(
            repeats.subquery(warehouse.identifier("repeats"))
        )
        guard.rows.where(count.subquery() > 0, copy=False)
    return guard


def _marked(select: exp.Select, joined: JoinedTable, key: str) -> list[exp.Expr]:
    clauses = filter(None, (*select.expressions, select.args.get("where")))
    marks = (node.meta.get(key, {}) for clause in clauses for node in own_columns(clause))
    return list(dict.fromkeys(mark[joined.alias] for mark in marks if joined.alias in mark))


def _defined_on(select: exp.Select, joined: JoinedTable) -> list[exp.Expr]:
    return _conditions(select, lambda test: IS_DEFINED in test.meta and aliases_read(test) == {joined.alias})


def _repeats_by_matching(
    using: exp.Select, joined: JoinedTable, existing: Sequence[exp.Expr], warehouse: TargetWarehouse
) -> exp.Select:
    """Make the join itself, once for each value that it compares. Only that shows date ranges that touch."""
    names = {value: f"key_{number}" for number, value in enumerate(joined.values, 1)}
    used = using.select(*(warehouse.named(value.copy(), name) for value, name in names.items())).distinct()
    on = joined.node.args["on"].transform(
        lambda node: warehouse.column(joined.from_alias, names[node]) if node in names else node
    )
    matches = exp.select().from_(used.subquery(warehouse.identifier(joined.from_alias)))
    matches = matches.join(joined.node.this.copy(), on=on).where(*existing)
    keys = [warehouse.column(joined.from_alias, name) for name in names.values()]
    return _counted(matches, keys, warehouse).having(exp.Count(this=exp.Star()) > 1)


def _counted(select: exp.Select, keys: Sequence[exp.Expr], warehouse: TargetWarehouse) -> exp.Select:
    named = (warehouse.named(key, f"key_{number}") for number, key in enumerate(keys, 1))
    return warehouse.grouped(
        select.select(*named, warehouse.named(exp.Count(this=exp.Star()), _ROW_COUNT)), keys
    )


def _conditions(select: exp.Select, is_wanted: Callable[[exp.Expr], bool]) -> list[exp.Expr]:
    """Return those of WHERE that are wanted. One with a subquery could read any table, so it is left out."""
    where = select.args.get("where")
    return [test for test in conjuncts(where and where.this) if not test.find(exp.Query) and is_wanted(test)]


def _compares_alike(step: JoinStep, warehouse: TargetWarehouse) -> bool:
    """Return False where two distinct keys can equal one value, as '1' and '01' can, or 'a' and 'A'."""
    ours, theirs = (_type_families(side.table, side.columns, warehouse) for side in (step.start, step.end))
    loose = {("number", "text")}
    if warehouse.rules.mixes_collations:
        loose |= set(product(("text", ""), ("text", "")))
    return loose.isdisjoint(zip(ours, theirs, strict=True))


def _type_families(table: TableName, names: Sequence[str], warehouse: TargetWarehouse) -> Iterator[str]:
    stored = warehouse.catalog.table(table)
    for name in names:
        column = stored and column_or_key(stored, name)
        yield type_family(column.type) if column else ""
