"""Holding an environment to rules, policies and marks that were written for production's tables."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from common.errors import InvalidError
from querying.environments.catalogs import EnvironmentTables
from querying.environments.renaming import stored_tables, with_tables_renamed
from querying.governing import Governed, Rulebook, Views
from schema_recall.drift.types import alters_meaning, meaning_of
from sql_analysis import ColumnName, Resolution, resolve
from sql_analysis.catalog import Catalog, Table
from sql_analysis.sensitivity import cover
from sql_check.findings import Finding
from sql_check.runnable.sensitive import SensitiveColumns

RULE = "not-in-environment"


def _unreadable_tables(found: Resolution, tables: EnvironmentTables, rulebook: Rulebook) -> Iterator[Finding]:
    """Yield a refusal for each table that the query reads, itself or through a view, and may not."""
    for relation in found.relations:
        if relation.table:
            read = (relation.table, *(each.table for each in rulebook.views.behind(relation.table)))
            reasons = (tables.why_unreadable(t) or _why_ungoverned(t, tables, rulebook) for t in read if t)
            if reason := next(filter(None, reasons), ""):
                yield Finding(RULE, reason, found.position(relation.node))


def relocated(
    query: Resolution,
    governed: Governed,
    tables: EnvironmentTables,
    rulebook: Rulebook,
    compiled: Collection[ColumnName],
) -> Governed:
    """Return the query under the environment's names. `compiled` are the columns that definitions read."""

    def moved(sql: str) -> str:
        found = resolve(sql, tables.catalog)
        for problem in (*found.errors, *_unreadable_tables(found, tables, rulebook)):
            raise InvalidError(problem.message)
        named = {id(relation.node) for relation in found.relations if relation.table}
        for node in (each for each in stored_tables(found) if id(each) not in named):
            raise InvalidError(f"{node.name} is not a table of {tables.name}.")
        return with_tables_renamed(found, tables.actual)

    # Governing writes views out, so the query is judged as it came too.
    unreadable = {each.message: each for each in _unreadable_tables(query, tables, rulebook)}
    if refusals := [*unreadable.values(), *governed.refusals]:
        return Governed(refusals=refusals)
    ruled = (name for rule in governed.applied if rule.condition for name in rule.condition.columns)
    without_rows = governed.without_rows
    try:
        for name in sorted({*compiled, *ruled}):
            _require_same_column(name, tables)
        return replace(
            governed,
            sql=moved(governed.sql),
            without_rows=(lambda: moved(without_rows())) if without_rows else None,
        )
    except InvalidError as refusal:
        return Governed(refusals=[Finding(RULE, str(refusal))])


def protected_in(tables: EnvironmentTables, marked: Collection[ColumnName]) -> Collection[ColumnName]:
    """Return what the marks cover there. A new column of a sensitive one's type may be that one, renamed."""
    production, catalog = tables.production, tables.catalog
    covered = cover(marked, production)
    types = {meaning_of(each, catalog.dialect) for name in covered for each in _types_of(name, production)}
    shown, suspected = SensitiveColumns(production, covered), dict(covered.reasons)
    for name in tables.actual if covered else ():
        table, before = catalog.by_name[name], production.by_name.get(name)
        if before and before.kind == "view":
            suspected |= {
                ColumnName(name, each): "comes from a sensitive column" for each in shown.of(before)
            }
        for column in table.columns:
            meaning = meaning_of(column.type, catalog.dialect)
            if not (before and before.column(column.name)) and (
                meaning in ("", "json") or types & {meaning, "", "json"}
            ):
                suspected[ColumnName(name, column.name)] = (
                    f"is new in {tables.name}, and could be a sensitive column under another name"
                )
    return cover(covered - covered.reasons.keys(), catalog, suspected)


def _types_of(name: ColumnName, catalog: Catalog) -> list[str]:
    table = catalog.table(name.table)
    if table and not name.column:
        return [column.type for column in table.columns]
    column = table and table.column(name.column)
    return [column.type if column else ""]


def _why_ungoverned(table: Table, tables: EnvironmentTables, rulebook: Rulebook) -> str:
    before = tables.production.table(table.full_name)
    if table.kind == "view":
        return ""
    if before is None and any(rule.is_policy for rule in rulebook.binding):
        return f"{table.name} is new in {tables.name}, so the row policies that bind you do not know it yet."
    behind = [each.table for each in Views(tables.production).behind(before)] if before else []
    for rule in rulebook.binding:
        if any(each is None or rule.name_for(each) for each in behind):
            return (
                f"{table.name} is a view in production but a table in {tables.name}, "
                f"so {rule.key} cannot filter what it is made of."
            )
    return ""


def _require_same_column(name: ColumnName, tables: EnvironmentTables) -> None:
    before, after = (
        table and table.column(name.column)
        for table in (tables.production.table(name.table), tables.catalog.table(name.table))
    )
    if before and not after:
        raise InvalidError(
            f"{name.table.name}.{name.column} is not in {tables.name}, and an approved entry needs it."
        )
    if before and after and alters_meaning(before.type, after.type, tables.catalog.dialect):
        raise InvalidError(
            f"{name.table.name}.{name.column} is {after.type} in {tables.name}, "
            f"but the entry that reads it was approved for {before.type}."
        )
