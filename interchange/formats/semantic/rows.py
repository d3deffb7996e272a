"""A model's SQL for one row, written over a catalog's tables with the joins that it needs."""

from dataclasses import dataclass, field

from sqlglot import exp

from interchange.dimensions import key_sql
from interchange.expressions import column_sql, is_null_with, operand, parse, write
from interchange.formats.semantic.model import (
    FIELD_MARK,
    TABLE_MARK,
    ImportedModel,
    ModelDataset,
    ModelField,
    ModelFilter,
    ModelSql,
)
from interchange.formats.semantic.names import FieldName, ModelNames, StoredName
from interchange.reading import InexpressibleError
from knowledge.compiler.time_parts import may_be_converted, times_taken_apart
from sql_analysis import spell_table
from sql_analysis.catalog import Catalog, Column, Table
from sql_analysis.dialects import rules_of

MAX_HOPS = 4
MAX_DEPTH = 30
MAX_FIELDS = 2000  # spelled out in one definition

STORED = "stored"  # in a written column's meta: its dataset, and the catalog's column
IS_WHOLE = "is whole"  # in the meta of what stands for a whole number
_IS_ZONED = "is zoned"  # in the meta of a column whose time zone the tool sees to

_KEEP_WHOLE = (exp.Paren, exp.Neg, exp.Sum, exp.Min, exp.Max, exp.Abs, exp.Nullif, exp.Filter)


@dataclass(frozen=True)
class ModelStep:
    """A join, from the many side to the one."""

    name: str = field(compare=False)
    one: ModelDataset
    sql: str
    matched: str = field(default="", compare=False)  # for an inner join, the test that a row has a match


class PlacedModel:
    """A model, and what its parts have turned out to be in one catalog."""

    def __init__(self, model: ImportedModel, catalog: Catalog, time_zone: str) -> None:
        self.model, self.catalog, self.time_zone = model, catalog, time_zone
        self.tables: dict[ModelDataset, Table] = {}
        self.own_rows: dict[ModelDataset, list[ModelSql]] = {}  # the condition of a source that is a query
        self.conditions: dict[ModelDataset, list[ModelSql]] = {}  # that each of its measures' rows meets
        self.filters: dict[ModelDataset, set[ModelFilter]] = {}  # that its tool applies to it by itself
        self.steps: dict[ModelDataset, list[ModelStep]] = {}
        self.keys: dict[ModelField, str] = {}  # of the dimensions and segments that read one table
        self.names = ModelNames(model, self._has_column)

    def table(self, dataset: ModelDataset) -> Table:
        if dataset not in self.tables:
            raise InexpressibleError(f"it uses {dataset.name}, which is skipped")
        return self.tables[dataset]

    def spelled(self, dataset: ModelDataset) -> str:
        return spell_table(self.table(dataset), self.catalog)

    def path(
        self, start: ModelDataset, end: ModelDataset, chosen: tuple[str, ...] = ()
    ) -> list[ModelStep] | None:
        """Return the shortest way by many-to-one joins, if there is one, and refuse a choice of ways."""
        paths: dict[ModelDataset, list[list[ModelStep]]] = {start: [[]]}
        for _ in range(MAX_HOPS):
            if end in paths:
                break
            further: dict[ModelDataset, list[list[ModelStep]]] = {}
            for dataset, known in paths.items():
                steps = self.steps.get(dataset, [])
                for step in [each for each in steps if each.name.casefold() in chosen] or steps:
                    further.setdefault(step.one, []).extend([*path, step] for path in known[:2])
            paths = further
        if len(paths.get(end, [])) > 1:
            raise InexpressibleError(f"{start.name} joins to {end.name} in more than one way")
        return paths[end][0] if end in paths else None

    def _has_column(self, dataset: ModelDataset, name: str) -> bool:
        return dataset in self.tables and self.tables[dataset].column(name) is not None


