"""Which requests a web process works on now, which wait, and which it refuses."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from uuid import UUID

from cachetools import LRUCache

from querying.queue import queue_capacity

# Each request has a thread and a database connection. No workspace, and no caller in it, gets them all.
AT_ONCE = 16
AT_ONCE_IN_A_WORKSPACE = 12
AT_ONCE_FOR_A_CALLER = 8
WAITING_FOR_A_CALLER = 64

workspace_listener: ContextVar[Callable[[UUID], object] | None] = ContextVar(
    "workspace_listener", default=None
)


def threads_needed() -> int:
    """Count a thread for each request that is worked on, and for each that has stepped aside for a query."""
    return AT_ONCE + queue_capacity()


def note_workspace(workspace: UUID) -> None:
    """Say whose the current request has turned out to be."""
    if listener := workspace_listener.get():
        listener(workspace)


class AdmissionQueue:
    """It lives in the event loop, and is not for other threads.

    Authentication needs a thread, so a caller's workspace is remembered from their earlier requests.
    Callers who have never been authenticated count as one workspace.
    """

    def __init__(self) -> None:
        self._running: Counter[str] = Counter()
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}
        self._workspaces: LRUCache[str, UUID] = LRUCache(10_000)

    async def enter(self, caller: str, seconds: float) -> bool:
        """Whether the caller's turn came in that time. If it did, they must `leave`."""
        if len(self._waiting.get(caller, ())) >= WAITING_FOR_A_CALLER:
            return False
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(caller, []).append(turn)
        self._admit()
        try:
            if not turn.done():
                await asyncio.wait([turn], timeout=seconds)
        except asyncio.CancelledError:
            if turn.done():
                self.leave(caller)
            raise
        finally:
            if not turn.done():
                self._stop_waiting(caller, turn)
        return turn.done()

    def leave(self, caller: str) -> None:
        self._running -= Counter([caller])
        self._admit()

    def learn(self, caller: str, workspace: UUID) -> None:
        if self._workspaces.get(caller) != workspace:
            self._workspaces[caller] = workspace
            self._admit()

    def _admit(self) -> None:
        while self._running.total() < AT_ONCE and (caller := self._next_caller()) is not None:
            turn = self._waiting[caller][0]
            self._stop_waiting(caller, turn)
            self._running[caller] += 1
            turn.set_result(None)

    def _next_caller(self) -> str | None:
        """The least busy caller in the least busy workspace. Equals take turns."""
        busy = Counter(self._workspaces.get(caller) for caller in self._running.elements())
        loads = {each: (busy[self._workspaces.get(each)], self._running[each]) for each in self._waiting}
        within_share = [
            caller
            for caller, (in_workspace, own) in loads.items()
            if in_workspace < AT_ONCE_IN_A_WORKSPACE and own < AT_ONCE_FOR_A_CALLER
        ]
        return min(within_share, key=loads.__getitem__, default=None)

    def _stop_waiting(self, caller: str, turn: asyncio.Future[None]) -> None:
        if others := [each for each in self._waiting.pop(caller) if each is not turn]:
            self._waiting[caller] = others
