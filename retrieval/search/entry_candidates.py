"""From matched entries to the units that are offered to the packer, with all that comes along."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from uuid import UUID

from governance.access import Actor
from governance.entries.lookup import Lookup
from playbooks.queries import track_records
from retrieval.entries.documents import Document, Query
from retrieval.entries.expansion import foundations, with_corrections
from retrieval.entries.matching import Match
from retrieval.entries.ranking import EntryHistory, Reason, ScoredEntry, weigh
from retrieval.index.citations import Citation, served_entry
from retrieval.index.search_index import SearchIndex
from retrieval.packing.candidates import EntryCandidate
from retrieval.schemas import ContextEntry
from retrieval.search.clashes import clashes
from retrieval.search.entry_texts import EntryTexts
from schema_recall.joins import TableRef
from schema_recall.ranking import Ranking
from sql_analysis.join import Join

_RUNNERS_UP = 5  # their history may lift these past the last place
_ESSENTIAL_PROBABILITY = 0.3  # from here up, an entry goes before the schema, and needs no likely table
_ESSENTIAL_IF_BEST = 0.1
_LEAST_BESIDE_TERMS = 0.03
_LIKELY = 0.3  # a table or column this likely to be needed brings the entries about it
_MOST_ALONG = 200


@dataclass(frozen=True)
class EntryFindings:
    candidates: list[EntryCandidate] = field(default_factory=list)
    scored: dict[str, ScoredEntry] = field(default_factory=dict)  # by key
    citations: Mapping[UUID, Citation] = field(default_factory=dict)
    of_joins: Mapping[Join, ContextEntry] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Lead:
    """An entry that heads a unit."""

    document: Document
    reason: Reason
    is_essential: bool = False
    rule_on: TableRef | None = None


def entry_candidates(
    actor: Actor,
    index: SearchIndex,
    at: datetime,
    query: Query,
    requested: Sequence[Document],
    matches: Sequence[Match],
    ranking: Ranking,
    limit: int,
    token_budget: int,
) -> EntryFindings:
    matches = [each for each in matches if each.named or not each.document.is_helper][: limit + _RUNNERS_UP]
    asked = [_Lead(document, "requested", is_essential=True) for document in requested]
    pins = list(islice(_pins(index, matches, ranking), _MOST_ALONG))
    rules = list(islice(_rules(index, ranking), _MOST_ALONG))
    heads = [*(match.document for match in matches), *(lead.document for lead in (*asked, *pins, *rules))]
    heads += [base for document in heads for base in foundations(document, index.entries)]
    units = {document: with_corrections(document, index.entries) for document in heads}
    documents = {document for unit in units.values() for document in unit}

    citations = index.citations
    records = track_records(actor, [document.entry_id for document in documents if document.has_outcomes])

    def history(document: Document) -> EntryHistory:
        citation, record = citations[document.revision_id], records.get(document.entry_id)
        age = (at - citation.reviewed_at) / timedelta(days=1)
        outcomes = (record.successes, record.failures) if record else (0, 0)
        return EntryHistory(age, citation.is_overdue(at), citation.is_imported, *outcomes)

    weighed = [weigh(each, history(each.document)) for each in matches]
    weighed.sort(key=lambda entry: -entry.score)
    scored = {entry.document.key: entry for entry in weighed}
    revisions = {document.key: document.revision_id for document in documents}
    lookup = Lookup(actor, at, (document.content for document in documents), revisions=revisions)

    likely = likely_tables(ranking)
    named = {each.document for each in matches if each.named or each.leads_term}
    wanted = [each for each in weighed if each.document in named or _is_wanted(each, likely, query)]
    leads = _in_order(index, pins, asked, wanted[:limit], rules) if limit else []
    meant = {lead.document for lead in leads if lead.is_essential and lead.reason != "built-on"}
    texts = EntryTexts(index, lookup, token_budget)

    def text_of(document: Document) -> str:
        if document in requested:
            return texts.whole(document)
        return texts.to_fit(document) if document in meant or document in named else texts.brief(document)

    def entry(document: Document) -> ContextEntry:
        record = records.get(document.entry_id)
        parts = (
            text_of(document),
            texts.groupings(document) if document in meant else "",
            record.summary if record else "",
        )
        text = "\n".join(filter(None, parts))
        return served_entry(document, citations[document.revision_id], at, text)

    candidates = []
    for lead in leads:
        unit = units[lead.document]
        for document in unit:
            reason: Reason = lead.reason if document is lead.document else "correction"
            scored.setdefault(document.key, ScoredEntry(document, reason, {}))
        notices = list(dict.fromkeys(clashes(lead.document, query, index.entries)))
        lapsed = (held for document in unit for held in index.withheld.corrections.get(document.key, ()))
        notices += [index.warnings[held.revision_id] for held in lapsed]
        candidates.append(
            EntryCandidate(tuple(map(entry, unit)), tuple(notices), lead.is_essential, lead.rule_on)
        )
    of_joins = {}
    for join, document in _approvals_of_joins(index, ranking):
        if document.key not in scored:  # or it is served as an entry: requested, or with its correction
            scored[document.key] = ScoredEntry(document, "join", {})
            of_joins[join] = served_entry(
                document, citations[document.revision_id], at, document.content.body
            )
    return EntryFindings(candidates, scored, citations, of_joins)


def likely_tables(ranking: Ranking) -> set[TableRef]:
    """Return the tables that a query is likely to use: the best one, and those that are probably needed."""
    return {table.ref for place, table in enumerate(ranking.tables) if not place or table.score >= _LIKELY}


def _is_wanted(entry: ScoredEntry, likely: set[TableRef], query: Query) -> bool:
    """Tell whether a match is served. A weak one that is no definition needs its tables to be likely."""
    if query.parts and entry.score < _LEAST_BESIDE_TERMS:  # the caller has said what it is looking for
        return False
    document = entry.document
    return document.is_definition or entry.score >= _ESSENTIAL_PROBABILITY or document.tables <= likely


def _bases(document: Document, index: SearchIndex) -> list[Document]:
    """Return what an entry is built on, without the helpers, unless one of them has been corrected."""
    bases = foundations(document, index.entries)
    return [each for each in bases if not each.is_helper or each.key in index.entries.corrections]


def _in_order(
    index: SearchIndex,
    pins: list[_Lead],
    asked: list[_Lead],
    weighed: Sequence[ScoredEntry],
    rules: list[_Lead],
) -> list[_Lead]:
    matched = [
        _Lead(
            each.document, "matched", each.score >= (_ESSENTIAL_PROBABILITY if place else _ESSENTIAL_IF_BEST)
        )
        for place, each in enumerate(weighed)
    ]
    essential = [lead for lead in matched if lead.is_essential]
    leads = []
    for lead in (*asked, *essential, *rules, *matched[len(essential) :]):
        leads.append(lead)
        leads += [
            _Lead(base, "built-on", lead.is_essential, lead.rule_on) for base in _bases(lead.document, index)
        ]
    under_pins = [_Lead(base, "built-on") for pin in pins for base in _bases(pin.document, index)]
    return [*pins, *leads, *under_pins]


def _pins(index: SearchIndex, matches: Sequence[Match], ranking: Ranking) -> Iterator[_Lead]:
    sources = {None, *(match.document.content.source for match in matches[:1])}
    sources |= {table.source for table in likely_tables(ranking)}
    if len(index.versions) == 1:
        sources.add(index.versions[0].name)
    return (
        _Lead(document, "pinned") for document in index.entries.pinned if document.content.source in sources
    )


def _rules(index: SearchIndex, ranking: Ranking) -> Iterator[_Lead]:
    """Yield the rules on the likely tables, and the dictionary's word on their likely columns and joins."""
    tables = likely_tables(ranking)
    for table in (each for each in ranking.tables if each.ref in tables):
        documents = sorted(
            index.entries.rules.get(table.ref, ()), key=lambda document: -document.content.importance
        )
        if notes := index.notes.on(*table.ref):
            likely = {each.column.name for each in table.columns if each.relevance * table.score >= _LIKELY}
            wanted = (note for note in notes if note.column in likely or note.join in ranking.joins)
            noted = (index.entries.by_key[note.entry.key] for note in wanted)
            documents += [each for each in noted if not each.is_join or each.key in index.entries.corrections]
        yield from (_Lead(document, "rule", rule_on=table.ref) for document in documents)


def _approvals_of_joins(index: SearchIndex, ranking: Ranking) -> Iterator[tuple[Join, Document]]:
    for table in ranking.tables:
        for note in index.notes.on(*table.ref):
            if note.join in ranking.joins and (document := index.entries.by_key[note.entry.key]).is_join:
                yield note.join, document
