"""Reads a catalog from DDL, such as a `pg_dump`, or applies a migration to one."""

import re
from dataclasses import dataclass

from sqlglot.errors import ParseError, SqlglotError

from common.errors import InvalidError, TooLargeError
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.ddl.builder import (
    CatalogBuilder,
    RepeatedTableError,
    UnknownNameError,
    UnstatedColumnsError,
)
from sql_analysis.ddl.commands import apply_command
from sql_analysis.ddl.execution import apply
from sql_analysis.ddl.script import Statement, statements
from sql_analysis.ddl.trees import NOT_UNDERSTOOD, DdlParser, created_name
from sql_analysis.dialects import word_set
from sql_analysis.normalization import known_dialect, normalize_catalog

MAX_DDL = 30_000_000

_UNDERSTOOD = {
    "CREATE": {"TABLE", "VIEW", "INDEX", "TYPE"},
    "ALTER": {"TABLE", "VIEW"},
    "DROP": {"TABLE", "VIEW", "SCHEMA", "DATABASE"},
    "COMMENT": {"TABLE", "VIEW", "COLUMN"},
}
_RUNS_CODE = {"DO", "CALL", "EXEC", "EXECUTE"}
_COMMANDS = {"ALTER", "CREATE", "DROP", "SET", "RENAME", "EXEC", "EXECUTE", "IF"}
_OTHER_VERBS = word_set(
    """abort alter analyze audit begin checkpoint cluster comment commit copy create declare delete deny drop
    else end flush grant if insert lock merge optimize pragma print refresh reindex release replace reset
    revoke rollback savepoint security select set show start truncate unlock update vacuum with"""
)
_RUNS = "it runs code, which may change tables"
_PARTLY = "it was read without these words, which are not understood"
_UNSTATED = "the script does not say which columns this table has"
_SELECTS_INTO = re.compile(r"SELECT\b[^']*?\bINTO\s+(?![@#:]|TEMP|OUTFILE)\S+\s+FROM\b", re.IGNORECASE)
_REPEATED = "an earlier statement creates this table with other columns"


@dataclass(frozen=True, slots=True)
class Skipped:
    line: int
    statement: str
    reason: str

    def __str__(self) -> str:
        return f"line {self.line} ({self.statement}): {self.reason}"


@dataclass(frozen=True)
class DdlResult:
    catalog: Catalog
    skipped: tuple[Skipped, ...]
    unread: frozenset[TableName]  # tables and views that exist, but whose columns are not known


def read_ddl(text: str, dialect: str, name: str) -> DdlResult:
    """A whole schema. A table that cannot be read is an error, since leaving it out would drop it."""
    reading = _run(Catalog(name, known_dialect(dialect), ()), text, migrating=False)
    if not reading.catalog.tables:
        detail = f" Skipped {reading.skipped[0]}." if reading.skipped else ""
        raise InvalidError(f"The DDL creates no table or view.{detail}")
    return reading


def migrate(catalog: Catalog, text: str) -> DdlResult:
    """The catalog after a migration. A change that cannot be followed is an error, never a guess."""
    return _run(catalog, text, migrating=True)


