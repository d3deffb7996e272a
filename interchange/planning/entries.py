"""From what the files say to the entries that are proposed, retired and withdrawn."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from common.errors import InvalidError, TooLargeError
from governance.access import Actor
from governance.content import Content
from governance.entries.inspection import ContentInspector
from governance.models import Proposal
from governance.review.roster import Roster
from interchange.formats.markdown.layout import file_stem
from interchange.models import ImportedEntry, OriginChoices
from interchange.planning.changes import PlannedChange, decide
from interchange.planning.choices import ImportChoices
from interchange.planning.keys import keep_kinds_apart
from interchange.planning.sources import SourcesPlan
from interchange.planning.stored import StoredEntries, kinds_of
from interchange.planning.withholding import FailedEntry, failed_entries, still_withheld
from interchange.reading import MAX_ENTRIES, MAX_ERRORS, FilterKind, Options, ParsedEntry, Reading, Skip
from interchange.report import Item, LostFilter, some_of
from knowledge.content import DictionaryEntry
from knowledge.row_expressions import RowExpression
from sql_analysis.catalog import Catalog

Progress = Callable[[str, int, int], None]  # the step, how many of its items are done, and of how many


@dataclass(frozen=True)
class PlannedEntry:
    origin: str
    draft: ParsedEntry
    decision: PlannedChange
    record: ImportedEntry | None

    def skipped(self, reason: str, *, excluded: bool = False, invalid: bool = False) -> "PlannedEntry":
        update = {"outcome": "skipped", "reason": reason, "excluded": excluded, "invalid": invalid}
        update |= dict.fromkeys(("changes", "conflicts", "new_conflicts", "differs"), ())
        return replace(self, decision=PlannedChange(self.decision.item.model_copy(update=update)))


@dataclass
class ImportPlan:
    readings: Sequence[Reading]
    sources: SourcesPlan
    steps: list[PlannedEntry] = field(default_factory=list)
    dropped: list[ImportedEntry] = field(default_factory=list)
    retire: list[str] = field(default_factory=list)
    withdraw: list[Proposal] = field(default_factory=list)
    others: list[Item] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost_filters: list[LostFilter] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    choices: list[OriginChoices] = field(default_factory=list)
    has_new_choice: bool = False
    failed: list[FailedEntry] = field(default_factory=list)
    still_withheld: set[str] = field(default_factory=set)  # keys that are importable, and not yet released
    flagged: set[str] = field(default_factory=set)  # keys whose served versions are flagged already

    @property
    def withhold(self) -> dict[str, str]:
        """Return why, for each key that this import withholds and the last one did not."""
        return {
            each.key: each.reason for each in self.failed if each.is_withheld and not each.record.withholds_id
        }

    @property
    def contents(self) -> list[Content]:
        return [step.decision.content for step in self.steps if step.decision.content]

    @property
    def items(self) -> list[Item]:
        return [*(step.decision.item for step in self.steps), *self.others]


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
    _skip_excluded(plan, choices)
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
    plan.choices = list(choices.changed(readings, lost, _mark_skipped_before(plan, choices)))
    plan.has_new_choice = choices.has_new_choice
    for step in plan.steps:
        is_replaced = step.decision.item.outcome != "skipped" and step.decision.pending is None
        if is_replaced and step.record and step.record.proposal and step.record.proposal.is_open:
            plan.withdraw.append(step.record.proposal)
    _retire_dropped(actor, readings, stored, options, plan)
    _withhold_outdated(actor, stored, options, plan)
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
    """With owners as the workspace names them, and a source where one is needed and evident."""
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


def _refuse_moves(plan: ImportPlan) -> None:
    """Refuse the whole import: files about another source, such as a dev target's, hold other changes too."""
    if staying := [step.decision for step in plan.steps if step.decision.stays_on]:
        keys, sources = [each.item.key for each in staying], sorted({each.stays_on for each in staying})
        plan.refusals.append(
            f"These files would move entries from {some_of(sources)} to another source: {some_of(keys)}. "
            "Name the source that they are about, or set move to move them. For a dev or staging copy, add "
            "an environment to the source. For other files of the same name, give a name."
        )


def _skip_excluded(plan: ImportPlan, choices: ImportChoices) -> None:
    excluded = {(reading.origin, key) for reading in plan.readings for key in choices.excluded(reading)}
    for index, step in enumerate(plan.steps):
        if (step.origin, step.draft.content.key) in excluded:
            plan.steps[index] = step.skipped("it was left out by choice", excluded=True)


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


def _skip_unguarded(plan: ImportPlan) -> bool:
    """Skip what would be wrong without a filter that is skipped. Return whether there was any."""
    guards = [skip for reading in plan.readings for skip in reading.skips]
    rules = [step.draft for step in plan.steps if step.decision.item.outcome == "skipped"]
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
        content, item = step.draft.content, step.decision.item
        if item.outcome == "skipped" and isinstance(content, DictionaryEntry) and content.required_filter:
            lost.append(
                (step.origin, "access" if content.is_policy else "always-on", item.where, item.reason)
            )
    for origin, kind, where, reason in lost:
        accepted = kind == "access" and choices.accepts(origin, where)
        yield origin, LostFilter(kind=kind, where=where, reason=reason, accepted=accepted)


