"""Which queries a process runs now, which wait for a slot, and which it refuses.

A running query cannot be made to give way, so no one may hold every slot. Of 8, a token may hold 4, a source
6 and a workspace 7. A slot that comes free goes to the least busy workspace, and there to the least busy
token.
"""

import heapq
import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event, Lock
from time import monotonic

from cachetools import LRUCache
from django.conf import settings

from common.errors import TooFastError
from governance.access import Actor
from governance.models import Source

WAITING_FOR_EACH_SLOT = 4
# The part of the slots that each may hold. They have the same part of the room for waiting.
_SHARES = {"token": 1 / 2, "source": 3 / 4, "workspace": 7 / 8, "server": 1}


@dataclass(frozen=True)
class WebRequest:
    """What the web server tells the queue about the request that a query is part of."""

    token: str  # tells one token or console sign-in from another
    step_aside: Callable[[], object]  # lets the server work on another request in place of this one


web_request: ContextVar[WebRequest | None] = ContextVar("web_request", default=None)


@dataclass(eq=False)
class QueuedQuery:
    workspace: Hashable
    source: Hashable
    token: Hashable
    seconds: float  # its time limit
    gives_up: float = 0
    started: float = 0
    has_slot: Event = field(default_factory=Event)

    def peers(self, scope: str, queries: list["QueuedQuery"]) -> list["QueuedQuery"]:
        """Return the queries that count against the same share as this one."""
        return [each for each in queries if scope == "server" or getattr(each, scope) == getattr(self, scope)]


class QueryQueue:
    def __init__(self) -> None:
        self._lock = Lock()
        self._running: list[QueuedQuery] = []
        self._waiting: list[QueuedQuery] = []
        self._usual_seconds: LRUCache[Hashable, float] = LRUCache(1000)  # by source

    @contextmanager
    def slot(self, query: QueuedQuery, on_entry: Callable[[], object]) -> Iterator[None]:
        """Hold a slot for the query. `on_entry` is called before waiting, unless it is refused at once."""
        with self._lock:
            if _full_scope(query, self._waiting, WAITING_FOR_EACH_SLOT * settings.QUERIES_AT_ONCE):
                raise self._refusal(query)
            query.gives_up = monotonic() + settings.QUERY_QUEUE_TIMEOUT
            self._waiting.append(query)
            self._admit()
        try:
            on_entry()
            query.has_slot.wait(settings.QUERY_QUEUE_TIMEOUT)
            with self._lock:
                if not query.has_slot.is_set():
                    raise self._refusal(query)
            yield
        finally:
            self._leave(query)

    def _leave(self, query: QueuedQuery) -> None:
        with self._lock:
            if not query.has_slot.is_set():
                self._waiting.remove(query)
                return
            self._running.remove(query)
            took = monotonic() - query.started
            self._usual_seconds[query.source] = (self._usual_seconds.get(query.source, took) + took) / 2
            self._admit()

    def _admit(self) -> None:
        def load(query: QueuedQuery) -> list[int]:
            return [len(query.peers(scope, self._running)) for scope in ("workspace", "token")]

        while ready := [each for each in self._waiting if not self._held_back_by(each)]:
            query = min(ready, key=load)  # of equals, the one that came first
            self._waiting.remove(query)
            self._running.append(query)
            query.started = monotonic()
            query.has_slot.set()

    def _held_back_by(self, query: QueuedQuery) -> str | None:
        return _full_scope(query, self._running, settings.QUERIES_AT_ONCE)

    def _refusal(self, query: QueuedQuery) -> TooFastError:
        scope = self._held_back_by(query) or "server"
        seconds = max(1, math.ceil(self._expected_wait(query, scope)))
        return TooFastError(
            f"This {scope} is running as many queries as it may, so this one was not run. "
            f"Try again in {seconds} {'second' if seconds == 1 else 'seconds'}.",
            retry_after=seconds,
        )

    def _expected_wait(self, query: QueuedQuery, scope: str) -> float:
        """Return the seconds until a slot is left over, after those who wait long enough have had theirs."""
        now = monotonic()
        running = query.peers(scope, self._running)
        free_in = sorted(each.started + self._expected_seconds(each, now) - now for each in running) or [0]
        longest = max((now - each.started for each in running), default=0)
        for each in query.peers(scope, self._waiting):
            if each is not query and now + free_in[0] < each.gives_up:
                usual = self._usual_seconds.get(each.source, longest)
                heapq.heapreplace(free_in, free_in[0] + min(usual, each.seconds))
        return free_in[0]

    def _expected_seconds(self, query: QueuedQuery, now: float) -> float:
        """Expect the source's usual time. A query that is past it is expected to take as long again."""
        usual, so_far = self._usual_seconds.get(query.source, 0), now - query.started
        return min(usual if so_far < usual else 2 * so_far, query.seconds)


def query_slot(actor: Actor, source: Source, seconds: int) -> AbstractContextManager[None]:
    """Wait briefly for a slot, and hold it. Call this outside any transaction, with the query's time limit.

    It raises `TooFastError` if no slot comes free in time.
    """
    request = web_request.get() or WebRequest("", step_aside=lambda: None)
    token = (actor.workspace.id, request.token or (actor.member and actor.member.id, actor.agent))
    return _queue.slot(QueuedQuery(actor.workspace.id, source.id, token, seconds), request.step_aside)


def queue_capacity() -> int:
    """Return the most queries that can be running or waiting. Each occupies a thread."""
    return int(settings.QUERIES_AT_ONCE) * (1 + WAITING_FOR_EACH_SLOT)


def _full_scope(query: QueuedQuery, queries: list[QueuedQuery], limit: int) -> str | None:
    """Return the narrowest scope that has its whole share of the limit among these queries."""
    for scope, share in _SHARES.items():
        if len(query.peers(scope, queries)) >= max(1, math.floor(limit * share)):
            return scope
    return None


_queue = QueryQueue()
