from dataclasses import dataclass, replace

from sql_analysis import SqlProblem


@dataclass(frozen=True, slots=True)
class Finding(SqlProblem):
    key: str | None = None  # of the entry behind it
    certain: bool = False  # a fan-out that follows from a known join, and is no guess

    @classmethod
    def of(cls, problem: SqlProblem) -> "Finding":
        return cls(problem.rule, problem.message, problem.position, problem.nearest, problem.severity)

    def as_error(self) -> "Finding":
        return replace(self, severity="error")
