"""Ranked tables and joins in the form in which they are served."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import dropwhile

from common.errors import InvalidError
from knowledge.notes import Note
from matching.words import terms
from retrieval.packing.candidates import ColumnCandidate, ColumnForms, TableCandidate
from retrieval.packing.markdown import column_forms, shortened
from retrieval.schemas import ContextColumn, ContextEntry, ContextJoin, ContextTable, JoinEnd
from retrieval.search.family_remarks import family_remarks
from schema_recall.catalogs.encoding import is_protected
from schema_recall.catalogs.source_data import SourceData
from schema_recall.profiles.facts import TableProfile
from schema_recall.profiles.remarks import remarks_on_column, remarks_on_table
from schema_recall.ranking import RankedColumn, RankedTable
from sql_analysis import quote_name, quote_table
from sql_analysis.catalog import Column, Table
from sql_analysis.field_sql import field_access
from sql_analysis.join import Join, JoinSide

_TABLE_DESCRIPTION = 500
_BRIEF_DESCRIPTION = 100
_COLUMN_DESCRIPTION = 240
_LONGEST_VALUE = 80
_ALL_VALUES = 12  # a longer list gives way to examples
_EXAMPLES = 4
_MAY_BE_NEEDED = 0.1  # a less likely column is not worth the tokens of its profile
_FEW_COLUMNS = 6
_RULES_LEFT_OUT = "to use it, first ask for it and its rules"
_LONGEST_TYPE = 60
_RECORD = re.compile(r"\b(?:STRUCT|ROW|TUPLE)\s*[<(]", re.IGNORECASE)
_CLOSING = {"<": ">", "(": ")"}


def table_candidate(
    ranked: RankedTable,
    data: SourceData,
    notes: Sequence[Note],
    years: Sequence[int],
    joined: Collection[str],
    *,
    is_likely: bool,
    lacks_rules: bool,
) -> TableCandidate:
    """Return a likely table with all its columns, and any other with those that may be needed or joined on.

    `years` are those that the question names.
    """
    offered = ranked.columns if is_likely else _likeliest(ranked, joined)
    dialect, profile = data.catalog.dialect, data.profile.by_name.get(ranked.table.full_name)
    columns = [
        ColumnCandidate(
            column_in(
                ranked.table, column, data, notes, values, profile if relevance >= _MAY_BE_NEEDED else None
            ),
            relevance,
            bool(values),
        )
        for column, relevance, values in offered
    ]
    remarks = [*_ranking_remarks(ranked, dialect, years), *[_RULES_LEFT_OUT] * lacks_rules]
    table = served_table(ranked.table, data, notes, remarks)
    if not is_likely:
        table.description = shortened(table.description, _BRIEF_DESCRIPTION)
    others = ranked.columns_left_out + len(ranked.columns) - len(offered)
    return TableCandidate(table, ranked.score, columns, others)


def _likeliest(ranked: RankedTable, joined: Collection[str]) -> Sequence[RankedColumn]:
    if len(ranked.columns) <= _FEW_COLUMNS + 2:  # "+2 more" would save nothing
        return ranked.columns
    best = {each.column.name for each in nlargest(_FEW_COLUMNS, ranked.columns, lambda each: each.relevance)}
    return [
        each
        for each in ranked.columns
        if each.values
        or each.relevance >= _MAY_BE_NEEDED
        or each.column.name in best
        or each.column.name in joined
    ]


def served_table(
    table: Table, data: SourceData, notes: Sequence[Note], remarks: Collection[str] = ()
) -> ContextTable:
    """Without its columns."""
    return ContextTable(
        source=data.version.name,
        dialect=data.catalog.dialect,
        database=table.database,
        schema_=table.schema,
        name=table.name,
        sql_name=quote_table(table.full_name, data.catalog.dialect),
        description=shortened(table.description, _TABLE_DESCRIPTION),
        remarks=(*dict.fromkeys(_table_remarks(table, data, notes)), *remarks),
        columns=[],
    )


def column_in(
    table: Table,
    column: Column,
    data: SourceData,
    notes: Sequence[Note],
    matched: tuple[str, ...] = (),
    profile: TableProfile | None = None,
) -> ColumnForms:
    """A column, or a nested field with the way to reach it."""
    sql, dialect = "", data.catalog.dialect
    remarks = _column_remarks(column, notes) if notes else ()
    if data.protected and is_protected(data.protected, table.full_name, column.name):
        remarks = tuple(dict.fromkeys(("sensitive", *remarks)))
    remarks += remarks_on_column(profile, column.name) if profile else ()
    if column.path:
        sql, how = _field_sql(table, column, dialect)
        remarks += how
    return _served_column(column, table.name, dialect, remarks, matched, sql)


def _field_sql(table: Table, field: Column, dialect: str) -> tuple[str, tuple[str, ...]]:
    """With the remarks that a query needs to use it."""
    try:
        access = field_access(table, field, dialect)
    except InvalidError:
        return field.name, ("nested",)
    return access.value, (f"needs {' '.join(access.unnests)}",) if access.unnests else ()


def _column_remarks(column: Column, notes: Sequence[Note]) -> tuple[str, ...]:
    """What is sensitive is so with all that is nested in it."""
    is_sensitive = any(
        note.entry.sensitive
        and (note.column in ("", column.name) or column.name.startswith(f"{note.column}."))
        for note in notes
    )
    is_deprecated = any(note.entry.deprecated and note.column == column.name for note in notes)
    return ("sensitive",) * is_sensitive + ("deprecated",) * is_deprecated


@lru_cache(maxsize=20_000)
def _served_column(
    column: Column, table: str, dialect: str, remarks: tuple[str, ...], matched: tuple[str, ...], sql: str
) -> ColumnForms:
    stored = () if "sensitive" in remarks else tuple(dict.fromkeys((*matched, *column.values)))
    values = tuple(value for value in stored if len(value) <= _LONGEST_VALUE)
    is_complete = column.values_complete and 0 < len(column.values) == len(values) <= _ALL_VALUES
    detailed = ContextColumn(
        name=column.name,
        sql_name=sql or quote_name(column.name, dialect),
        type=_outline(column),
        description=shortened(_beyond_names(column, table), _COLUMN_DESCRIPTION),
        values=values if is_complete else values[: max(_EXAMPLES, len(matched))],
        values_complete=is_complete,
        remarks=remarks,
    )
    return column_forms(detailed)


def _outline(column: Column) -> str:
    """A record's type without its members, which are served one by one."""
    if len(column.type) <= _LONGEST_TYPE or not (record := _RECORD.search(column.type)):
        return column.type
    opening = column.type[: record.end()]
    closing = "".join(_CLOSING[mark] for mark in reversed(opening) if mark in _CLOSING)
    return f"{opening}…{closing}{'[]' if column.type.endswith('[]') else ''}"


