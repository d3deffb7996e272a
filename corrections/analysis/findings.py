from dataclasses import dataclass

from schema_recall.sql import SqlProblem


@dataclass(frozen=True, slots=True)
class Finding(SqlProblem):
    key: str | None = None  # of the entry behind it
