from collections.abc import Iterator
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from corrections.content import Correction
from governance.access import Actor
from governance.errors import NotFoundError
from retrieval.evaluation.scoring import Case, Item
from retrieval.library import Library, library_for
from retrieval.models import EvaluationRun, TestQuestion
from schema_recall.catalog import TableName
from schema_recall.joins import TableRef


def cases(actor: Actor, library: Library | None = None) -> list[Case]:
    """The written questions, then one for each served verified query and correction."""
    written = TestQuestion.objects.filter(workspace=actor.workspace).order_by("created_at", "id")
    return [*map(as_case, written), *_derived(library or library_for(actor, timezone.now()))]


def as_case(row: TestQuestion) -> Case:
    def items(keys: list[str], tables: list[list[str]]) -> frozenset[Item]:
        return frozenset([*keys, *(TableRef(source, TableName(*name)) for source, *name in tables)])

    expected, unwanted = (
        items(row.expected_entries, row.expected_tables),
        items(row.unwanted_entries, row.unwanted_tables),
    )
    return Case(str(row.id), row.question, expected, unwanted, row.unanswerable)


def runs(actor: Actor) -> QuerySet[EvaluationRun]:
    """Newest first."""
    return EvaluationRun.objects.filter(workspace=actor.workspace).order_by("-created_at", "id")


def written_question(actor: Actor, question_id: UUID) -> TestQuestion:
    row = TestQuestion.objects.filter(workspace=actor.workspace, id=question_id).first()
    if row is None:
        raise NotFoundError("There is no such test question.")
    return row


def _derived(library: Library) -> Iterator[Case]:
    """Never stored, so they follow their entries through every edit, retirement and erasure."""
    for card in library.shelf.cards:
        content = card.content
        if question := content.question if isinstance(content, Correction) else card.example_of:
            yield Case(card.key, question, frozenset([card.key, *card.tables]), is_derived=True)
