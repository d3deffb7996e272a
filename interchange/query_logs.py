"""Reads the queries of a log: a SQL script, a table with a column of queries, or JSON records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from common.errors import InvalidError
from interchange.bundle import File
from interchange.formats.sheets.grids import Grid, read_delimited, read_workbook
from matching.words import split_name
from schema_recall.usage.log_entries import CHARACTERS_AT_ONCE, MAX_CALLS, LogEntry
from schema_recall.usage.log_scripts import STATEMENT, logged_statements

Record = Mapping[str, str]

# Each matches the end of a header, since Looker and nested JSON put a group's name first.
_QUERY = re.compile(
    r"\b(?:(?:sql|query|statement|digest)(?: sample| full)? ?(?:te?xt|string|fulltext)"
    r"|sql|query|statement|native)$"
    r"|^(?:te?xt|text data)$"
)
_CALLS = re.compile(
    r"\b(?:n?calls|executions|runs|occurrences|frequency|count star|(?:call|exec|execution|run|query) count)$"
    r"|^(?:history )?(?:count|cnt|times|n|freq)$"
    r"|^(?:times (?:run|executed)|(?:num|number of|total|n) queries)$"
)
_OUTCOME = re.compile(r"\b(?:status|state)$")
_ERROR = re.compile(r"\b(?:error|exception)(?: result)?(?: code| message| reason)?$")
_FAILED = re.compile(r"fail|error|incident", re.IGNORECASE)
_NOTHING = re.compile(
    r'none|nan|n/a|-|0(?:\.0)?|false|\\N|(?:null|"\w+":|[{},\s])*', re.IGNORECASE
)  # also a record of nulls
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[,.' \xa0]\d{3})+")
_RULE = re.compile(r"^[+|]?(?:[ :]*-{3,}[ :]*[+|])+[- :]*$", re.MULTILINE)  # under a printed table's header
_ROW_COUNT = re.compile(r"\(\d+ rows?\)|\d+ rows? in set.*")
_SERVER_LINE = re.compile(
    r" LOG:  (?:duration: [\d.]+ ms  )?(?:statement|execute [^:\n]*): (.*(?:\n\t.*)*)"
)  # PostgreSQL's
_NO_COLUMN = "no column holds the queries. Give one the header sql, query or query_text"


def read_log(file: File, dialect: str) -> list[LogEntry]:
    """Return the log's entries. Where the file's name does not say what it holds, its text decides."""
    if file.suffix == ".xlsx":
        return _entries(file, dict(row for grid in read_workbook(file) for row in _rows(grid)))
    text = file.text().replace("\r\n", "\n").strip()
    if file.suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\[\s*["{]|\{\s*"', text):
        return _entries(file, dict(_json_records(file, text)))
    is_table = file.suffix in (".csv", ".tsv")
    if is_table or not (file.suffix == ".sql" or STATEMENT.match(text)):
        if not is_table and (logged := _SERVER_LINE.findall(f" {text}")):
            return [LogEntry(sql, place=f"statement {number}") for number, sql in enumerate(logged, 1)]
        rows = dict(_rows(_printed_table(file) or read_delimited(file, None, _header_score)))
        if rows or is_table:
            return _entries(file, rows)
    if len(text) > CHARACTERS_AT_ONCE:
        return [LogEntry(file.text(), is_script=True)]
    if entries := list(logged_statements(file.text(), dialect)):
        return entries
    raise InvalidError(f"{file}: there is no SQL here.")


@lru_cache(maxsize=1000)
def _words(header: str) -> str:
    return "" if len(header) > 100 or re.match(r"(?i)select\s", header) else " ".join(split_name(header))


def _header_score(cells: Iterable[str]) -> int:
    """Rank a row that names a column of queries by its width, so that a title loses to the header."""
    headers = [_words(cell) for cell in cells]
    return len(headers) if any(map(_QUERY.search, headers)) else 0


def _printed_table(file: File) -> Grid | None:
    """Read a table as psql or mysql prints it. It has no quotes, so any further `|` belongs to the query."""
    lines = dict(enumerate(file.text().replace("\r\n", "\n").split("\n"), 1))
    above_rules = (n - 1 for n in range(2, 30) if _RULE.match(lines.get(n, "")))
    if (top := next((n for n in above_rules if _header_score(lines[n].split("|"))), None)) is None:
        return None
    header = [cell.strip() for cell in lines[top].split("|")]
    at = max(range(len(header)), key=lambda n: (bool(_QUERY.search(_words(header[n]))), len(header[n])))
    rows, above = {top: header}, header
    for number, line in lines.items():
        if number <= top or not line.strip() or _RULE.match(line) or _ROW_COUNT.fullmatch(line):
            continue
        cells = line.split("|")
        cells += [""] * (len(header) - len(cells))
        end = at + 1 + len(cells) - len(header)
        cells = [cell.strip() for cell in (*cells[:at], "|".join(cells[at:end]), *cells[end:])]
        if above[at].endswith("+"):  # psql's mark that the cell goes on
            above[at] = f"{above[at][:-1].rstrip()}\n{cells[at]}"
        else:
            rows[number] = above = cells
    return Grid(str(file), rows)


def _rows(grid: Grid) -> Iterator[tuple[str, Record]]:
    if (header := grid.header(_header_score)) is None:
        return
    for number, cells in grid.rows.items():
        if number > header:
            place = f"row {number} of {grid.title}" if grid.title else f"row {number}"
            if grid.delimited and any(cells[len(grid.rows[header]) :]):
                raise InvalidError(
                    f"{grid.where}, {place}: it has more cells than headers. Put queries in double quotes."
                )
            yield place, dict(_flattened(dict(zip(grid.rows[header], cells, strict=False))))


def _json_records(file: File, text: str) -> Iterator[tuple[str, Record]]:
    try:
        try:
            found = json.loads(text)
        except ValueError:
            if file.suffix == ".json" and not re.search(r"\}\s*\n\{", text):  # BigQuery's .json has lines
                raise
            found = [json.loads(line) for line in text.split("\n") if line.strip()]
        if isinstance(found, dict) and not _header_score(dict(_flattened(found))):
            found = max((each for each in found.values() if isinstance(each, list)), key=len, default=[])
        for number, record in enumerate(found if isinstance(found, list) else [found], 1):
            yield (
                f"record {number}",
                dict(_flattened(record if isinstance(record, dict) else {"sql": record})),
            )
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{file}: this is not valid JSON ({error}).") from error


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(inner := _nested(name, value), dict):
            yield from _flattened(inner, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield f"{prefix}{name}", "" if value is None else str(value)


def _nested(name: str, value: Any) -> Any:
    """Metabase stores a question as JSON in one cell, and its SQL in the first of a list of stages."""
    if isinstance(value, str) and value.startswith('{"') and _QUERY.search(_words(name)):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value[0] if name == "stages" and isinstance(value, list) and value else value


def _entries(file: File, records: Mapping[str, Record]) -> list[LogEntry]:
    headers = dict.fromkeys(header for record in records.values() for header in record)

    def named(pattern: re.Pattern[str]) -> list[str]:
        return [header for header in headers if pattern.search(_words(header))]

    def statements_in(header: str) -> int:
        return sum(STATEMENT.match(record.get(header, "")) is not None for record in records.values())

    # Redshift's `query` is a number, beside the text in `querytxt`.
    if not (columns := sorted(named(_QUERY), key=statements_in, reverse=True)):
        raise InvalidError(f"{file}: {_NO_COLUMN}, with the queries below it.")
    columns = [columns[0], *filter(statements_in, columns[1:])]
    counts = sorted(named(_CALLS), key=lambda header: len(_words(header).split()))  # calls, not failed_calls
    outcomes, errors = named(_OUTCOME), named(_ERROR)
    return [
        LogEntry(
            next(filter(None, map(record.get, columns)), ""),
            _calls(record.get(counts[0], ""), f"{file}, {place}: {counts[0]}") if counts else 1,
            place,
            any(_FAILED.match(record.get(each, "")) for each in outcomes)
            or any(not _NOTHING.fullmatch(record.get(each, "")) for each in errors),
        )
        for place, record in records.items()
    ]


def _calls(cell: str, where: str) -> int:
    if _NOTHING.fullmatch(cell):
        return 1
    try:
        calls = float(re.sub(r"\D", "", cell) if _GROUPED_DIGITS.fullmatch(cell) else cell)
    except ValueError:
        calls = 0
    if not 1 <= calls <= MAX_CALLS:
        raise InvalidError(f"{where} must say how often the query ran, but it is {cell[:40]!r}.")
    return round(calls)
