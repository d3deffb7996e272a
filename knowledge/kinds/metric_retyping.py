"""A definition that reads columns as the types they had when it was approved.

Where no edit is sure to give the former figures, these raise InvalidError, and no repair is drafted.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from sqlglot import exp, parse_one

from common.errors import InvalidError
from governance.entries.kinds import SchemaTarget
from governance.entries.lookup import Lookup
from knowledge.compiler.fragments import parse_fragment
from knowledge.compiler.time_parts import times_taken_apart
from knowledge.compiling import catalog_for, compile_in, local_today, plainest_request
from knowledge.content import Metric
from knowledge.kinds.metric_inspection import with_parts
from knowledge.pinning import changed_routes
from schema_recall.drift.types import ZONED, meaning_of
from schema_recall.references.renaming import table_of
from sql_analysis import ColumnName, find_table, quote_name, resolve, resolve_expression
from sql_analysis.catalog import Catalog, Table
from sql_analysis.dialects import rules_of
from sql_analysis.nested import column_or_key

_TIMESTAMPS = {"timestamp", ZONED}


@dataclass(frozen=True)
class FormerTypes:
    catalog: Catalog
    types: Mapping[ColumnName, str]
    local_time: bool = False  # the definition's

    @classmethod
    def of(cls, types: Mapping[SchemaTarget, str], catalog: Catalog, *, local_time: bool = False) -> Self:
        by_name = {ColumnName(table_of(target), target.column): name for target, name in types.items()}
        return cls(catalog, by_name, local_time)

    def cast_back(self, text: str, table: Table, *, is_time_column: bool = False) -> str:
        dialect = self.catalog.dialect
        sql = quote_name(text, dialect) if table.column(text) else text
        found = resolve_expression(sql, table, self.catalog, other_tables=True, paths=True)
        tree = found.tree or exp.Null()
        on_clock = [*times_taken_apart(tree, rules_of(dialect)), *([tree] if is_time_column else [])]
        places = {
            (at.start, at.end): (
                name,
                isinstance(column.parent, exp.Is) or any(column is e for e in on_clock),
            )
            for column in tree.find_all(exp.Column)
            if (name := found.origin(column)) in self.types and name and (at := found.position(*column.parts))
        }
        for (start, end), (name, is_on_clock) in sorted(places.items(), reverse=True):
            sql = sql[:start] + self._as_before(sql[start:end], name, is_on_clock=is_on_clock) + sql[end:]
        return sql if places else text

    def require_none_joined(self, sql: str) -> None:
        """Refuse a query that joins by a retyped column, unless as a key that is a number or a text."""
        found = resolve(sql, self.catalog)
        joins = (join for join in (found.tree or exp.Null()).find_all(exp.Join) if join.side)
        for column in (column for join in joins for column in join.args["on"].find_all(exp.Column)):
            if (name := found.origin(column)) in self.types and name:
                test = column.parent
                is_key = isinstance(test, exp.EQ) and all(map(found.origin, (test.left, test.right)))
                if not (is_key and set(self._meanings(name)) == {"number", "text"}):
                    raise InvalidError(f"A join reads {name}.")

    def require_none_in(self, texts: Iterable[str], table: Table) -> None:
        """Refuse SQL that cannot be rewritten, if it reads a column that was or is a time."""
        for text in texts:
            sql = quote_name(text, self.catalog.dialect) if table.column(text) else text
            for name in resolve_expression(sql, table, self.catalog, other_tables=True, paths=True).columns:
                if name in self.types and _TIMESTAMPS.intersection(self._meanings(name)):
                    raise InvalidError(f"{text} reads {name}.")

    def _meanings(self, name: ColumnName) -> tuple[str, str]:
        table, dialect = self.catalog.table(name.table), self.catalog.dialect
        column = table and column_or_key(table, name.column)
        return meaning_of(self.types[name], dialect), meaning_of(column.type if column else "", dialect)

    def _as_before(self, column: str, name: ColumnName, *, is_on_clock: bool) -> str:
        """`is_on_clock`: the compiler reads it on the local clock there, whatever its type."""
        dialect, (before, now) = self.catalog.dialect, self._meanings(name)
        value = parse_fragment(column, dialect)
        if {before, now} == _TIMESTAMPS and is_on_clock and not self.local_time:
            return column  # both hold the same moments, since a time without a zone is in UTC
        if before == "date" and now in _TIMESTAMPS:
            value = self._in_utc(column, is_zoned=now == ZONED)
        elif (before, now) == ("timestamp", "text") and rules_of(dialect).stores_times_as_text:
            return column
        elif {before, now} & {"date", *_TIMESTAMPS} and (now != "text" or before == ZONED):
            raise InvalidError(f"No cast is sure to give back the values of {name}.")
        return exp.cast(value, self.types[name], dialect=dialect).sql(dialect)

    def _in_utc(self, column: str, *, is_zoned: bool) -> exp.Expr:
        """A date that became a time is its midnight in UTC. Saying so keeps it from being made local."""
        dialect = self.catalog.dialect
        if not (sql := rules_of(dialect).dates):
            raise InvalidError(f"Groundbook cannot convert times in {dialect}.")
        template = (sql.from_zoned if is_zoned else sql.from_utc) or sql.add_minutes or "{x}"
        return parse_one(template.format(x=column, zone="'UTC'", n=0), read=dialect).unnest()


def with_former_types(metric: Metric, lookup: Lookup, types: Mapping[SchemaTarget, str]) -> Metric:
    if (definitions := with_parts(metric, lookup)) is None:
        return metric
    catalog = catalog_for(lookup, definitions)
    # A formula's filters are read against its parts' tables.
    tables = (find_table(each.table, catalog) for each in (metric, *definitions.values()) if each.table)
    if not (table := next(filter(None, tables), None)):
        return metric
    former = FormerTypes.of(types, catalog, local_time=any(each.local_time for each in definitions.values()))
    former.require_none_in((*metric.joins, *metric.balance_per, *metric.entity), table)
    time = metric.time_column and former.cast_back(metric.time_column, table, is_time_column=True)
    repaired = metric.model_copy(
        update={
            "filters": tuple(former.cast_back(text, table) for text in metric.filters),
            "expression": metric.expression and former.cast_back(metric.expression, table),
            "time_column": time,
        }
    )
    as_draft, definitions[metric.key] = Lookup(lookup.actor, batch=[repaired]), repaired
    request = plainest_request(as_draft, metric.key, definitions)
    if time:
        request = request.model_copy(update=dict.fromkeys(("start", "end"), local_today(lookup)))
    former.require_none_joined(compile_in(as_draft, request, definitions, guard=False)[1].sql)
    if change := next(changed_routes(repaired, as_draft), None):
        raise InvalidError(change)
    return repaired
