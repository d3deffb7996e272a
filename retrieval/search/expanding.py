"""The expand stage: what was ranked, and all that comes along, as candidates for the packer."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from governance.access import Actor
from matching.periods import depends_on_calendar
from retrieval.entries.documents import Query
from retrieval.entries.expansion import withheld_but_wanted
from retrieval.index.search_index import SearchIndex
from retrieval.packing.candidates import Candidates
from retrieval.schemas import ContextRequest, Notice
from retrieval.search.calendar import calendar_at
from retrieval.search.entry_candidates import EntryFindings, entry_candidates, likely_tables
from retrieval.search.gathering import Gathered
from retrieval.search.interpreting import Interpretation
from retrieval.search.name_map import NameMap
from retrieval.search.ranking import Judgement, Ranked
from retrieval.search.status import caveats
from retrieval.search.table_candidates import served_join, table_candidate
from schema_recall.joins import TableRef
from schema_recall.ranking import Ranking
from sql_analysis.join import Cardinality, Evidence, Join

_MOST_WITHHELD = 8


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
    # A restatement must not word away a name that is withheld, or has several meanings.
    query = (
        asked.query if typed in asked.query.text else replace(asked.query, text=f"{asked.query.text} {typed}")
    )
    entries = entry_candidates(
        actor,
        index,
        at,
        query,
        requested.entries,
        ranked.entries,
        ranking,
        gathered.max_entries,
        request.token_budget,
    )
    likely = likely_tables(ranking)
    tables = ranking.tables if gathered.max_tables else ()
    joins = [join for join in ranking.joins if tables and _is_worth_serving(join, likely)]
    notices = [
        *_withheld(query, ranking, index),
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
                each,
                index.sources[each.source].data,
                index.notes.on(*each.ref),
                asked.question.years,
                _joined_columns(each.ref, joins),
                is_likely=each.ref in likely,
                lacks_rules=_lacks_rules(
                    each.ref, index, is_likely=each.ref in likely, max_entries=gathered.max_entries
                ),
            )
            for each in map(gathered.values.shown_in, tables)
        ],
        [served_join(join, index.dialects, entries.of_joins.get(join)) for join in joins],
        calendar=calendar_at(actor, at) if depends_on_calendar(asked.text) else None,
    )
    # An agent whose own terms were all found has little need to look further.
    is_settled = judgement.is_confident and request.terms and not judgement.unmatched_terms
    nearness = np.concatenate([ranking.nearness, gathered.matches.nearness])
    name_map = NameMap(index.directory, nearness, bool(is_settled)) if request.map else None
    return Expanded(candidates, entries, name_map)


def _is_worth_serving(join: Join, likely: set[TableRef]) -> bool:
    """Tell whether more is known of the join than that its columns share a name, or its tables are likely."""
    is_a_guess = (join.evidence, join.cardinality) == (Evidence.INFERRED, Cardinality.UNKNOWN)
    return not is_a_guess or any(
        TableRef(side.source, side.table) in likely for side in (join.left, join.right)
    )


def _joined_columns(table: TableRef, joins: Iterable[Join]) -> set[str]:
    sides = (side for join in joins for side in (join.left, join.right))
    return {column for side in sides if (side.source, side.table) == table for column in side.columns}


def _lacks_rules(table: TableRef, index: SearchIndex, *, is_likely: bool, max_entries: int) -> bool:
    """Tell whether the table has a rule that is neither offered nor named in a notice."""
    if is_likely:
        return not max_entries and table in index.entries.rules
    return table in index.entries.rules or table in index.withheld.rules


def _withheld(query: Query, ranking: Ranking, index: SearchIndex) -> list[Notice]:
    wanted = withheld_but_wanted(query, index.withheld, sorted(likely_tables(ranking)))[:_MOST_WITHHELD]
    return [index.warnings[each.revision_id] for each in sorted(wanted, key=lambda each: each.key)]
