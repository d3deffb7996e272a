"""Renewing, retiring, transferring and flagging approved entries. None of it changes their text."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from common.errors import InvalidError, NotFoundError, RetiredError
from governance import audit, signals
from governance.access import Actor, lock_knowledge, seeing_all
from governance.entries.broken_periods import refresh_broken_periods
from governance.entries.publishing import ask_correctors, next_review
from governance.entries.timeline import PublicationTimeline, end_publications
from governance.models import Alert, Basis, Entry, Publication, Reference, Role
from governance.models.entries import covering
from governance.notifications import alerts
from governance.queries import entries, unended
from governance.review.authority import basis_to_manage
from governance.review.roster import Roster

_OUTLAST_RENEWAL = (Alert.Reason.BROKEN, Alert.Reason.DIVERGED, Alert.Reason.OWNERLESS)


@transaction.atomic
def renew(actor: Actor, keys: Sequence[str], *, expires_at: datetime | None = None) -> list[Publication]:
    """Confirm that the entries still hold, and start their next review period.

    Without `expires_at`, an entry that would expire before its next review is extended until then.
    """
    roster, versions, bases = _versions_to_change(actor, keys)
    now = timezone.now()
    if expires_at and expires_at <= now:
        raise InvalidError("expires_at must be in the future.")
    if too_late := [each for each in versions if expires_at and expires_at <= each.starts_at]:
        raise InvalidError(f"expires_at must be later than the valid_from of {too_late[0].entry.key}.")
    renewals = [_renewal(version, roster, now, expires_at) for version in versions]
    with seeing_all(actor):
        end_publications((version, now) for version in versions)
        Publication.objects.bulk_create(renewals)
        told_unused = Alert.objects.filter(entry__in=bases, reason=Alert.Reason.UNUSED)
        unused = set(told_unused.values_list("entry", flat=True))
        alerts.clear_alerts(bases, *(reason for reason in Alert.Reason if reason not in _OUTLAST_RENEWAL))
        affected = refresh_broken_periods(actor, keys, now)
        signals.invalidate_caches(actor, affected)
    _record(actor, "renewed", [each for each in versions if each.entry_id not in unused], bases)
    # The daily job reads this fact, so as not to raise that alert again tomorrow.
    _record(actor, "renewed", [each for each in versions if each.entry_id in unused], bases, unused=True)
    audit.record_all(
        audit.event(
            actor,
            "entry.expiry-moved",
            entry=old.entry,
            revision=old.revision,
            expires_at=_day(new.expires_at),
            former_expires_at=_day(old.expires_at),
        )
        for old, new in zip(versions, renewals, strict=True)
        if old.expires_at != new.expires_at
    )
    alerts.tell_overridden(actor, "renewed", _overridden(bases))
    return renewals


@transaction.atomic
def retire(actor: Actor, key: str, *, reason: str = "") -> None:
    """Stop serving the entry, scheduled versions included. Its history stays, and it can be reverted."""
    _, [version], bases = _versions_to_change(actor, [key])
    now = timezone.now()
    with seeing_all(actor):
        end_publications((each, now) for each in PublicationTimeline([version.entry], now).of(version.entry))
        alerts.clear_alerts(bases)
        ask_correctors(actor, [version.entry])
        affected = refresh_broken_periods(actor, [key], now)
        signals.invalidate_caches(actor, affected)
        signals.retired.send(Entry, actor=actor, entries=[version.entry])
    _record(actor, "retired", [version], bases, detail=reason)
    alerts.tell_overridden(actor, "retired", _overridden(bases))


@transaction.atomic
def transfer(actor: Actor, key: str, owner: str) -> Entry:
    roster, [version], bases = _versions_to_change(actor, [key])
    entry, former = version.entry, version.entry.owner_name
    former_owners = {entry.id: roster.owners(entry)}
    entry.set_owner(roster.owner_named(owner))
    if not roster.able_owners(entry, version.revision.source_ids):
        raise InvalidError(
            f"{owner} could not review {key}: an owner must be an editor who sees its sources."
        )
    entry.save(update_fields=["owner_member", "owner_team"])
    alerts.clear_alerts(bases, Alert.Reason.OWNERLESS)
    with seeing_all(actor):
        signals.invalidate_caches(actor, [entry.id])
    _record(actor, "transferred", [version], bases, owner=entry.owner_name, former_owner=former)
    alerts.tell_overridden(actor, "transferred", _overridden(bases), former_owners)
    return entry


@transaction.atomic
def mark_missing(actor: Actor, *, gone: Collection[UUID], back: Collection[UUID]) -> None:
    """Mark references as missing or found again, in the transaction that switches a snapshot.

    The caller takes `lock_knowledge` before it reads the references.
    """
    with seeing_all(actor):
        Reference.objects.filter(id__in=gone).update(missing=True)
        Reference.objects.filter(id__in=back).update(missing=False)
        keys = Reference.objects.filter(id__in=[*gone, *back]).values_list("revision__entry__key", flat=True)
        affected = refresh_broken_periods(actor, keys, timezone.now())
        signals.invalidate_caches(actor, affected)


@transaction.atomic
def flag_for_review(actor: Actor, messages: Mapping[UUID, str]) -> None:
    """Make entries, by id, due now because their tables changed. They are still served."""
    now = timezone.now()
    with seeing_all(actor):
        not_due = Q(review_by=None) | Q(review_by__gt=now)
        Publication.objects.filter(covering(now), not_due, entry__in=messages).update(review_by=now)
        alerts.tell_owners(actor, Alert.Reason.SCHEMA_CHANGED, messages)
        signals.invalidate_caches(actor, list(messages))


def _versions_to_change(
    actor: Actor, keys: Sequence[str]
) -> tuple[Roster, list[Publication], dict[UUID, Basis]]:
    """Their current (or first scheduled) versions, with the actor's basis for each by entry id."""
    actor.require_person(Role.EDITOR)
    lock_knowledge(actor)
    found = unended(actor, timezone.now()).filter(entry__key__in=keys).order_by("-starts_at")
    versions = {version.entry.key: version for version in found}
    if absent := [key for key in keys if key not in versions]:
        if entries(actor).filter(entry__key=absent[0]).exists():
            raise RetiredError(f"{absent[0]} is retired. To bring it back, edit it or revert to a version.")
        raise NotFoundError(f"No current entry has the key {absent[0]!r}.")
    roster = Roster(actor.workspace)
    bases = {version.entry_id: basis_to_manage(actor, version, roster) for version in versions.values()}
    return roster, list(versions.values()), bases


