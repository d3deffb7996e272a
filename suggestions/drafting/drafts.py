"""What drafting takes and gives."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from django.utils.text import slugify
from pydantic import BaseModel, Field

from governance.content import Content
from schema_recall.joins import JoinGraph
from schema_recall.profiles.facts import SourceProfile
from sql_analysis import EquiJoin, spell_table
from sql_analysis.catalog import Catalog, TableName
from suggestions.reading.names import as_written, listed
from suggestions.reading.outlines import Outline

Origin = Literal["query-log", "view", "dbt", "checked-query"]
SuggestionType = Literal[
    "metric",
    "disagreement",
    "conflict",
    "dimension",
    "segment",
    "rule",
    "join",
    "codes",
    "old-table",
    "verified-query",
]

MIN_QUERIES = 3  # for something to recur
MIN_DIFFERENT = 3  # one dashboard makes no rule or segment, however often it runs
_EXAMPLES = 3
_CALLED = {
    "query-log": ("logged query", "logged queries"),
    "checked-query": ("checked query", "checked queries"),
    "view": ("view", "views"),
    "dbt": ("dbt model", "dbt models"),
}


class SeenQuery(NamedTuple):
    outline: Outline
    times: int
    origin: Origin
    place: str = ""  # the name of the view or model


@dataclass(frozen=True)
class Material:
    """All that one source's drafts are made from."""

    catalog: Catalog
    graph: JoinGraph
    queries: Sequence[SeenQuery]  # most used first
    profile: SourceProfile = field(default_factory=SourceProfile)

    @cached_property
    def readers(self) -> dict[TableName, list[SeenQuery]]:
        found: dict[TableName, list[SeenQuery]] = {}
        for query in self.queries:
            for read in query.outline.reads:
                found.setdefault(read.table, []).append(query)
        return found

    def spelled(self, table: TableName) -> str:
        return spell_table(self.catalog.by_name[table], self.catalog)


class ExampleQuery(BaseModel):
    sql: str = Field(description="With ? for each date or personal value that was dropped.")
    times: int
    origin: Origin
    place: str = Field(description="The name of the view or dbt model.")


class Alternative(BaseModel):
    """One of several ways in which a name is computed."""

    entry: dict[str, Any]
    queries: int


class SuggestionEvidence(BaseModel):
    summary: str
    queries: int = Field(description="How many queries, views and models speak for it.")
    origins: dict[Origin, int] = {}
    examples: list[ExampleQuery] = []
    cautions: list[str] = Field([], description="What to look at before proposing it.")
    alternatives: list[Alternative] = Field(
        [], description="Of a disagreement or a conflict, most used first."
    )
    lacks_filter: bool = Field(
        False, description="Most of its queries have a filter whose value is not known."
    )
    approved: str | None = Field(None, description="Of a conflict: the approved metric's key.")
    tables: list[TableName] | None = Field(
        None, description="Those that it was drafted from. Null until an older release's draft is made again."
    )


@dataclass(frozen=True)
class SuggestedEntry:
    type: SuggestionType
    content: Content
    evidence: SuggestionEvidence
    governs: int  # how many of the queries it would apply to
    joins: frozenset[EquiJoin] = frozenset()  # those of its queries; its own SQL may take no other
    measures: frozenset[str] = frozenset()  # the stems of the names that a query computes


def evidence_of(
    queries: Sequence[SeenQuery],
    summary: str,
    cautions: Iterable[str] = (),
    *,
    tables: Iterable[TableName] = (),
) -> SuggestionEvidence:
    """Return the evidence of these queries. `tables` are any others whose data it draws on."""
    origins = _origins(queries)
    most_used = sorted(queries, key=lambda query: -query.times)[:_EXAMPLES]
    return SuggestionEvidence(
        summary=summary,
        queries=origins.total(),
        origins=origins,
        examples=[
            ExampleQuery(sql=each.outline.sql, times=each.times, origin=each.origin, place=each.place)
            for each in most_used
        ],
        cautions=list(cautions),
        tables=sorted({*tables, *(read.table for query in queries for read in query.outline.reads)}),
    )


def joins_of(queries: Iterable[SeenQuery]) -> frozenset[EquiJoin]:
    return frozenset(join for query in queries for join in query.outline.joins)


def times(queries: Iterable[SeenQuery]) -> int:
    return sum(query.times for query in queries)


def recurs(queries: Sequence[SeenQuery]) -> bool:
    """A view or a model was written to last, so one is enough."""
    return times(queries) >= MIN_QUERIES or any(query.place for query in queries)


def counted(queries: Sequence[SeenQuery]) -> str:
    """As in "80 logged queries and 1 view"."""
    counts = _origins(queries).most_common()
    return listed([f"{count:,} {_CALLED[origin][count != 1]}" for origin, count in counts])


def key_of(*names: str) -> str:
    slugs = (slugify(as_written(name), allow_unicode=True).replace("-", "_")[:60] for name in names)
    return ".".join(filter(None, slugs)) or "entry"


def _origins(queries: Iterable[SeenQuery]) -> Counter[Origin]:
    origins: Counter[Origin] = Counter()
    for query in queries:
        origins[query.origin] += query.times
    return origins
