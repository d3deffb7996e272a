"""Which served versions an import withholds, because their files say something that it cannot import."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from uuid import UUID

from common.errors import ForbiddenError
from governance.access import Actor
from governance.models import Publication, Revision
from governance.review.authority import basis_to_manage
from governance.review.roster import Roster
from interchange.merging import shapes_numbers
from interchange.models import ImportedEntry
from interchange.planning.changes import PlannedChange
from interchange.planning.entries import FailedEntry, ImportPlan
from interchange.planning.stored import StoredEntries
from interchange.reading import Options, Skip
from interchange.report import Item, some_of


def withhold_outdated(actor: Actor, stored: StoredEntries, options: Options, plan: ImportPlan) -> None:
    failures = [
        (step.origin, Skip(item.where, item.reason, item.key, item.kind))
        for step in plan.steps
        if (item := step.decision.item).outcome == "skipped" and not item.excluded
    ]
    failures += [
        (reading.origin, skip) for reading in plan.readings for skip in reading.skips if not skip.is_unsettled
    ]
    drafted = {step.draft.content.key: step for step in plan.steps}
    sound = {key for key, step in drafted.items() if step.decision.said is not None}
    sources = {reading.origin: options.source or reading.source for reading in plan.readings}
    plan.failed = _failed_entries(actor, stored, failures, sound, sources)
    listed = {item.key: item for item in plan.items if item.outcome == "skipped"}
    for each in plan.failed:
        if each.key not in listed:
            listed[each.key] = Item(outcome="skipped", where=each.where, key=each.key, reason=each.reason)
            plan.others.append(listed[each.key])
        listed[each.key].withheld = each.is_withheld
    served = [each.key for each in plan.failed if each.needs_authority]
    if served and not plan.sources.checking:
        plan.notes.append(
            f"The old versions of these are flagged, but still served: {some_of(served)}. They are withheld "
            "when an editor imports the files with a personal token."
        )
    changes = [(step.record, step.decision) for step in plan.steps if step.record]
    _keep_withheld(actor, stored, changes, options, plan)
    plan.flagged = {key for key, found in stored.published.items() if any(each.divergence for each in found)}


def _failed_entries(
    actor: Actor,
    stored: StoredEntries,
    failures: Iterable[tuple[str, Skip]],
    sound: Collection[str],
    sources: Mapping[str, str | None],
) -> list[FailedEntry]:
    """Match each origin's skips to what it brought before. `sound` keys were imported all the same."""
    found = {}
    for origin, skip, record, revision in _outdated(stored, failures):
        # Files about different sources often share a name.
        is_about_it = not (sources[origin] and revision.source) or revision.content.source == sources[origin]
        if is_about_it and record.entry.key not in sound:
            found[record] = (skip, revision, next(iter(stored.published.get(record.entry.key, ())), None))
    failed, importer = [], actor.member.id if actor.member else None
    for record, (skip, revision, version) in found.items():
        # A withheld mark would protect nothing, so the old one stays in force.
        is_mark = getattr(revision.content, "sensitive", False)
        may_withhold = not is_mark and (version is None or not actor.agent)
        # After the same failure as last time, a version that was written to replace the old one stays served.
        is_known = record.withholds_id is not None and record.failure == skip.reason
        withholds = revision.id if may_withhold and not is_known else record.withholds_id
        is_withheld = version is not None and (withholds == revision.id or bool(version.withheld_for))
        needs_authority = not (withholds or is_mark)
        by = record.withheld_by_id if record.withholds_id or not may_withhold else importer
        failed.append(
            FailedEntry(record, skip.where, skip.reason, withholds, by, is_withheld, needs_authority)
        )
    return failed


def _keep_withheld(
    actor: Actor,
    stored: StoredEntries,
    changes: Iterable[tuple[ImportedEntry, PlannedChange]],
    options: Options,
    plan: ImportPlan,
) -> None:
    """Record the keys that can be imported again, but wait for review or for someone who may release them."""
    held = [
        (record, stored.published[record.entry.key][0], change)
        for record, change in changes
        if record.withholds_id and change.said is not None and stored.published.get(record.entry.key)
    ]
    trusted, barred = _trusted(actor, [version for _, version, _ in held]), []
    for record, version, change in held:
        is_theirs = actor.member is not None and record.withheld_by_id == actor.member.id
        if change.content or change.pending:
            plan.still_withheld.update([] if options.approve else [record.entry.key])
        elif actor.agent or not (is_theirs or version.entry_id in trusted):
            plan.still_withheld.add(record.entry.key)
            barred += [record.entry.key] if version.withheld_for else []
    if barred:
        plan.notes.append(
            f"These stay withheld, in case the files are an old copy: {some_of(barred)}. They are released "
            "by an import of whoever withheld them, or of someone who may retire them."
        )


def _outdated(
    stored: StoredEntries, failures: Iterable[tuple[str, Skip]]
) -> Iterator[tuple[str, Skip, ImportedEntry, Revision]]:
    """Yield each skip with the entries that it stands for: its own, that one's parts, and those it holds."""
    standing, parts = {}, defaultdict(list)
    for (origin, key), record in stored.records.items():
        proposed = record.proposal.head if record.proposal and record.awaits_review else None
        revision = stored.published[key][0].revision if stored.published.get(key) else proposed
        if revision and record.is_followed:
            standing[origin, key] = (record, revision)
            parts[origin, key.rpartition(".")[0]].append(key)
    for origin, skip in failures:
        own = [skip.key, *parts[origin, skip.key]] if skip.key else []
        for key in (key for key in (*own, *skip.holds) if (origin, key) in standing):
            record, revision = standing[origin, key]
            if skip.kind and key in own:
                is_meant = record.entry.kind == skip.kind
            else:
                is_meant = key == skip.key or shapes_numbers(revision.content)
            if is_meant:
                yield origin, skip, record, revision


def _trusted(actor: Actor, versions: Collection[Publication]) -> set[UUID]:
    """Return the ids of the entries that the actor may release without a review.

    Those are the entries that they may retire, and those that an approved batch of theirs brought.
    """
    if not versions:
        return set()
    theirs = Publication.objects.filter(
        entry__in=[each.entry_id for each in versions], revision__proposal__batch__author=actor.person
    ).exclude(revision__proposal__batch=None)
    trusted, roster = set(theirs.values_list("entry", flat=True)), Roster(actor.workspace)
    for version in (each for each in versions if each.entry_id not in trusted):
        with suppress(ForbiddenError):
            basis_to_manage(actor, version, roster)
            trusted.add(version.entry_id)
    return trusted