def served_join(join: Join, dialects: Mapping[str, str], entry: ContextEntry | None = None) -> ContextJoin:
    left, right = (_join_end(side, dialects[side.source]) for side in (join.left, join.right))
    return ContextJoin(
        left=left,
        right=right,
        condition=join.on_sql(dialects),
        cardinality=join.cardinality,
        evidence=join.evidence,
        crosses_sources=join.crosses_sources,
        entry=entry,
    )


def _beyond_names(column: Column, table: str) -> str:
    """The description without opening sentences that only repeat names, as "The order's id." does."""
    names = {*terms(column.name), *terms(table)}
    sentences = column.description.split(". ")
    return ". ".join(dropwhile(lambda sentence: names.issuperset(terms(sentence)), sentences))


def _join_end(side: JoinSide, dialect: str) -> JoinEnd:
    return JoinEnd(
        source=side.source,
        database=side.table.database,
        schema_=side.table.schema,
        table=side.table.name,
        columns=side.columns,
        sql_table=quote_table(side.table, dialect),
        sql_columns=tuple(quote_name(name, dialect) for name in side.columns),
    )


def _table_remarks(table: Table, data: SourceData, notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        if note.entry.deprecated and not note.column:
            use = f": use {quote_table(note.replacement, data.catalog.dialect)}" if note.replacement else ""
            yield f"deprecated{use}"
    if table.kind == "view":
        yield "view"
    if table.full_name in data.restricted:
        yield "a row policy shows you only some rows"
    if table.row_estimate is not None:
        yield f"about {_rounded(table.row_estimate)} rows"
    if profile := data.profile.by_name.get(table.full_name):
        yield from remarks_on_table(profile)
    for annotation in data.annotations:
        if annotation.table == table.full_name and (annotation.description or annotation.columns):
            yield f"described in {annotation.origin}"


def _ranking_remarks(ranked: RankedTable, dialect: str, years: Sequence[int]) -> Iterator[str]:
    if ranked.replaces:
        yield "replaces " + ", ".join(quote_table(ref.table, dialect) for ref in ranked.replaces)
    if ranked.family:
        yield from family_remarks(ranked.family, ranked.table.full_name, dialect, years)


def _rounded(count: int) -> str:
    for unit, name in ((10**9, " billion"), (10**6, " million")):
        if count >= unit:
            return f"{float(f'{count / unit:.2g}'):g}{name}"
    return str(int(float(f"{count:.2g}")))
