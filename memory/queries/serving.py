"""The memories that go into a context."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, F, Q, When

from governance.access import Actor
from matching.embedders import Vectors
from memory.models import KEYED, Memory, Scope, Type
from memory.policy import MAX_KEYED
from memory.queries.scopes import in_scope
from memory.queries.searching import CUT_OFF, match
from schema_recall.catalog import TableName

_MOST_RELEVANT = 12
_MOST_READ = len(Scope) * MAX_KEYED + 100
_AT_HAND = 0.5  # added to the match of working state, and of a note on a served table


class Served(NamedTuple):
    id: UUID
    type: str
    scope: str
    text: str


def memories_for_context(
    actor: Actor,
    question: str,
    vector: Vectors | None,
    tables: Sequence[tuple[str, TableName]],
    session: str,
    now: datetime,
) -> list[Served]:
    """Every preference, then what is most relevant, in one query."""
    if not actor.workspace.memory_enabled:
        return []
    names = defaultdict(list)
    for source, table in tables:
        names[source].append(str(table))
    at_hand = Q(scope=Scope.SESSION)
    for source, its_tables in names.items():
        at_hand |= Q(source__name=source, table__in=its_tables)
    keyed = Q(type__in=KEYED)
    found: list[Any] = list(
        in_scope(actor, session, now)
        .defer("terms", "value")
        .annotate(fit=match(actor, question, vector) + Case(When(at_hand, then=_AT_HAND), default=0.0))
        # Every keyed row is read, since one that does not match may override one that does.
        .filter(keyed | Q(fit__gte=CUT_OFF), archived_at=None, merged_into=None)
        .order_by(Case(When(keyed, then=0), default=1), F("fit").desc())[:_MOST_READ]
    )
    overridden = _overridden(memory for memory in found if memory.type in KEYED)
    found = [memory for memory in found if memory not in overridden]
    found.sort(key=lambda memory: -(memory.fit + memory.standing(now)))
    preferences = [memory for memory in found if memory.type == Type.PREFERENCE]
    relevant = [memory for memory in found if memory.type != Type.PREFERENCE and memory.fit >= CUT_OFF]
    chosen = sorted(preferences, key=lambda memory: not memory.hard) + relevant[:_MOST_RELEVANT]
    return [Served(memory.id, memory.type, memory.scope, memory.statement) for memory in chosen]


def _overridden(keyed: Iterable[Memory]) -> set[Memory]:
    """Of the scopes that set one key, a hard preference wins, and then the narrowest."""
    ranked = sorted(keyed, key=lambda memory: (not memory.hard, Scope.values.index(memory.scope)))
    winners = {memory.key: memory for memory in reversed(ranked)}
    return set(ranked) - set(winners.values())
