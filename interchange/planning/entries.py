"""The plan of an import: what it would propose, retire, withdraw and withhold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from governance.content import Content
from governance.models import Proposal
from interchange.models import ImportedEntry, OriginChoices
from interchange.planning.changes import PlannedChange
from interchange.planning.sources import SourcesPlan
from interchange.reading import ParsedEntry, Reading
from interchange.report import Item, LostFilter

Progress = Callable[[str, int, int], None]  # the step, how many of its items are done, and of how many


@dataclass(frozen=True)
class PlannedEntry:
    origin: str
    draft: ParsedEntry
    decision: PlannedChange
    record: ImportedEntry | None
    stands: bool = False  # it is left out, and its approved version serves in its place

    @property
    def is_lost(self) -> bool:
        return self.decision.item.outcome == "skipped" and not self.stands

    def skipped(self, reason: str, *, excluded: bool = False, invalid: bool = False) -> "PlannedEntry":
        update = {"outcome": "skipped", "reason": reason, "excluded": excluded, "invalid": invalid}
        update |= dict.fromkeys(("changes", "conflicts", "new_conflicts", "differs"), ())
        return replace(self, decision=PlannedChange(self.decision.item.model_copy(update=update)))


@dataclass(frozen=True)
class FailedEntry:
    """An approved or proposed entry whose file now holds a version that cannot be imported."""

    record: ImportedEntry
    where: str
    reason: str
    withholds: UUID | None  # the revision that is out of date
    withheld_by: UUID | None  # the member whose import first withheld it
    is_withheld: bool  # its definition is still that revision's
    needs_authority: bool  # it would be withheld, had a person imported the file

    @property
    def key(self) -> str:
        return self.record.entry.key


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
