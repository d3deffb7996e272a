"""What there is to tell, and to whom."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from governance.access import Actor
from governance.models import Alert, Member, Proposal, Role
from governance.queries import proposals, stale_proposals
from governance.review.authority import panels
from governance.review.roster import Roster

MOST_LINES = 25  # under each heading; the console has the rest
_REVIEW = "Waiting for your review"
_REVISE = "Changes were requested"
_STALE = "Out of date, so they cannot be approved"
_HEADINGS = {
    Alert.Reason.BROKEN: "Broken, and withheld from agents",
    Alert.Reason.EXPIRED: "Expired, and withheld from agents",
    Alert.Reason.EXPIRING: "About to expire",
    Alert.Reason.OVERDUE: "Due for review",
    Alert.Reason.SCHEMA_CHANGED: "Their tables changed",
    Alert.Reason.CALENDAR_CHANGED: "The calendar changed their figures",
    Alert.Reason.RULE_CHANGED: "A rule changed their figures",
    Alert.Reason.DIVERGED: "Not what their files say",
    Alert.Reason.RECHECK: "Do these still hold?",
    Alert.Reason.OVERRIDDEN: "Changed by an admin",
    Alert.Reason.OWNERLESS: "Without an owner",
    Alert.Reason.UNUSED: "Unused",
}


@dataclass(frozen=True)
class DigestItem:
    id: str
    heading: str
    line: str
    recipients: frozenset[Member]
    restricted: bool


def gather_items(actor: Actor) -> list[DigestItem]:
    """All that still holds, whether or not it was sent already. The actor must see every source."""
    roster = Roster(actor.workspace)
    return [*_alerts(actor, roster), *_reviews(actor, roster)]


def as_text(items: Sequence[DigestItem]) -> str:
    sections: dict[str, Counter[str]] = {
        heading: Counter() for heading in (_REVIEW, _REVISE, _STALE, *_HEADINGS.values())
    }
    for item in items:
        sections[item.heading][" ".join(item.line.split())] += 1
    blocks = []
    for heading, counted in sections.items():
        lines = [
            f"- {line}" + (f" ({count} entries)" if count > 1 else "") for line, count in counted.items()
        ]
        if lines[MOST_LINES:]:
            lines[MOST_LINES:] = [f"- and {len(lines) - MOST_LINES} more"]
        if lines:
            blocks.append("\n".join([heading, *lines]))
    return "\n\n".join(blocks)


def _alerts(actor: Actor, roster: Roster) -> Iterator[DigestItem]:
    alerts = Alert.objects.filter(workspace=actor.workspace)
    for alert in alerts.select_related("entry").order_by("entry__key"):
        seeing = roster.who_sees(alert.source_ids)
        owners = roster.able_owners(alert.entry, alert.source_ids) or roster.with_role(Role.REVIEWER) & seeing
        yield DigestItem(
            id=str(alert.id),
            heading=_HEADINGS[Alert.Reason(alert.reason)],
            line=f"{alert.entry.key}: {alert.message}",
            recipients=frozenset(owners | {each for each in seeing if each.id in alert.former_owners}),
            restricted=roster.restricts(alert.source_ids),
        )


def _reviews(actor: Actor, roster: Roster) -> Iterator[DigestItem]:
    still_open = list(proposals(actor).filter(state__in=Proposal.OPEN))
    panel, stale = panels(actor, still_open, roster), stale_proposals(actor, still_open)
    for proposal in still_open:
        pending = proposal.state == Proposal.State.PENDING
        sources = {*proposal.head.source_ids, *(proposal.base.source_ids if proposal.base else ())}
        line = f"{proposal.entry.key}: {'retire ' if proposal.retires else ''}{proposal.head.title}"
        if proposal.id in stale:
            yield DigestItem(
                id=f"{proposal.id} {proposal.head.number} stale",
                heading=_STALE,
                line=stale[proposal.id],
                recipients=panel[proposal.id].authors & roster.who_sees(sources),
                restricted=roster.restricts(sources),
            )
        yield DigestItem(
            id=f"{proposal.id} {proposal.head.number} {proposal.state}",
            heading=_REVIEW if pending else _REVISE,
            line=proposal.batch.title if proposal.batch and pending else line,
            recipients=panel[proposal.id].queued_for
            if pending
            else panel[proposal.id].authors & roster.who_sees(sources),
            restricted=roster.restricts(sources),
        )