class RowWriter:
    """Writes SQL for the rows of one dataset, and keeps track of what it has read."""

    def __init__(
        self,
        placed: PlacedModel,
        base: ModelDataset | None,
        *,
        uses_keys: bool = False,
        chosen: tuple[str, ...] = (),
    ) -> None:
        """Start from the `base` dataset. Without one, every column is qualified and nothing is joined."""
        self._placed, self._base, self._uses_keys, self._chosen = placed, base, uses_keys, chosen
        self._dialect = placed.catalog.dialect
        self._spelled_out = 0
        self.datasets: dict[ModelDataset, None] = {}
        self.steps: dict[ModelStep, None] = {}
        self.is_local = False
        self.divides_whole_numbers = False

    @property
    def joins(self) -> list[str]:
        return [step.sql for step in self.steps]

    def text(self, sql: ModelSql, home: ModelDataset | None) -> str:
        return write(self.value(sql, home), self._dialect)

    def condition(self, sql: ModelSql, home: ModelDataset) -> str:
        """Return a filter, which can name a segment since NULL and false are alike to it."""
        tree = sql.tree(self._dialect)
        if self._uses_keys and isinstance(tree, exp.Column):
            meant = self._placed.names.row_value(tree, sql, home)
            if (
                isinstance(meant, FieldName)
                and meant.dataset is self._base
                and meant.field in self._placed.keys
            ):
                return self._key(meant)
        return self.text(sql, home)

    def value(
        self,
        sql: ModelSql,
        home: ModelDataset | None,
        tree: exp.Expr | None = None,
        inside: tuple[ModelField, ...] = (),
    ) -> exp.Expr:
        """Return `sql`, or just its part `tree`. `inside` are the fields that are being spelled out."""

        def resolved(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            if node.find_ancestor(exp.Select):
                if node.parts[0].name.startswith((FIELD_MARK, TABLE_MARK)):
                    raise InexpressibleError("it holds a subquery that reads the row")
                return node
            meant = self._placed.names.row_value(node, sql, home, inside[-1] if inside else None)
            value = self._stored(meant) if isinstance(meant, StoredName) else self.field(meant, inside)
            return value if isinstance(node.parent, exp.Paren | exp.Sum | exp.Avg | None) else operand(value)

        value = (tree or sql.tree(self._dialect)).transform(resolved)
        value = value.transform(_without_needless_cast, copy=False)
        self.divides_whole_numbers |= divides_whole_numbers(value)
        if self._placed.model.has_stored_days and self._placed.time_zone != "UTC":
            self._refuse_stored_days(value, sql)
        return value.unnest() if isinstance(value, exp.Paren) and not value.find(exp.Select) else value

    def field(self, name: FieldName, inside: tuple[ModelField, ...] = ()) -> exp.Expr:
        dataset, field = name
        field.require()
        self._spelled_out += 1
        if field in inside:
            raise InexpressibleError(f"{field.name} is defined by itself")
        if len(inside) > MAX_DEPTH or self._spelled_out > MAX_FIELDS:
            raise InexpressibleError("it is built on too many fields")
        self._read(dataset)
        self.is_local |= field.is_local
        value = self.value(field.sql, dataset, inside=(*inside, field))
        # A segment is never NULL. A joined dimension is NULL where no row matches, and COALESCE is not.
        is_same = not field.is_segment and (dataset is self._base or is_null_with(value, lambda _: True))
        if not (self._uses_keys and is_same and field in self._placed.keys) or dataset.is_role:
            return value
        key = parse(self._key(name), self._dialect)
        key.meta[IS_WHOLE] = is_whole(value)
        return key

    def _refuse_stored_days(self, value: exp.Expr, sql: ModelSql) -> None:
        """Refuse what the compiler would put into the workspace's zone, and its tool does not."""
        for column in value.find_all(exp.Column) if sql.is_zoned else ():
            column.meta[_IS_ZONED] = True
        rules = rules_of(self._dialect)
        for time in (each for each in times_taken_apart(value, rules) if not may_be_converted(each, rules)):
            for node in time.find_all(exp.Column):
                stored = node.meta.get(STORED)
                declared = stored.column.type.lower() if stored else "date"
                if not node.meta.get(_IS_ZONED) and (not declared or "time" in declared):
                    raise InexpressibleError(
                        f"it takes a part of {node.name} as it is stored, where Groundbook would take that "
                        f"of {self._placed.time_zone}. Convert it to the zone that you mean"
                    )

    def _key(self, name: FieldName) -> str:
        table, is_joined = self._placed.table(name.dataset), name.dataset is not self._base
        return key_sql(self._placed.keys[name.field], table, self._placed.catalog, qualified=is_joined)

    def _stored(self, name: StoredName) -> exp.Expr:
        table, (head, *inner) = self._read(name.dataset), name.parts
        if isinstance(head, exp.Star) and name.dataset is self._base:
            return exp.Star()
        sql = column_sql(table, head.name, self._placed.catalog, qualified=name.dataset is not self._base)
        value = parse(".".join([sql, *(part.sql(self._dialect) for part in inner)]), self._dialect)
        if not inner and (column := table.column(head.name)):
            value.meta[STORED] = _Stored(name.dataset, column)
            value.meta[IS_WHOLE] = "int" in column.type.lower()
        return value

    def _read(self, dataset: ModelDataset) -> Table:
        placed = self._placed
        table = placed.table(dataset)
        if self._base and dataset not in self.datasets:
            path = placed.path(self._base, dataset, self._chosen)
            if path is None:
                raise InexpressibleError(
                    f"no many-to-one join leads from {self._base.name} to {dataset.name}"
                )
            self.steps |= dict.fromkeys(path)
            read = {self._base, *(step.one for step in self.steps)}
            if len({placed.table(each).full_name for each in read}) < len(read):
                raise InexpressibleError(f"it needs {table.full_name} twice, in different roles")
        self.datasets[dataset] = None
        return table


@dataclass(frozen=True)
class _Stored:
    dataset: ModelDataset
    column: Column

    def __deepcopy__(self, memo: object) -> "_Stored":
        """sqlglot copies a node's meta with the node, and a dataset is known by its identity."""
        return self


def stored_column(value: exp.Expr, dataset: ModelDataset) -> Column | None:
    """Return the column, if the written value is one of this dataset's and nothing more."""
    stored: _Stored | None = value.unnest().meta.get(STORED)
    return stored.column if stored and stored.dataset is dataset else None


def _without_needless_cast(node: exp.Expr) -> exp.Expr:
    """Return a date in place of its cast to a date, so that it still is a column to join on."""
    if type(node) is not exp.Cast or not node.to.is_type(exp.DType.DATE):
        return node
    inner = node.this.unnest()
    stored = inner.meta.get(STORED)
    is_date = (
        stored.column.type.lower() == "date"
        if stored
        else isinstance(inner, exp.Cast) and inner.to == node.to
    )
    return node.this if is_date else node


def is_whole(value: exp.Expr) -> bool:
    """Return whether it is sure to be a whole number."""
    if isinstance(value, _KEEP_WHOLE):
        return is_whole(value.this)
    if isinstance(value, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Coalesce):
        return all(map(is_whole, value.iter_expressions()))
    if isinstance(value, exp.Case):
        results = [each.args["true"] for each in value.args["ifs"]] + [
            value.args.get("default") or exp.Null()
        ]
        return all(isinstance(each, exp.Null) or is_whole(each) for each in results)
    if isinstance(value, exp.Cast):
        return value.to.is_type(*exp.DataType.INTEGER_TYPES)
    return isinstance(value, exp.Count) or value.is_int or bool(value.meta.get(IS_WHOLE))


def divides_whole_numbers(tree: exp.Expr) -> bool:
    """Return whether it has a division that its dialect would cut to a whole number."""
    return any(each.args.get("typed") and is_whole(each) for each in tree.find_all(exp.Div))
