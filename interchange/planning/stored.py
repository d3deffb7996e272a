"""What the workspace holds under the keys and origins of an import's files."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from governance.access import Actor
from governance.content import Content
from governance.models import Entry, Proposal, Publication, Revision
from governance.queries import unended
from interchange.merging import fingerprint
from interchange.models import ImportedEntry
from interchange.planning.changes import LastImport, StoredEntry
from interchange.reading import ParsedEntry, Reading


def kinds_of(actor: Actor, keys: set[str]) -> dict[str, str]:
    entries = Entry.objects.filter(workspace=actor.workspace, erased_at=None, key__in=keys)
    return dict(entries.values_list("key", "kind"))


class StoredEntries:
    """Reads them in a fixed number of queries."""

    def __init__(self, actor: Actor, readings: Sequence[Reading], drafts: Sequence[ParsedEntry]) -> None:
        self._now: datetime = timezone.now()
        everyones = ImportedEntry.objects.filter(workspace=actor.workspace)
        origins = [reading.origin for reading in readings]
        records = everyones.filter(origin__in=origins).select_related("entry")
        proposals = ("proposal__entry", "proposal__head__entry", "proposal__head__source")
        bases = ("proposal__base__entry", "proposal__base__source")
        self.records = {(r.origin, r.entry.key): r for r in records.select_related(*proposals, *bases)}
        elsewhere = everyones.filter(~Q(origin__in=origins), dropped=False, entry__in=records.values("entry"))
        self.held_elsewhere = {r.entry.key for r in elsewhere.select_related("entry") if r.is_followed}

        keys = {draft.content.key for draft in drafts} | {key for _, key in self.records}
        keys = keys.union(*(reading.listed_keys for reading in readings))
        self._kinds = kinds_of(actor, keys)
        self.published: dict[str, list[Publication]] = defaultdict(list)
        for publication in unended(actor, self._now).filter(entry__key__in=keys).order_by("starts_at"):
            self.published[publication.entry.key].append(publication)

        self._versions: dict[str, list[Content]] = defaultdict(list)
        edited = [d.content.key for d in drafts if d.based_on and not self._is_live(d)]
        approved = Revision.objects.filter(Exists(Publication.objects.filter(revision=OuterRef("id"))))
        entries = Entry.objects.filter(workspace=actor.workspace, erased_at=None, key__in=edited)
        for revision in approved.filter(entry__in=entries).select_related("entry", "source"):
            self._versions[revision.entry.key].append(revision.content)

    def entry(self, draft: ParsedEntry, record: ImportedEntry | None) -> StoredEntry:
        key, live = draft.content.key, self._live(draft.content)
        versions = self._versions.get(key) or ([live] if live and draft.based_on else [])
        return StoredEntry(self._kinds.get(key, ""), live, _earlier(record, live), versions)

    def _is_live(self, draft: ParsedEntry) -> bool:
        live = self._live(draft.content)
        return live is not None and fingerprint(live) == draft.based_on

    def _live(self, content: Content) -> Content | None:
        """The version that this one would replace."""
        start = max(self._now, content.valid_from or self._now)
        unended_ones = self.published.get(content.key, [])
        replaced = next((each for each in unended_ones if each.covers(start)), next(iter(unended_ones), None))
        return replaced.content if replaced else None


def _earlier(record: ImportedEntry | None, live: Content | None) -> LastImport | None:
    if record is None or (record.dropped and live is None):
        return None
    proposal = record.proposal
    if proposal is None or proposal.retires or proposal.state == Proposal.State.APPROVED:
        return LastImport(record.said, record.based_on, contested=record.contested)
    replaced = proposal.base.content if proposal.base else None
    return LastImport(
        record.said, record.based_on, proposal.state, proposal.head.content, replaced, record.contested
    )
