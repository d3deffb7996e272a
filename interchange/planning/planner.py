"""From what the files say to the plan of their import."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from common.errors import InvalidError, TooLargeError
from governance.access import Actor
from governance.content import Content
from governance.models import Proposal
from governance.review.roster import Roster
from interchange.planning.changes import decide
from interchange.planning.choices import ImportChoices
from interchange.planning.entries import ImportPlan, PlannedEntry, Progress
from interchange.planning.keys import keep_kinds_apart
from interchange.planning.retiring import retire_dropped
from interchange.planning.skipping import skip_and_refuse
from interchange.planning.sources import SourcesPlan
from interchange.planning.stored import StoredEntries, kinds_of
from interchange.planning.withholding import withhold_outdated
from interchange.reading import MAX_ENTRIES, MAX_ERRORS, Options, ParsedEntry, Reading
from interchange.report import Item
from sql_analysis.catalog import Catalog


def make_plan(
    actor: Actor,
    readings: Sequence[Reading],
    sources: SourcesPlan,
    choices: ImportChoices,
    options: Options,
    progress: Progress,
) -> ImportPlan:
    plan = ImportPlan(readings, sources)
    for reading in readings:
        plan.others += [
            Item(outcome="skipped", where=s.where, key=s.key, kind=s.kind, reason=s.reason, invalid=s.invalid)
            for s in reading.skips
        ]
    source = options.source or _evident_source(readings, sources)

    def catalog_of(content: Content) -> Catalog | None:
        held = sources.catalog(content.source or source or "")
        return held[0] if held else None

    drafted = {draft.content.key for reading in readings for draft in reading.drafts}
    keep_kinds_apart(readings, kinds_of(actor, drafted), catalog_of)
    drafts = _completed(actor, _distinct(readings, plan), source, plan)
    stored = StoredEntries(actor, readings, [draft for _, draft in drafts])
    for done, (origin, draft) in enumerate(drafts, 1):
        record = stored.records.get((origin, draft.content.key))
        plan.steps.append(
            PlannedEntry(origin, draft, decide(draft, stored.entry(draft, record), options), record)
        )
        progress("Comparing", done, len(drafts))
    skip_and_refuse(actor, plan, stored, choices, progress)
    for step in plan.steps:
        is_replaced = step.decision.item.outcome != "skipped" and step.decision.pending is None
        if is_replaced and step.record and step.record.proposal and step.record.proposal.is_open:
            plan.withdraw.append(step.record.proposal)
    retire_dropped(actor, readings, stored, options, plan)
    withhold_outdated(actor, stored, options, plan)
    if others := [each for each in plan.withdraw if not _may_withdraw(actor, each)]:
        plan.withdraw = [each for each in plan.withdraw if _may_withdraw(actor, each)]
        keys = ", ".join(each.entry.key for each in others[:20])
        plan.notes.append(f"Someone else's earlier import stays open for review, and is outdated: {keys}.")
    return plan


def _evident_source(readings: Sequence[Reading], sources: SourcesPlan) -> str | None:
    """The only one that the files describe, or else the workspace's only one."""
    names = {source.name for reading in readings for source in reading.sources} or set(sources.names())
    return names.pop() if len(names) == 1 else None


def _may_withdraw(actor: Actor, proposal: Proposal) -> bool:
    is_author = actor.person is not None and proposal.author_id == actor.person.id
    return actor.is_admin or (is_author and actor.agent in ("", proposal.head.agent))


def _distinct(readings: Sequence[Reading], plan: ImportPlan) -> list[tuple[str, ParsedEntry]]:
    first: dict[str, tuple[str, ParsedEntry]] = {}
    errors = []
    for origin, draft in ((reading.origin, draft) for reading in readings for draft in reading.drafts):
        key = draft.content.key
        _, earlier = first.setdefault(key, (origin, draft))
        if earlier is not draft and earlier.content == draft.content:
            plan.others.append(
                Item(outcome="skipped", where=draft.where, reason=f"it repeats {earlier.where}")
            )
        elif earlier is not draft:
            errors.append(
                f"{draft.where}: {key} is defined differently in {earlier.where}. Give one another key."
            )
    if errors:
        raise InvalidError("\n".join(errors[:MAX_ERRORS]))
    if len(first) > MAX_ENTRIES:
        raise TooLargeError(f"One import takes up to {MAX_ENTRIES:,} entries.")
    return list(first.values())


def _completed(
    actor: Actor, drafts: list[tuple[str, ParsedEntry]], source: str | None, plan: ImportPlan
) -> list[tuple[str, ParsedEntry]]:
    """Return the drafts with the workspace's names for owners, and a source where one is evident."""
    roster = Roster(actor.workspace)
    unknown_owners: Counter[str] = Counter()
    completed = []
    for origin, draft in drafts:
        content, update = draft.content, {}
        if content.owner:
            names = (name.removeprefix("@") for name in (content.owner, *draft.other_owners))
            owner = next((found.name for name in names if (found := roster.find(name))), None)
            update["owner"] = owner
            unknown_owners.update([] if owner else [content.owner])
        if not content.source and (getattr(content, "table", None) or getattr(content, "sql", None)):
            update["source"] = source
        completed.append((origin, replace(draft, content=content.model_copy(update=update))))
    if unknown_owners:
        names_and_counts = ", ".join(f"{name} ({count})" for name, count in unknown_owners.most_common(20))
        plan.notes.append(
            f"These owners are no member or team. Add them and import again: {names_and_counts}."
        )
    return completed
