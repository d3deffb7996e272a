"""The queries of a log, and the reasons for which one is skipped."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

from pydantic import BaseModel, Field

MAX_CALLS = 10**12
# The most that is read while the sender waits. It is a size, so that every machine replies alike.
QUERIES_AT_ONCE = 1_000
CHARACTERS_AT_ONCE = 1_000_000


class LogEntry(NamedTuple):
    sql: str
    calls: int = 1  # how often it ran
    place: str = ""  # such as "row 4"
    has_failed: bool = False
    queries: int = 1  # how many of the log's entries it stands for
    is_script: bool = False  # a whole file, which is still to be cut into statements


class SkipReason(Enum):
    EMPTY = "It has no SQL"
    FAILED = "The log says that it failed"
    NOT_A_QUERY = "It is not a single SELECT that only reads"
    SYNTAX = "It is not valid SQL in this source's dialect, or it was cut short"
    TOO_LARGE = "It is too long, too deeply nested, or reads too many tables"
    NO_TABLE = "It reads no table of this source's catalog"
    NOT_READ = "It was deleted before a worker had read it"


class SkippedQueries(BaseModel):
    """The queries of a log that were skipped for one reason."""

    code: str
    message: str
    queries: int
    places: list[str] = Field(description="Where some of them are in the log.")


def merged(entries: Iterable[LogEntry], key: Callable[[str], str] = str) -> list[LogEntry]:
    """Return the first entry for each key, with the counts of all that share it."""
    found: dict[tuple[str, bool], LogEntry] = {}
    for entry in entries:
        alike = key(entry.sql), entry.has_failed
        if first := found.get(alike):
            found[alike] = first._replace(
                calls=first.calls + entry.calls, queries=first.queries + entry.queries
            )
        else:
            found[alike] = entry
    return list(found.values())
