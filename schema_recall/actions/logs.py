"""Learning from a source's queries."""

from collections.abc import Callable, Mapping
from operator import add

from django.db import transaction

from governance import audit
from governance.access import Actor
from governance.models import Role, Source
from governance.queries import source_named
from schema_recall.actions.snapshots import announce_change, lock_state
from schema_recall.catalogs import encoding
from schema_recall.models import Connection, QueryShape
from schema_recall.signals import log_cleared
from schema_recall.usage.mining import MinedQueries


@transaction.atomic
def record_log(actor: Actor, source: Source, mined: MinedQueries) -> dict[str, int]:
    """Count these queries in. Return what was added to each shape, by its digest, for `subtract_log`."""
    return _count(actor, source, mined, "logged", add)


@transaction.atomic
def subtract_log(actor: Actor, source: Source, added: Mapping[str, int]) -> None:
    state = lock_state(actor, source)
    shapes = list(QueryShape.objects.filter(source=source, digest__in=added).only("digest", "logged"))
    for shape in shapes:
        shape.logged -= added[shape.digest]
    QueryShape.objects.bulk_update(shapes, ["logged"], 1000)
    QueryShape.objects.filter(source=source, logged=0, in_history=0).delete()
    announce_change(actor, state)


@transaction.atomic
def record_history(actor: Actor, source: Source, mined: MinedQueries, *, are_new: bool) -> None:
    """Queries that may have been counted before are totals, which a reset can lower. The highest is kept."""
    _count(actor, source, mined, "in_history", add if are_new else max)


@transaction.atomic
def clear_query_log(actor: Actor, name: str) -> None:
    actor.require(Role.ADMIN)
    source = source_named(actor, name)
    state = lock_state(actor, source)
    QueryShape.objects.filter(source=source).delete()
    Connection.objects.filter(source=source).update(history_until=None)
    log_cleared.send(Source, actor=actor, source=source)
    audit.record(actor, "source.log-cleared", source=source)
    announce_change(actor, state)


def _count(
    actor: Actor, source: Source, mined: MinedQueries, field: str, combine: Callable[[int, int], int]
) -> dict[str, int]:
    texts = {encoding.FOOTPRINT.dump_json(each).decode(): times for each, times in mined.footprints.items()}
    digests = {text: encoding.digest(text) for text in texts}
    state = lock_state(actor, source)
    known = dict(
        QueryShape.objects.filter(source=source, digest__in=digests.values()).values_list("digest", field)
    )
    shapes = [
        QueryShape(workspace=actor.workspace, source=source, digest=digest, footprint=text, **{field: total})
        for text, digest in digests.items()
        if (total := combine(known.get(digest, 0), texts[text])) != known.get(digest)
    ]
    if shapes:
        unique = ["workspace", "source", "digest"]
        QueryShape.objects.bulk_create(
            shapes, 1000, update_conflicts=True, unique_fields=unique, update_fields=[field]
        )
        announce_change(actor, state)
    return {digest: texts[text] for text, digest in digests.items()}
