"""From a question to a packed selection. It writes nothing, so evaluations and previews use it too."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from governance.access import Actor
from matching.embedders import Vectors
from matching.periods import depends_on_calendar
from retrieval.entries.documents import Query
from retrieval.entries.expansion import withheld_but_wanted
from retrieval.entries.matching import match_entries, rough_scores
from retrieval.entries.ranking import given_the_tables, relevant_among
from retrieval.entries.table_hints import required_tables, suggested_tables, votes
from retrieval.index.search_index import SearchIndex
from retrieval.packing.candidates import Candidates
from retrieval.packing.pack import Packed, pack
from retrieval.schemas import ContextMemory, ContextRequest, Notice, Status
from retrieval.search.calendar import calendar_at
from retrieval.search.entry_candidates import EntryFindings, entry_candidates
from retrieval.search.interpreting import Interpretation, interpret
from retrieval.search.mentioned_values import MentionedValues
from retrieval.search.name_map import NameMap
from retrieval.search.requested import requested_in
from retrieval.search.status import (
    TIMED_OUT,
    caveats,
    coverage_of_terms,
    is_about_the_question,
    unmatched_terms,
)
from retrieval.search.table_candidates import served_join, table_candidate
from schema_recall.ranking import Ranking, rank_tables

_MOST_WITHHELD = 8
_LIKELY_TABLE = 0.3


@dataclass(frozen=True)
class Findings:
    candidates: Candidates
    ranking: Ranking = field(default_factory=Ranking)
    entries: EntryFindings = field(default_factory=EntryFindings)
    is_confident: bool = False
    unmatched_terms: Sequence[str] = ()
    max_entries: int = 0
    vector: Vectors | None = None  # the question's
    name_map: NameMap | None = None


@dataclass(frozen=True)
class Answer:
    status: Status
    packed: Packed
    findings: Findings


def find(
    actor: Actor, request: ContextRequest, index: SearchIndex, at: datetime, typed: str = ""
) -> Findings:
    """`typed` is the user's own wording, where the request holds a restatement."""
    asked = interpret(actor.workspace, request, index.rewriter)
    requested = requested_in(request, index)
    max_tables = request.limit("max_tables", len(requested.tables))
    max_entries = request.limit("max_entries", len(requested.entries))

    values = MentionedValues.of(request, index)
    matches = match_entries(asked.query, index.entries)
    relevant = relevant_among(matches, len(index.entries.documents))
    ranking = rank_tables(
        asked.question,
        index.schema,
        max_tables or 1,  # one table is ranked in any case: it tells which source the question is about
        votes(matches),
        [*requested.tables, *required_tables(requested.entries, relevant, index.entries)],
        {**suggested_tables(relevant, index.entries), **values.hints},
    )
    relevant = given_the_tables(relevant, matches, ranking)
    entries = entry_candidates(
        actor, index, at, requested.entries, relevant, ranking, max_entries, request.token_budget
    )

    shares = zip(request.terms, coverage_of_terms(asked, ranking, index), strict=True)
    coverage = [1.0 if values.covers(term) else share for term, share in shares]
    unmatched = unmatched_terms(request.terms, coverage)
    is_confident = bool(requested.tables or requested.entries) or is_about_the_question(
        ranking, relevant, coverage
    )
    tables, joins = (ranking.tables, ranking.joins) if max_tables else ((), ())
    notices = [
        *_withheld(asked.query, typed, ranking, index),
        *requested.notices,
        *caveats(
            asked, index, unmatched, is_confident=is_confident, has_items=bool(tables or entries.candidates)
        ),
    ]
    candidates = Candidates(
        list(dict.fromkeys(notices)),
        entries.candidates,
        [
            table_candidate(
                each, index.sources[each.source].data, index.notes.on(*each.ref), asked.question.years
            )
            for each in map(values.shown_in, tables)
        ],
        [served_join(join, index.dialects, entries.of_joins.get(join)) for join in joins],
        calendar=calendar_at(actor, at) if depends_on_calendar(asked.text) else None,
    )
    name_map = _name_map(asked, ranking, index) if request.map else None
    return Findings(
        candidates, ranking, entries, is_confident, unmatched, max_entries, asked.question.vector, name_map
    )


def timed_out() -> Findings:
    return Findings(Candidates([TIMED_OUT]))


def answer(
    findings: Findings,
    request: ContextRequest,
    memories: Sequence[ContextMemory] = (),
    notices: Sequence[Notice] = (),
) -> Answer:
    candidates = replace(
        findings.candidates, notices=[*findings.candidates.notices, *notices], memories=memories
    )
    packed = pack(candidates, request.token_budget, findings.max_entries, findings.name_map)
    if not (packed.selection.entries or packed.selection.tables):
        return Answer("no_context", packed, findings)
    return Answer("ok" if findings.is_confident else "weak", packed, findings)


def _withheld(query: Query, typed: str, ranking: Ranking, index: SearchIndex) -> list[Notice]:
    if typed not in query.text:  # a restatement must not word away the name of a withheld definition
        query = replace(query, text=f"{query.text} {typed}")
    likely = [table.ref for table in ranking.tables if table.score >= _LIKELY_TABLE]
    wanted = withheld_but_wanted(query, index.withheld, likely)[:_MOST_WITHHELD]
    return [index.warnings[each.revision_id] for each in sorted(wanted, key=lambda each: each.key)]


def _name_map(asked: Interpretation, ranking: Ranking, index: SearchIndex) -> NameMap:
    of_entries = rough_scores(asked.query, index.entries)
    return NameMap(index.directory, np.concatenate([ranking.nearness, of_entries]))
