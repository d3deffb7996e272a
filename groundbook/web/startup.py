"""What a web process does before it answers."""

import gc
import logging
import sys

from django.conf import settings
from django.db import connection
from django.urls import resolve

from groundbook.operations.database import refuse_privileged_role
from groundbook.web.heap import trim_heap
from groundbook.web.second_process import second_process
from matching.embedders import load_embedder, use_one_thread
from matching.model_files import ModelError
from matching.tokens import count_tokens
from retrieval.following import follow_changes, warm_up

logger = logging.getLogger(__name__)


def startup() -> None:
    refuse_privileged_role()
    resolve("/healthz")  # imports every view
    prepare_to_answer()
    if settings.SECOND_PROCESS:
        second_process.start_when_wanted()


def prepare_to_answer() -> None:
    use_one_thread()  # a question makes two small calls side by side
    load_models()
    warm_up()
    follow_changes()
    connection.close()
    trim_heap()
    sys.setswitchinterval(0.001)  # how long each busy thread can keep the event loop, and /healthz, waiting
    gc.freeze()  # or each full collection would walk all that was imported, in the middle of a request
    gc.set_threshold(20_000)  # most of a request's objects are then freed before any collection looks at them


def load_models() -> None:
    """Now rather than in the first request. A first download shows its progress."""
    count_tokens("")
    try:
        load_embedder(settings.EMBEDDING_MODEL)
    except ModelError as error:
        logger.warning("Answers will come from words alone. %s", error)
