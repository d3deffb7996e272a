"""The catalog that a warehouse will have once a project's models are built."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from common.errors import InvalidError
from interchange.expressions import stored_name
from schema_recall.catalogs.lineage import ProjectTable, merged_tables
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.dialects import rules_of
from sql_analysis.lookup import match_table
from sql_analysis.reshaping import with_columns
from sql_analysis.resolution import Output


def production_names(
    tables: Sequence[ProjectTable], former: Sequence[ProjectTable]
) -> dict[TableName, TableName]:
    """Map the tables of another target's files to the names that the last import would have given them.

    They are another target's if most models are in new schemas. A model that has parted from the others
    of its schema has really moved.
    """
    homes = {(each.model, each.role == "read"): _place(each.name) for each in former}
    known = set(homes.values())
    placed = [(each, home) for each in tables if (home := homes.get((each.model, each.role == "read")))]
    built = Counter((home, _place(each.name)) for each, home in placed if each.role != "read")
    if 2 * sum(count for (_, place), count in built.items() if place not in known) <= built.total():
        return {}
    # At a tie the shorter name wins, since dbt adds a custom schema's name to the target's.
    now_at = dict(sorted(built, key=lambda pair: (built[pair], -len(pair[1].schema))))
    strays = [each for each in tables if _place(each.name) not in known]
    moved = {
        each.name: home
        for each, home in placed
        if _place(each.name) not in known and (each.role == "read" or now_at[home] == _place(each.name))
    }
    votes = Counter((_place(name), home) for name, home in moved.items())
    usual = {place: home for (place, home), _ in reversed(votes.most_common())}
    return {
        each.name: moved.get(each.name, usual[_place(each.name)])._replace(name=each.name.name)
        for each in strays
        if _place(each.name) in usual
    }


def _place(name: TableName) -> TableName:
    return name._replace(name="")


@dataclass
class Foresight:
    catalog: Catalog
    rebuilt: set[TableName] = field(default_factory=set)  # their SQL changes, or that of a model above them
    doubtful: list[str] = field(default_factory=list)  # changed models whose columns cannot be told


def foresee(
    catalog: Catalog,
    tables: Iterable[ProjectTable],
    former: Iterable[ProjectTable],
    built: Mapping[TableName, Table],
) -> Foresight:
    """Return the catalog after a build. `built` has the tables of an environment that was built already.

    A model that has not changed keeps its table as it is, so that no old fault is laid on this change.
    """
    models, before = merged_tables(tables), merged_tables(former)
    found, standing, changed = Foresight(catalog), dict(catalog.by_name), set[TableName]()
    working: dict[TableName, Table] = {}  # by the project's names, with those that are no table
    for name in _parents_first(models):
        model, old, stored = models[name], before.get(name), match_table(name, catalog)
        sql = model.sql or (old.sql if old and old.checksum == model.checksum else "")  # as last compiled
        is_same = bool(old and _is_same(model, old)) and changed.isdisjoint(model.parents)
        changed |= set() if is_same else {name}
        table = working[name] = stored or _new_table(name, catalog)
        if not (stored and (is_same or model.role == "read")):
            parents = {each: working[each] for each in model.parents if each in working}
            columns = _selected(
                sql, built.get(table.full_name, table), {name: table, **parents}, catalog.dialect
            )
            if columns is None and table.full_name in built:
                columns = built[table.full_name].columns
            table = _reshaped(table, columns or _declared(model, old, table, catalog.dialect))
            if columns or stored:  # the declared columns alone may be only some, so no `*` can rely on them
                working[name] = table
            found.doubtful += [model.model] if model.checksum and not (columns or is_same) else []
        if model.role != "ephemeral" and (stored or not is_same):
            standing[table.full_name] = table
            found.rebuilt |= set() if is_same else {table.full_name}
    found.catalog = replace(catalog, tables=tuple(standing.values()))
    return found


def _is_same(model: ProjectTable, old: ProjectTable) -> bool:
    """A macro can change the SQL of the same code. Without the SQL, only the declared columns show that."""
    if (model.checksum, model.parents) != (old.checksum, old.parents):
        return False
    if model.sql and old.sql:
        return re.sub(r'[\s"`]', "", model.sql) == re.sub(r'[\s"`]', "", old.sql)
    return _folded(model.columns) <= _folded(old.columns) and (
        bool(model.checksum) or model.columns == old.columns
    )


def _parents_first(models: Mapping[TableName, ProjectTable]) -> list[TableName]:
    graph = {name: set(each.parents) - {name} for name, each in models.items()}
    try:
        return [name for name in TopologicalSorter(graph).static_order() if name in models]
    except CycleError as error:
        raise InvalidError(f"{error.args[1][0]} is built from itself, through other models.") from error


def _new_table(name: TableName, catalog: Catalog) -> Table:
    """Return it without columns, named as the warehouse will list it."""
    spelled = name if rules_of(catalog.dialect).dbt_quotes_tables else TableName(*map(str.upper, name))
    database = spelled.database if any(table.database for table in catalog.tables) else ""
    schema = spelled.schema if any(table.schema for table in catalog.tables) else ""
    return Table(spelled.name, (), database, schema)


def _selected(
    sql: str, table: Table, read: Mapping[TableName, Table], dialect: str
) -> Sequence[Column] | None:
    """Return the columns that the SQL gives, or None if they cannot all be told.

    A computed column that is not cast has the type that it has in `table`.
    """
    named = (replace(each, name=n.name, schema=n.schema, database=n.database) for n, each in read.items())
    catalog = Catalog("", dialect, tuple(named))
    found = resolve(sql, catalog)
    if not (found.tree and found.outputs) or found.tree.find(exp.Columns, exp.Pivot):
        return None
    stars = (star for star in found.tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count))
    starred = {id(star.parent_select) for star in stars}
    if any(each.open for block in found.blocks if id(block.select) in starred for each in block.relations):
        return None

    def column(output: Output) -> Column:
        if (
            output.origin
            and (holder := catalog.table(output.origin.table))
            and (copied := holder.column(output.origin.column))
        ):
            return Column(
                output.name, copied.type, fields=copied.fields if copied.name == output.name else ()
            )
        value = output.expression.unalias() if output.expression else None
        if isinstance(value, exp.Cast):
            return Column(output.name, value.to.sql(dialect))
        return table.column(output.name) or Column(output.name)

    return [column(output) for output in found.outputs]


def _declared(model: ProjectTable, old: ProjectTable | None, table: Table, dialect: str) -> list[Column]:
    """Return the table's columns and the declared ones.

    Few projects declare every column, so one goes only if the list was whole, nearly all of it stays, and
    the model's code changes.
    """
    now, then = (_folded(each.columns) if each else set() for each in (model, old))
    stored = _folded([column.name for column in table.columns])
    is_edited = not (old and model.checksum and model.checksum == old.checksum)
    is_whole = is_edited and bool(now) and stored <= then and len(stored - now) <= max(1, len(stored) // 5)
    kept = [column for column in table.columns if column.name.casefold() in now or not is_whole]
    new = (name for name in model.columns if not table.column(name) and "." not in name)
    return [*kept, *(Column(stored_name(name, dialect) if name.isidentifier() else name) for name in new)]


def _folded(names: Collection[str]) -> set[str]:
    return {name.casefold() for name in names}


def _reshaped(table: Table, columns: Iterable[Column]) -> Table:
    """A column that stays keeps its spelling and all else that is known of it."""

    def kept(column: Column) -> Column:
        old = table.column(column.name)
        return replace(old, type=column.type or old.type) if old else column

    return with_columns(table, {each.name: each for each in map(kept, columns)}.values())
