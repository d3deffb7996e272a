"""Walking from an entity along relations."""

from collections.abc import Iterable
from uuid import UUID


def within(start: str, depth: int, named: Iterable[tuple[UUID, str, str]]) -> list[UUID]:
    """The relations up to `depth` steps from a name, either way, and the entities that they touch.

    Each row is an id, a name and a target; an entity has no target. Case is ignored.
    """
    rows = [(id_, {name.casefold(), target.casefold()} - {""}, bool(target)) for id_, name, target in named]
    reached, walked = {start.casefold()}, []
    for _ in range(depth):
        walked = [(id_, ends) for id_, ends, is_relation in rows if is_relation and ends & reached]
        reached = reached.union(*(ends for _, ends in walked))
    entities = [id_ for id_, ends, is_relation in rows if not is_relation and ends & reached]
    return [*entities, *(id_ for id_, _ in walked)]
