"""Audit events in words, and finding them by those words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from governance.models import AuditEvent

_WORDING = {
    "proposal.made": "proposed",
    "proposal.approved": "approved",
    "proposal.rejected": "rejected",
    "proposal.revised": "revised",
    "proposal.commented": "commented on",
    "proposal.withdrawn": "withdrew a proposal for",
    "proposal.changes-requested": "asked for changes to",
    "entry.revert-proposed": "proposed reverting",
    "source.changed": "took a new snapshot of a source",
    "source.log-added": "added a query log",
    "source.log-cleared": "cleared a query log",
    "suggestion.dismissed": "dismissed a suggestion",
    "source.tables-vanished": "saw tables vanish",
    "source.loss-confirmed": "confirmed that tables are gone",
    "source.table-restored": "restored a table that was left behind",
    "source.annotated": "imported descriptions of a source",
    "playbook.merged": "merged a playbook into",
    "workspace.created": "created the workspace",
    "entry.calendar-changed": "changed the calendar of",
    "workspace.configured": "changed the workspace's settings",
    "rule.waived": "waived the rule",
    "policy.saved": "changed a review rule",
    "workflow.cadence-set": "set a workflow's cadence",
    "entry.withheld": "imported files that withhold",
    "entry.detached": "detached from its file",
    "files.imported": "imported files",
    "index.rebuilt": "rebuilt the search index",
    "entry.expiry-moved": "moved the expiry of",
    "proposal.rules-unmet": "approved, with less review than the rules ask for,",
    "member.links-ended": "revoked a joining link",
    "member.address-changed": "changed an e-mail address",
    "member.attributes-set": "set a member's attributes",
    "member.attributes-claimed": "got attributes from single sign-on",
    "source.restricted": "set who may see a source",
    "source.credentials-set": "set a team's credentials",
    "source.credentials-removed": "removed a team's credentials",
    "environment.saved": "saved an environment",
    "environment.removed": "removed an environment",
    "workspace.error-rules-set": "set which checks are errors",
}
_UNSHOWN_FACTS = ("basis", "action", "question_id")
_FORMER = "former_"
_SEARCHED = (
    "member__user__username",
    "agent",
    "entry__key",
    "revision__title",
    "detail__text",
    "verb",
    "said",
)


class Fact(NamedTuple):
    name: str
    old: str | None  # None where it did not change, or the event does not say
    new: str

    def __str__(self) -> str:
        return f"{self.name}: {self.new}" if self.old is None else f"{self.name}: {self.old} → {self.new}"


def wording(event: AuditEvent) -> str:
    """A verb that has no wording of its own, such as team.saved, reads as "saved a team"."""
    subject, _, done = event.verb.replace("-", " ").partition(".")
    return _WORDING.get(event.verb) or (done if event.entry_id else f"{done} a {subject}")


def facts_in(facts: Mapping[str, Any]) -> list[Fact]:
    return [
        Fact(
            name.replace("_", " "),
            _value(facts[_FORMER + name]) if _FORMER + name in facts else None,
            _value(new),
        )
        for name, new in facts.items()
        if name not in _UNSHOWN_FACTS and not name.startswith(_FORMER)
    ]


def search(events: QuerySet[AuditEvent], text: str) -> QuerySet[AuditEvent]:
    """Those with every word in who did it, what was done, to what, or its facts."""
    events = events.alias(said=Cast("facts", TextField()))
    for word in text.split():
        verbs = [verb for verb, words in _WORDING.items() if word.casefold() in words]
        places: list[Any] = [("verb__in", verbs), *((f"{name}__icontains", word) for name in _SEARCHED)]
        events = events.filter(Q.create(places, connector=Q.OR))
    return events


def _value(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case None | "" | []:
            return "none"
        case dict():
            return ", ".join(f"{name} {_value(each)}" for name, each in value.items())
        case list():
            return ", ".join(map(str, value))
    return str(value)
