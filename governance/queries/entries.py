"""Reading approved knowledge. Row-level security has already removed what the actor may not see."""

from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.utils import timezone

from common.errors import NotFoundError
from governance.access import Actor
from governance.models import BrokenPeriod, Entry, Publication, Revision, Source
from governance.models.entries import covering, not_ended
from governance.review.roster import Roster


class EntryState(models.TextChoices):
    LIVE = "live"
    OVERDUE = "overdue"
    SCHEDULED = "scheduled"
    EXPIRED = "expired"
    BROKEN = "broken"
    RETIRED = "retired"


def current(actor: Actor, at: datetime | None = None) -> QuerySet[Publication]:
    """Each entry's version at that moment, whether or not it may be served."""
    return _publications(actor).filter(covering(at or timezone.now()))


def unended(actor: Actor, at: datetime) -> QuerySet[Publication]:
    """Current and scheduled versions."""
    return _publications(actor).filter(not_ended(at))


def servable(actor: Actor, at: datetime | None = None) -> QuerySet[Publication]:
    """The one definition of what may be served."""
    at = at or timezone.now()
    return current(actor, at).filter(Q(expires_at=None) | Q(expires_at__gt=at), ~Exists(_broken_periods(at)))


def withheld(actor: Actor, at: datetime | None = None) -> QuerySet[Publication]:
    """Current versions that are expired or broken. `broken_reason` is None for the merely expired."""
    at = at or timezone.now()
    unserved = current(actor, at).filter(Q(expires_at__lte=at) | Exists(_broken_periods(at)))
    return with_broken_reason(unserved, at)


def with_broken_reason(publications: QuerySet[Publication], at: datetime) -> QuerySet[Any]:
    return publications.annotate(broken_reason=Subquery(_broken_periods(at).values("reason")[:1]))


def entries(
    actor: Actor, *, kind: str = "", owner: str = "", source: str = "", state: str = "", search: str = ""
) -> QuerySet[Publication]:
    """One publication for each entry that was ever approved, with its `state` and `broken_reason`.

    That is the current one, or else the first scheduled one, or else the last.
    Agents get only what is served.
    """
    now = timezone.now()
    siblings = Publication.objects.filter(entry=OuterRef("entry"))
    running = not_ended(now)
    chosen = running & ~Exists(siblings.filter(running, starts_at__lt=OuterRef("starts_at"))) | (
        ~running & ~Exists(siblings.filter(running | Q(starts_at__gt=OuterRef("starts_at"))))
    )
    found = (
        _publications(actor)
        .filter(chosen)
        .annotate(
            broken_reason=Subquery(_broken_periods(now).values("reason")[:1]),
            state=Case(
                When(ends_at__lte=now, then=Value(EntryState.RETIRED)),
                When(starts_at__gt=now, then=Value(EntryState.SCHEDULED)),
                When(expires_at__lte=now, then=Value(EntryState.EXPIRED)),
                When(Exists(_broken_periods(now)), then=Value(EntryState.BROKEN)),
                When(review_by__lte=now, then=Value(EntryState.OVERDUE)),
                default=Value(EntryState.LIVE),
            ),
        )
    )
    exact = {"entry__kind": kind, "revision__source__name": source, "state": state}
    found = found.filter(**{lookup: value for lookup, value in exact.items() if value})
    if actor.agent:
        found = found.filter(state__in=[EntryState.LIVE, EntryState.OVERDUE])
    if owner:
        found = found.filter(
            Q(entry__owner_member__user__username__iexact=owner) | Q(entry__owner_team__name__iexact=owner)
        )
    for word in search.split():
        texts = ("entry__key", "revision__title", "revision__synonyms", "revision__body")
        found = found.filter(Q.create([(f"{text}__icontains", word) for text in texts], connector=Q.OR))
    return found.order_by("entry__key")


def find_entry(actor: Actor, key: str) -> Publication:
    """The entry's row of `entries`, in whatever state."""
    found = entries(actor).filter(entry__key=key).first()
    if found is None:
        raise _absent(key)
    return found


def live_version(actor: Actor, key: str, at: datetime | None = None) -> Publication:
    """The served version, or a refusal that says why there is none."""
    if served := servable(actor, at).filter(entry__key=key).first():
        return served
    if held := withheld(actor, at).filter(entry__key=key).first():
        why = getattr(held, "broken_reason", None) or "It has expired."
        raise NotFoundError(f"{key} is withheld. {why} Ask {held.entry.owner_name or 'a reviewer'}.")
    raise _absent(key)


def entry_named(actor: Actor, key: str) -> Entry:
    """The entry's identity, even if no version of it was ever approved."""
    found = Entry.objects.filter(workspace=actor.workspace, key=key, erased_at=None)
    entry = found.select_related("owner_member__user", "owner_team").first()
    if entry is None:
        raise _absent(key)
    return entry


def history(actor: Actor, key: str) -> QuerySet[Revision]:
    """The entry's approved revisions, newest first, with their publications."""
    approved = Exists(Publication.objects.filter(revision=OuterRef("id")))
    return (
        Revision.objects.filter(approved, entry=entry_named(actor, key))
        .select_related("entry", "source", "author__user")
        .prefetch_related(models.Prefetch("publications", _publications(actor).order_by("starts_at")))
        .order_by("-number")
    )


def dependents(actor: Actor, key: str) -> QuerySet[Publication]:
    """Current entries that are built on this one, correct it or explain it."""
    return current(actor).filter(revision__references__key=key).distinct().order_by("entry__key")


def stranded(actor: Actor, source: Source) -> list[Publication]:
    """Entries about the source with owners of whom none may see it."""
    roster = Roster(actor.workspace)
    seeing = roster.who_sees([source.id])
    about = entries(actor).filter(revision__source_ids__contains=[source.id])
    standing = about.filter(not_ended(timezone.now()))
    return [each for each in standing if (owners := roster.owners(each.entry)) and owners.isdisjoint(seeing)]


def _publications(actor: Actor) -> QuerySet[Publication]:
    return Publication.objects.filter(workspace=actor.workspace).select_related(
        "entry__owner_member__user",
        "entry__owner_team",
        "revision__entry",
        "revision__source",
        "approved_by__user",
    )


def _broken_periods(at: datetime) -> QuerySet[BrokenPeriod]:
    return BrokenPeriod.objects.filter(covering(at), publication=OuterRef("id"))


def _absent(key: str) -> NotFoundError:
    return NotFoundError(f"No entry with the key {key!r} is served.")
