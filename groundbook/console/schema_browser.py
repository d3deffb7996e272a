"""A source as people browse it: the same catalog, notes and joins that agents are served from."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Generic, TypeVar

from django.utils import timezone

from common.errors import ConflictError, NotFoundError
from governance.access import Actor
from governance.models import Proposal
from governance.queries import proposals
from knowledge.content import DictionaryEntry
from knowledge.notes import Note
from retrieval.index.loading import index_for
from sql_analysis import spell_table
from sql_analysis.catalog import Column, Table, TableName
from sql_analysis.join import MEASURED, Cardinality, Evidence, Join

T = TypeVar("T", Table, Column)

_GUESSED = (Evidence.INFERRED, Evidence.QUERY_LOG, *MEASURED)


@dataclass(frozen=True)
class Documented(Generic[T]):
    """A table or a column, with the approved entries that describe it."""

    subject: T
    notes: list[Note]
    uses: int = 0
    joins: int = 0

    @property
    def description(self) -> Note | None:
        return next((note for note in self.notes if note.entry.topic in ("table", "column")), None)

    @property
    def is_documented(self) -> bool:
        return bool(self.description or self.subject.description)

    @property
    def flags(self) -> list[str]:
        return [
            flag for flag in ("deprecated", "sensitive") if any(getattr(n.entry, flag) for n in self.notes)
        ]


@dataclass(frozen=True)
class ShownJoin:
    join: Join
    key: str  # of the dictionary entry that would confirm or refuse it
    proposal: Proposal | None

    @property
    def is_guess(self) -> bool:
        return self.join.evidence in _GUESSED


class SchemaBrowser:
    def __init__(self, actor: Actor, source: str) -> None:
        self.actor, self.source = actor, source
        index = index_for(actor, timezone.now())
        if source not in index.sources:
            raise NotFoundError(f"There is no source named {source!r} with any tables.")
        data = index.sources[source].data
        self.catalog, self.usage, self.graph = data.catalog, data.usage, index.schema.graphs[source]
        self.restricted = data.restricted
        self._notes = index.notes.in_source(source)

    def table(self, name: TableName) -> Documented[Table]:
        if name not in self.catalog.by_name:
            raise NotFoundError(f"{self.source} has no table {name}.")
        notes = [note for note in self._notes.get(name, ()) if not note.column]
        uses, joins = self.usage.tables.get(name, 0), len(self.graph.joins_of(name))
        return Documented(self.catalog.by_name[name], notes, uses, joins)

    def tables(self, search: str = "") -> list[Documented[Table]]:
        """Those with every word in their own or their columns' names, descriptions or entries."""
        words = search.casefold().split()
        return [
            self.table(each.full_name)
            for each in self.catalog.tables
            if not words or _has_words(each, self._notes.get(each.full_name, ()), words)
        ]

    def columns(self, name: TableName) -> list[Documented[Column]]:
        notes = self._notes.get(name, ())
        return [
            Documented(column, [note for note in notes if note.column == column.name])
            for column in self.catalog.by_name[name].columns_and_fields
        ]

    def undocumented(self) -> list[Documented[Table]]:
        """The most queried first. Without a query log, the most joined."""
        bare = (table for table in self.tables() if not table.is_documented)
        return sorted(bare, key=lambda table: (-table.uses, -table.joins))

    def guesses(self) -> list[Join]:
        return [join for join in self.graph.joins if join.evidence in _GUESSED]

    def shown(self, joins: list[Join]) -> list[ShownJoin]:
        keys = [_key_of(join) for join in joins]
        still_open = proposals(self.actor).filter(entry__key__in=keys, state__in=Proposal.OPEN)
        by_key = {proposal.entry.key: proposal for proposal in still_open}
        return [ShownJoin(join, key, by_key.get(key)) for join, key in zip(joins, keys, strict=True)]

    def label(self, name: TableName) -> str:
        """With its schema, where another table has the same name."""
        return str(name) if len(self.catalog.find(name.name)) > 1 else name.name

    def spelled(self, name: TableName) -> str:
        return spell_table(self.catalog.by_name[name], self.catalog)

    def join_entry(self, key: str, *, refused: bool) -> DictionaryEntry:
        """The entry that confirms or refuses the guessed join with this key."""
        found = [join for join in self.guesses() if _key_of(join) == key]
        if not found or self.shown(found)[0].proposal:
            raise ConflictError("That join was settled or proposed meanwhile.")
        join = found[0]
        left, right = join.left, join.right
        verb = "does not join" if refused else "joins"
        title = f"{self.label(left.table)} {verb} {self.label(right.table)}"
        # Where no key shows the cardinality, claim the one that promises least.
        cardinality = (
            Cardinality.MANY_TO_MANY if join.cardinality is Cardinality.UNKNOWN else join.cardinality
        )
        return DictionaryEntry.model_validate(
            {
                "key": key,
                "title": f"{title} on {', '.join(left.columns)}"[:500],
                "topic": "join",
                "source": self.source,
                "owner": self.actor.member and self.actor.member.name,
                "table": self.spelled(left.table),
                "join_columns": left.columns,
                "to_table": self.spelled(right.table),
                "to_columns": right.columns,
                "refused": refused,
                "cardinality": cardinality.value,
            }
        )


def _has_words(table: Table, notes: Iterable[Note], words: list[str]) -> bool:
    parts = [str(table.full_name), table.description]
    parts += (part for each in table.columns_and_fields for part in (each.name, each.description))
    parts += (part for note in notes for part in (note.entry.title, note.entry.body, *note.entry.synonyms))
    text = " ".join(parts).casefold()
    return all(word in text for word in words)


def _key_of(join: Join) -> str:
    sides = [(side.source, side.table, side.columns) for side in (join.left, join.right)]
    return f"join-{sha256(json.dumps(sides).encode()).hexdigest()[:10]}"
