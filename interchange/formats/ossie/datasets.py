"""A semantic model's datasets as tables."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

from interchange.documents import validated
from interchange.expressions import stored_name
from interchange.formats.ossie.schemas import (
    DataField,
    Dataset,
    Expression,
    GroundbookExtension,
    Named,
    OssieModel,
    OssieRelationship,
)
from interchange.reading import InexpressibleError
from interchange.unread_properties import may_change_numbers, why_left_out
from sql_analysis.catalog import Column, ForeignKey, Table, TableName

_TYPES = {
    "String": "TEXT",
    "Integer": "BIGINT",
    "Decimal": "DECIMAL",
    "Float": "DOUBLE",
    "Boolean": "BOOLEAN",
    "Date": "DATE",
    "Time": "TIME",
    "DateTime": "TIMESTAMP",
    "DateTimeTz": "TIMESTAMPTZ",
}
_MAX_SOURCE = 1600


@dataclass(frozen=True)
class DatasetTable:
    """A dataset, and its table in the catalog."""

    dataset: Dataset
    table: Table


def extension_of(item: Named) -> GroundbookExtension:
    return validated(GroundbookExtension, item.ours or {}, f"the custom extension of {item.name}")


def refuse_unread(item: Named) -> None:
    for name, value in item.unread:
        if may_change_numbers(name, value):
            raise InexpressibleError(why_left_out(f"{name} on {item.name}"))


def table_name(dataset: Dataset, dialect: str) -> TableName:
    if exact := extension_of(dataset).table:
        return TableName(*exact)
    refusal = InexpressibleError("its source is a query, not a table. Make it a view in the warehouse")
    if len(dataset.source) > _MAX_SOURCE or "(" in dataset.source:
        raise refusal
    try:
        table = exp.maybe_parse(
            dataset.source, into=exp.Table, dialect="bigquery" if "`" in dataset.source else ""
        )
    except SqlglotError:
        raise refusal from None
    if not isinstance(table, exp.Table) or table.alias or not 0 < len(table.parts) <= 3:
        raise refusal
    return TableName(*["", "", *(_stored(part, dialect) for part in table.parts)][-3:])


def column_of(field: DataField, dialect: str) -> str | None:
    """The column, if the field is one and nothing more."""
    if field.ours is not None:
        return None if extension_of(field).expression else field.name
    try:
        tree = field.expression.tree(dialect)
    except InexpressibleError:
        return None
    return _stored(tree.this, dialect) if isinstance(tree, exp.Column) else None


def columns_of(dataset: Dataset, names: tuple[str, ...], dialect: str) -> tuple[str, ...]:
    """Keys and relationships name fields, or columns that no field is declared for."""
    if dataset.ours is not None:
        return names
    fields = (dataset.fields_by_name.get(name.casefold()) for name in names)
    return tuple(
        (column_of(field, dialect) if field else None) or stored_name(name, dialect)
        for name, field in zip(names, fields, strict=True)
    )


def supplied_tables(model: OssieModel, dialect: str) -> Iterator[Table]:
    """With the columns that the model mentions."""
    names = {}
    for dataset in model.datasets:
        try:
            names[dataset.name.casefold()] = table_name(dataset, dialect)
        except InexpressibleError:
            continue  # reported when the dataset is matched
    joined: dict[str, list[str]] = {name: [] for name in names}
    declared: dict[str, list[ForeignKey]] = {name: [] for name in names}
    for relationship in model.relationships:
        many, one = relationship.many.casefold(), relationship.one.casefold()
        if many in names and one in names:
            joined[many] += relationship.from_columns
            joined[one] += relationship.to_columns
            if extension_of(relationship).declared:
                declared[many].append(_foreign_key(relationship, names[one]))
    for dataset_name, column in _metrics_columns(model, dialect) if model.ours is None else ():
        joined.get(dataset_name, []).append(column)
    for dataset in model.datasets:
        if name := names.get(key := dataset.name.casefold()):
            yield _table(dataset, name, tuple(joined[key]), tuple(declared[key]), dialect)


def _metrics_columns(model: OssieModel, dialect: str) -> Iterator[tuple[str, str]]:
    """Each with its dataset. A bare name that the model has nowhere else is the fact's."""
    columns = [column for metric in model.metrics for column in _columns_in(metric.expression, dialect)]
    placed = [column.name for column in columns if column.table]
    placed += [name for each in model.relationships for name in (*each.from_columns, *each.to_columns)]
    for dataset in model.datasets:
        placed += [*dataset.fields_by_name, *dataset.primary_key, *sum(dataset.unique_keys, ())]
        placed += [each.name for field in dataset.fields for each in _columns_in(field.expression, dialect)]
    known = {name.casefold() for name in placed}
    for column in columns:
        if column.table:
            yield column.table.casefold(), column.name
        elif (
            model.fact
            and column.name.casefold() not in known
            and column.find_ancestor(exp.AggFunc, exp.Filter)
        ):
            yield model.fact, column.name


def _table(
    dataset: Dataset, name: TableName, mentioned: tuple[str, ...], keys: tuple[ForeignKey, ...], dialect: str
) -> Table:
    columns: dict[str, Column] = {}
    computed_from = []
    for field in dataset.fields:
        if column := column_of(field, dialect):
            columns.setdefault(
                column,
                Column(column, extension_of(field).type or _TYPES.get(field.datatype, ""), _comment(field)),
            )
        elif field.ours is None:  # an export lists every column
            computed_from += [_stored(item.this, dialect) for item in _columns_in(field.expression, dialect)]
    primary, *unique = (
        columns_of(dataset, key, dialect) for key in (dataset.primary_key, *dataset.unique_keys)
    )
    undeclared = tuple(item for item in mentioned if item.casefold() not in dataset.fields_by_name)
    for column in (*computed_from, *primary, *sum(unique, ()), *columns_of(dataset, undeclared, dialect)):
        columns.setdefault(column, Column(column))
    return Table(
        name.name,
        tuple(columns.values()),
        name.database,
        name.schema,
        _comment(dataset),
        primary,
        tuple(unique),
        keys,
        "view" if extension_of(dataset).is_view else "table",
    )


def _comment(item: Named) -> str:
    """An export shows the warehouse's comment where no entry describes the table or column."""
    return item.description if item.ours is not None and extension_of(item).entry is None else ""


def _foreign_key(relationship: OssieRelationship, target: TableName) -> ForeignKey:
    return ForeignKey(
        relationship.from_columns, target.name, relationship.to_columns, target.database, target.schema
    )


def _columns_in(expression: Expression, dialect: str) -> list[exp.Column]:
    try:
        return [column for column in expression.tree(dialect).find_all(exp.Column) if not column.is_star]
    except InexpressibleError:
        return []


def _stored(identifier: exp.Expr, dialect: str) -> str:
    return identifier.name if identifier.args.get("quoted") else stored_name(identifier.name, dialect)
