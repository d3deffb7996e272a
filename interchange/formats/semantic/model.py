"""Another tool's semantic model, as each reader hands it to the planner."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from sqlglot import exp

from interchange.expressions import parse
from interchange.reading import InexpressibleError
from sql_analysis.catalog import Table

# What `${…}` becomes, so that the SQL parses.
FIELD_MARK = "__field__"
TABLE_MARK = "__table__"

_REFERENCE = re.compile(r"\$\{\s*(?:(\w+)\.)?(\w+)\s*\}")
_TEMPLATE = re.compile(r"\{%|\{\{-?\s*[A-Za-z_]")


@dataclass(frozen=True)
class ModelSql:
    """SQL in which `${name}` or `${dataset.name}` is a field or a measure.

    `${TABLE}.name` or `${dataset.TABLE}.name` is a stored column. `plain_names` says what any other name is:
    a stored column, a field if there is one, or either of them as long as that is not in doubt.
    """

    text: str
    dialect: str | None = None  # None for the source's own
    plain_names: Literal["columns", "fields", "either"] = "columns"
    aliases: Mapping[str, str] = field(default_factory=dict)  # what datasets are called here alone
    is_zoned: bool = False  # its tool sees to the time zone of the times that it reads

    def tree(self, source_dialect: str) -> exp.Expr:
        if _TEMPLATE.search(self.text):
            raise InexpressibleError("its SQL depends on a Liquid or Jinja template, which is never run")
        marked = _REFERENCE.sub(_marked, self.text)
        if unknown := re.search(r"[$@]\{[^}]*\}", marked):
            raise InexpressibleError(f"it uses {unknown[0]}, which these files give no value")
        try:
            tree = parse(marked, source_dialect if self.dialect is None else self.dialect)
        except InexpressibleError as error:
            cause = str(error).replace(repr(marked), repr(self.text)).replace(marked, self.text)
            raise InexpressibleError(cause) from error
        for node in tree.walk():
            node.comments = None
            is_marked = isinstance(node, exp.Literal | exp.Var) and FIELD_MARK in node.name.lower()
            if is_marked:
                raise InexpressibleError(f"{self.text!r} has a field where only a constant can stand")
        return tree


def _marked(reference: re.Match[str]) -> str:
    dataset, name = reference.groups()
    if name == "TABLE":
        return f"{TABLE_MARK}{dataset or ''}"
    return ".".join(f"{FIELD_MARK}{part}" for part in (dataset, name) if part)


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelItem:
    name: str
    where: str  # begins with its file
    title: str = ""
    description: str = ""
    guidance: str = ""  # for agents; it goes into an entry, and never into a column's description
    synonyms: tuple[str, ...] = ()
    refusal: str = ""  # why it, and whatever uses it, cannot be imported
    is_listed: bool = True  # if not, it can be used by others and makes no entry
    key: str = ""  # by default, one is made of its name
    settings: Mapping[str, Any] = field(default_factory=dict)  # further fields of its entry
    based_on: str = ""  # the fingerprint of the version that was exported

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, (self.description, self.guidance)))

    def require(self) -> None:
        """Raise its refusal, in the words of an item that uses it."""
        if self.refusal:
            raise InexpressibleError(f"it uses {self.name}, which is skipped: {self.refusal}")


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelField(ModelItem):
    """A value that each row has."""

    sql: ModelSql = ModelSql("")
    type: str = ""
    is_segment: bool = False
    is_time: bool | None = False  # None: as the type of the column that it reads says
    is_local: bool = False  # its time is never moved to another zone
    has_column_entry: bool = False  # even if it only repeats a column


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelMeasure(ModelItem):
    """Aggregates, other measures, or arithmetic over both."""

    sql: ModelSql = ModelSql("")
    dataset: str = ""  # whose rows it counts; if empty, its columns decide
    filters: tuple[ModelSql, ...] = ()
    time: ModelSql | None = None  # by default, its dataset's only time field
    joins: tuple[str, ...] = ()  # the names of those to take where there is a choice


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelRoute(ModelItem):
    """The joins by which a tool's queries come to a dataset, of which they count only the rows that match."""

    datasets: tuple[str, ...] = ()  # from the one that the queries start at
    conditions: tuple[ModelSql, ...] = ()  # of the joins, and whatever else the queries always demand


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelDataset(ModelItem):
    source: str = ""  # a table's name, or a query
    fields: tuple[ModelField, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ()  # by field or column; the primary key is first, and may be empty
    is_role: bool = False  # another name for a dataset, under which a join reaches it
    routes: tuple[ModelRoute, ...] = ()  # if no query starts at it; its measures take the first that is read
    has_table_entry: bool = False
    table: Table | None = None  # where the file lists the whole table

    def field(self, name: str) -> ModelField | None:
        return self._fields.get(name.casefold())

    @cached_property
    def _fields(self) -> dict[str, ModelField]:
        return {each.name.casefold(): each for each in reversed(self.fields)}


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelJoin(ModelItem):
    many: str = ""
    one: str = ""
    columns: tuple[tuple[str, str], ...] = ()  # pairs of fields or columns, or else
    condition: ModelSql | None = None
    is_one_to_one: bool = False
    is_inner: bool = False
    # Whether its one side must be a key, since its tool does not vouch for its cardinality.
    needs_key: Literal["never", "if-any", "always"] = "never"


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelFilter(ModelItem):
    """A condition that the tool adds to queries by itself.

    A `rule` holds for every read of the dataset's table, and a `policy` likewise for each member. Any other
    becomes a segment, and with the scope `measures` also a filter of each measure of the dataset.
    """

    dataset: str
    scope: Literal["rule", "policy", "measures", "segment"]
    sql: ModelSql = ModelSql("")
    applies_to: tuple[str, ...] = ()  # datasets whose rows are left out with the row that they belong to
    reaches: tuple[str, ...] = ()  # datasets whose rows a policy has to hide too, through joins
    hides: tuple[str, ...] = ()  # datasets that its tool never shows without some policy


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelQuery(ModelItem):
    """A verified query, which may read datasets as tables and their fields as columns."""

    sql: str
    dialect: str


@dataclass(frozen=True, kw_only=True, eq=False)
class ImportedModel(ModelItem):
    datasets: tuple[ModelDataset, ...] = ()
    joins: tuple[ModelJoin, ...] = ()
    measures: tuple[ModelMeasure, ...] = ()
    filters: tuple[ModelFilter, ...] = ()
    queries: tuple[ModelQuery, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)  # other names for datasets
    prefix: tuple[str, ...] = ()  # of its keys, to keep them apart from another model's
    # Its tool runs the SQL as it stands, so empty sums, missing rows and divisions are as in SQL.
    is_run_as_written: bool = True
    has_stored_days: bool = False  # a day that SQL takes from a stored time is that of the database's zone
