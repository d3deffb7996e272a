"""From a question to a packed selection. It writes nothing, so evaluations and previews use it too."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from governance.access import Actor
from matching.embedders import Vectors
from retrieval.index.search_index import SearchIndex
from retrieval.packing.candidates import Candidates
from retrieval.packing.pack import Packed, pack
from retrieval.schemas import ContextMemory, ContextRequest, Notice, Status
from retrieval.search.entry_candidates import EntryFindings
from retrieval.search.expanding import expand
from retrieval.search.gathering import gather
from retrieval.search.interpreting import Started, interpret
from retrieval.search.name_map import NameMap
from retrieval.search.ranking import judge, rank
from retrieval.search.status import TIMED_OUT
from schema_recall.ranking import Ranking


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
    actor: Actor,
    request: ContextRequest,
    index: SearchIndex,
    at: datetime,
    typed: str = "",
    started: Started | None = None,
) -> Findings:
    """`typed` is the user's own wording, where the request holds a restatement."""
    match_words = index.schema.vocabulary.match if index.schema.has_vectors else None  # it keeps its results
    asked = interpret(actor.workspace, request, index.rewriter, started, match_words)
    gathered = gather(request, asked, index)
    ranked = rank(asked, gathered, index)
    judgement = judge(request, asked, gathered, ranked, index)
    expanded = expand(actor, request, asked, gathered, ranked, judgement, index, at, typed)
    return Findings(
        expanded.candidates,
        ranked.ranking,
        expanded.entries,
        judgement.is_confident,
        judgement.unmatched_terms,
        gathered.max_entries,
        asked.question.vector,
        expanded.name_map,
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
