"""What each parsed statement does to a catalog."""

from collections.abc import Collection
from dataclasses import replace

from sqlglot import exp

from sql_analysis import ColumnName, resolve
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.ddl.builder import CatalogBuilder, RepeatedTableError, as_partition, column_of, with_columns
from sql_analysis.ddl.definitions import (
    GIVES_A_VALUE,
    comment,
    constrained,
    define,
    define_type,
    names,
    read_column,
    with_inputs,
)
from sql_analysis.ddl.keys import with_key, without_key, without_named_key
from sql_analysis.ddl.views import query_columns


def apply(builder: CatalogBuilder, statement: exp.Expr) -> None:
    kind = str(statement.args.get("kind") or "").upper()
    match statement:
        case exp.Create() if kind in ("TABLE", "VIEW"):
            _create(builder, statement)
        case exp.Create() if kind == "INDEX":
            _index(builder, statement)
        case exp.Create() if kind == "TYPE" and statement.expression:
            define_type(builder, statement.this, statement.expression)
        case exp.Alter():
            _alter(builder, statement)
        case exp.Drop():
            _drop(builder, statement, kind)
        case exp.Comment():
            _comment(builder, statement, kind)
        case exp.Use():
            _use(builder, statement, kind)


def _create(builder: CatalogBuilder, statement: exp.Create) -> None:
    head = statement.this
    properties = statement.args["properties"].expressions if statement.args.get("properties") else []
    database, schema, name = place = builder.place(builder.written(head.find(exp.Table)))
    temporary = any(isinstance(item, exp.TemporaryProperty) for item in properties)
    if temporary or (statement.args.get("exists") and place in builder.tables):
        return
    table = Table(name, (), database, schema, description=comment(properties))
    for item in (*properties, statement.args.get("clone")):
        table = _inherit(builder, table, item)
    for part in head.expressions:
        table = define(builder, table, part)
    table = with_inputs(builder, table, head.expressions)
    if query := statement.expression:
        listed = table.columns
        selected = query_columns(builder, query)
        named = [
            replace(own, type=own.type or read.type) for own, read in zip(listed, selected, strict=False)
        ]
        table = with_columns(table, [*named, *selected[len(listed) :]])
        if statement.kind == "VIEW":
            table = replace(table, kind="view", definition=query.sql(builder.dialect, comments=False))
    may_replace = statement.kind == "VIEW" or statement.args.get("replace")
    earlier = table if may_replace else builder.tables.get(place, table)
    if {column.name for column in earlier.columns} != {column.name for column in table.columns}:
        raise RepeatedTableError
    builder.put(table)


def _inherit(builder: CatalogBuilder, table: Table, item: exp.Expr | None) -> Table:
    match item:
        case exp.PartitionedOfProperty():
            parent = builder.get(builder.written(item.this.find(exp.Table)))
            table = replace(table, columns=parent.columns, foreign_keys=parent.foreign_keys)
            return as_partition(table, parent.full_name)
        case exp.InheritsProperty() | exp.LikeProperty() | exp.Clone():
            for other in item.find_all(exp.Table):
                model = builder.get(builder.written(other))
                table = with_columns(table, model.columns)
                if isinstance(item, exp.InheritsProperty):
                    table = replace(table, inherits=(*table.inherits, model.full_name))
        case exp.PartitionedByProperty():  # Hive and Spark declare partition columns apart
            for definition in item.find_all(exp.ColumnDef):
                table = define(builder, table, definition)
    return table


def _index(builder: CatalogBuilder, statement: exp.Create) -> None:
    index = statement.this
    parameters = index.args.get("params")
    if not statement.args.get("unique") or parameters is None or parameters.args.get("where"):
        return
    parts = [part.this for part in parameters.args.get("columns") or ()]
    if parts and all(isinstance(part, exp.Column) for part in parts):
        table = builder.get(builder.written(index.args["table"]))
        builder.put(with_key(builder, table, names(builder, parts), index.name))


def _alter(builder: CatalogBuilder, statement: exp.Alter) -> None:
    name = builder.written(statement.this)
    if statement.args.get("exists") and not builder.find(name):
        return
    table = builder.get(name)
    for action in statement.actions:
        if not statement.args.get("only") and not isinstance(action, exp.AlterRename):
            for child in builder.descendants(table):
                if child.partition_of or not isinstance(action, exp.AddConstraint):  # keys are not inherited
                    _act(builder, child, action)
        table = _act(builder, table, action)


def _act(builder: CatalogBuilder, table: Table, action: exp.Expr) -> Table:
    match action:
        case exp.AlterRename():
            written = builder.written(action.this)
            new = TableName(written.database or table.database, written.schema or table.schema, written.name)
            return builder.rename_table(table, new)
        case exp.SwapTable():
            other = builder.get(builder.written(action.this))
            builder.put(replace(table, database=other.database, schema=other.schema, name=other.name))
            return builder.put(replace(other, database=table.database, schema=table.schema, name=table.name))
        case exp.RenameColumn():
            name = builder.spell(action.args["to"])
            return builder.change_column(
                table, builder.spell(action.this), lambda old: replace(old, name=name)
            )
        case exp.ModifyColumn():
            return _modify(builder, table, action)
        case exp.AlterColumn() if kind := action.args.get("dtype"):
            text = kind.sql(builder.dialect)
            return builder.change_column(
                table, builder.spell(action.this), lambda old: replace(old, type=text, fields=())
            )
        case exp.AlterColumn() if (nullable := action.args.get("allow_null")) is not None:
            return builder.change_column(
                table, builder.spell(action.this), lambda old: replace(old, not_null=not nullable)
            )
        case exp.Drop() | exp.DropPrimaryKey():
            return _drop_part(builder, table, action)
    parts = action.expressions if isinstance(action, exp.Schema) else [action]
    for part in parts:
        table = define(builder, table, part)
    return builder.put(with_inputs(builder, table, parts))


