"""Where an entry comes from, and how a version of it departs from its file."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pydantic import BaseModel, Field

from governance.access import Actor
from governance.content import Content
from governance.entries.kinds import Problem
from interchange.merging import all_fields, definition, departures, file_version
from interchange.models import ImportedEntry

_LONGEST_REASON = 500


class EntryOrigin(BaseModel):
    origin: str = Field(description="The format and the name of the files, such as dbt:shop.")
    file: str
    commit: str = Field(description="Of the last import, if it is known.")
    differs: tuple[str, ...] = Field(description="The fields that are not what the file says.")
    failure: str = Field(description="Why the file's latest version cannot be imported, if it cannot.")

    @classmethod
    def of(cls, record: ImportedEntry, content: Content) -> "EntryOrigin":
        differs = () if record.failure else departures(record.stated, content)
        return cls(
            origin=record.origin,
            file=record.file,
            commit=record.commit,
            differs=differs,
            failure=record.failure,
        )


def records_of(actor: Actor, keys: Collection[str]) -> dict[str, list[ImportedEntry]]:
    """Return what each origin last said about these entries, by key."""
    found = ImportedEntry.objects.filter(workspace=actor.workspace, entry__key__in=keys).order_by("origin")
    records = defaultdict(list)
    for record in found.select_related("entry", "proposal", "withholds__entry", "withholds__source"):
        records[record.entry.key].append(record)
    return records


def followed(actor: Actor, key: str) -> list[ImportedEntry]:
    """Return the records of the origins whose files hold the entry."""
    return [record for record in records_of(actor, [key])[key] if record.is_followed]


def origins_of(actor: Actor, content: Content) -> list[EntryOrigin]:
    return [EntryOrigin.of(record, content) for record in followed(actor, content.key)]


def origin_warnings(actor: Actor, drafts: Iterable[Content]) -> dict[str, list[Problem]]:
    """Return what an author and a reviewer should know of each draft's files, by key."""
    by_key = {draft.key: draft for draft in drafts}
    warnings = defaultdict(list)
    for key, records in records_of(actor, by_key).items():
        for record in (each for each in records if each.is_followed):
            place = _place(record)
            if record.failure:
                message = f"Its version in {place} cannot be imported, so check this against it by hand."
                warnings[key].append(Problem("", message, "warning"))
            warnings[key] += [
                Problem(
                    name,
                    f"{place} has another value for {name}. Change it there too, or the citation says so.",
                    "warning",
                )
                for name in EntryOrigin.of(record, by_key[key]).differs
            ]
    return warnings


def as_in_file(record: ImportedEntry, content: Content) -> Content:
    """Return the content with the file's value in each field that the file has a say in."""
    return type(content).model_validate(all_fields(content) | file_version(record.stated, content))


def divergence(record: ImportedEntry, content: Content) -> str:
    """Return what a citation of the content has to add. It repeats none of the file's unreviewed text."""
    if not record.is_followed:
        return f"removed from {record.origin}" if record.is_leaving else ""
    if record.failure:
        return f"{record.origin} has a version that cannot be imported"
    fields = departures(record.stated, content)
    return f"differs from {record.origin} in {' and '.join(fields)}" if fields else ""


def why_withheld(record: ImportedEntry, content: Content) -> str:
    """Return why the content is out of date, or "". An edit of its labels alone does not release it."""
    if record.withholds is None or not (record.is_followed or record.is_leaving):
        return ""
    is_outdated = definition(content) == definition(record.withholds.content)
    is_as_last_read = definition(content).keys().isdisjoint(departures(record.stated, content))
    if record.dropped:
        return f"It was removed from {record.origin}." if is_outdated else ""
    if record.failure and (is_outdated or is_as_last_read):
        reason = record.failure[:_LONGEST_REASON].rstrip(".")
        return f"Its new version in {_place(record)} cannot be imported: {reason}."
    if is_outdated and not is_as_last_read:
        return f"Its new version in {_place(record)} is not approved yet."
    return ""


def _place(record: ImportedEntry) -> str:
    return f"{record.file} of {record.origin}" if record.file else record.origin
