"""A question as words and vectors, or as words alone if the embedder fails or is slow."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.conf import settings

from governance.embedding import embedder
from governance.models import Workspace
from matching.embedders import Vectors
from schema_recall.ranking import Question, read_question

T = TypeVar("T")
logger = logging.getLogger(__name__)

# A call into the model cannot be interrupted, but one in another thread can be abandoned.
_embedding_threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="embed")


def interpret(workspace: Workspace, text: str) -> Question:
    return _in_time(lambda: read_question(text, embedder(workspace))) or read_question(text, None)


def embed(workspace: Workspace, text: str) -> Vectors | None:
    return _in_time(lambda: embedder(workspace).embed([text])[0])


def _in_time(work: Callable[[], T]) -> T | None:
    embedding = _embedding_threads.submit(work)
    try:
        return embedding.result(settings.EMBEDDING_TIMEOUT)
    except Exception:
        logger.exception("The embedder failed or ran out of time, so words alone are used")
        embedding.cancel()
        return None
