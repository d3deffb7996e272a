"""Which of a plan's entries are skipped, and what refuses the whole import."""

from collections.abc import Iterator
from dataclasses import replace

from governance.access import Actor
from governance.entries.inspection import ContentInspector
from interchange.planning.choices import ImportChoices
from interchange.planning.entries import ImportPlan, Progress
from interchange.planning.stored import StoredEntries
from interchange.reading import FilterKind
from interchange.report import LostFilter, some_of
from querying.rule_building import written_rule


def skip_and_refuse(
    actor: Actor, plan: ImportPlan, stored: StoredEntries, choices: ImportChoices, progress: Progress
) -> None:
    _skip_excluded(plan, stored, choices)
    _refuse_moves(plan)
    _skip_unsound(actor, plan, progress)
    while _skip_unguarded(plan):
        _skip_unsound(actor, plan, progress)
    lost = list(_lost_filters(plan, choices))
    plan.lost_filters = [each for _, each in lost]
    plan.refusals += [
        f"{each} Members would see the rows that it hides. Write a row policy in its place, and then have "
        "an admin import with accept_lost_filters."
        for each in plan.lost_filters
        if each.kind == "access" and not each.accepted
    ]
    plan.choices = list(choices.changed(plan.readings, lost, _mark_skipped_before(plan, choices)))
    plan.has_new_choice = choices.has_new_choice


def _skip_excluded(plan: ImportPlan, stored: StoredEntries, choices: ImportChoices) -> None:
    excluded = {(reading.origin, key) for reading in plan.readings for key in choices.excluded(reading)}
    for index, step in enumerate(plan.steps):
        if (step.origin, step.draft.content.key) in excluded:
            stands = step.record is not None and bool(stored.published.get(step.draft.content.key))
            plan.steps[index] = replace(
                step.skipped("it was left out by choice", excluded=True), stands=stands
            )


def _refuse_moves(plan: ImportPlan) -> None:
    """Refuse the whole import: files about another source, such as a dev target's, hold other changes too."""
    if staying := [step.decision for step in plan.steps if step.decision.stays_on]:
        keys, sources = [each.item.key for each in staying], sorted({each.stays_on for each in staying})
        plan.refusals.append(
            f"These files would move entries from {some_of(sources)} to another source: {some_of(keys)}. "
            "Name the source that they are about, or set move to move them. For a dev or staging copy, add "
            "an environment to the source. For other files of the same name, give a name."
        )


def _skip_unsound(actor: Actor, plan: ImportPlan, progress: Progress) -> None:
    """An entry that could never be approved is skipped, and then so is whatever is built on it."""
    pending = [step.decision.pending for step in plan.steps if step.decision.pending]
    doubted = [index for index, step in enumerate(plan.steps) if step.decision.content]
    # Whatever else the workspace holds under such a key is not what these files build on.
    lost = {item.key for item in plan.items if item.outcome == "skipped" and item.kind}
    lost -= {step.draft.content.key for step in plan.steps if step.stands}
    sources = plan.sources.planned() if doubted else []
    while doubted:
        inspector = ContentInspector(actor, [*pending, *plan.contents], sources)
        referring, skipped = {}, set()
        for done, index in enumerate(doubted, 1):
            step = plan.steps[index]
            inspection = inspector.inspect(step.draft.content.key)
            causes = [f"{e.field}: {e.message}" if e.field else e.message for e in inspection.errors[:3]]
            bases = lost.intersection(t.key for t in inspection.entry_targets if t.relation == "builds_on")
            if reason := f"it is built on {min(bases)}, which is skipped" if bases else " ".join(causes):
                plan.steps[index] = step.skipped(reason, invalid=not bases)
                skipped.add(step.draft.content.key)
            elif inspection.entry_targets:
                referring[index] = inspection.entry_targets
            progress("Checking", done, len(doubted))
        lost |= skipped
        doubted = (
            list(referring) if any(t.key in skipped for each in referring.values() for t in each) else []
        )


def _skip_unguarded(plan: ImportPlan) -> bool:
    """Skip what would be wrong without a filter that is skipped. Return whether there was any."""
    guards = [skip for reading in plan.readings for skip in reading.skips]
    rules = [step.draft for step in plan.steps if step.is_lost]
    unguarded = {key: each.where for found in (guards, rules) for each in found for key in each.guards}
    found = False
    for index, step in enumerate(plan.steps):
        if (where := unguarded.get(step.draft.content.key)) and step.decision.item.outcome != "skipped":
            plan.steps[index] = step.skipped(f"it would be wrong without the filter of {where}")
            found = True
    return found


def _lost_filters(plan: ImportPlan, choices: ImportChoices) -> Iterator[tuple[str, LostFilter]]:
    """Yield, with its origin, each filter that a reader could not keep or whose entry is skipped."""
    lost: list[tuple[str, FilterKind, str, str]] = [
        (reading.origin, skip.lost_filter, skip.where, skip.reason)
        for reading in plan.readings
        for skip in reading.skips
        if skip.lost_filter
    ]
    for step in plan.steps:
        if step.is_lost and (written := written_rule(step.draft.content, 0)):
            kind: FilterKind = "access" if written.rule.is_policy else "always-on"
            lost.append((step.origin, kind, step.draft.where, step.decision.item.reason))
    for origin, kind, where, reason in lost:
        accepted = kind == "access" and choices.accepts(origin, where)
        yield origin, LostFilter(kind=kind, where=where, reason=reason, accepted=accepted)


def _mark_skipped_before(plan: ImportPlan, choices: ImportChoices) -> dict[str, set[str]]:
    """Mark the items that the last import skipped too, and return each origin's skipped keys."""
    skipped: dict[str, set[str]] = {reading.origin: set() for reading in plan.readings}
    for reading in plan.readings:
        skipped[reading.origin].update(skip.key for skip in reading.skips if skip.key)
    for step in (step for step in plan.steps if step.decision.item.outcome == "skipped"):
        skipped[step.origin].add(step.draft.content.key)
    again = {key for origin, keys in skipped.items() for key in keys & choices.skipped_before(origin)}
    for item in plan.items:
        item.was_skipped = item.outcome == "skipped" and item.key in again
    return skipped
