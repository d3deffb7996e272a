"""What every reader is given, and what it makes of a file. Readers never touch the database."""

import codecs
import hashlib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    WithJsonSchema,
)

from common.errors import InvalidError, TooLargeError
from governance.content import Content, Key, Name, schemas
from governance.entries.kinds import kind_named
from interchange.documents import validated
from interchange.unread_properties import may_change_numbers, why_left_out
from schema_recall.catalogs.annotations import Annotation
from schema_recall.catalogs.lineage import ProjectLineage
from sql_analysis.catalog import Catalog
from sql_analysis.normalization import known_dialect

MAX_ENTRIES = 50_000
MAX_ERRORS = 20
# For files that do not say: it ignores the case of names, so it quotes the least.
DEFAULT_DIALECT = "duckdb"

DateOrder = Literal["day-first", "month-first"]
Sourceless = Literal["restrict", "share"]
FilterKind = Literal["access", "always-on"]
Commit = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w./+-]*$", max_length=100)]

_KEY_LENGTH = 80
_SPELLED_SYMBOLS = str.maketrans({"%": " pct ", "#": " num ", "+": " plus ", "$": " usd ", "'": "", "’": ""})


def _known_encoding(name: str) -> str:
    try:
        b"".decode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError("this is not a known encoding; try one such as cp1251 or shift_jis") from None
    return name


def _by_header(pairs: object) -> object:
    """Read a list of `HEADER=FIELD`, as the command and the API give it."""
    if not isinstance(pairs, list | tuple):
        return pairs
    if odd := [pair for pair in pairs if "=" not in str(pair)]:
        raise ValueError(f"write {odd[0]!r} as HEADER=FIELD")
    return dict(str(pair).rsplit("=", 1) for pair in pairs)


