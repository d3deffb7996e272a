"""An Ossie metric, which is one SQL expression over any datasets, as an aggregate or a formula."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlglot import exp

from interchange.dimensions import key_sql
from interchange.expressions import column_sql, is_null_with, join_sql, operand, over_table, parse, write
from interchange.formats.ossie.datasets import DatasetTable, columns_of, refuse_unread
from interchange.formats.ossie.schemas import OssieMetric, OssieRelationship
from interchange.reading import InexpressibleError
from sql_analysis import spell_table
from sql_analysis.catalog import Catalog, TableName

MAX_HOPS = 4

Fields = dict[str, Any]


class OssieMetricTranslator:
    def __init__(
        self,
        relationships: Iterable[OssieRelationship],
        placed: Mapping[str, DatasetTable],
        catalog: Catalog,
        keys: Mapping[str, str],
        fact: str | None,
        dimensions: Mapping[tuple[str, str], str],
    ) -> None:
        """`placed` is by dataset name and `keys` by metric name, in lower case.

        `dimensions` gives the keys of computed fields, by dataset and field name.
        """
        self._dimensions = dimensions
        self._keys = keys
        self._fact = fact if fact in placed else None
        self._placed = placed
        self._catalog = catalog
        self._leading_from: dict[str, list[OssieRelationship]] = {}
        for item in relationships:
            if item.one.casefold() in placed:
                self._leading_from.setdefault(item.many.casefold(), []).append(item)

    def translate(self, metric: OssieMetric, key: str) -> tuple[Fields, list[Fields]]:
        """Its own fields, and those of its parts if it aggregates several datasets or names metrics."""
        tree = metric.expression.tree(self._catalog.dialect)
        if tree.find(exp.Window, exp.Select):
            raise InexpressibleError("it holds a window function or a subquery")
        aggregates = [_with_clauses(call) for call in tree.find_all(exp.AggFunc, bfs=False)]
        aggregates = [
            call for call in aggregates if not any(call is not o and _holds(o, call) for o in aggregates)
        ]
        named = [c for c in tree.find_all(exp.Column) if not any(_holds(a, c) for a in aggregates)]
        if not (aggregates or named) or any(c.table or c.name.casefold() not in self._keys for c in named):
            raise InexpressibleError("it is not made of aggregates and other metrics alone")
        bases = [self._base(call) for call in aggregates]
        if not named and len(set(bases) - {None}) == 1:
            return self._aggregate(tree, next(filter(None, bases))), []
        if not named and not any(bases) and self._fact:
            return self._aggregate(tree, self._fact), []
        if None in bases:
            raise InexpressibleError("it does not say which dataset's rows it counts")
        whole = exp.Paren(this=tree)  # so that the root can be replaced too
        for column in named:
            column.replace(exp.Var(this=f"{{{self._keys[column.name.casefold()]}}}"))
        parts = []
        for number, (call, base) in enumerate(zip(aggregates, filter(None, bases), strict=True), 1):
            naming = {"key": f"{key}.part{number}", "title": f"{metric.name}, part {number}", "importance": 1}
            parts.append(self._aggregate(call, base) | naming)
            call.replace(exp.Var(this=f"{{{naming['key']}}}"))
        return {"formula": write(whole.this, self._catalog.dialect)}, parts

    def _base(self, aggregate: exp.Expr) -> str | None:
        """The dataset whose rows are aggregated: the one that leads to all the others that it names."""
        named = {self._dataset_of(column) for column in aggregate.find_all(exp.Column)}
        for base in sorted(named):
            if all(self._path(base, other) is not None for other in named):
                return base
        if named:
            raise InexpressibleError(f"no many-to-one relationship joins {' and '.join(sorted(named))}")
        return None

    def _dataset_of(self, column: exp.Column) -> str:
        if column.table:
            if column.table.casefold() not in self._placed:
                raise InexpressibleError(f"the dataset {column.table} was not imported")
            return column.table.casefold()
        holders = [
            name
            for name, placed in self._placed.items()
            if column.name.casefold() in placed.dataset.fields_by_name or placed.table.column(column.name)
        ]
        if len(holders) != 1:
            raise InexpressibleError(f"{column.name} is in {len(holders) or 'none'} of the datasets")
        return holders[0]

    def _path(self, start: str, end: str) -> list[OssieRelationship] | None:
        paths: dict[str, list[list[OssieRelationship]]] = {start: [[]]}
        for _ in range(MAX_HOPS):
            if end in paths:
                break
            further: dict[str, list[list[OssieRelationship]]] = {}
            for name, known in paths.items():
                for step in self._leading_from.get(name, []):
                    further.setdefault(step.one.casefold(), []).extend([*path, step] for path in known[:2])
            paths = further
        if len(paths.get(end, [])) > 1:
            raise InexpressibleError(f"{start} joins to {end} in more than one way")
        return paths[end][0] if end in paths else None

    def _aggregate(self, tree: exp.Expr, base: str) -> Fields:
        dialect, home = self._catalog.dialect, self._placed[base]
        joins: dict[str, None] = {}
        roles: dict[TableName, str] = {}

        def resolve(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            name = self._dataset_of(node)
            table = self._placed[name].table
            if roles.setdefault(table.full_name, name) != name:
                raise InexpressibleError(f"it needs {table.full_name} twice, in different roles")
            refuse_unread(self._placed[name].dataset)
            joins.update(dict.fromkeys(map(self._join, self._path(base, name) or [])))
            if node.is_star and name == base:
                return exp.Star()
            value = parse(self._field(self._placed[name], node.name, qualified=name != base), dialect)
            key = self._dimensions.get((name, node.name.casefold()))
            # A joined dimension is NULL where no row matches, and an expression such as COALESCE is not.
            if key and (name == base or is_null_with(value, lambda _: True)):
                value = parse(key_sql(key, table, self._catalog, qualified=name != base), dialect)
            return operand(value)

        fields = {
            "table": spell_table(home.table, self._catalog),
            "expression": write(tree.transform(resolve), dialect),
            "joins": list(joins),
        }
        if len(times := [field for field in home.dataset.fields if field.is_time]) == 1:
            fields["time_column"] = self._field(home, times[0].name, qualified=False)
        return fields

    def _field(self, placed: DatasetTable, name: str, *, qualified: bool) -> str:
        field = placed.dataset.fields_by_name.get(name.casefold())
        if field is None:
            return column_sql(placed.table, name, self._catalog, qualified=qualified)
        refuse_unread(field)
        text = write(field.expression.tree(self._catalog.dialect), self._catalog.dialect)
        return over_table(text, placed.table, self._catalog, qualified=qualified)

    def _join(self, relationship: OssieRelationship) -> str:
        many, one = self._placed[relationship.many.casefold()], self._placed[relationship.one.casefold()]
        ours = columns_of(many.dataset, relationship.from_columns, self._catalog.dialect)
        theirs = columns_of(one.dataset, relationship.to_columns, self._catalog.dialect)
        if many.table is one.table or len(ours) != len(theirs):
            raise InexpressibleError(f"the relationship {relationship.name} cannot be followed in a metric")
        return join_sql((many.table, ours), (one.table, theirs), self._catalog)


def _with_clauses(call: exp.Expr) -> exp.Expr:
    while isinstance(call.parent, exp.Filter | exp.WithinGroup | exp.IgnoreNulls) and call.arg_key == "this":
        call = call.parent
    return call


def _holds(outer: exp.Expr, inner: exp.Expr) -> bool:
    return any(node is inner for node in outer.walk())
