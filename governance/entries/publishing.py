"""Putting approved proposals into force. The caller holds the lock and has checked who approves."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from common.errors import ConflictError
from governance import audit, signals
from governance.access import Actor, seeing_all
from governance.content import UPKEEP, Content
from governance.database.statistics import wrote_rows
from governance.entries.broken_periods import refresh_broken_periods
from governance.entries.inspection import ContentInspector
from governance.entries.rebasing import TRANSFERRED, bases_as_written, rebase
from governance.entries.references import index_references, spread_sources, widen
from governance.entries.timeline import PublicationTimeline, end_publications
from governance.models import Alert, Basis, Entry, Member, Proposal, Publication, Reference, Revision
from governance.notifications import alerts
from governance.queries import current, stale_proposals
from governance.review.roster import Roster


def check_publishable(
    actor: Actor, proposals: Sequence[Proposal], *, is_reviewed: bool = False
) -> ContentInspector:
    """Refuse proposals that are stale, or that name what the current snapshots and entries lack."""
    stale = stale_proposals(actor, proposals)
    inspector = ContentInspector(actor, [each.head.content for each in proposals if not each.retires])
    for proposal in proposals:
        key = proposal.entry.key
        if proposal.id in stale:
            raise ConflictError(stale[proposal.id])
        found = () if proposal.retires else inspector.inspect(key).errors
        if errors := [each for each in found if not (is_reviewed and each.spares_reviewed)]:
            raise ConflictError(f"{key} cannot be approved. " + " ".join(error.message for error in errors))
    return inspector


def publish(
    actor: Actor,
    proposals: Sequence[Proposal],
    bases: Mapping[UUID, Basis],
    inspector: ContentInspector,
    roster: Roster,
) -> None:
    assert actor.member is not None
    entry_ids = [proposal.entry_id for proposal in proposals]
    writing = [proposal for proposal in proposals if not proposal.retires]
    sources = {each.entry.key: inspector.source_ids(each.entry.key) for each in writing}
    with seeing_all(actor):
        now = timezone.now()
        timeline = PublicationTimeline([proposal.entry for proposal in proposals], now)
        edited = bases_as_written(writing)
        contents = {each.id: _with_later_upkeep(each, edited.get(each.id), timeline) for each in writing}
        end_publications(ending for proposal in proposals for ending in _endings(proposal, timeline))
        publications = Publication.objects.bulk_create(
            (
                _publication(
                    each, contents[each.id], actor.member, bases[each.id], timeline, inspector, roster
                )
                for each in writing
            ),
            batch_size=2000,
        )
        wrote_rows(len(publications), Publication)
        owners = {proposal.entry_id: roster.owners(proposal.entry) for proposal in proposals}
        _assign_owners(actor, writing, contents, roster)
        index_references([proposal.head for proposal in writing], inspector)
        widened = [each.head for each in writing if widen(each.head, sources[each.entry.key])]
        Revision.objects.bulk_update(widened, ["source_ids"], batch_size=500)
        spread_sources(actor, sources)

        alerts.clear_alerts(entry_ids)
        overridden = [each.entry_id for each in proposals if bases[each.id] == Basis.OVERRIDDEN]
        overridden += [
            each.entry_id for each in proposals if bases[each.id] == Basis.IMPORTED and each.base_id
        ]
        alerts.tell_overridden(actor, "changed", overridden, owners)
        ask_correctors(actor, [proposal.entry for proposal in proposals if proposal.base_id], but=entry_ids)
        affected = refresh_broken_periods(actor, [proposal.entry.key for proposal in proposals], now)
        signals.invalidate_caches(actor, affected)
        signals.published.send(Publication, actor=actor, publications=publications)
        signals.retired.send(Entry, actor=actor, entries=[each.entry for each in proposals if each.retires])


def next_review(content: Content, roster: Roster, start: datetime) -> datetime:
    days = content.review_days or roster.policy(content.kind).review_days or roster.workspace.review_days
    return start + timedelta(days=days)


def ask_correctors(actor: Actor, changed: Sequence[Entry], but: Sequence[UUID] = ()) -> None:
    """Ask the owners of these entries' corrections whether they still hold."""
    corrections = current(actor).filter(
        revision__references__relation=Reference.RelationType.CORRECTS,
        revision__references__key__in=[entry.key for entry in changed],
    )
    messages = {
        entry_id: f"It corrects {key}, which has changed. Renew it if it still holds, or retire it."
        for entry_id, key in corrections.values_list("entry", "revision__references__key")
        if entry_id not in but
    }
    alerts.tell_owners(actor, Alert.Reason.RECHECK, messages)


def _endings(proposal: Proposal, timeline: PublicationTimeline) -> list[tuple[Publication, datetime]]:
    if proposal.retires:
        return [(publication, timeline.now) for publication in timeline.of(proposal.entry)]
    replaced = timeline.replaced_by(proposal.entry, proposal.head.content)
    return [(replaced, timeline.start_of(proposal.head.content))] if replaced else []


def _publication(
    proposal: Proposal,
    content: Content,
    approver: Member,
    basis: Basis,
    timeline: PublicationTimeline,
    inspector: ContentInspector,
    roster: Roster,
) -> Publication:
    start = timeline.start_of(content)
    follows_schema = inspector.inspect(content.key).about_schema and not content.review_days
    return Publication(
        workspace_id=proposal.workspace_id,
        entry=proposal.entry,
        revision=proposal.head,
        starts_at=start,
        ends_at=timeline.next_start(proposal.entry, start),  # a fix today leaves next quarter's version be
        expires_at=content.expires_at,
        review_by=content.review_by or (None if follows_schema else next_review(content, roster, start)),
        follows_schema=follows_schema,
        approved_by=approver,
        approved_at=timeline.now,
        reviewed_at=timeline.now,
        basis=basis,
    )


def _with_later_upkeep(proposal: Proposal, base: Content | None, timeline: PublicationTimeline) -> Content:
    """What the proposal left as it found it must not undo a renewal or a transfer made while it waited."""
    content = proposal.head.content
    live = timeline.replaced_by(proposal.entry, content)
    if base is None or live is None:
        return content
    merged, _ = rebase(base, content, live.content)
    takes_over_later = live.expires_at and live.expires_at <= timeline.start_of(content)
    kept = ("owner",) if takes_over_later else UPKEEP
    return content.model_copy(update={name: getattr(merged, name) for name in kept})


def _assign_owners(
    actor: Actor, proposals: Sequence[Proposal], contents: Mapping[UUID, Content], roster: Roster
) -> None:
    by_owner: dict[str, list[Proposal]] = {}
    former = {proposal.id: proposal.entry.owner_name for proposal in proposals}
    for proposal in proposals:
        named = roster.find(contents[proposal.id].owner or "")
        if named and named != proposal.entry.owner:
            proposal.entry.set_owner(named)
            by_owner.setdefault(named.name, []).append(proposal)
    for name, moved in by_owner.items():
        first = moved[0].entry
        Entry.objects.filter(id__in=[proposal.entry_id for proposal in moved]).update(
            owner_member=first.owner_member, owner_team=first.owner_team
        )
        audit.record_all(
            audit.event(actor, TRANSFERRED, proposal=each, owner=name, former_owner=former[each.id])
            for each in moved
            if each.base_id
        )
