"""What an actor's entries can refer to, read once and remembered for the length of one action."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.utils import timezone

from governance.access import Actor
from governance.content import Content
from governance.models import Publication, Source, Workspace
from governance.queries.calendar import workspace_at
from governance.queries.entries import unended
from sql_analysis.catalog import Catalog
from sql_analysis.join import Join


@dataclass(frozen=True)
class PlannedSource:
    """A source as an import would leave it. It is not stored yet."""

    source: Source
    catalog: Catalog
    joins: Callable[[], tuple[Join, ...]]  # those that are not declared keys


class Lookup:
    """Holds only what the actor may see. `batch` is the contents that are proposed together.

    `revisions` gives, by key, the revision of each content in `batch` that is stored and so no draft.
    `in_environment` says that the SQL will run where production's keys and profile may not hold.
    """

    def __init__(
        self,
        actor: Actor,
        at: datetime | None = None,
        batch: Iterable[Content] = (),
        planned: Iterable[PlannedSource] = (),
        revisions: Mapping[str, UUID] | None = None,
        *,
        in_environment: bool = False,
    ) -> None:
        self.actor = actor
        self.in_environment = in_environment
        self.at = at or timezone.now()
        self.batch = {content.key: content for content in batch}
        self.planned = {each.source.name: each for each in planned}
        self._revisions = revisions or {}
        self._publications: dict[str, Publication | None] = {}

    @cached_property
    def workspace(self) -> Workspace:
        """With the calendar of `at`."""
        return workspace_at(self.actor.workspace, self.at)

    @cached_property
    def _sources(self) -> dict[str, Source]:
        visible = Source.objects.filter(workspace=self.actor.workspace).order_by("name")
        return {source.name: source for source in (*visible, *(p.source for p in self.planned.values()))}

    def source(self, name: str) -> Source | None:
        return self._sources.get(name)

    def sources(self) -> list[Source]:
        return list(self._sources.values())

    def entry(self, key: str) -> Content | None:
        """The version in the same batch, or else the approved one."""
        if key in self.batch:
            return self.batch[key]
        publication = self.publication(key)
        return publication.revision.content if publication else None

    def revision_of(self, key: str) -> UUID | None:
        """Return the id of the revision that `entry` gives, or None for a draft."""
        if key in self.batch:
            return self._revisions.get(key)
        publication = self.publication(key)
        return publication.revision_id if publication else None

    def publication(self, key: str) -> Publication | None:
        """The entry's current version, or else its first scheduled one."""
        if key not in self._publications:
            self.preload(self.batch if key in self.batch else [key])
        return self._publications[key]

    def preload(self, keys: Iterable[str]) -> None:
        if wanted := set(keys) - set(self._publications):
            found = unended(self.actor, self.at).filter(entry__key__in=wanted).order_by("-starts_at")
            self._publications |= dict.fromkeys(wanted) | {each.entry.key: each for each in found}
