"""Keeping a web process's snapshots current in the background, so that no question has to."""

import gc
import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from queue import SimpleQueue
from threading import Thread
from time import monotonic, sleep
from uuid import UUID

import psycopg
from django.conf import settings
from django.db import connection
from django.db.models import Max
from django.utils import timezone

from common.errors import TimedOutError
from governance.access import Actor, acting
from governance.models import Workspace
from governance.receipts.models import Receipt
from retrieval.index import loading
from retrieval.index.versions import CHANNEL, current_version
from retrieval.schemas import ContextRequest
from retrieval.search.pipeline import answer, find

logger = logging.getLogger(__name__)

MOST_SECONDS = 15  # of warming up; no further workspace is begun after this
_LONG_SECONDS, _MOST_REST = 1, 5
_REQUEST = ContextRequest(
    question="How many customers in Lisbon placed an order last month?", token_budget=8_000
)
_in_hand: set[UUID] = set()  # the workspace that is being loaded


def warm_up() -> None:
    """Load the workspaces that were asked last."""
    deadline = monotonic() + MOST_SECONDS
    for _, workspace_id in sorted(_last_asked(deadline), reverse=True):
        if monotonic() < deadline:
            _load(workspace_id)


def follow_changes() -> None:
    """Start the threads that hear of changes from PostgreSQL, and swap in new snapshots."""
    loading.behind = SimpleQueue()
    for work in (_listen, _keep_loading):
        Thread(target=work, args=[loading.behind], name=work.__name__, daemon=True).start()


def apply_own_change(actor: Actor) -> None:
    """Have the request that changed entries wait for their snapshot, so that the next question does not."""
    if loading.behind and _is_wanted(actor):
        with suppress(TimedOutError):
            loading.catch_up(actor, wait=settings.CONTEXT_TIMEOUT)


def is_catching_up(actor: Actor) -> bool:
    """Return whether this process has yet to swap in what has been changed or built."""
    snapshot = loading.held(actor)
    if loading.behind and snapshot and not snapshot.is_current(current_version(actor), timezone.now()):
        loading.behind.put(actor.workspace.id)
        return True
    return actor.workspace.id in _in_hand


def _listen(behind: SimpleQueue[UUID]) -> None:
    """Pass on what is announced. A change that is missed is noticed by the next request."""
    while True:
        with suppress(psycopg.Error), psycopg.connect(**connection.get_connection_params()) as database:
            database.autocommit = True
            database.execute(f"LISTEN {CHANNEL}")
            for notice in database.notifies():
                behind.put(UUID(notice.payload))
        sleep(2)


def _keep_loading(behind: SimpleQueue[UUID]) -> None:
    while True:
        workspace_ids, started = {behind.get()}, monotonic()
        while not behind.empty():
            workspace_ids.add(behind.get())
        for workspace_id in workspace_ids:
            _in_hand.add(workspace_id)
            _load(workspace_id)
            _in_hand.clear()
        connection.close()
        sleep(min(monotonic() - started, _MOST_REST))  # a run of changes is then loaded in a few steps


def _load(workspace_id: UUID) -> None:
    """Swap in the workspace's snapshot, and answer one question from it. That writes no receipt."""
    started = monotonic()
    try:
        workspace = Workspace.objects.filter(id=workspace_id).first()
        if workspace and _is_wanted(system := Actor.system(workspace)):
            before = loading.held(system)
            index = loading.catch_up(system).whole
            if not before or before.whole.schema.merged is not index.schema.merged:
                with acting(system):
                    answer(find(system, _REQUEST, index, timezone.now()), _REQUEST)
    except Exception:  # one workspace's fault must not keep the others from being served
        logger.exception("The index of the workspace %s could not be loaded", workspace_id)
    if monotonic() - started > _LONG_SECONDS:
        gc.collect()
        gc.freeze()  # or each full collection would walk all that was loaded, in the middle of a request


def _is_wanted(actor: Actor) -> bool:
    return loading.held(actor) is not None or not loading.is_half_full()


def _last_asked(deadline: float) -> Iterator[tuple[datetime, UUID]]:
    for workspace in Workspace.objects.all():
        if monotonic() < deadline - MOST_SECONDS / 2:
            with acting(Actor.system(workspace)):
                last = Receipt.objects.filter(workspace=workspace).aggregate(at=Max("created_at"))["at"]
            yield last or workspace.created_at, workspace.id
