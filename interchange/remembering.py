"""Stores what an import's files said, as the base of the next merge and the measure of what is served."""

from typing import Any
from uuid import UUID

from governance.access import Actor
from governance.database.statistics import wrote_rows
from governance.models import Batch, Entry
from interchange.bundle import Bundle
from interchange.flagging import compare_with_files
from interchange.merging import differences
from interchange.models import ImportedEntry, OriginChoices
from interchange.planning.entries import FailedEntry, ImportPlan, PlannedEntry
from interchange.reading import ParsedEntry

_UPDATED = (
    *("said", "contested", "based_on", "dropped", "proposal", "file", "commit"),
    *("failure", "withholds", "withheld_by", "guards", "has_had_commit"),
)

Update = dict[str, Any]


def changes_records(plan: ImportPlan) -> bool:
    """Return whether there is more to store than files' names and commits."""
    if plan.has_new_choice or any(not record.dropped for record in plan.dropped):
        return True
    followed = (step.decision.item for step in plan.steps if step.record and step.record.is_followed)
    if any(item.differs and item.key not in plan.flagged for item in followed):
        return True
    updates = [(step.record, update) for step in plan.steps if (update := _said(step, plan))]
    updates += [(each.record, _failure(each)) for each in plan.failed]
    return any(record is None or _alters(record, update) for record, update in updates)


def remember(actor: Actor, plan: ImportPlan, batch: Batch | None, bundle: Bundle, commit: str) -> None:
    made = dict(batch.proposals.values_list("entry__key", "id")) if batch else {}
    entry_ids = _entry_ids(actor, [step.draft.content.key for step in plan.steps if step.record is None])
    paths = {str(file) for file in bundle.files}
    version: Update = {"commit": commit} | ({"has_had_commit": True} if commit else {})
    updates = [(each.record, _failure(each) | version) for each in plan.failed]
    updates += [(each, {"dropped": True, "proposal_id": made.get(each.entry.key)}) for each in plan.dropped]
    for step in plan.steps:
        if update := _said(step, plan):
            key = step.draft.content.key
            record = step.record or ImportedEntry(
                workspace=actor.workspace, origin=step.origin, entry_id=entry_ids[key]
            )
            stands = step.decision.pending or record.is_decided
            if step.decision.said is not None:
                update["proposal_id"] = made.get(key, record.proposal_id if stands else None)
            updates.append((record, update | version | {"file": _file_of(step.draft, paths)}))
    altered = [(record, update) for record, update in updates if _alters(record, update)]
    for record, update in altered:
        for name, value in update.items():
            setattr(record, name, value)
    _save(list(dict.fromkeys(record for record, _ in altered)), plan.choices)
    compare_with_files(actor, _may_differ(plan))


def _said(step: PlannedEntry, plan: ImportPlan) -> Update:
    """Return what to store of a file's entry, if anything."""
    record, decision, content = step.record, step.decision, step.draft.content
    if decision.item.excluded and record and not record.dropped:  # so that its citation stays true
        stated = content.model_dump(mode="json", include=content.model_fields_set | record.said.keys())
        return {"contested": {name: stated[name] for name in differences(stated, record.said)}}
    is_held = content.key in plan.still_withheld
    if decision.said is None or (is_held and not (decision.content or decision.pending)):
        return {}
    return {
        "said": decision.said,
        "contested": decision.contested,
        "based_on": step.draft.based_on,
        "guards": sorted(set(step.draft.guards)),
        "dropped": False,
        "failure": "",
        "withholds_id": record.withholds_id if record and is_held else None,
    }


def _failure(failed: FailedEntry) -> Update:
    return {"failure": failed.reason, "withholds_id": failed.withholds, "withheld_by_id": failed.withheld_by}


def _may_differ(plan: ImportPlan) -> set[str]:
    """Return the keys whose flags may change, which leaves out the bulk of a large import."""
    keys = {item.key for item in plan.items if item.outcome not in ("new", "unchanged")}
    keys.update(step.draft.content.key for step in plan.steps if step.decision.pending or step.draft.guards)
    return keys | plan.flagged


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
