"""A source's past changes, with the entries that they hit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from governance.access import Actor
from governance.models import Proposal, Source
from governance.queries import entries
from schema_recall.drift.unfollowed import describe_unfollowed, followed_marks
from schema_recall.models import SchemaChange
from schema_recall.queries.catalogs import left_behind


@dataclass(frozen=True)
class HitEntry:
    key: str
    title: str
    owner: str | None
    effect: str  # withheld, flagged or healed
    state: str  # today
    repair: UUID | None  # the open proposal that was drafted for it


@dataclass(frozen=True)
class ChangeReport:
    snapshot: int
    seen_at: datetime
    kind: str
    summary: str
    entries: list[HitEntry]


@dataclass(frozen=True)
class LineageReport:
    left_behind: dict[str, str]  # why, by table
    followed: dict[str, str]  # by protected column: the marked one that leads to it
    unfollowed: list[str]


def report_lineage(actor: Actor, source: Source) -> LineageReport:
    marks = followed_marks(actor, source)
    return LineageReport(
        {str(each.name): str(each) for each in left_behind(source) if each.stands},
        {
            str(name): str(mark).removesuffix(".")
            for name, mark in sorted(marks.covered.items())
            if name != mark
        },
        [describe_unfollowed(*each) for each in marks.unfollowed.items()],
    )


def report_changes(actor: Actor, changes: Sequence[SchemaChange]) -> list[ChangeReport]:
    """For rows of `queries.changes_of`. Entries that the actor may not see are left out."""
    effects = {
        change.id: [
            (effect, id_) for effect in ("withheld", "flagged", "healed") for id_ in getattr(change, effect)
        ]
        for change in changes
    }
    ids = {id_ for hit in effects.values() for _, id_ in hit}
    visible = {each.entry_id: each for each in entries(actor).filter(entry__in=ids)}
    drafts = Proposal.objects.filter(entry__in=ids, state__in=Proposal.OPEN, repair__isnull=False)
    repairs = dict(drafts.values_list("entry", "id"))

    def described(effect: str, entry_id: UUID) -> HitEntry:
        found = visible[entry_id]
        repair = repairs.get(entry_id) if effect == "withheld" else None
        state = found.state  # type: ignore[attr-defined]
        return HitEntry(found.entry.key, found.revision.title, found.entry.owner_name, effect, state, repair)

    return [
        ChangeReport(
            snapshot=change.snapshot.number,
            seen_at=change.snapshot.created_at,
            kind=change.kind,
            summary=change.summary,
            entries=sorted(
                (described(*hit) for hit in effects[change.id] if hit[1] in visible), key=lambda e: e.key
            ),
        )
        for change in changes
    ]
