"""The tables behind datasets, and the catalog that models supply to a source which has none."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp
from sqlglot.errors import SqlglotError

from interchange.expressions import stored_name
from interchange.formats.semantic.model import ImportedModel, ModelDataset, ModelField, ModelSql
from interchange.formats.semantic.names import ModelNames, StoredName
from interchange.reading import InexpressibleError
from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.normalization import normalize_catalog
from sql_analysis.parsing import UnreadableError, parse_query

_MAX_NAME = 1600
_IS_A_QUERY = "its source is a query, not a table. Make it a view in the warehouse"


def table_behind(dataset: ModelDataset, dialect: str) -> tuple[TableName, ModelSql | None]:
    """Return its table, and the condition if its source is a query that only picks rows of one table."""
    if dataset.refusal:
        raise InexpressibleError(dataset.refusal)
    if dataset.table:
        return dataset.table.full_name, None
    text = dataset.source.strip()
    if text.isidentifier():
        return TableName("", "", stored_name(text, dialect)), None
    if "{" in text and "SQL_TABLE_NAME" not in text and not text.lower().startswith(("select", "with", "(")):
        raise InexpressibleError(
            f"its table, {text[:80]}, is known only when a template or a constant is filled in"
        )
    spelled_in = "bigquery" if "`" in text else dialect
    if table := _as_table(text, spelled_in) or _as_table(text, ""):
        return _name_of(table, dialect), None
    picked, condition = _picked_rows(text, spelled_in)
    return _name_of(picked, dialect), condition


def _picked_rows(text: str, dialect: str) -> tuple[exp.Table, ModelSql | None]:
    try:
        query = parse_query(text, dialect).unnest()
    except UnreadableError:
        raise InexpressibleError(_IS_A_QUERY) from None
    clauses = {name for name, value in query.args.items() if value}
    if "{" in text or not {"expressions", "from_"} <= clauses <= {"expressions", "from_", "where"}:
        raise InexpressibleError(_IS_A_QUERY)
    read, picked = query.args["from_"].this, query.expressions
    is_plain = all(isinstance(each, exp.Column | exp.Star) for each in picked) and not any(
        any(star.args.values()) for star in query.find_all(exp.Star)
    )
    if not (is_plain and _is_name(read)) or len(list(query.find_all(exp.Select))) > 1:
        raise InexpressibleError(_IS_A_QUERY)
    where = query.args.get("where")
    for column in query.find_all(exp.Column):
        if column.table.casefold() == read.alias_or_name.casefold():
            column.replace(exp.Column(this=column.this))
    return read, where and ModelSql(where.this.sql(dialect), dialect)


def _as_table(text: str, dialect: str) -> exp.Table | None:
    if len(text) <= _MAX_NAME and "(" not in text:
        with suppress(SqlglotError):
            table = exp.maybe_parse(text, into=exp.Table, dialect=dialect)
            if isinstance(table, exp.Table) and _is_name(table) and not table.alias:
                return table
    return None


def _is_name(table: exp.Expr) -> bool:
    return (
        isinstance(table, exp.Table)
        and {name for name, value in table.args.items() if value} <= {"this", "db", "catalog", "alias"}
        and 0 < len(table.parts) <= 3
        and all(isinstance(part, exp.Identifier) for part in table.parts)
    )


def _name_of(table: exp.Table, dialect: str) -> TableName:
    return TableName(*["", "", *(_stored(part, dialect) for part in table.parts)][-3:])


def _stored(identifier: exp.Expr, dialect: str) -> str:
    return identifier.name if identifier.args.get("quoted") else stored_name(identifier.name, dialect)


def likely_dialect(sql: str) -> str:
    """Return the dialect that this SQL gives away, if any."""
    if re.search(
        r"(?i)\b(SAFE_DIVIDE|SAFE_CAST|(TIMESTAMP|DATETIME)_(DIFF|TRUNC)|FLOAT64|INT64)\b|`[\w-]+\.", sql
    ):
        return "bigquery"
    return "snowflake" if re.search(r'(?i:\b(IFF|DIV0|ZEROIFNULL)\()|\."[A-Z_]{2,}"', sql) else ""


def supplied_catalog(models: Sequence[ImportedModel], source: str, dialect: str) -> Catalog:
    """Return the models' tables, with the columns that they mention."""
    tables: dict[str, Table] = {}
    for model in models:
        for table in _Mentions(model, dialect).tables():
            # Several datasets can be roles of one table, and may spell it in another case.
            first = tables.setdefault(name := str(table.full_name).casefold(), table)
            further = tuple(column for column in table.columns if not first.column(column.name))
            tables[name] = replace(first, columns=first.columns + further)
    return normalize_catalog(
        Catalog(source, dialect, tuple(each for each in tables.values() if each.columns))
    )


