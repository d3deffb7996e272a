"""Telling the owners of metrics that a rule has changed their figures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.dispatch import receiver

from governance.access import Actor
from governance.content import Content
from governance.job_queue import enqueue
from governance.models import Alert, Entry, Publication
from governance.notifications import alerts
from governance.signals import published, retired
from querying.impact import metrics_reached, rules_in
from querying.rule_building import written_rule
from querying.rulebooks import FILTERS_ROWS


@receiver(published)
def tell_of_new_rules(*, actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    new = {each.entry_id: each for each in publications}
    ends = {each.starts_at for each in publications}
    former = Publication.objects.filter(FILTERS_ROWS, entry__in=new, ends_at__in=ends)
    old = {
        each.entry_id: each.revision.content
        for each in former.select_related("revision__entry", "revision__source")
    }
    changes = [(old.get(entry_id), each.revision.content) for entry_id, each in new.items()]
    _tell(actor, changes, but=new)  # what was approved with the rule was approved under it


@receiver(retired)
def tell_of_retired_rules(*, actor: Actor, entries: Sequence[Entry], **_: Any) -> None:
    ended = Publication.objects.filter(entry__in=entries).order_by("starts_at")
    last = {
        each.entry_id: each.revision for each in ended.select_related("revision__entry", "revision__source")
    }
    _tell(actor, [(revision.content, None) for revision in last.values()])


def _tell(
    actor: Actor, changes: Iterable[tuple[Content | None, Content | None]], but: Iterable[UUID] = ()
) -> None:
    system, reasons = Actor.system(actor.workspace), defaultdict(list)
    for old, new in changes:
        if _filtering(old) == _filtering(new):
            continue
        contents = [each for each in (old, new) if each and _filtering(each)]
        rules = [rule for content in contents for rule in rules_in(system, content)]
        done = (
            "has changed" if len(contents) > 1 else "now applies" if _filtering(new) else "no longer applies"
        )
        for entry_id in set(metrics_reached(system, rules).values_list("entry", flat=True)).difference(but):
            reasons[entry_id].append(f"The rule {contents[0].key} {done}.")
    if reasons:
        advice = "That can change its figures. Renew it if they are right."
        alerts.clear_alerts(reasons, Alert.Reason.RULE_CHANGED)  # an alert is sent only once
        alerts.tell_owners(
            system, Alert.Reason.RULE_CHANGED, {id_: " ".join((*why, advice)) for id_, why in reasons.items()}
        )
        enqueue(actor, "send-digests")


def _filtering(content: Content | None) -> tuple[object, ...]:
    """Return what decides the rows that the entry leaves out for everyone."""
    written = content and written_rule(content, 0)
    return (
        (written.table, written.condition, set(written.applies_to))
        if written and not written.rule.is_policy
        else ()
    )
