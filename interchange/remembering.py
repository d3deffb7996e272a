"""Stores what an import's files said, as the base of the next merge and the measure of what is served."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from governance.access import Actor
from governance.database.statistics import wrote_rows
from governance.models import Batch, Entry, Proposal
from interchange.bundle import Bundle
from interchange.following import compare_with_files
from interchange.merging import differences
from interchange.models import ImportedEntry, OriginChoices
from interchange.planning.entries import ImportPlan, PlannedEntry
from interchange.reading import ParsedEntry

_DECIDED = (Proposal.State.APPROVED, Proposal.State.REJECTED)
_UPDATED = ("said", "contested", "based_on", "dropped", "proposal", "file", "commit", "failure", "withholds")

Update = dict[str, Any]


def changes_records(plan: ImportPlan) -> bool:
    """Return whether there is more to store than files' names and commits."""
    unflagged = (s for s in plan.steps if s.decision.item.differs and s.decision.item.key not in plan.flagged)
    updates = (record is None or _alters(record, update) for _, record, update in _updates(plan))
    return (
        plan.has_new_choice
        or any(unflagged)
        or any(updates)
        or any(not each.dropped for each in plan.dropped)
    )


def remember(actor: Actor, plan: ImportPlan, batch: Batch | None, bundle: Bundle, commit: str) -> None:
    made = dict(batch.proposals.values_list("entry__key", "id")) if batch else {}
    entry_ids = _entry_ids(actor, [step.draft.content.key for step in plan.steps if step.record is None])
    paths = {str(file) for file in bundle.files}
    records, to_compare = [], {each.key for each in plan.failed} | plan.flagged
    for step, record, update in _updates(plan):
        if step:
            key = step.draft.content.key
            record = record or ImportedEntry(
                workspace=actor.workspace, origin=step.origin, entry_id=entry_ids[key]
            )
            stands = step.decision.pending or (record.proposal and record.proposal.state in _DECIDED)
            update["proposal_id"] = made.get(key, record.proposal_id if stands else None)
            update["file"] = _file_of(step.draft, paths)
            if (
                step.decision.item.outcome not in ("new", "unchanged")
                or step.decision.pending
                or (step.record and key in made)
            ):
                to_compare.add(key)
        assert record is not None
        update["commit"] = commit
        if _alters(record, update):
            for name, value in update.items():
                setattr(record, name, value)
            records.append(record)
    for record in plan.dropped:
        record.dropped, record.proposal_id = True, made.get(record.entry.key)
        record.failure, record.withholds_id = "", None
        to_compare.add(record.entry.key)
    _save([*records, *plan.dropped], plan.choices)
    compare_with_files(actor, to_compare)


def _updates(plan: ImportPlan) -> Iterator[tuple[PlannedEntry | None, ImportedEntry | None, Update]]:
    """Yield each record that the files speak of, with its new values. A new entry has no record yet."""
    for step in plan.steps:
        record, decision = step.record, step.decision
        is_held = decision.item.key in plan.still_withheld
        if decision.said is not None and not (is_held and not (decision.content or decision.pending)):
            update = {
                "said": decision.said,
                "contested": decision.contested,
                "based_on": step.draft.based_on,
                "dropped": False,
                "failure": "",
                "withholds_id": record.withholds_id if record and is_held else None,
            }
            yield step, record, update
        elif decision.item.excluded and record and not record.dropped:  # so that its citation stays true
            said = step.draft.content.model_dump(mode="json")
            stated = step.draft.content.model_fields_set | record.said.keys()
            changed = differences({name: said[name] for name in said if name in stated}, record.said)
            yield step, record, {"contested": {name: said[name] for name in changed}}
    for each in plan.failed:
        yield None, each.record, {"failure": each.reason, "withholds_id": each.withholds}


def _alters(record: ImportedEntry, update: Update) -> bool:
    return any(getattr(record, name) != value for name, value in update.items())


def _entry_ids(actor: Actor, keys: list[str]) -> dict[str, UUID]:
    known = Entry.objects.filter(workspace=actor.workspace, erased_at=None, key__in=keys)
    return dict(known.values_list("key", "id"))


def _file_of(draft: ParsedEntry, paths: set[str]) -> str:
    ends = (index for index, letter in enumerate(draft.where + ",") if letter in ",:")
    return draft.file or next((draft.where[:end] for end in ends if draft.where[:end] in paths), "")


def _save(records: list[ImportedEntry], choices: list[OriginChoices]) -> None:
    ImportedEntry.objects.bulk_create(
        records,
        batch_size=2000,
        update_conflicts=True,
        unique_fields=["workspace", "origin", "entry"],
        update_fields=_UPDATED,
    )
    wrote_rows(len(records), ImportedEntry)
    OriginChoices.objects.bulk_create(
        choices,
        update_conflicts=True,
        unique_fields=["workspace", "origin"],
        update_fields=["columns", "excluded", "accepted", "skipped"],
    )