class Options(BaseModel):
    """What the person may say about the files."""

    model_config = ConfigDict(frozen=True)

    source: Name | None = Field(None, description="The warehouse that the files are about.")
    name: Name | None = Field(
        None, max_length=100, description="What later imports know these files by; their own name by default."
    )
    dialect: Name | None = Field(None, description="The SQL dialect of a source that the import creates.")
    date_order: DateOrder | None = Field(None, description="How to read a date such as 01/02/2027.")
    encoding: Annotated[Name, AfterValidator(_known_encoding)] | None = Field(
        None, description="The text encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
    sourceless: Sourceless | None = Field(
        None, description="Who sees new entries that name no source, in files about a restricted one."
    )
    columns: Annotated[
        dict[Name, Name],
        BeforeValidator(_by_header),
        WithJsonSchema({"type": "array", "items": {"type": "string"}}),
    ] = Field(
        default_factory=dict,
        description="Which field a spreadsheet's column holds, as HEADER=FIELD. It is remembered.",
    )
    exclude: tuple[Key, ...] = Field((), description="Keys to leave out, now and in later imports.")
    include: tuple[Key, ...] = Field((), description="Keys that an earlier import left out, to take again.")
    commit: Commit | None = Field(None, description="The commit that the files are from.")
    move: bool = Field(False, description="Let entries move to another source.")
    accept_lost_filters: bool = Field(
        False, description="Import although an access filter in the files cannot be kept. For admins."
    )
    overwrite: bool = Field(False, description="Where the file and the console disagree, take the file's.")
    approve: bool = Field(False, description="Serve it at once, cited as imported. For admins.")


class SheetColumn(BaseModel):
    """A spreadsheet's column, and the field that it was read as, if any."""

    header: str
    field: str = ""
    example: str = ""


class KeyHolder(NamedTuple):
    """The entry that has a key."""

    kind: str
    source: str | None = None
    table: str | None = None


@dataclass(frozen=True)
class ImportTarget:
    """The workspace, as far as a reader needs to know it."""

    options: Options = field(default_factory=Options)
    held: Callable[[str], tuple[Catalog, str] | None] = lambda source: None  # its catalog, and whose it is
    source_names: Callable[[], list[str]] = list
    annotations: Callable[[str], Sequence[Annotation]] = lambda source: ()
    origins: Collection[str] = ()  # of earlier imports
    key_holders: Callable[[], Mapping[str, KeyHolder]] = dict
    remembered_columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by origin
    time_zone: str = "UTC"

    def columns(self, origin: str) -> dict[str, str]:
        """Return the field that a person chose for each header, now or in an earlier import."""
        return {**self.remembered_columns.get(origin, {}), **self.options.columns}

    def origin(self, file_format: str, name: str) -> str:
        return as_known(f"{file_format}:{(self.options.name or name)[:100]}", self.origins)

    def source(self, name: str) -> str:
        """The source that was given, or else one that is named after the files."""
        plain = re.sub(r"[^\w.-]+", "_", name)[:100].strip("_.-") or "warehouse"
        return self.options.source or as_known(plain, self.source_names())

    def own_catalog(self, source: str, origin: str) -> Catalog | None:
        """None where `origin` may supply one: the source has none, or only that origin's."""
        held = self.held(source)
        return held[0] if held and held[1] not in ("", origin) else None

    def dialect(self, source: str) -> str | None:
        if self.options.dialect:
            return known_dialect(self.options.dialect)
        held = self.held(source)
        return held[0].dialect if held else None


def as_known(name: str, known: Collection[str]) -> str:
    """As it was spelled before, since a name is the same in any case."""
    alike = (each for each in sorted(known) if each.casefold() == name.casefold())
    return name if name in known else next(alike, name)


class InexpressibleError(Exception):
    """The file is right, but Groundbook has no way to say the same. The item is skipped and reported."""


class MissingColumnError(InexpressibleError):
    """The item is skipped too, but here the file is at fault."""


@dataclass(frozen=True)
class ParsedEntry:
    content: Content
    where: str
    other_owners: tuple[str, ...] = ()  # tried in turn when `content.owner` is no member or team
    based_on: str = ""  # the fingerprint of the version that was exported
    has_own_key: bool = False  # the file states it; any other is made of a name
    file: str = ""  # that defines it; by default the imported file with which `where` begins
    guards: tuple[str, ...] = ()  # of a rule: the keys of the metrics that would be wrong without it
    evidence: str = ""  # shown to its reviewer


@dataclass(frozen=True)
class Skip:
    where: str
    reason: str
    key: str = ""  # the file still holds this entry, so it is not retired
    kind: str = ""  # if the file defines it, so that nothing is built on another entry of that key
    holds: tuple[str, ...] = ()  # keys that the entries inside the item may have; they are not retired either
    lost_filter: FilterKind | None = None  # the item hides rows, which nothing will hide in its place
    guards: tuple[str, ...] = ()  # keys of the entries that would be wrong without it, and so are skipped
    invalid: bool = False  # the item is wrong, and not only beyond what Groundbook can say
    is_unsettled: bool = False  # the file does not call it approved, so an earlier version still stands


@dataclass(frozen=True)
class ParsedSource:
    name: str
    catalog: Catalog | None = None
    annotations: tuple[Annotation, ...] | None = None
    lineage: ProjectLineage | None = None  # if the format says which tables it builds


@dataclass
class Reading:
    """One file, or one project's files. `origin` is what the next import of the same thing will be called."""

    label: str
    origin: str
    drafts: list[ParsedEntry] = field(default_factory=list)
    sources: list[ParsedSource] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    listed_keys: set[str] = field(default_factory=set)  # what an export's index says that it held
    source: str | None = None  # the one that the files are about, where their format has just one
    unread_texts: set[str] = field(default_factory=set)  # of skipped sheets and pages, in folded case
    errors: list[str] = field(default_factory=list)
    columns: dict[str, str] | None = None  # fields by header, to remember in place of the origin's last
    sheet_columns: list[SheetColumn] = field(default_factory=list)
    commit: str = ""  # if the files themselves say which they were built from

    def add(
        self,
        fields: Mapping[str, Any],
        where: str,
        other_owners: tuple[str, ...] = (),
        *,
        based_on: str = "",
        has_own_key: bool = False,
        file: str = "",
        guards: Iterable[str] = (),
        evidence: str = "",
        unread: Iterable[tuple[str, object]] = (),
    ) -> None:
        """`unread` is whatever else the file says of the entry, by name."""
        if len(self.drafts) >= MAX_ENTRIES:
            raise TooLargeError(f"{where}: one import takes up to {MAX_ENTRIES:,} entries.")
        with self.collecting_errors():
            content = to_content(fields, where)
            doubt = next((name for name, value in unread if may_change_numbers(name, value)), None)
            if doubt and kind_named(content.kind).is_computed:
                self.skips.append(Skip(where, why_left_out(doubt), content.key, content.kind))
            else:
                self.drafts.append(
                    ParsedEntry(
                        content, where, other_owners, based_on, has_own_key, file, tuple(guards), evidence
                    )
                )

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Go on after a bad row, so that one run names many of them."""
        try:
            yield
        except InvalidError as error:
            if len(self.errors) >= MAX_ERRORS:
                raise
            self.errors.append(str(error))
            if len(self.errors) >= MAX_ERRORS:
                raise InvalidError("\n".join([*self.errors, "There may be more."])) from error


def to_content(fields: Mapping[str, Any], where: str) -> Content:
    kind = fields.get("kind")
    if not isinstance(kind, str) or kind not in schemas:
        raise InvalidError(f"{where}: kind must be one of {', '.join(schemas)}.")
    return validated(schemas[kind], fields, where)


def stated_fields(content: Content) -> dict[str, Any]:
    """What differs from the defaults, in the schema's order."""
    return {"kind": content.kind, **content.model_dump(mode="json", exclude_defaults=True)}


def key_from(*names: str) -> str:
    """The same names always give the same key, whatever their case and spacing."""
    key = ".".join(map(_slug, names))
    return key if len(key) <= _KEY_LENGTH else f"{key[:_KEY_LENGTH]}_{short_hash(key)}"


def _slug(name: str) -> str:
    folded = unicodedata.normalize("NFC", name).casefold()  # JSON escapes can hold a decomposed accent
    slug = re.sub(r"\W+", "_", folded.translate(_SPELLED_SYMBOLS)).strip("_")
    # A key cannot hold the vowel signs of scripts such as Thai, and words differ by them alone.
    is_lossy = not slug or any(unicodedata.category(letter).startswith("M") for letter in folded)
    return f"{slug}_{short_hash(folded)}" if is_lossy else slug


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
