"""Gather a source's joins from every kind of evidence, each join once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from common.errors import InvalidError
from schema_recall.joins.graph import JoinGraph, identity
from schema_recall.joins.inference import Inference, infer_joins, type_family
from sql_analysis.catalog import Catalog, ForeignKey, Table, TableName
from sql_analysis.field_sql import field_access
from sql_analysis.join import MEASURED, QUALIFIER, STATED, Cardinality, Evidence, Join, JoinSide
from sql_analysis.nested import column_or_key

_STRENGTH = {evidence: rank for rank, evidence in enumerate(Evidence)}


def build_graph(catalog: Catalog, known: Iterable[Join] = (), infer: bool | Inference = True) -> JoinGraph:
    """Declared keys, `known` joins that fit this catalog and, with `infer`, those that names suggest.

    An `Inference` saves making one. It may be of an earlier version of the catalog.
    """
    stated = [fitted for join in (*_declared(catalog), *known) if (fitted := _fit(join, catalog))]
    refused = frozenset(identity(join) for join in stated if join.evidence is Evidence.REFUSED)
    joins = strongest(join for join in stated if identity(join) not in refused)
    refused |= {identity(join) for join in joins if join.evidence is Evidence.DISPROVED}
    joins = tuple(join for join in joins if join.evidence is not Evidence.DISPROVED)
    filtered = [join for join in joins if join.filter]
    joins = tuple(
        join for join in joins if not any(_lacks_filter(join, whole, catalog) for whole in filtered)
    )
    if not infer:
        return JoinGraph(catalog.name, joins)
    inferred, shared_keys = _unexplained(infer_joins(catalog) if infer is True else infer, joins, catalog)
    settled = {_tables(join) for join in joins if join.evidence in STATED}
    guesses = [
        _with_cardinality_of_keys(join, catalog)
        for join in inferred
        if _tables(join) not in settled and identity(join) not in refused
    ]
    joins = strongest((*joins, *guesses))
    guessed = frozenset(identity(join) for join in (*guesses, *(j for j in joins if j.evidence in MEASURED)))
    return JoinGraph(catalog.name, joins, shared_keys, refused, guessed, _bridges(catalog, joins))


def _unexplained(
    inference: Inference, known: Iterable[Join], catalog: Catalog
) -> tuple[list[Join], dict[TableName, dict[str, str]]]:
    """Joins for the columns that no stated join explains, and each table's shared keys (see `JoinGraph`)."""
    explained = {
        (join.left.table, column)
        for join in known
        # One with a date range or a constant leaves open what else its column refers to.
        if join.left.source == catalog.name and join.evidence in STATED and not join.filter
        for column in join.left.columns
    }

    @cache
    def columns_of(name: TableName) -> set[str]:
        return {column.name for column in catalog.by_name[name].columns} if name in catalog.by_name else set()

    def is_open(table: TableName, column: str) -> bool:
        return (table, column) not in explained and column in columns_of(table)

    joins = [
        join
        for join in inference.joins
        if is_open(join.left.table, *join.left.columns)
        and join.right.columns[0] in columns_of(join.right.table)
    ]
    keys = [each for each in inference.unowned_keys if is_open(each.table, each.column)]
    counts = Counter(each.key for each in keys)
    shared: defaultdict[TableName, dict[str, str]] = defaultdict(dict)
    # The rarest key of each table comes first: `tenant_id` says less than `parcel_id`.
    for table, column, key in sorted(keys, key=lambda each: counts[each.key]):
        if counts[key] > 1:
            shared[table][key] = column
    return joins, dict(shared)


def _lacks_filter(join: Join, whole: Join, catalog: Catalog) -> bool:
    """Whether a join is an approved one less its constant or date range, and so repeats rows."""
    if join.evidence is Evidence.APPROVED or identity(join) != identity(replace(whole, filter="")):
        return False
    runs_back = join.cardinality is Cardinality.MANY_TO_ONE and join.right.table != whole.right.table
    return not (runs_back or is_unique(join.right, catalog))


