"""Metrics from recurring aggregates, and disagreements where one name is computed in several ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from knowledge.content import Metric
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName
from suggestions.drafting.drafts import (
    Alternative,
    Material,
    SeenQuery,
    SuggestedEntry,
    counted,
    evidence_of,
    joins_of,
    key_of,
    recurs,
    times,
)
from suggestions.reading.literals import is_time
from suggestions.reading.names import as_written, in_words, listed, name_stems, title_of
from suggestions.reading.outlines import AggregateUse, Predicate
from suggestions.reading.rows import column_about

USUAL = 0.6  # a filter that this share of the queries has is part of the definition
RARE = 0.1  # below this share, it is one query's business
MOST = 0.8  # a condition that this share has, and the draft lacks, is pointed out
MAX_ALTERNATIVES = 5

_PLAIN_SUM = re.compile(r"SUM\(([\w\"`]+)\)")
_BOOKKEEPING = re.compile(r"modif|updat|load|sync|insert|etl|delet|birth", re.IGNORECASE)


class _Use(NamedTuple):
    aggregate: AggregateUse
    query: SeenQuery

    @property
    def lost(self) -> set[tuple[ColumnName, ...]]:
        """Return the columns of each condition whose value is not known, as in a warehouse's history."""
        aggregate = self.aggregate
        dated: set[tuple[ColumnName, ...]] = {
            (name,) for name in aggregate.time_columns if name in self.query.outline.unknown
        }
        known = {each.columns for each in aggregate.filters if each.sql}
        return {each.columns for each in aggregate.filters if not each.sql} | (dated - known)


class LoggedWay(NamedTuple):
    """One way in which queries compute a name."""

    metric: Metric
    queries: list[SeenQuery]
    unknown: set[ColumnName]  # the columns that some of them test against a value that is not known


class _Computation(NamedTuple):
    table: TableName
    expression: str
    filters: tuple[str, ...]


@dataclass
class _Way:
    computation: _Computation
    uses: list[_Use] = field(default_factory=list)

    @property
    def queries(self) -> list[SeenQuery]:
        return list({id(use.query): use.query for use in self.uses}.values())

    @property
    def whole(self) -> int:
        """Return how many of its queries have no filter whose value is lost."""
        return times({id(q): q for each, q in self.uses if all(f.sql for f in each.filters)}.values())

    @property
    def names(self) -> list[str]:
        """Most used first."""
        counts: Counter[str] = Counter()
        for aggregate, query in self.uses:
            counts[aggregate.alias] += query.times
        return [name for name, _ in counts.most_common() if name]


def draft_metrics(material: Material) -> Iterator[SuggestedEntry]:
    by_name = _ways_by_name(material)
    unnamed = {way.computation: way for way in by_name.pop("", [])}
    drafted: dict[_Computation, _Way] = {}
    disputed = []
    for ways in sorted(by_name.values(), key=lambda ways: -sum(times(way.queries) for way in ways)):
        for way in ways:
            way.uses += unnamed.pop(way.computation).uses if way.computation in unnamed else []
        match sorted((way for way in ways if recurs(way.queries)), key=_best_first):
            case [way] if way.computation in drafted:  # another name for it
                drafted[way.computation].uses += way.uses
            case [way]:
                drafted[way.computation] = way
            case [_, _, *_] as several:
                disputed.append(several[:MAX_ALTERNATIVES])
    for ways in disputed:
        yield _disagreement(ways, material)
    for way in (*drafted.values(), *filter(lambda way: recurs(way.queries), unnamed.values())):
        if name := next(iter(way.names), None) or _made_up_name(way.computation):
            queries = way.queries
            evidence = evidence_of(queries, f"Computed this way in {counted(queries)}.", _cautions(way))
            evidence.lacks_filter = evidence.queries - way.whole >= MOST * evidence.queries
            yield SuggestedEntry(
                "metric", _metric(name, way, material), evidence, evidence.queries, joins_of(queries)
            )


def logged_ways(material: Material, names: Collection[str]) -> Iterator[tuple[str, list[LoggedWay]]]:
    """Yield the recurring ways in which each of these names, given as its stems, is computed."""
    for name, ways in _ways_by_name(material).items() if names else ():
        if name and name in names:
            best = [way for way in sorted(ways, key=_best_first) if recurs(way.queries)][:MAX_ALTERNATIVES]
            yield (
                name,
                [
                    LoggedWay(
                        _metric(way.names[0], way, material),
                        way.queries,
                        {column for use in way.uses for columns in use.lost for column in columns},
                    )
                    for way in best
                ],
            )


def _best_first(way: _Way) -> tuple[int, int]:
    return -way.whole, -times(way.queries)


def _ways_by_name(material: Material) -> dict[str, list[_Way]]:
    alike: defaultdict[tuple[str, TableName, str], list[_Use]] = defaultdict(list)
    for query in material.queries:
        for each in query.outline.aggregates:
            alike[name_stems(each.alias), each.table, each.expression].append(_Use(each, query))
    of_any_name: defaultdict[tuple[TableName, str], list[_Use]] = defaultdict(list)
    for (_, table, expression), uses in alike.items():
        of_any_name[table, expression] += uses
    by_name: defaultdict[str, list[_Way]] = defaultdict(list)
    for (name, table, expression), found in alike.items():
        uses = _telling(found, found if name else of_any_name[table, expression])
        defining, ways = _defining_filters(uses), dict[_Computation, _Way]()
        for use in uses:
            filters = tuple(each.sql for each in use.aggregate.filters if each in defining)
            computation = _Computation(table, expression, filters)
            ways.setdefault(computation, _Way(computation)).uses.append(use)
        by_name[name] += ways.values()
    return by_name