def _run(base: Catalog, text: str, *, migrating: bool) -> DdlResult:
    if len(text) > MAX_DDL:
        raise TooLargeError(f"The DDL is longer than {MAX_DDL:,} characters. Dump the schema without rows.")
    if "\x00" in text:
        raise InvalidError("The DDL contains a NUL character. Save it as UTF-8.")
    builder = CatalogBuilder(base)
    script = list(statements(text, base.dialect))
    if migrating and (dynamic := next((each for each in script if each.is_dynamic), None)):
        raise InvalidError(f"The DDL cannot be followed at {Skipped(dynamic.line, dynamic.summary, _RUNS)}.")
    failures = _attempt(builder, script)
    # Some dumps list views by name, so a view can come before what it selects * from.
    while not migrating and (waiting := [s for s in failures if (s.verb, s.subject) == ("CREATE", "VIEW")]):
        still = _attempt(builder, waiting)
        if len(still) == len(waiting):
            break
        failures = {s: reason for s, reason in failures.items() if s in still or s not in waiting}
    skipped = {s: Skipped(s.line, s.summary, reason) for s, reason in failures.items()}
    for statement, failure in skipped.items():
        is_tolerable = failure.reason.startswith((_REPEATED, _PARTLY, _UNSTATED))
        if _is_essential(statement, migrating=migrating) and (migrating or not is_tolerable):
            raise InvalidError(f"The DDL cannot be read as {base.dialect} at {failure}.")
    for each in script:
        if each.buried and not migrating:
            reason = f"its quotes or its body hold “{each.buried}”, which is not read"
            skipped[each] = Skipped(each.line, each.summary, reason)
    lost = [
        statement for statement, reason in failures.items() if not reason.startswith((_PARTLY, _REPEATED))
    ]
    unread = frozenset(name for statement in lost if (name := _unread_name(builder, statement)))
    catalog = normalize_catalog(Catalog(base.name, base.dialect, tuple(builder.tables.values())))
    return DdlResult(catalog, tuple(skipped.values()), unread)


def _attempt(builder: CatalogBuilder, script: list[Statement]) -> dict[Statement, str]:
    return {statement: reason for statement in script if (reason := _execute(builder, statement))}


def _execute(builder: CatalogBuilder, statement: Statement) -> str:
    """Why the statement could not be followed; empty if it was, or if it shapes no table."""
    parser = DdlParser(builder)
    try:
        if statement.verb in _COMMANDS and apply_command(builder, statement.text):
            return ""
        if statement.verb != "USE" and statement.subject not in _UNDERSTOOD.get(statement.verb, ()):
            return _why_passed_over(statement)
        if statement.subject != "INDEX" or "UNIQUE" in statement.summary.upper():
            apply(builder, parser.parse(statement))
    except ParseError as error:
        return f"unexpected text near “{error.errors[0]['highlight']}”" if error.errors else str(error)
    except UnknownNameError as error:
        return str(error)
    except RepeatedTableError:
        return _REPEATED
    except UnstatedColumnsError:
        return _UNSTATED
    except RecursionError:
        return "it is nested too deeply"
    except Exception:  # noqa: BLE001 - sqlglot fails in its own ways on odd text, and builds odd trees from it
        return NOT_UNDERSTOOD
    return f"{_PARTLY}: {'; '.join(dict.fromkeys(parser.left_out))}" if parser.left_out else ""


def _why_passed_over(statement: Statement) -> str:
    if statement.verb in _RUNS_CODE:
        return _RUNS
    if (statement.verb, statement.subject) == ("CREATE", "SEMANTIC"):
        return (
            "a semantic view is not read from DDL. "
            "Export it with SYSTEM$READ_YAML_FROM_SEMANTIC_VIEW, and import that YAML"
        )
    if _SELECTS_INTO.match(statement.text):
        return "a table that SELECT INTO makes is not read. Write it as CREATE TABLE"
    return "" if statement.verb.lower() in _OTHER_VERBS else "this is no SQL statement"


def _is_essential(statement: Statement, *, migrating: bool) -> bool:
    if "VIRTUAL" in statement.summary.upper().split()[:2]:  # SQLite's, whose columns its module decides
        return False
    if statement.verb in ("COMMENT", "USE", "SELECT") or statement.subject in ("INDEX", "TYPE"):
        return False
    if migrating:
        return True
    # Dumps begin by dropping what may not exist, and alter sequences as if they were tables.
    return statement.subject == "TABLE" and statement.verb not in {"DROP", "ALTER", *_RUNS_CODE}


def _unread_name(builder: CatalogBuilder, statement: Statement) -> TableName | None:
    if statement.verb != "CREATE" or statement.subject not in ("TABLE", "VIEW"):
        return None
    try:
        table = created_name(statement, builder)
    except (SqlglotError, RecursionError):
        return None
    return builder.place(builder.written(table)) if table else None
