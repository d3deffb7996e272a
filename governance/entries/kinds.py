"""What a kind of entry must provide, and the registry of kinds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from governance.content import Content, schemas
from governance.entries.lookup import Lookup

C = TypeVar("C", bound=Content)


@dataclass(frozen=True, slots=True, order=True)
class SchemaTarget:
    """A table, or one of its columns, spelled as the catalog spells it."""

    source: str
    database: str
    schema: str
    table: str
    column: str = ""

    def __str__(self) -> str:
        return ".".join(part for part in (self.database, self.schema, self.table, self.column) if part)


@dataclass(frozen=True, slots=True, order=True)
class EntryTarget:
    """Another entry. Only `builds_on` withholds this entry while that one is not served."""

    key: str
    relation: Literal["builds_on", "corrects", "explains"]


@dataclass(frozen=True, slots=True)
class Problem:
    """An error stops approval; a warning is shown to the author and the reviewer."""

    field: str
    message: str
    severity: Literal["error", "warning"] = "error"
    spares_reviewed: bool = False  # what was reviewed elsewhere comes in with it, and its kind guards its use


@dataclass(frozen=True, slots=True)
class Inspection:
    schema_targets: frozenset[SchemaTarget] = frozenset()
    entry_targets: frozenset[EntryTarget] = frozenset()
    problems: tuple[Problem, ...] = ()
    about_schema: bool = False  # due for review when its table changes, not by the calendar

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


@dataclass(frozen=True, slots=True)
class FieldGroup:
    """A section of the editor. A folded one opens when it has a value, or one of its topics is chosen."""

    title: str
    fields: tuple[str, ...]
    folded: bool = False
    topics: tuple[str, ...] = ()


def field_group(title: str, fields: str, *, folded: bool = False, topics: str = "") -> FieldGroup:
    return FieldGroup(title, tuple(fields.split()), folded or bool(topics), tuple(topics.split()))


class Kind(ABC, Generic[C]):
    """Everything that differs between kinds. Review, ownership and expiry are the same for all."""

    name: str
    label: str
    folder: str  # in a Markdown export
    schema: type[C]
    schema_version = 1

    is_computed = False  # it yields a number: people ask for it by its key, and its joins follow the catalog
    needs_tables = False  # it is of no use in a context without its tables
    describes_schema = False  # its words count toward finding its tables
    has_outcomes = False  # agents report whether it worked

    # For the console. Fields that no group names come last in the editor.
    icon = "description"  # one of the Material Symbols
    field_groups: tuple[FieldGroup, ...] = (field_group("What it is", "title body synonyms source"),)
    field_labels: Mapping[str, str] = {}  # where a field's name is not its label
    preview_template = ""  # shown beside a draft and a proposal

    @abstractmethod
    def inspect(self, content: C, lookup: Lookup) -> Inspection:
        """Resolve what the content names. Unknown sources, unknown entries and cycles are checked for it."""

    @abstractmethod
    def rewrite(self, content: C, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]) -> C:
        """The same meaning after tables or columns were renamed."""

    @abstractmethod
    def search_text(self, content: C) -> str:
        """What to match beside the title and synonyms."""

    @abstractmethod
    def render(self, content: C, lookup: Lookup) -> str:
        """Markdown for an agent, without the title and citation."""

    def outline(self, content: C) -> str:
        """Return Markdown to serve where `render` would crowd a context. With none, that is served."""
        return ""

    def with_former_types(self, content: C, lookup: Lookup, types: Mapping[SchemaTarget, str]) -> C:
        """Return the same meaning after columns that had these types got others."""
        return content

    def would_change_if_approved_again(self, content: C, lookup: Lookup) -> bool:
        """Return whether the live content, approved today, would mean something else than it does."""
        return False

    def calendar_use(self, content: C, lookup: Lookup) -> Mapping[str, str]:
        """For each setting of the workspace's calendar that it depends on, what a change would alter."""
        return {}

    def rename_entries(self, content: C, keys: Mapping[str, str]) -> C:
        """The same meaning after an import gave new keys to the computed entries that it builds on."""
        return content

    def is_definition(self, content: C) -> bool:
        """Whether it says what its title and synonyms mean."""
        return False

    def is_join(self, content: C) -> bool:
        """Whether it only approves a join, so that it is cited there and never searched for."""
        return False

    def governed_tables(self, content: C) -> tuple[str, ...]:
        """The tables that it is a rule on. It is served whenever one of them is."""
        return ()

    def question(self, content: C) -> str:
        """A question that should find it."""
        return ""

    def approved_sql(self, content: C) -> str | None:
        """The right answer to that question."""
        return None


_registry: dict[str, Kind[Any]] = {}


def register(kind: Kind[Any]) -> None:
    _registry[kind.name] = kind
    schemas[kind.name] = kind.schema


def all_kinds() -> list[Kind[Any]]:
    return list(_registry.values())


def kind_named(name: str) -> Kind[Any]:
    return _registry[name]