def _telling(uses: Sequence[_Use], others: Sequence[_Use]) -> list[_Use]:
    """Leave out the uses that have lost the value of a filter which, in the others, defines the metric.

    `status = $1` is no evidence for `status = 'paid'`, for another status, or for having no filter.
    """
    open_questions = {
        columns
        for columns in {columns for use in uses for columns in use.lost}
        if any(
            each.columns == columns
            for each in _defining_filters([use for use in others if columns not in use.lost])
        )
    }
    return [use for use in uses if open_questions.isdisjoint(use.lost)]


def _defining_filters(uses: Sequence[_Use]) -> set[Predicate]:
    """Not those that pick one slice, such as a country that other queries vary or group by."""
    total = sum(use.query.times for use in uses)
    having: defaultdict[Predicate, list[SeenQuery]] = defaultdict(list)
    for aggregate, query in uses:
        for each in filter(lambda each: each.sql, aggregate.filters):
            having[each].append(query)
    values = Counter(each.columns for each in having if each.is_equality)
    sliced: set[tuple[ColumnName, ...]] = {(name,) for use in uses for name in use.aggregate.grouped_by}
    sliced |= {columns for columns, count in values.items() if count > 1}
    # Where one value is the usual one, a query with another disagrees.
    settled = {each.columns for each, queries in having.items() if times(queries) >= USUAL * total}

    def defines(predicate: Predicate, queries: list[SeenQuery]) -> bool:
        share = times(queries) / total
        if predicate.is_equality and predicate.columns in sliced and predicate.columns not in settled:
            return False
        return share >= USUAL or (share >= RARE and recurs(queries))

    return {predicate for predicate, queries in having.items() if defines(predicate, queries)}


def _disagreement(ways: list[_Way], material: Material) -> SuggestedEntry:
    name = ways[0].names[0]
    metrics = [_metric(name, way, material) for way in ways]
    queries = list({id(query): query for way in ways for query in way.queries}.values())
    summary = f"“{name}” is computed in {len(ways)} ways, in {counted(queries)}."
    evidence = evidence_of(queries, summary, dict.fromkeys(text for way in ways for text in _cautions(way)))
    evidence.examples = [evidence_of(way.queries, "").examples[0] for way in ways]
    evidence.alternatives = [
        Alternative(entry=metric.model_dump(mode="json", exclude_unset=True), queries=times(way.queries))
        for metric, way in zip(metrics, ways, strict=True)
    ]
    return SuggestedEntry("disagreement", metrics[0], evidence, evidence.queries, joins_of(queries))


def _metric(name: str, way: _Way, material: Material) -> Metric:
    table, expression, filters = way.computation
    spelled, dated = material.spelled(table), _time_column(way, material)
    others = {name_stems(each): each for each in reversed(way.names)}
    return Metric(
        kind="metric",
        key=key_of(name),
        title=title_of(name),
        source=material.catalog.name,
        synonyms=tuple(as_written(each)[:200] for stems, each in others.items() if stems != name_stems(name))[
            -5:
        ],
        table=spelled,
        expression=expression,
        filters=filters[:50],
        time_column=dated
        and (dated.column if dated.table == table else column_about(table, dated, material.catalog)),
    )


def _time_column(way: _Way, material: Material) -> ColumnName | None:
    """The one that its queries use, or else the table's only date of business."""
    used: Counter[ColumnName] = Counter()
    for aggregate, query in way.uses:
        used.update(dict.fromkeys(aggregate.time_columns, query.times))
    if used:
        return used.most_common(1)[0][0]
    table = material.catalog.by_name[way.computation.table]
    names = (
        ColumnName(table.full_name, each.name) for each in table.columns if not _BOOKKEEPING.search(each.name)
    )
    own = [name for name in names if is_time(name, material.catalog)]
    return own[0] if len(own) == 1 else None


def _cautions(way: _Way) -> Iterator[str]:
    lost: Counter[tuple[ColumnName, ...]] = Counter()
    for aggregate, query in way.uses:
        left_out = (each for each in aggregate.filters if each.sql not in way.computation.filters)
        lost.update({each.columns: query.times for each in left_out})
    total = times(way.queries)
    for columns, count in lost.most_common(3):
        if count >= MOST * total:
            on = f" on {listed([f'{each.table.name}.{each.column}' for each in columns])}" if columns else ""
            yield (
                f"{count:,} of these {total:,} have another condition{on}, which the draft leaves out: its "
                "value varies, is not logged or looks personal, or it has a subquery. "
                "Add it if it is part of the meaning."
            )


def _made_up_name(computation: _Computation) -> str:
    """Only a plain sum says enough to be named after its column."""
    summed = _PLAIN_SUM.fullmatch(computation.expression)
    return f"total {in_words(summed[1])} of {in_words(computation.table.name)}" if summed else ""