def _skip_unsound(actor: Actor, plan: ImportPlan, progress: Progress) -> None:
    """An entry that could never be approved is skipped, and then so is whatever is built on it."""
    pending = [step.decision.pending for step in plan.steps if step.decision.pending]
    doubted = [index for index, step in enumerate(plan.steps) if step.decision.content]
    # Whatever else the workspace holds under such a key is not what these files build on.
    lost = {item.key for item in plan.items if item.outcome == "skipped" and item.kind}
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


def _retire_dropped(
    actor: Actor, readings: Sequence[Reading], stored: StoredEntries, options: Options, plan: ImportPlan
) -> None:
    present = {item.key for item in plan.items}
    unread = {
        item.key for item in plan.items if item.outcome == "skipped" and item.key
    }  # their parts stay too
    present.update(key for reading in readings for skip in reading.skips for key in skip.holds)
    present.update(_row_expressions_under(actor, unread, stored))
    by_origin = {reading.origin: reading for reading in readings}
    drafted = {(step.origin, step.draft.content.source) for step in plan.steps}
    for origin, key, record in _formerly(readings, stored):
        proposal = record.proposal if record and record.proposal and record.proposal.is_open else None
        if (
            key in present
            or key.rpartition(".")[0] in unread
            or (record and record.dropped and not (proposal and options.approve))
        ):
            continue
        published = stored.published.get(key)
        version = published[0].revision if published else proposal and proposal.head
        reading, source = by_origin[origin], version.content.source if version else None
        # Files about different sources often share a name, as every semantic_manifest.json does.
        if (
            source
            and (options.source or reading.source or source) != source
            and (origin, source) not in drafted
        ):
            continue
        if key in stored.held_elsewhere:  # it is retired when the last of its origins drops it
            plan.dropped += [record] if record else []
            continue
        present.add(key)
        where = origin.partition(":")[2]
        if version and _is_among(reading.unread_texts, version.content, record):
            reason = "it is in a sheet or page that was not read, so it stays as it is"
            plan.others.append(Item(outcome="skipped", where=where, key=key, reason=reason))
            continue
        plan.withdraw += [proposal] if proposal else []
        if published:
            plan.retire.append(key)
            record = record or ImportedEntry(
                workspace_id=published[0].workspace_id, origin=origin, entry=published[0].entry, said={}
            )
        plan.dropped += [record] if record else []
        if version:
            reason = "" if published else "its open proposal is withdrawn"
            kind = version.entry.kind
            plan.others.append(
                Item(outcome="retired", where=where, key=key, kind=kind, title=version.title, reason=reason)
            )


def _withhold_outdated(actor: Actor, stored: StoredEntries, options: Options, plan: ImportPlan) -> None:
    failures = [
        (step.origin, Skip(item.where, item.reason, item.key, item.kind))
        for step in plan.steps
        if (item := step.decision.item).outcome == "skipped" and not item.excluded
    ]
    failures += [(reading.origin, skip) for reading in plan.readings for skip in reading.skips]
    drafted = {step.draft.content.key: step for step in plan.steps}
    sound = {key for key, step in drafted.items() if step.decision.said is not None}
    sources = {reading.origin: options.source or reading.source for reading in plan.readings}
    plan.failed = failed_entries(actor, stored, failures, sound, sources)
    listed = {item.key: item for item in plan.items if item.outcome == "skipped"}
    for each in plan.failed:
        if each.key not in listed:
            listed[each.key] = Item(outcome="skipped", where=each.where, key=each.key, reason=each.reason)
            plan.others.append(listed[each.key])
        listed[each.key].withheld = each.is_withheld
    if served := [each.key for each in plan.failed if each.needs_authority]:
        plan.notes.append(
            f"The old versions of these are flagged, but still served: {some_of(served)}. They are withheld "
            "by an import of whoever imported them before, or of someone who may retire them."
        )
    changes = [(step.record, step.decision) for step in plan.steps if step.record]
    plan.still_withheld = still_withheld(actor, stored, changes, options)
    plan.flagged = {key for key, found in stored.published.items() if any(each.divergence for each in found)}


def _row_expressions_under(actor: Actor, skipped: set[str], stored: StoredEntries) -> Iterator[str]:
    """Yield the dimensions and segments that these entries or their parts use, and that so have to stay."""
    live = {key: versions[0].content for key, versions in stored.published.items()}
    users = [key for key in live if key in skipped or key.rpartition(".")[0] in skipped]
    inspector = ContentInspector(actor, [live[key] for key in users])
    for key in users:
        used = (target.key for target in inspector.inspect(key).entry_targets)
        yield from (each for each in used if isinstance(live.get(each), RowExpression))


def _is_among(texts: set[str], content: Content, record: ImportedEntry | None) -> bool:
    """By any of the names that a row or a page gives its entry."""
    said = content.model_dump(include={"title", "body", "table", "column"}) | (record.said if record else {})
    names = (content.key, file_stem(content.key), said["title"], said["body"])
    if any(name.casefold() in texts for name in names if name):
        return True
    table, column = ((said.get(name) or "").casefold() for name in ("table", "column"))
    return bool(column) and column in texts and not texts.isdisjoint({table, table.rpartition(".")[2]})


def _formerly(
    readings: Sequence[Reading], stored: StoredEntries
) -> Iterator[tuple[str, str, ImportedEntry | None]]:
    yield from ((origin, key, record) for (origin, key), record in sorted(stored.records.items()))
    for reading in readings:
        unknown = (key for key in sorted(reading.listed_keys) if (reading.origin, key) not in stored.records)
        yield from ((reading.origin, key, None) for key in unknown)