def _modify(builder: CatalogBuilder, table: Table, action: exp.ModifyColumn) -> Table:
    """Redefine a column. Where the dialect alters by lists, what the statement does not say stays."""
    definition = action.this
    column = read_column(builder, definition)
    old = column_of(table, builder.spell(action.args.get("rename_from")) or column.name)
    if builder.rules.alters_by_lists:
        column = replace(old, type=column.type or old.type)
    table = constrained(builder, builder.change_column(table, old.name, lambda _: column), definition)
    is_kept = builder.rules.alters_by_lists and not definition.find(*GIVES_A_VALUE)
    return builder.put(table if is_kept else with_inputs(builder, table, [definition]))


def _drop_part(builder: CatalogBuilder, table: Table, action: exp.Drop | exp.DropPrimaryKey) -> Table:
    if isinstance(action, exp.DropPrimaryKey):
        return builder.put(without_key(builder, table, table.primary_key))
    if action.kind in ("CONSTRAINT", "INDEX"):
        return builder.put(without_named_key(builder, table, action.args["tables"][0].name))
    return _drop_columns(builder, table, action) if action.kind == "COLUMN" else table


def _drop_columns(builder: CatalogBuilder, table: Table, action: exp.Drop) -> Table:
    """Keys that lose a column go when the catalog is normalized."""
    named = names(builder, action.args["tables"])
    dropped = [
        column_of(table, name).name for name in named if table.column(name) or not action.args.get("exists")
    ]
    if action.args.get("cascade"):
        dropped += [column.name for column in table.columns if set(column.computed_from) & set(dropped)]
        for view in _views_on(builder, {ColumnName(table.full_name, name) for name in dropped}):
            builder.drop(view)
    kept = (
        replace(column, computed_from=tuple(name for name in column.computed_from if name not in dropped))
        for column in table.columns
        if column.name not in dropped
    )
    return builder.put(replace(table, columns=tuple(kept)))


def _drop(builder: CatalogBuilder, statement: exp.Drop, kind: str) -> None:
    for target in statement.args.get("tables") or ():
        name = builder.written(target)
        if kind in ("SCHEMA", "DATABASE"):
            holder = (name.name or name.schema).casefold()
            doomed = [t for t in builder.tables if holder == _holder(t, kind, builder).casefold()]
        elif table := builder.find(name) if statement.args.get("exists") else builder.get(name):
            doomed = [part.full_name for part in (table, *builder.descendants(table))]
        else:
            doomed = []
        views = _views_on(builder, doomed) if statement.args.get("cascade") else set()
        for table_name in views.union(doomed):
            builder.drop(table_name)


def _views_on(builder: CatalogBuilder, gone: Collection[TableName | ColumnName]) -> set[TableName]:
    """The views that read these tables or columns, directly or through other views."""
    catalog = Catalog("", builder.dialect_name, tuple(builder.tables.values()))
    views: set[TableName] = set()
    while gone:
        words = {(name.table if isinstance(name, ColumnName) else name).name.casefold() for name in gone}
        queries = {
            t.full_name: t.definition for t in catalog.tables if t.definition and t.full_name not in views
        }
        reads = {
            view: resolve(query, catalog)
            for view, query in queries.items()
            if any(word in query.casefold() for word in words)
        }
        gone = {
            view
            for view, read in reads.items()
            if (read.tables | read.columns | read.holding_columns).intersection(gone)
        }
        views.update(view for view in reads if view in gone)
    return views


def _holder(table: TableName, kind: str, builder: CatalogBuilder) -> str:
    return table.schema if kind == "SCHEMA" or builder.rules.database_is_schema else table.database


def _comment(builder: CatalogBuilder, statement: exp.Comment, kind: str) -> None:
    text = statement.expression.name
    if kind == "COLUMN":
        database, schema, name, column = ("", "", "", *names(builder, statement.this.parts))[-4:]
        table = builder.get(TableName(database, schema, name))
        builder.change_column(table, column, lambda old: replace(old, description=text))
    else:
        builder.put(replace(builder.get(builder.written(statement.this)), description=text))


def _use(builder: CatalogBuilder, statement: exp.Use, kind: str) -> None:
    _, outer, inner = builder.written(statement.this)
    if outer or kind == "SCHEMA" or builder.rules.database_is_schema:
        builder.database, builder.schema = outer or builder.database, inner
    elif kind in ("", "DATABASE", "CATALOG"):
        builder.database, builder.schema = inner, ""
