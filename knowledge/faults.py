"""Say why a guard stopped a metric's query."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from common.errors import GroundbookError, InvalidError
from knowledge.compiler.guards import FaultCount

Run = Callable[[str], Sequence[Sequence[Any]]]


class UnsoundJoinError(InvalidError):
    """The data breaks a join that a figure rests on."""


def refuse_faults(faults: Iterable[FaultCount], run: Run) -> None:
    """Raise UnsoundJoinError for the first fault that is in the data. Call it if the query failed.

    Call it too if the query gave no rows, which is what a guard does where casts never fail.
    """
    for fault in faults:
        try:
            finding = find_fault(fault, run)
        except GroundbookError:  # the query's own error is then the one to report
            continue
        if finding:
            raise UnsoundJoinError(f"No figure is given, since it would be wrong. {finding} {fault.advice}")


def find_fault(fault: FaultCount, run: Run) -> str | None:
    """Describe the fault if it is there. Its first key is left out if the caller may not read that."""
    try:
        rows = run(fault.sql(with_example=True))
    except InvalidError:
        rows = run(fault.sql(with_example=False))
    return fault.finding(rows[0]) if rows else None
