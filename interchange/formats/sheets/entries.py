"""Which kind of entry a row is, and the key that it keeps from one import to the next."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

from common.errors import InvalidError
from governance.content import schemas
from interchange.formats.sheets.data_catalogs import is_other_asset, owners_in
from interchange.formats.sheets.statuses import doubtful_statuses, skip_for
from interchange.html_text import without_html
from interchange.reading import Options, Reading, Skip, key_from, short_hash
from knowledge.formulas import keys_in

_SAYS_NOTHING = frozenset(
    {"title", "metric", "question", "table", "schema", "column", "source", "owner", "importance", "pinned"}
    | {"valid_from", "expires_at", "review_by", "review_days", "display_name", "parent"}
)
_DEFINING = frozenset({"metric", "expression", "formula", "sql", "question"})
_CHOICES = ("kind", "topic", "severity", "cardinality", "balance", "to_date", "when_empty", "calculation")
_MAX_TITLE = 500
_NOT_APPLICABLE = frozenset({"-", "–", "—", "n/a"})
_QUOTED = re.compile(r"'[^']*'")
_NAMED_METRIC = re.compile(r"\{([^{}]+)\}")
_WHERE = re.compile(r"^where\s+", re.IGNORECASE)
_AGGREGATIONS = {
    **{name: f"{name.upper()}({{}})" for name in ("sum", "count", "avg", "min", "max")},
    **dict.fromkeys(["average", "mean"], "AVG({})"),
    **dict.fromkeys(["count distinct", "distinct count", "countd"], "COUNT(DISTINCT {})"),
    "minimum": "MIN({})",
    "maximum": "MAX({})",
}


class RowReader:
    def __init__(self, reading: Reading, options: Options) -> None:
        self.ddl: dict[str, str] = {}
        self._reading = reading
        self._options = options
        self._table_above: dict[str, Any] = {}
        self._sheet_table = ""
        self._described: set[tuple[str, str]] = set()
        self._queries: dict[str, str] = {}
        self._parents: dict[str, str] = {}

    def start_sheet(self, table: str) -> None:
        """`table` is the one that the sheet's columns are in, if no row says."""
        self._table_above, self._sheet_table = {}, table

    def read(self, fields: dict[str, Any], where: str, unread: Sequence[tuple[str, str]] = ()) -> None:
        if "based_on" not in fields:  # an export means each cell as it stands
            fields = _as_meant(fields)
        if "training_data_type" in fields and not self._from_vanna(fields, where):
            return
        if "content" in fields:
            fields.setdefault("body", fields.pop("content"))
        fields.update({name: fields[name].casefold() for name in _CHOICES if name in fields})
        based_on = fields.pop("based_on", "")
        self._place_table(fields)
        if not self._admits(fields, where):
            return
        if "table_body" in fields:
            self._describe_table(fields.pop("table_body"), fields, where)
            if fields.keys() <= {"table", "source", "owner"}:
                return
        if all(name in _SAYS_NOTHING or value is False for name, value in fields.items()):
            self._skip_undefined(fields, where)
        else:
            self._add(fields, where, based_on, list(unread))

    def _admits(self, fields: dict[str, Any], where: str) -> bool:
        """By what another catalog says of the row."""
        statuses = doubtful_statuses(fields.pop("status", ""))
        # That a table or column is deprecated is worth knowing, so there the cell is the entry's own field.
        is_about_a_table = "table" in fields and _DEFINING.isdisjoint(fields)
        if not is_about_a_table and fields.pop("deprecated", False):
            statuses.insert(0, "Deprecated")
        if is_other_asset(fields.pop("urn", "")):
            self._reading.skips.append(Skip(where, "it is not a glossary term"))
            return False
        for status in statuses:
            if skip := skip_for(status, where, self._key_of(fields), unreviewed=self._options.approve):
                self._reading.skips.append(skip)
                return False
            self._reading.note("Some rows have a status that is not known. Check them before you approve.")
        return True

    def _key_of(self, fields: dict[str, Any]) -> str:
        """Empty if it has no name. Terms under different parents may share one."""
        if "key" in fields or not {"title", "metric", "question", "table", "column"} & fields.keys():
            return str(fields.get("key", ""))
        key, parent = _key(fields), fields.get("parent", "")
        return key if self._parents.setdefault(key, parent) == parent else key_from(parent or "top", key)

    def _add(self, fields: dict[str, Any], where: str, based_on: str, unread: list[tuple[str, str]]) -> None:
        has_own_key = "key" in fields
        if "display_name" in fields:
            fields.setdefault("title", fields["display_name"])
        self._aggregate_column(fields)
        if "kind" not in fields:
            self._choose_kind(fields)
        self._name(fields, where)
        others: list[str] = []
        if "owner" in fields and not based_on:
            fields["owner"], *others = owners_in(fields["owner"])
        if self._options.source:
            fields.setdefault("source", self._options.source)
        if schema := schemas.get(fields["kind"]):
            for name in [name for name in fields if name not in schema.model_fields]:
                unread.append((name, fields.pop(name)))
                self._reading.note(
                    f"A {fields['kind']} entry has no {name}, so that cell was not read for one."
                )
        self._reading.add(
            fields, where, tuple(others), based_on=based_on, has_own_key=has_own_key, unread=unread
        )

    def _from_vanna(self, fields: dict[str, Any], where: str) -> bool:
        """Whether the row is an entry. Its DDL rows make a catalog instead."""
        self._reading.label = "Vanna training data"
        sort, content = fields.pop("training_data_type").casefold(), fields.pop("content", "")
        if sort == "ddl":
            self.ddl[where] = content
        elif sort == "documentation" and content:
            title = (
                textwrap.shorten(content.partition("\n")[0], 100, placeholder="…").strip("…") or content[:100]
            )
            fields.update(kind="dictionary", title=title, body=content, key=f"note.{short_hash(content)}")
            fields.pop("question", None)
            return True
        elif sort == "sql" and content and "question" in fields:
            fields["sql"] = content
            return True
        elif sort in ("sql", "documentation"):
            self._reading.skips.append(Skip(where, "it has no question" if content else "it has no content"))
        else:
            raise InvalidError(
                f"{where}: training_data_type must be sql, ddl or documentation, not {sort!r}."
            )
        return False

    def _place_table(self, fields: dict[str, Any]) -> None:
        if "column" in fields and self._sheet_table:
            fields["table"] = self._sheet_table
            self._reading.note("A sheet of columns that names no table is about the table of its own name.")
        if "table" in fields:
            if "schema" in fields:
                fields["table"] = f"{fields['schema']}.{fields['table']}"
            self._table_above = {name: fields[name] for name in ("table", "source") if name in fields}
        elif "column" in fields and "kind" not in fields and self._table_above:
            fields.update(self._table_above | fields)
            self._reading.note("A row that names a column but no table is about the table of the row above.")
        fields.pop("schema", None)

    def _describe_table(self, body: str, row: dict[str, Any], where: str) -> None:
        """A list of columns repeats their table's description in each row."""
        if "table" not in row:
            raise InvalidError(f"{where}: it describes a table, but names none.")
        if (row["table"], body) not in self._described:
            self._described.add((row["table"], body))
            self.read(
                {name: row[name] for name in ("table", "source", "owner") if name in row} | {"body": body},
                where,
            )

    def _skip_undefined(self, fields: dict[str, Any], where: str) -> None:
        key = self._key_of(fields)
        self._reading.skips.append(
            Skip(where, "it has no SQL" if "question" in fields else "it has no definition", key)
        )

    def _aggregate_column(self, fields: dict[str, Any]) -> None:
        """In a metric's row, the column is what is aggregated, not what is described."""
        is_metric = fields.get("kind", "metric" if "metric" in fields else "") == "metric"
        if not (is_metric and "column" in fields and {"expression", "formula", "sql"} & fields.keys()):
            return
        column = fields.pop("column")
        words = " ".join(re.split(r"[\s_]+", fields.get("expression", "").casefold()))
        if words in _AGGREGATIONS:
            fields["expression"] = _AGGREGATIONS[words].format(column)
        else:
            self._reading.note("A metric's column is read only beside an aggregation such as SUM or COUNT.")

    def _choose_kind(self, fields: dict[str, Any]) -> None:
        if "wrong_sql" in fields:
            fields["kind"] = "correction"
        elif "base_metric" in fields:
            fields["kind"] = "metric"
        elif "steps" in fields or ("sql" in fields and ("question" in fields or _is_query(fields["sql"]))):
            fields["kind"] = "playbook"
        elif "column" not in fields and {"metric", "expression", "formula", "sql"} & fields.keys():
            self._as_metric(fields)
        else:
            fields["kind"] = "dictionary"
            if "column" in fields or ("table" in fields and "title" not in fields):
                fields.setdefault("topic", "column" if "column" in fields else "table")

    def _as_metric(self, fields: dict[str, Any]) -> None:
        """People head the calculation with any of three words, and often write it in prose."""
        written = [fields.pop(name) for name in ("sql", "expression", "formula") if name in fields]
        calculation = written[0] if written else ""
        formula = calculation if "key" in fields else _NAMED_METRIC.sub(_as_key, calculation)
        if keys_in(_QUOTED.sub("", formula)):
            fields.update(kind="metric", formula=formula)
            for name in [name for name in ("table", "time_column") if name in fields]:
                del fields[name]
                self._reading.note(
                    "A formula takes its table and time column from the metrics that it names."
                )
        elif calculation and "table" in fields:
            fields.update(kind="metric", expression=calculation)
        else:
            fields["kind"] = "dictionary"
            written = ["", *written]
            self._reading.note(
                "A metric that lacks a table or SQL becomes a dictionary term, which cannot be compiled."
            )
        if prose := [f"Calculation: {text}" for text in written[1:]]:
            fields["body"] = "\n\n".join([fields.get("body", ""), *prose])

    def _name(self, fields: dict[str, Any], where: str) -> None:
        if not (
            {"title", "metric", "question", "key"} & fields.keys() or (_place(fields) and "topic" in fields)
        ):
            raise InvalidError(f"{where}: it has no name.")
        if "key" not in fields:
            fields["key"] = self._unshared(self._key_of(fields), fields)
        fields.pop("parent", None)
        if "display_name" in fields:
            fields["title"] = fields.pop("display_name")
        metric = fields.pop("metric", None)
        question = fields.get("question") if fields["kind"] == "correction" else fields.pop("question", None)
        if question and fields["kind"] == "playbook":
            fields["title"] = question
        fields.setdefault("title", metric or question or ".".join(_place(fields)) or fields["key"])
        if question and len(question) > _MAX_TITLE and fields["title"] == question:
            fields["title"] = question[: _MAX_TITLE - 1] + "…"
            fields["body"] = "\n\n".join([question, fields.get("body", "")])

    def _unshared(self, key: str, fields: dict[str, Any]) -> str:
        """Training data often answers one question in several ways."""
        if "question" not in fields or self._queries.setdefault(key, fields.get("sql", "")) == fields.get(
            "sql", ""
        ):
            return key
        return f"{key}.{short_hash(fields.get('sql', ''))}"


