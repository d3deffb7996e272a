"""Flags and withholds the approved versions that are not what their files say."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from governance import queries, signals
from governance.access import Actor, seeing_all
from governance.entries.broken_periods import refresh_broken_periods, with_dependents
from governance.models import Alert, Publication, Reference
from governance.notifications import alerts
from interchange.models import ImportedEntry
from interchange.origins import divergence, records_of, why_withheld


def compare_with_files(actor: Actor, keys: Collection[str]) -> None:
    """Flag, withhold or release these entries and what depends on them. The caller holds `lock_knowledge`."""
    if not keys:
        return
    with seeing_all(actor):
        imported = ImportedEntry.objects.filter(workspace=actor.workspace, entry__key__in=keys)
        if not (guards := list(imported.values_list("guards", flat=True))):
            return
        now = timezone.now()
        records = records_of(actor, with_dependents(actor, set(keys).union(*guards), now))
        versions = list(queries.unended(actor, now).filter(entry__key__in=records))
        comparison, changed = _Comparison(actor, records, versions, now), []
        for version in versions:
            found = comparison.divergence(version), comparison.why_withheld(version)
            if found != (version.divergence, version.withheld_for):
                version.divergence, version.withheld_for = found
                changed.append(version)
        messages = {
            each.entry_id: f"What is served is not what its file says: {each.divergence}."
            for each in versions
            if comparison.needs_alert(each)
        }
        alerts.clear_alerts({each.entry_id for each in versions} - messages.keys(), Alert.Reason.DIVERGED)
        alerts.tell_owners(actor, Alert.Reason.DIVERGED, messages)
        if changed:
            Publication.objects.bulk_update(changed, ["divergence", "withheld_for"], batch_size=500)
            affected = refresh_broken_periods(actor, [each.entry.key for each in changed], now)
            signals.invalidate_caches(actor, affected)


class _Comparison:
    """Compares versions with their files, and with the entries and rules that their numbers rest on."""

    def __init__(
        self,
        actor: Actor,
        records: Mapping[str, Sequence[ImportedEntry]],
        versions: Sequence[Publication],
        now: datetime,
    ) -> None:
        self._records = records
        self._notes = {
            version.id: {
                record: note
                for record in records[version.entry.key]
                if (note := divergence(record, version.revision.content))
            }
            for version in versions
        }
        following = {(r.origin, key) for key, own in records.items() for r in own if r.is_followed}
        self._rules: dict[str, list[ImportedEntry]] = defaultdict(list)
        rules = ImportedEntry.objects.filter(workspace=actor.workspace, guards__overlap=list(records))
        for rule in rules.select_related("entry", "proposal").order_by("entry__key"):
            for key in rule.guards:
                if (rule.origin, key) in following and rule.is_followed:
                    self._rules[key].append(rule)

        self._bases: dict[UUID, set[str]] = {
            each.revision_id: {rule.entry.key for rule in self._rules[each.entry.key]} for each in versions
        }
        keys = {key for _, key in following}
        built_on = Reference.objects.filter(
            revision__in=[each.revision_id for each in versions if each.entry.key in keys],
            relation=Reference.RelationType.BUILDS_ON,
        )
        for revision_id, key in built_on.values_list("revision", "key"):
            self._bases[revision_id].add(key)

        others = set().union(*self._bases.values()) - records.keys()
        below = queries.unended(actor, now).filter(entry__key__in=others)
        stored = list(below.values_list("entry__key", "divergence"))
        self._approved = {key for key, _ in stored} | {each.entry.key for each in versions}
        self._flagged = {key for key, note in stored if note}
        while more := {each.entry.key for each in versions if self.divergence(each)} - self._flagged:
            self._flagged |= more

    def divergence(self, version: Publication) -> str:
        notes = list(self._notes[version.id].values())
        notes += [f"lacks the rule {each.entry.key} of {each.origin}" for each in self._lacking(version)]
        if flagged := self._bases[version.revision_id] & self._flagged:
            notes.append(f"depends on {min(flagged)}, which is not what its file says")
        return "; ".join(notes)

    def why_withheld(self, version: Publication) -> str:
        for record in self._records[version.entry.key]:
            if reason := why_withheld(record, version.revision.content):
                return reason
        for rule in self._lacking(version):
            # A rule that the file adds later is a change like any other, until a reviewer decides on it.
            is_added = (
                rule.proposal and not rule.is_decided and version.approved_at < rule.proposal.created_at
            )
            if version.withheld_for or not is_added:
                return (
                    f"It would be wrong without the rule {rule.entry.key} of {rule.origin}. Approve that "
                    "rule. If it was rejected or retired, an import with overwrite proposes it again."
                )
        return ""

    def needs_alert(self, version: Publication) -> bool:
        """Tell whether its owner hears of it in no other way, as of a review or a withheld entry."""
        return not (version.withheld_for or all(each.awaits_review for each in self._notes[version.id]))

    def _lacking(self, version: Publication) -> list[ImportedEntry]:
        return [rule for rule in self._rules[version.entry.key] if rule.entry.key not in self._approved]
