"""Comparing an agent's answers with and without context, by the rows that its SQL gives."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from pydantic import BaseModel, Field

from common.errors import InvalidError
from governance.access import Actor, acting
from governance.models import Role
from querying.examining import Scrutiny
from querying.running import MAX_ROWS, RunRequest, run_sql
from retrieval.evaluation.rows import Rows, difference
from retrieval.index.loading import index_for
from retrieval.models import TestQuestion
from retrieval.schemas import MAX_QUESTION, ContextRequest, Limits
from retrieval.search.pipeline import answer, find
from schema_recall.queries import catalog_of
from sql_analysis import quote_name, spell_table
from sql_analysis.catalog import Catalog

Agent = Callable[[dict[str, Any]], str]

_FENCED = re.compile(r"```(?:\w*\n)?(.*?)```", re.DOTALL)


class AgentFailedError(InvalidError):
    pass


class Attempt(BaseModel):
    sql: str = ""
    miss: str = Field(description="Why it is not the right answer; empty if it is.")


class AgentAnswers(BaseModel):
    question: str
    with_context: Attempt
    without_context: Attempt


class AgentReport(BaseModel):
    questions: int
    right_with_context: int
    right_without_context: int
    answers: list[AgentAnswers]
    skipped: list[str] = Field(description="The questions whose own SQL could not be run, and why.")


@dataclass(frozen=True)
class CommandAgent:
    """A program that reads the task as JSON on its standard input, and prints SQL."""

    arguments: Sequence[str]
    seconds: int

    def __call__(self, task: dict[str, Any]) -> str:
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(self.arguments, start_new_session=True, **pipes) as process:
            try:
                printed, errors = process.communicate(json.dumps(task).encode(), self.seconds)
            except subprocess.TimeoutExpired:
                raise AgentFailedError(f"The agent did not answer within {self.seconds} seconds.") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)  # with whatever it started
        if process.returncode:
            last = errors.decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise AgentFailedError(f"The agent ended with status {process.returncode}. {last}".strip())
        text = printed.decode("utf-8-sig", errors="replace")
        return str([text, *_FENCED.findall(text)][-1]).strip()


def evaluate_agent(actor: Actor, agent: Agent, limits: Limits) -> AgentReport:
    """Call it outside any transaction. Verified queries are left out: their context has the answer."""
    actor.require_reader(Role.EDITOR)
    answers, skipped = [], []
    for task, right_sql in _tasks(actor, limits):
        try:
            right = _rows(actor, task["source"], right_sql)
        except InvalidError as refusal:
            skipped.append(f"{task['question']!r}: {refusal}")
            continue
        helped, alone = (_attempt(actor, agent, each, right) for each in (task, task | {"context": None}))
        answers.append(AgentAnswers(question=task["question"], with_context=helped, without_context=alone))
    if not (answers or skipped):
        raise InvalidError("No test question has its right SQL. Add one with `sql` and `source`.")
    return AgentReport(
        questions=len(answers),
        right_with_context=sum(not each.with_context.miss for each in answers),
        right_without_context=sum(not each.without_context.miss for each in answers),
        answers=answers,
        skipped=skipped,
    )


def _tasks(actor: Actor, limits: Limits) -> Iterator[tuple[dict[str, Any], str]]:
    with acting(actor):
        written = TestQuestion.objects.filter(workspace=actor.workspace, source__isnull=False)
        rows = list(written.select_related("source__state").order_by("created_at", "id"))
    for row in rows:
        assert row.source is not None
        with acting(actor):
            now, catalog = timezone.now(), catalog_of(row.source)
            request = ContextRequest(question=row.question[:MAX_QUESTION], **dict(limits))
            context = answer(find(actor, request, index_for(actor, now), now), request).packed.text
        task = {"question": row.question, "source": catalog.name, "dialect": catalog.dialect}
        yield task | {"schema": _schema(catalog), "context": context}, row.sql


def _schema(catalog: Catalog) -> str:
    """What an agent could read from the warehouse itself."""
    lines = []
    for table in catalog.tables:
        columns = (f"{quote_name(each.name, catalog.dialect)} {each.type}".strip() for each in table.columns)
        lines.append(f"{spell_table(table, catalog)} ({', '.join(columns)})")
    return "\n".join(lines)


def _attempt(actor: Actor, agent: Agent, task: dict[str, Any], right: Rows) -> Attempt:
    sql = ""
    try:
        sql = agent(task)
        return Attempt(sql=sql, miss=difference(_rows(actor, task["source"], sql), right))
    except InvalidError as failure:
        return Attempt(sql=sql, miss=str(failure))


def _rows(actor: Actor, source: str, sql: str) -> Rows:
    try:
        request = RunRequest(source=source, sql=sql, max_rows=MAX_ROWS)
    except ValueError:
        raise InvalidError("That is too long to be a query, or is not text.") from None
    # The check's findings would count against the agent that was not shown the entries, whatever its rows.
    result = run_sql(actor, request, Scrutiny("safety"))
    if result.truncated:
        raise InvalidError("It gives too many rows to compare.")
    return result.rows