class _Mentions:
    """Collects the stored columns that one model names."""

    def __init__(self, model: ImportedModel, dialect: str) -> None:
        self._model, self._dialect = model, dialect
        self._columns = {
            dataset: {each.name.casefold(): each for each in (dataset.table.columns if dataset.table else ())}
            for dataset in model.datasets
        }
        self._names = ModelNames(model, lambda dataset, name: name.casefold() in self._columns[dataset])
        self._plain: dict[ModelField, str] = {}

    def tables(self) -> Iterator[Table]:
        behind = {}
        for dataset in self._model.datasets:
            with suppress(InexpressibleError):  # reported when the dataset is read
                behind[dataset] = table_behind(dataset, self._dialect)
        for dataset, (_, condition) in behind.items():
            for field in dataset.fields:
                if not field.refusal and (field.is_listed or not dataset.table):
                    self._note(field.sql, dataset.name, field)
            self._note(condition, dataset.name)
        keys = {each: [self._key(each, key) for key in each.keys] or [()] for each in behind}
        self._note_others()
        for dataset, (name, condition) in behind.items():
            primary, *unique = [()] if condition else keys[dataset]
            table = Table(name.name, (), name.database, name.schema, "", primary, tuple(unique))
            yield replace(dataset.table or table, columns=tuple(self._columns[dataset].values()))

    def _note_others(self) -> None:
        for join in self._model.joins:
            with suppress(InexpressibleError):
                self._key(self._names.dataset(join.many), [ours for ours, _ in join.columns])
                self._key(self._names.dataset(join.one), [theirs for _, theirs in join.columns])
            self._note(join.condition, join.many)
        for each in self._model.filters:
            self._note(each.sql, each.dataset)
        measures = [each for each in self._model.measures if each.is_listed and not each.refusal]
        # A bare name is the fact's only if no other measure says whose it is.
        for is_bare in (False, True):
            for measure in measures:
                for column in self._columns_in(measure.sql):
                    if is_bare != bool(column.table) and column.find_ancestor(exp.AggFunc, exp.Filter):
                        self._note_column(column, measure.sql, measure.dataset)
        for measure in measures:
            for sql in measure.filters:
                self._note(sql, measure.dataset)

    def _key(self, dataset: ModelDataset, names: Sequence[str]) -> tuple[str, ...]:
        """Return the columns that these fields or columns are, or none if a field is computed."""
        columns = []
        for name in names:
            field = dataset.field(name)
            columns.append(
                self._plain.get(field, "") if field else self._add(dataset, stored_name(name, self._dialect))
            )
        return tuple(columns) if all(columns) else ()

    def _note(self, sql: ModelSql | None, dataset: str, field: ModelField | None = None) -> None:
        for column in self._columns_in(sql) if sql else ():
            assert sql
            self._note_column(column, sql, dataset, field)

    def _note_column(
        self, column: exp.Column, sql: ModelSql, dataset: str, field: ModelField | None = None
    ) -> None:
        with suppress(InexpressibleError):
            meant = self._names.row_value(
                column, sql, self._names.dataset(dataset) if dataset else None, field
            )
            if isinstance(meant, StoredName):
                is_whole = field and column.parent is None and len(meant.parts) == 1
                name = _stored(meant.parts[0], self._dialect)
                name = self._add(meant.dataset, name, field.type if field and is_whole else "")
                if field and is_whole:
                    self._plain[field] = name

    def _add(self, dataset: ModelDataset, name: str, declared: str = "") -> str:
        columns = self._columns[dataset]
        known = columns.setdefault(name.casefold(), Column(name))
        if not known.type:
            columns[name.casefold()] = replace(known, type=declared)
        return known.name

    def _columns_in(self, sql: ModelSql) -> list[exp.Column]:
        try:
            columns = sql.tree(self._dialect).find_all(exp.Column)
        except InexpressibleError:
            return []
        return [each for each in columns if not each.is_star and not each.find_ancestor(exp.Select)]