def _as_meant(cells: dict[str, Any]) -> dict[str, Any]:
    """People fill a cell that does not apply with a dash, and start a filter as they would in a query.

    Data catalogs export descriptions as HTML.
    """
    fields = {
        name: value
        for name, value in cells.items()
        if name == "title" or not (isinstance(value, str) and value.casefold() in _NOT_APPLICABLE)
    }
    for name in {"body", "table_body"} & fields.keys():
        fields[name] = without_html(fields[name])
        if not fields[name]:
            del fields[name]
    if "filters" in fields:
        fields["filters"] = [_WHERE.sub("", str(text)) for text in fields["filters"]]
    return fields


def _as_key(named: re.Match[str]) -> str:
    """Where a sheet gives no keys, its formulas name metrics as its rows do: {Gross revenue}."""
    is_key = keys_in(named[0]) and named[1].islower()
    return named[0] if is_key else f"{{{key_from(named[1])}}}"


def _place(fields: dict[str, Any]) -> list[str]:
    return [fields[name] for name in ("table", "column") if name in fields]


def _key(fields: dict[str, Any]) -> str:
    name = fields.get("metric") or fields.get("question") or fields.get("title")
    if name and not ("column" in fields and "table" in fields):
        return key_from(name)
    return key_from(*(part for name in _place(fields) for part in name.split(".")))


def _is_query(sql: str) -> bool:
    return bool(re.match(r"(select|with)\b", sql, re.IGNORECASE))
