from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from governance.access import acting
from governance.embedding import embedder
from memory import actions, queries
from memory.schemas import NewMemory, Recall


class Mind:
    """A company's memory, on a clock that the test moves."""

    def __init__(self, company):
        self.company = company
        self.now = timezone.now()

    def agent(self, workflow="", member=None, name="assistant", **options):
        return replace(member or self.company.editor, agent=name, workflow=workflow, **options)

    def remember(self, text="", by=None, **fields):
        new = NewMemory(**{"type": "note", "scope": "user", "text": text, **fields})
        return actions.remember(by or self.company.agent, new, self.now)

    def prefer(self, key, value, **fields):
        return self.remember(**{"type": "preference", "key": key, "value": value, **fields})

    def recall(self, by=None, **filters):
        return actions.recall(by or self.company.agent, Recall(**{"limit": 100, **filters}), self.now).items

    def texts(self, by=None, **filters):
        return sorted(memory.text for memory in self.recall(by, **filters))

    def served(self, question, by=None, tables=(), session=""):
        with acting(by or self.company.agent) as asker:
            vector = embedder(asker.workspace).embed([question])[0]
            found = queries.memories_for_context(asker, question, vector, tables, session, self.now)
        return [memory.text for memory in found]

    def wait(self, **time):
        self.now += timedelta(**time)
        with acting(self.company.system) as system:
            actions.fade(system, self.now)

    def consolidate(self):
        actions.consolidate(self.company.system, self.now)


@pytest.fixture
def mind(company):
    return Mind(company)
