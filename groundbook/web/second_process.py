"""A second process that builds contexts while the web process is busy, so that two cores are used.

The web process still admits, authenticates and counts every request, and runs every query. So its limits and
its metrics are those of the whole server. The second process is started under load, and ends when idle.
"""

import logging
from collections import deque
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from threading import Event, Thread
from time import monotonic, sleep

import psutil
from django.db import close_old_connections

from governance.access import Actor
from groundbook.embedded.supervisor import Child
from retrieval import context
from retrieval.schemas import Context, ContextRequest

logger = logging.getLogger(__name__)

OVERLAPS, WITHIN_SECONDS = 20, 10  # it is wanted once so many questions have found another in progress
IDLE_SECONDS = 300
_AT_ONCE = 4
_PAUSE_SECONDS = 30  # before it is started again


class SecondProcess:
    """The web process's side. Each channel leads to one thread there."""

    def __init__(self) -> None:
        self._free: deque[Connection] = deque()
        self._here: list[None] = []  # one for each question that this process is at
        self._overlaps: deque[float] = deque(maxlen=OVERLAPS)
        self._wanted = Event()

    def build_context(self, actor: Actor, request: ContextRequest) -> Context:
        """Build it in whichever process has less to do. A refusal or a fault there is met again here."""
        if self._here:
            self._overlaps.append(monotonic())
            if len(self._overlaps) == OVERLAPS and monotonic() - self._overlaps[0] < WITHIN_SECONDS:
                self._wanted.set()
        free = self._free
        if len(self._here) > _AT_ONCE - len(free):
            with suppress(IndexError, EOFError, OSError):
                channel = free.pop()
                channel.send((actor, request))
                built: Context | None = channel.recv()
                free.append(channel)
                if built:
                    return built
        self._here.append(None)
        try:
            return context.build_context(actor, request)
        finally:
            self._here.pop()

    def start_when_wanted(self) -> None:
        Thread(target=self._keep_at_hand, name="second process", daemon=True).start()

    def _keep_at_hand(self) -> None:
        while self._wanted.wait():
            # It loads an index of its own.
            if psutil.virtual_memory().available > 2 * psutil.Process().memory_info().rss:
                try:
                    self._run_until_idle()
                except (EOFError, OSError):
                    logger.exception("The second process could not start")
            sleep(_PAUSE_SECONDS)
            self._wanted.clear()

    def _run_until_idle(self) -> None:
        ours, theirs = zip(*(Pipe() for _ in range(_AT_ONCE)), strict=True)
        handles = [each.fileno() for each in theirs]
        child = Child("second process", ["groundbook.web.second_server", *map(str, handles)], handles)
        try:
            child.keep_running()
            for each in theirs:
                each.close()
            ours[0].recv()  # it has warmed up
            self._free = deque(ours)
            while child.process and child.process.poll() is None and self._was_busy_lately():
                sleep(1)
        finally:
            self._free = deque()
            child.ask_to_stop()
            child.wait()

    def _was_busy_lately(self) -> bool:
        return monotonic() - self._overlaps[-1] < IDLE_SECONDS


def serve(channels: list[Connection]) -> None:
    """Answer the web process until it closes the channels."""
    channels[0].send(None)
    for channel in channels[1:]:
        Thread(target=_answer, args=[channel], daemon=True).start()
    _answer(channels[0])


def _answer(channel: Connection) -> None:
    with channel, suppress(EOFError, OSError):  # left open after a fault, it would keep a request waiting
        while True:
            actor, request = channel.recv()
            built = None
            with suppress(Exception):
                built = context.build_context(actor, request)
            close_old_connections()
            channel.send(built)


second_process = SecondProcess()
