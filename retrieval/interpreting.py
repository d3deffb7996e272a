"""A question as words and vectors, or as words alone if the embedder fails or is slow."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from uuid import UUID

from django.conf import settings

from governance.embedding import embedder
from governance.models import Workspace
from matching.embedders import Vectors
from retrieval.entries.cards import Card
from schema_recall.ranking import Question, read_question

T = TypeVar("T")
logger = logging.getLogger(__name__)

# A call into the model cannot be interrupted, but one in another thread can be abandoned.
_embedding_threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="embed")


def interpret(workspace: Workspace, text: str) -> Question:
    return _in_time(lambda: read_question(text, embedder(workspace))) or read_question(text, None)


def embed_cards(workspace: Workspace, cards: Sequence[Card]) -> dict[UUID, Vectors]:
    """By revision; empty if the embedder does not answer."""
    made = _in_time(lambda: embedder(workspace).embed([card.gist for card in cards])) if cards else None
    return (
        {} if made is None else {card.revision_id: vector for card, vector in zip(cards, made, strict=True)}
    )


def _in_time(work: Callable[[], T]) -> T | None:
    embedding = _embedding_threads.submit(work)
    try:
        return embedding.result(settings.EMBEDDING_TIMEOUT)
    except Exception:
        logger.exception("The embedder failed or ran out of time, so words alone are used")
        embedding.cancel()
        return None
