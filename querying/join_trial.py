"""Test a proposed join on the data, for its reviewer."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from common.errors import GroundbookError, InvalidError
from governance.access import Actor, acting
from governance.entries.lookup import Lookup
from governance.models import Role
from governance.queries import proposal_with_id
from knowledge.content import DictionaryEntry
from knowledge.faults import find_fault
from knowledge.join_faults import faults_of_join, is_testable
from querying.examining import Scrutiny
from querying.metrics import compiled_query
from querying.running import run_sql


class JoinTrial(BaseModel):
    outcome: Literal["holds", "repeats", "untested"]
    message: str = Field(description="What was found, or why the join could not be tested.")


def try_join(actor: Actor, proposal_id: UUID) -> JoinTrial:
    """Count the keys that match several of the actor's rows. Call it outside any transaction."""
    actor.require_person(Role.EDITOR)
    with acting(actor):
        entry = proposal_with_id(actor, proposal_id).head.content
        if not (isinstance(entry, DictionaryEntry) and is_testable(entry)):
            raise InvalidError("Only a many-to-one or one-to-one join inside one source can be tested.")
        faults = faults_of_join(entry, Lookup(actor))
    if faults is None:
        return JoinTrial(
            outcome="untested", message="The catalog no longer has the join's tables or columns."
        )

    def rows_of(sql: str) -> list[list[object]]:
        return run_sql(actor, compiled_query(entry.source or "", sql), Scrutiny("safety")).rows

    try:
        findings = list(filter(None, (find_fault(fault, rows_of) for fault in faults)))
    except GroundbookError as refusal:
        return JoinTrial(outcome="untested", message=str(refusal))
    if findings:
        return JoinTrial(outcome="repeats", message=" ".join(findings))
    why = "Each row matches at most one, in today's data." if faults else "The warehouse enforces its key."
    return JoinTrial(outcome="holds", message=why)
