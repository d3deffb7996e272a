"""From matched entries to the units that are offered to the packer, with all that comes along."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from uuid import UUID
from zoneinfo import ZoneInfo

from governance.access import Actor
from governance.kinds import kind_named
from governance.surroundings import Lookup
from playbooks.queries import track_records
from retrieval.citations import Citation, served_entry
from retrieval.entries.cards import Card
from retrieval.entries.expansion import conflicts, foundations, with_corrections
from retrieval.entries.matching import Match
from retrieval.entries.ranking import Candidate, Reason, Standing, weigh
from retrieval.library import Library
from retrieval.packing.offers import EntryOffer
from retrieval.schemas import ContextEntry, Notice, NoticeCode
from schema_recall.joins import TableRef
from schema_recall.ranking import Ranking

_RUNNERS_UP = 5  # standing may lift these past the last place
_ESSENTIAL_CHANCE = 0.5  # from here up, an entry goes before the schema
_ESSENTIAL_IF_BEST = 0.1
_LIKELY = 0.3  # a table or column this likely to be needed brings its source's pins, or its own description
_MOST_ALONG = 200


@dataclass(frozen=True)
class EntryFindings:
    offers: list[EntryOffer] = field(default_factory=list)
    candidates: dict[str, Candidate] = field(default_factory=dict)  # by key
    citations: Mapping[UUID, Citation] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Lead:
    """An entry that heads a unit."""

    card: Card
    reason: Reason
    is_essential: bool = False
    rule_on: TableRef | None = None


def offer_entries(
    actor: Actor, library: Library, at: datetime, matches: Sequence[Match], ranking: Ranking, limit: int
) -> EntryFindings:
    if not limit:
        return EntryFindings()
    matches = matches[: limit + _RUNNERS_UP]
    pins = list(islice(_pins(library, matches, ranking), _MOST_ALONG))
    rules = list(islice(_rules(library, ranking), _MOST_ALONG))
    heads = [*(match.card for match in matches), *(lead.card for lead in (*pins, *rules))]
    heads += [base for card in heads for base in foundations(card, library.shelf)]
    units = {card: with_corrections(card, library.shelf) for card in heads}
    cards = {card for unit in units.values() for card in unit}

    citations = library.citations
    records = track_records(actor, [card.entry_id for card in cards if card.content.kind == "playbook"])
    needs = {table.ref: table.score for table in ranking.tables}

    def standing(card: Card) -> Standing:
        citation, record = citations[card.revision_id], records.get(card.entry_id)
        age = (at - citation.reviewed_at) / timedelta(days=1)
        outcomes = (record.successes, record.failures) if record else (0, 0)
        return Standing(age, citation.is_overdue(at), citation.is_imported, *outcomes)

    weighed = [weigh(each, standing(each.card), needs) for each in matches]
    weighed.sort(key=lambda candidate: -candidate.score)
    candidates = {candidate.card.key: candidate for candidate in weighed}
    around = Lookup(actor, at, (card.content for card in cards))

    def entry(card: Card) -> ContextEntry:
        record = records.get(card.entry_id)
        text = "\n".join(filter(None, (_rendered(card, library, around), record.summary if record else "")))
        return served_entry(card, citations[card.revision_id], at, text)

    offers = []
    for lead in _in_order(library, pins, weighed[:limit], rules):
        unit = units[lead.card]
        for card in unit:
            reason: Reason = lead.reason if card is lead.card else "correction"
            candidates.setdefault(card.key, Candidate(card, reason, {}))
        notices = [_conflict_notice(*each) for each in conflicts(lead.card, library.shelf)]
        lapsed = (held for card in unit for held in library.withheld.corrections.get(card.key, ()))
        notices += [library.warnings[held.revision_id] for held in lapsed]
        offers.append(EntryOffer(tuple(map(entry, unit)), tuple(notices), lead.is_essential, lead.rule_on))
    return EntryFindings(offers, candidates, citations)


def _rendered(card: Card, library: Library, around: Lookup) -> str:
    """A metric's SQL is compiled, so it is kept for as long as the day and the calendar stay the same."""
    workspace = around.actor.workspace
    day = around.at.astimezone(ZoneInfo(workspace.time_zone)).date()
    calendar = (day, workspace.time_zone, workspace.week_start, workspace.fiscal_year_start)
    kept = library.rendered.get(card.revision_id)
    if kept is None or kept[0] != calendar:
        text = kind_named(card.content.kind).render(card.content, around)
        kept = library.rendered[card.revision_id] = (calendar, text)
    return kept[1]


def _in_order(
    library: Library, pins: list[_Lead], weighed: Sequence[Candidate], rules: list[_Lead]
) -> list[_Lead]:
    matched = [
        _Lead(each.card, "matched", each.score >= (_ESSENTIAL_CHANCE if place else _ESSENTIAL_IF_BEST))
        for place, each in enumerate(weighed)
    ]
    essential = [lead for lead in matched if lead.is_essential]
    leads = []
    for lead in (*essential, *rules, *matched[len(essential) :]):
        leads.append(lead)
        leads += [
            _Lead(base, "built-on", lead.is_essential, lead.rule_on)
            for base in foundations(lead.card, library.shelf)
        ]
    under_pins = [_Lead(base, "built-on") for pin in pins for base in foundations(pin.card, library.shelf)]
    return [*pins, *leads, *under_pins]


def _pins(library: Library, matches: Sequence[Match], ranking: Ranking) -> Iterator[_Lead]:
    sources = {None, *(match.card.content.source for match in matches[:1])}
    sources |= {
        table.source for place, table in enumerate(ranking.tables) if not place or table.score >= _LIKELY
    }
    if len(library.versions) == 1:
        sources.add(library.versions[0].name)
    return (_Lead(card, "pinned") for card in library.shelf.pinned if card.content.source in sources)


def _rules(library: Library, ranking: Ranking) -> Iterator[_Lead]:
    """Rules on the ranked tables, and what the dictionary says of their likely columns and joins."""
    for table in ranking.tables:
        cards = sorted(library.shelf.rules.get(table.ref, ()), key=lambda card: -card.content.importance)
        if notes := library.notes.on(*table.ref):
            likely = {each.column.name for each in table.columns if each.relevance * table.score >= _LIKELY}
            wanted = (note for note in notes if note.column in likely or note.join in ranking.joins)
            cards += [library.shelf.by_key[note.entry.key] for note in wanted]
        yield from (_Lead(card, "rule", rule_on=table.ref) for card in cards)


def _conflict_notice(name: str, keys: list[str]) -> Notice:
    listed = ", ".join(keys[:4]) + (f" and {len(keys) - 4} more" if keys[4:] else "")
    message = f'"{name}" has {len(keys)} live meanings: {listed}. Ask which is meant.'
    return Notice(code=NoticeCode.CONFLICT, message=message, key=keys[0])
