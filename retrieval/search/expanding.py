"""The expand stage: what was ranked, and all that comes along, as candidates for the packer."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from governance.access import Actor
from matching.periods import depends_on_calendar
from retrieval.entries.documents import Query
from retrieval.entries.expansion import withheld_but_wanted
from retrieval.entries.matching import rough_scores
from retrieval.index.search_index import SearchIndex
from retrieval.packing.candidates import Candidates
from retrieval.schemas import ContextRequest, Notice
from retrieval.search.calendar import calendar_at
from retrieval.search.entry_candidates import EntryFindings, entry_candidates
from retrieval.search.gathering import Gathered
from retrieval.search.interpreting import Interpretation
from retrieval.search.name_map import NameMap
from retrieval.search.ranking import Judgement, Ranked
from retrieval.search.status import caveats
from retrieval.search.table_candidates import served_join, table_candidate
from schema_recall.ranking import Ranking

_MOST_WITHHELD = 8
_LIKELY_TABLE = 0.3


@dataclass(frozen=True)
class Expanded:
    candidates: Candidates
    entries: EntryFindings = field(default_factory=EntryFindings)
    name_map: NameMap | None = None


def expand(
    actor: Actor,
    request: ContextRequest,
    asked: Interpretation,
    gathered: Gathered,
    ranked: Ranked,
    judgement: Judgement,
    index: SearchIndex,
    at: datetime,
    typed: str,
) -> Expanded:
    ranking, requested = ranked.ranking, gathered.requested
    entries = entry_candidates(
        actor,
        index,
        at,
        requested.entries,
        ranked.entries,
        ranking,
        gathered.max_entries,
        request.token_budget,
    )
    tables, joins = (ranking.tables, ranking.joins) if gathered.max_tables else ((), ())
    notices = [
        *_withheld(asked.query, typed, ranking, index),
        *requested.notices,
        *caveats(
            asked,
            index,
            judgement.unmatched_terms,
            is_confident=judgement.is_confident,
            has_items=bool(tables or entries.candidates),
        ),
    ]
    candidates = Candidates(
        list(dict.fromkeys(notices)),
        entries.candidates,
        [
            table_candidate(
                each, index.sources[each.source].data, index.notes.on(*each.ref), asked.question.years
            )
            for each in map(gathered.values.shown_in, tables)
        ],
        [served_join(join, index.dialects, entries.of_joins.get(join)) for join in joins],
        calendar=calendar_at(actor, at) if depends_on_calendar(asked.text) else None,
    )
    return Expanded(candidates, entries, _name_map(asked, ranking, index) if request.map else None)


def _withheld(query: Query, typed: str, ranking: Ranking, index: SearchIndex) -> list[Notice]:
    if typed not in query.text:  # a restatement must not word away the name of a withheld definition
        query = replace(query, text=f"{query.text} {typed}")
    likely = [table.ref for table in ranking.tables if table.score >= _LIKELY_TABLE]
    wanted = withheld_but_wanted(query, index.withheld, likely)[:_MOST_WITHHELD]
    return [index.warnings[each.revision_id] for each in sorted(wanted, key=lambda each: each.key)]


def _name_map(asked: Interpretation, ranking: Ranking, index: SearchIndex) -> NameMap:
    of_entries = rough_scores(asked.query, index.entries)
    return NameMap(index.directory, np.concatenate([ranking.nearness, of_entries]))