def renewed_expiry(version: Publication, roster: Roster, now: datetime) -> datetime | None:
    """When it would expire after a renewal that names no date."""
    review_by = next_review(version.revision.content, roster, max(now, version.starts_at))
    return version.expires_at and max(version.expires_at, review_by)


def _renewal(version: Publication, roster: Roster, now: datetime, expires_at: datetime | None) -> Publication:
    start = max(now, version.starts_at)
    review_by = next_review(version.revision.content, roster, start)
    return Publication(
        workspace_id=version.workspace_id,
        entry=version.entry,
        revision=version.revision,
        starts_at=start,
        ends_at=version.ends_at,
        expires_at=expires_at or renewed_expiry(version, roster, now),
        review_by=None if version.follows_schema else review_by,
        follows_schema=version.follows_schema,
        approved_by=version.approved_by,
        approved_at=version.approved_at,
        reviewed_at=now,
        basis=version.basis,
        divergence=version.divergence,
        withheld_for=version.withheld_for,
    )


def _record(
    actor: Actor,
    done: str,
    versions: Sequence[Publication],
    bases: Mapping[UUID, Basis],
    detail: str = "",
    **facts: Any,
) -> None:
    events = (
        audit.event(
            actor,
            f"entry.{done}",
            entry=each.entry,
            revision=each.revision,
            basis=bases[each.entry_id],
            **facts,
        )
        for each in versions
    )
    audit.record_all(events, detail)


def _day(moment: datetime | None) -> str | None:
    return str(timezone.localdate(moment)) if moment else None


def _overridden(bases: Mapping[UUID, Basis]) -> list[UUID]:
    return [entry_id for entry_id, basis in bases.items() if basis == Basis.OVERRIDDEN]
