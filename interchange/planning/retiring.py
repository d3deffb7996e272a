"""Which entries are retired, because their files no longer hold them."""

from collections.abc import Iterator, Sequence

from governance.access import Actor
from governance.content import Content
from governance.entries.inspection import ContentInspector
from interchange.formats.markdown.layout import file_stem
from interchange.models import ImportedEntry
from interchange.planning.entries import ImportPlan
from interchange.planning.stored import StoredEntries
from interchange.reading import Options, Reading
from interchange.report import Item
from knowledge.row_expressions import RowExpression


def retire_dropped(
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
        is_proposed_again = options.approve if proposal else record and record.is_leaving
        if (
            key in present
            or key.rpartition(".")[0] in unread
            or (record and record.dropped and not is_proposed_again)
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


def _row_expressions_under(actor: Actor, skipped: set[str], stored: StoredEntries) -> Iterator[str]:
    """Yield the dimensions and segments that these entries or their parts use, and that so have to stay."""
    live = {key: versions[0].content for key, versions in stored.published.items()}
    users = [key for key in live if key in skipped or key.rpartition(".")[0] in skipped]
    inspector = ContentInspector(actor, [live[key] for key in users])
    for key in users:
        used = (target.key for target in inspector.inspect(key).entry_targets)
        yield from (each for each in used if isinstance(live.get(each), RowExpression))


def _is_among(texts: set[str], content: Content, record: ImportedEntry | None) -> bool:
    """Tell whether the texts hold any of the names that a row or a page gives this entry."""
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
