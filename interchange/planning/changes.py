"""What to propose for one entry of a file, given what became of it since it was last imported or exported."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from common.merging import Fields
from governance.content import Content
from interchange.documents import explain
from interchange.merging import all_fields, departures, differences, exported_base, file_version, merge
from interchange.reading import Options, ParsedEntry
from interchange.report import Item, Outcome


@dataclass(frozen=True)
class LastImport:
    """The last import of the entry from the same origin."""

    said: Fields
    based_on: str = ""
    state: str = ""  # of the proposal that it made, if any
    proposed: Content | None = None  # that proposal's head, with any revisions since
    replaced: Content | None = None  # and its base
    contested: Fields = field(default_factory=dict)

    @property
    def is_pending(self) -> bool:
        return self.state in ("pending", "changes-requested")


@dataclass(frozen=True)
class StoredEntry:
    kind: str = ""  # of the entry that has the key, if one does
    live: Content | None = None
    earlier: LastImport | None = None
    versions: Sequence[Content] = ()  # approved ones, where an export's base is looked for


@dataclass(frozen=True)
class PlannedChange:
    item: Item
    content: Content | None = None  # to propose
    said: Fields | None = None  # to remember as the next base
    pending: Content | None = None  # as an earlier import proposed it
    contested: Fields = field(default_factory=dict)  # the file's values of the fields in conflict
    stays_on: str = ""  # the source from which the file would move it, unasked


def decide(draft: ParsedEntry, stored: StoredEntry, options: Options) -> PlannedChange:
    content, live, earlier = draft.content, stored.live, stored.earlier
    said = content.model_dump(mode="json", include=content.model_fields_set)

    def item(outcome: Outcome, **details: Any) -> Item:
        return Item(
            outcome=outcome,
            where=draft.where,
            key=content.key,
            kind=content.kind,
            title=content.title,
            body=content.body[:200],
            **details,
        )

    if clash := _clash(content, stored, options):
        return PlannedChange(item("skipped", reason=clash))
    current = _current(stored)
    base = _base(draft, stored, current)
    incoming = _incoming(content, base)
    if current is None:
        if base is not None and not differences(incoming, base) and not options.overwrite:
            return PlannedChange(
                item("unchanged", reason="it was rejected or retired, and stays so"), said=said
            )
        return PlannedChange(item("new"), content, said)

    if options.overwrite and live:
        incoming = {**file_version(said, live), **incoming}
    declined = earlier.replaced if earlier and earlier.state == "rejected" else None
    merged = merge(
        base or current,
        incoming,
        current,
        all_fields(declined) if declined else {},
        overwrite=options.overwrite,
    )
    contested = {name: incoming[name] for name in merged.conflicts}
    said |= {name: (base or current)[name] for name in contested}  # so that it is reported again
    try:
        result = type(content).model_validate({**current, **merged.changes})
    except ValidationError as error:
        return PlannedChange(
            item("skipped", reason=f"it does not fit the edits made in Groundbook: {explain(error)}")
        )
    if current["source"] and result.source not in (None, current["source"]) and not options.move:
        reason = f"it would move from {current['source']} to {result.source}"
        return PlannedChange(item("skipped", reason=reason), stays_on=current["source"])
    changes = differences(all_fields(result), all_fields(live)) if live else ()
    kept = {
        "conflicts": merged.conflicts,
        "new_conflicts": differences(contested, earlier.contested) if earlier else merged.conflicts,
        "differs": departures(said | contested, result),
    }
    still: Outcome = "differing" if kept["differs"] else "unchanged"
    if earlier and earlier.is_pending and not (merged.changes or options.approve):
        return PlannedChange(item(still, reason="it awaits review", **kept), None, said, result, contested)
    if live and not changes:
        return PlannedChange(item(still, **kept), said=said, contested=contested)
    proposed = item("changed" if live else "new", changes=changes, **kept)
    return PlannedChange(proposed, result, said, contested=contested)


def _clash(content: Content, stored: StoredEntry, options: Options) -> str:
    if stored.kind not in ("", content.kind):
        return f"its key belongs to a {stored.kind} entry. Give it another"
    theirs = stored.live.source if stored.live and not (stored.earlier or stored.versions) else None
    if theirs and content.source not in (None, theirs) and not options.move:
        return f"its key belongs to an entry about {theirs}. Give it another"
    return ""


def _current(stored: StoredEntry) -> Fields | None:
    """The live version, with what this origin's open proposal would change."""
    live, earlier = stored.live, stored.earlier
    if not (earlier and earlier.is_pending and earlier.proposed):
        return all_fields(live) if live else None
    proposed = all_fields(earlier.proposed)
    if live is None:
        return proposed
    now = all_fields(live)
    then = all_fields(earlier.replaced) if earlier.replaced else now
    if proposed["owner"] is None:
        del proposed["owner"]
    return now | merge(then, proposed, now, {}, overwrite=False).changes


def _base(draft: ParsedEntry, stored: StoredEntry, current: Fields | None) -> Fields | None:
    """What the file said when it last agreed with the workspace."""
    earlier = stored.earlier
    if draft.based_on and not (earlier and earlier.based_on == draft.based_on):
        stated = all_fields(draft.content)
        if exported := exported_base(draft.based_on, draft.content, current or stated, stored.versions):
            return exported
    if earlier is None:
        return None
    blank = type(draft.content).model_construct(kind=draft.content.kind, key="", title="")
    said = all_fields(blank) | dict(earlier.said)
    if earlier.state != "withdrawn":
        return said
    if not (earlier.proposed and earlier.replaced):
        return None
    before = all_fields(earlier.replaced)  # a withdrawn import is as if it had not been made
    return said | {name: before[name] for name in differences(all_fields(earlier.proposed), before)}


def _incoming(content: Content, base: Fields | None) -> Fields:
    """The fields that the file has a say in: those that it states, or has stopped stating."""
    fields = all_fields(content)
    stated = content.model_fields_set | set(differences(fields, base) if base else ())
    return {name: value for name, value in fields.items() if name in stated and (value or name != "owner")}