def _bridges(catalog: Catalog, joins: Iterable[Join]) -> frozenset[TableName]:
    """The tables that refer to two others or more, and hold nothing else but their own key and times."""
    references: defaultdict[TableName, set[tuple[str, ...]]] = defaultdict(set)
    for join in joins:
        if join.cardinality is Cardinality.MANY_TO_ONE and not join.crosses_sources:
            references[join.left.table].add(join.left.columns)

    def only_links(table: Table) -> bool:
        keys = {"id", *table.primary_key, *(name for key in references[table.full_name] for name in key)}
        return all(column.name in keys or type_family(column.type) == "time" for column in table.columns)

    return frozenset(
        name for name, keys in references.items() if len(keys) > 1 and only_links(catalog.by_name[name])
    )


def _tables(join: Join) -> frozenset[object]:
    return frozenset((side.source, side.table) for side in (join.left, join.right))


def _declared(catalog: Catalog) -> Iterator[Join]:
    for table in catalog.tables:
        for key in table.foreign_keys:
            if target := _target(key, table, catalog):
                left = JoinSide(catalog.name, table.full_name, key.columns)
                right = JoinSide(catalog.name, target.full_name, key.references or target.primary_key)
                yield Join(left, right, Cardinality.MANY_TO_ONE, Evidence.DECLARED)


def _target(key: ForeignKey, table: Table, catalog: Catalog) -> Table | None:
    """A key that names no schema means its own table's, if the target is there."""
    nearby = catalog.find(key.table, key.schema or table.schema, key.database or table.database)
    found = nearby or catalog.find(key.table, key.schema, key.database)
    return found[0] if len(found) == 1 else None


def _fit(join: Join, catalog: Catalog) -> Join | None:
    """The join in the catalog's spelling, or None if it names what is not there."""
    left, right = fit_side(join.left, catalog), fit_side(join.right, catalog)
    if not left or not right or left == right or catalog.name not in (left.source, right.source):
        return None
    if not 0 < len(left.columns) == len(right.columns):
        return None
    return _with_cardinality_of_keys(replace(join, left=left, right=right), catalog)


def fit_side(side: JoinSide, catalog: Catalog) -> JoinSide | None:
    if side.source != catalog.name:
        return side
    if not (table := catalog.table(side.table)):
        return None
    columns = [column for name in side.columns if (column := column_or_key(table, name))]
    if len(columns) < len(side.columns) or any(column.is_in_array for column in columns):
        return None
    side = JoinSide(side.source, table.full_name, tuple(column.name for column in columns))
    if not any(column.path for column in columns):
        return side
    try:
        reads = tuple(field_access(table, column, catalog.dialect, QUALIFIER).value for column in columns)
    except InvalidError:
        return None
    return replace(side, reads=reads)


def _with_cardinality_of_keys(join: Join, catalog: Catalog) -> Join:
    if join.evidence is Evidence.APPROVED and join.cardinality is not Cardinality.UNKNOWN:
        return join
    left, right = is_unique(join.left, catalog), is_unique(join.right, catalog)
    if left and right:
        return replace(join, cardinality=Cardinality.ONE_TO_ONE)
    if join.cardinality is not Cardinality.UNKNOWN or not (left or right):
        return join
    many, one = (join.left, join.right) if right else (join.right, join.left)
    return Join(many, one, Cardinality.MANY_TO_ONE, join.evidence)


def is_unique(side: JoinSide, catalog: Catalog) -> bool:
    if side.source != catalog.name:
        return False
    table = catalog.by_name[side.table]
    columns = {name.casefold() for name in side.columns}
    keys = (table.primary_key, *table.unique_keys)
    return any(key and columns.issuperset(name.casefold() for name in key) for key in keys)


def strongest(joins: Iterable[Join]) -> tuple[Join, ...]:
    """Each join under its best evidence. Weaker evidence may supply the cardinality."""
    best: dict[frozenset[object], Join] = {}
    for join in sorted(joins, key=lambda join: _STRENGTH[join.evidence]):
        first = best.setdefault(identity(join), join)
        if first.cardinality is Cardinality.UNKNOWN and join.cardinality is not Cardinality.UNKNOWN:
            best[identity(join)] = replace(join, evidence=first.evidence)
    return tuple(best.values())
