"""The parts of CREATE TABLE and ALTER TABLE ADD: columns, keys and comments."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlglot import exp

from sql_analysis.catalog import Column, ForeignKey, Table
from sql_analysis.ddl.builder import CatalogBuilder, column_of, with_columns
from sql_analysis.ddl.keys import with_key
from sql_analysis.generated import with_expressions
from sql_analysis.nested import FieldNote, fields_of_named_type, with_fields

GIVES_A_VALUE = (
    exp.ComputedColumnConstraint,
    exp.DefaultColumnConstraint,
    exp.GeneratedAsIdentityColumnConstraint,
)


def define(builder: CatalogBuilder, table: Table, part: exp.Expr, name: str = "") -> Table:
    """The table with one more column or constraint."""
    match part:
        case exp.ColumnDef() if _is_index(part):
            return table
        case exp.ColumnDef():
            return constrained(builder, with_columns(table, [read_column(builder, part)]), part)
        case exp.Identifier() | exp.Column() | exp.Literal():  # SQLite needs no types
            return with_columns(table, [Column(builder.spell(part))])
        case exp.LikeProperty():
            return with_columns(table, builder.get(builder.written(part.this)).columns)
        case exp.Constraint() | exp.AddConstraint():
            for inner in part.expressions:
                table = define(builder, table, inner, part.name)
            return table
    return _constrain(builder, table, part, (), name)


def constrained(builder: CatalogBuilder, table: Table, column: exp.ColumnDef) -> Table:
    """Return the table with the keys and the NOT NULL that a column's definition states."""
    for constraint in column.constraints:
        table = _constrain(
            builder, table, constraint.args.get("kind"), (builder.spell(column.this),), constraint.name
        )
    return table


def with_inputs(builder: CatalogBuilder, table: Table, parts: Iterable[exp.Expr]) -> Table:
    """Record what these definitions' columns are computed from. An expression can name a later column."""
    expressions = {
        builder.spell(part.this): " ".join(value.sql(builder.dialect) for value in _values_of(part))
        for part in parts
        if isinstance(part, exp.ColumnDef)
    }
    return with_expressions(table, expressions, builder.dialect_name)


def _values_of(definition: exp.ColumnDef) -> Iterator[exp.Expr]:
    for constraint in definition.constraints:
        rule = constraint.args.get("kind") or constraint
        if isinstance(rule, GIVES_A_VALUE):
            yield from rule.iter_expressions()


def read_column(builder: CatalogBuilder, definition: exp.ColumnDef) -> Column:
    name, kind = builder.spell(definition.this), definition.kind
    if kind is None:
        return Column(name, description=_description(definition))
    values = _enum_values(builder, kind)
    column = Column(name, _type_text(builder, kind), _description(definition), values, bool(values))
    named = fields_of_named_type(column.type, builder.records)
    return with_fields(column, [*named, *_described_fields(builder, kind, "")])


def define_type(builder: CatalogBuilder, name: exp.Expr, definition: exp.Expr) -> None:
    """CREATE TYPE, of an enum or a record."""
    key = name.sql(builder.dialect).casefold()
    if isinstance(definition, exp.DataType) and definition.is_type("enum"):
        builder.enums[key] = tuple(value.name for value in definition.find_all(exp.Literal))
    else:
        builder.records[key] = [
            FieldNote(builder.spell(member.this), _type_text(builder, member.kind))
            for member in definition.expressions
            if isinstance(member, exp.ColumnDef) and member.kind
        ]


def _type_text(builder: CatalogBuilder, kind: exp.DataType) -> str:
    bare: Any = kind.transform(lambda node: None if isinstance(node, exp.ColumnConstraint) else node)
    return str(bare.sql(builder.dialect, comments=False))


def _description(definition: exp.ColumnDef) -> str:
    return comment(constraint.args.get("kind") for constraint in definition.constraints)


def _described_fields(builder: CatalogBuilder, kind: exp.Expr, prefix: str) -> Iterator[FieldNote]:
    for part in kind.expressions:
        if isinstance(part, exp.DataType):
            yield from _described_fields(builder, part, prefix)
        elif isinstance(part, exp.ColumnDef) and part.kind:
            path = prefix + builder.spell(part.this)
            if description := _description(part):
                yield FieldNote(path, description=description)
            yield from _described_fields(builder, part.kind, f"{path}.")


def comment(properties: Iterable[exp.Expr | None]) -> str:
    for item in properties:
        match item:
            case exp.CommentColumnConstraint() | exp.SchemaCommentProperty():
                return item.name
            case exp.Properties():
                return comment(item.expressions)
            case exp.Property() if item.name.lower() == "description":
                return item.text("value")
    return ""


def names(builder: CatalogBuilder, nodes: Iterable[exp.Expr]) -> tuple[str, ...]:
    return tuple(builder.spell(node) for node in nodes)


def _is_index(definition: exp.ColumnDef) -> bool:
    """Outside MySQL, `INDEX by_day (day)` parses as a column of the type `by_day(day)`."""
    kind = definition.kind
    is_keyword = definition.name.upper() in ("KEY", "INDEX") and not definition.this.args.get("quoted")
    if not (is_keyword and kind and kind.this == exp.DataType.Type.USERDEFINED):
        return False
    return bool(kind.expressions) and not kind.find(exp.Literal)


def _enum_values(builder: CatalogBuilder, kind: exp.DataType) -> tuple[str, ...]:
    if kind.is_type("enum"):
        return tuple(value.name for value in kind.expressions)
    return builder.enums.get(kind.sql(builder.dialect).casefold(), ())


def _constrain(
    builder: CatalogBuilder, table: Table, rule: exp.Expr | None, columns: tuple[str, ...], key_name: str = ""
) -> Table:
    match rule:
        case exp.NotNullColumnConstraint():
            not_null = not rule.args.get("allow_null")
            return with_columns(
                table, (replace(column_of(table, name), not_null=not_null) for name in columns)
            )
        case exp.PrimaryKey() | exp.PrimaryKeyColumnConstraint():
            return with_key(
                builder, table, names(builder, rule.expressions) or columns, key_name, primary=True
            )
        case exp.UniqueColumnConstraint():
            listed = rule.this.expressions or rule.this.this if rule.this else None
            key = names(builder, listed) if isinstance(listed, list) else columns
            index_name = rule.this.name if rule.this else ""
            return with_key(builder, table, key, index_name or key_name) if key else table
        case exp.ForeignKey():
            return _constrain(
                builder, table, rule.args.get("reference"), names(builder, rule.expressions) or columns
            )
        case exp.Reference() if target := rule.find(exp.Table):
            written = builder.written(target)
            known = builder.find(written)
            database, schema, name = known.full_name if known else written
            foreign = ForeignKey(columns, name, names(builder, rule.this.expressions), database, schema)
            return replace(table, foreign_keys=(*table.foreign_keys, foreign))
    return table
