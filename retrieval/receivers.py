"""Keeping the index in step with the apps below."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from governance.access import Actor
from governance.entries.kinds import all_kinds
from governance.job_queue import enqueue
from governance.models import Entry, Reference, Source
from governance.signals import erasing, published, serving_changed
from retrieval.evaluation.actions import forget_entry, forget_restricted_source
from retrieval.following import apply_own_change
from retrieval.index.versions import announce, renew_stamp
from retrieval.models import SearchRow
from schema_recall.signals import source_changed


@receiver(published)
def index_new_entries(*, actor: Actor, **_: Any) -> None:
    enqueue(actor, "index-entries")


@receiver(serving_changed)
def invalidate_indexes(*, actor: Actor, entry_ids: Collection[UUID], **_: Any) -> None:
    renew_stamp(actor, entry_ids)
    transaction.on_commit(lambda: apply_own_change(actor), robust=True)
    # The words of a dictionary entry count for its table, and need vectors there.
    kinds = [kind.name for kind in all_kinds() if kind.describes_schema]
    described = Reference.objects.filter(
        workspace=actor.workspace, revision__entry__in=entry_ids, revision__entry__kind__in=kinds
    )
    for source_id in described.exclude(source=None).values_list("source", flat=True).distinct():
        enqueue(actor, "index-source", source_id)


@receiver(source_changed)
def index_changed_source(*, actor: Actor, source: Source, **_: Any) -> None:
    enqueue(actor, "index-source", source.id)
    announce(actor)


@receiver(erasing)
def erase_derived(*, actor: Actor, entry: Entry, **_: Any) -> None:
    SearchRow.objects.filter(workspace=actor.workspace, revision__entry=entry).delete()
    forget_entry(actor, entry)
    enqueue(actor, "prune-vectors")


@receiver(pre_delete, sender=Source)
def keep_hidden(*, instance: Source, **_: Any) -> None:
    forget_restricted_source(instance)
