"""Asking the test questions. No receipt is written and no memory is read, so a run leaves no mark on use."""

from datetime import datetime
from time import perf_counter
from uuid import UUID

from pydantic import BaseModel

from governance.access import Actor
from retrieval.answering import answer, find
from retrieval.evaluation.scoring import Case, Totals, Verdict, judge
from retrieval.interpreting import interpret
from retrieval.library import Library
from retrieval.schemas import MAX_QUESTION, ContextRequest, Limits


class Report(BaseModel):
    id: UUID
    created_at: datetime
    totals: Totals
    failures: list[Verdict]


def try_case(actor: Actor, case: Case, library: Library, at: datetime, limits: Limits) -> Verdict:
    started = perf_counter()
    request = ContextRequest(question=case.question[:MAX_QUESTION], **dict(limits))
    result = answer(find(actor, request, interpret(actor.workspace, request.question), library, at), request)
    milliseconds = 1000 * (perf_counter() - started)
    return judge(
        case, result.status, result.packed.brief, tokens=result.packed.tokens, milliseconds=milliseconds
    )
