"""What an import did, or would do."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field, computed_field

from interchange.reading import FilterKind, SheetColumn

Outcome = Literal["new", "changed", "unchanged", "retired", "skipped", "differing"]
OUTCOMES: tuple[Outcome, ...] = ("new", "changed", "retired", "differing", "unchanged", "skipped")


def some_of(names: Sequence[str], shown: int = 10) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if names[shown:] else "")


class Item(BaseModel):
    outcome: Outcome
    where: str = Field(description="The file, and the row or name in it.")
    key: str = ""
    kind: str = ""
    title: str = ""
    body: str = Field("", description="Its first 200 characters.")
    changes: tuple[str, ...] = Field((), description="The fields that change.")
    conflicts: tuple[str, ...] = Field((), description="Fields that were also edited here, and stay so.")
    new_conflicts: tuple[str, ...] = Field((), description="Those of them that the file changed just now.")
    differs: tuple[str, ...] = Field((), description="Fields in which Groundbook keeps another value.")
    invalid: bool = Field(False, description="It is skipped because it is wrong, as a missing column is.")
    was_skipped: bool = Field(False, description="The last import of its origin skipped it too.")
    withheld: bool = Field(False, description="It is skipped, and its old version is no longer served.")
    reason: str = ""
    excluded: bool = Field(False, description="A person left it out. `include` takes it again.")

    @property
    def detail(self) -> str:
        edited = [name for name in self.differs if name not in self.conflicts]
        parts = (
            ", ".join(self.changes),
            self.conflicts and f"also edited in Groundbook, and kept so: {', '.join(self.conflicts)}",
            edited and f"Groundbook has another value than the file for {', '.join(edited)}",
            self.reason.rstrip(".") if self.withheld else self.reason,
            self.withheld and "its old version is withheld",
        )
        return "; ".join(part for part in parts if part)


class ImportCounts(BaseModel):
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0

    @property
    def differs(self) -> bool:
        return bool(self.new or self.changed or self.removed)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in self if count)


class SourceReport(BaseModel):
    """A source's catalog and annotations take effect at once. They are labelled, and are not proposals."""

    name: str
    created: bool
    tables: ImportCounts = Field(description="All zero unless the files supply the catalog.")
    descriptions: ImportCounts = Field(description="Of tables and of columns.")
    keys: ImportCounts
    joins: ImportCounts
    changed: bool
    broken: tuple[str, ...] = Field((), description="Served entries that name something which it loses.")
    left_behind: tuple[str, ...] = Field((), description="Tables that the project has stopped building.")
    lost_marks: tuple[str, ...] = Field((), description="Sensitive columns that are no longer protected.")
    unfollowed: tuple[str, ...] = Field((), description="Where sensitive marks could not be followed.")

    @property
    def tallies(self) -> list[tuple[str, ImportCounts]]:
        return [(name, value) for name, value in self if isinstance(value, ImportCounts) and str(value)]


class Exposure(BaseModel):
    """New entries that every member would see, though the files are about a restricted source."""

    source: str
    keys: list[str]

    def __str__(self) -> str:
        keys = some_of(self.keys)
        return f"{self.source} is restricted, but every member would see these, which name no source: {keys}."


class LostFilter(BaseModel):
    """An access filter or an always-on filter of the files, which Groundbook will not apply."""

    kind: FilterKind
    where: str
    reason: str
    accepted: bool = Field(description="An admin has let the import go ahead without it.")

    def __str__(self) -> str:
        return f"{self.where}: this {self.kind} filter is not applied: {self.reason.rstrip('.')}."


class Report(BaseModel):
    formats: list[str]
    applied: bool = Field(description="False for a preview.")
    approved: bool = Field(description="Whether the changes are served without further review.")
    batch: UUID | None = Field(description="The proposals, if any were made.")
    withdrawn: int = Field(description="Open proposals of an earlier import that this one makes needless.")
    sources: list[SourceReport]
    items: list[Item]
    notes: list[str]
    exposure: Exposure | None = Field(None, description="To import, answer it with `sourceless`.")
    columns: list[SheetColumn] = []
    lost_filters: list[LostFilter] = []
    refusals: list[str] = Field([], description="Why the files cannot be imported with these options.")
    updates_origins: bool = Field(False, description="It changes what is remembered, flagged or withheld.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def counts(self) -> dict[Outcome, int]:
        """How many items have each outcome. `differing` is left out when none has it."""
        counted = Counter(item.outcome for item in self.items)
        return {
            outcome: counted[outcome] for outcome in OUTCOMES if counted[outcome] or outcome != "differing"
        }

    @property
    def changes_anything(self) -> bool:
        entries = any(item.outcome in ("new", "changed", "retired") for item in self.items)
        sources = any(source.changed for source in self.sources)
        return entries or sources or self.withdrawn > 0 or self.updates_origins
