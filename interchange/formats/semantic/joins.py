"""A model's join as equal columns, and whatever else its condition demands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlglot import exp

from interchange.expressions import column_sql, join_sql, write
from interchange.formats.semantic.model import ModelDataset, ModelJoin
from interchange.formats.semantic.names import FieldName
from interchange.formats.semantic.rows import ModelStep, PlacedModel, RowWriter, stored_column
from interchange.reading import InexpressibleError
from sql_analysis.catalog import TableName
from sql_analysis.resolution import conjuncts


@dataclass(frozen=True)
class JoinColumns:
    many: TableName
    ours: tuple[str, ...]
    one: TableName
    theirs: tuple[str, ...]
    filter: str


def columns_named(placed: PlacedModel, dataset: ModelDataset, names: Sequence[str]) -> tuple[str, ...]:
    """Return the stored columns that these fields or columns are."""
    table, columns = placed.table(dataset), []
    for name in names:
        column = table.column(name)
        if field := dataset.field(name):
            column = stored_column(RowWriter(placed, None).field(FieldName(dataset, field)), dataset)
        if column is None:
            raise InexpressibleError(f"{name} is no column of {table.full_name}")
        columns.append(column.name)
    return tuple(columns)


def follow(join: ModelJoin, placed: PlacedModel, keys: Collection[tuple[str, ...]]) -> JoinColumns:
    """Return the join's columns, and let measures take it. `keys` are those of its one side."""
    many, one = placed.names.dataset(join.many), placed.names.dataset(join.one)
    start, end, catalog = placed.table(many), placed.table(one), placed.catalog
    writer = RowWriter(placed, None)
    ours = columns_named(placed, many, [name for name, _ in join.columns])
    theirs = columns_named(placed, one, [name for _, name in join.columns])
    rest = []
    for test in conjuncts(writer.value(join.condition, many) if join.condition else None):
        if pair := _equal_columns(test, many, one):
            ours, theirs = (*ours, pair[0]), (*theirs, pair[1])
        else:
            rest.append(test)
    rest += [writer.value(each, one) for each in placed.own_rows.get(one, ())]
    if others := writer.datasets.keys() - {many, one}:
        raise InexpressibleError(f"its condition also reads {min(each.name for each in others)}")
    if not ours:
        raise InexpressibleError("its condition sets no two stored columns equal")
    if rest and start is end:
        raise InexpressibleError("it joins a table to itself on more than equal columns")
    needs_key = join.needs_key == "always" or (join.needs_key == "if-any" and keys)
    if needs_key and not any({*key} <= {*theirs} for key in keys):
        raise InexpressibleError(
            f"{', '.join(theirs)} is no key of {one.name}, so this may not be many-to-one"
        )
    condition = exp.and_(*rest) if rest else None
    further = (
        f" AND {write(exp.paren(condition) if isinstance(condition, exp.Or) else condition, catalog.dialect)}"
        if condition
        else ""
    )
    matched = f"{column_sql(end, theirs[0], catalog, qualified=True)} IS NOT NULL" if join.is_inner else ""
    forward = join_sql((start, ours), (end, theirs), catalog) + further
    steps = [(many, ModelStep(join.name, one, forward, matched))]
    if join.is_one_to_one and not rest:
        steps.append((one, ModelStep(join.name, many, join_sql((end, theirs), (start, ours), catalog))))
    for dataset, step in steps:
        if step not in placed.steps.setdefault(dataset, []):
            placed.steps[dataset].append(step)
    text = write(condition, catalog.dialect) if condition else ""
    return JoinColumns(start.full_name, ours, end.full_name, theirs, text)


def _equal_columns(test: exp.Expr, many: ModelDataset, one: ModelDataset) -> tuple[str, str] | None:
    for left, right in ((test.left, test.right), (test.right, test.left)) if isinstance(test, exp.EQ) else ():
        if (ours := stored_column(left, many)) and (theirs := stored_column(right, one)):
            return ours.name, theirs.name
    return None
