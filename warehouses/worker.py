"""The child process that runs queries, one at a time. `warehouses.pool` starts it and enforces its limits.

    parent                          worker
    Assignment                ->    loads the driver
    starts the clock          <-    Stage.CONNECTING
                              <-    Stage.RUNNING
                              <-    the result, or a GroundbookError

The parent stops a query by closing the channel, which its own death does too. The worker then has the
warehouse cancel the query, waits for it to end, and exits.
"""

import os
import resource
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import Any

from common.errors import GroundbookError
from warehouses.address import Address
from warehouses.connector import QueryLimits, WarehouseSession
from warehouses.session import explained, open_session

START_SECONDS = 60  # for Python and the driver to load, which is not counted as the query's time
STOP_SECONDS = 5  # for a warehouse to confirm that a query has ended
_CANCEL_AGAIN_SECONDS = 0.5


class Stage(Enum):
    STARTING = auto()
    CONNECTING = auto()
    RUNNING = auto()


@dataclass(frozen=True)
class Assignment:
    address: Address
    limits: QueryLimits
    work: Callable[[WarehouseSession], Any]  # it is pickled, and so is what it returns


class _Execution(Thread):
    """Runs an assignment, while the main thread listens for the channel to close."""

    def __init__(self, assignment: Assignment, channel: Connection, folder: Path) -> None:
        super().__init__(daemon=True)
        self._assignment, self._channel, self._folder = assignment, channel, folder
        self._cancel: Callable[[], object] | None = None

    def run(self) -> None:
        address, limits = self._assignment.address, self._assignment.limits
        # The alarm ends the process even if the parent is gone and a driver never lets another thread run.
        signal.alarm(START_SECONDS + limits.seconds + STOP_SECONDS)
        try:
            outcome = self._outcome()
        except Exception as error:  # noqa: BLE001 - drivers share no base class
            outcome = self._refusal(error, address, limits)
        signal.alarm(0)
        with suppress(OSError):
            self._channel.send(outcome)

    def stop(self) -> None:
        """Cancel the query until it has ended. One request could arrive between two statements."""
        while self._cancel and self.is_alive():
            with suppress(Exception):  # it may have ended meanwhile
                self._cancel()
            self.join(_CANCEL_AGAIN_SECONDS)

    def _outcome(self) -> Any:
        address, limits = self._assignment.address, self._assignment.limits
        connector = address.connector
        connector.load_driver()
        self._channel.send(Stage.CONNECTING)
        engine = connector.query_engine(address.url, limits, self._folder)
        with open_session(address, engine) as session:
            connector.prepare(session, limits.seconds)
            self._cancel = connector.canceller(session)
            self._channel.send(Stage.RUNNING)
            return self._assignment.work(session)

    @staticmethod
    def _refusal(error: Exception, address: Address, limits: QueryLimits) -> GroundbookError:
        if isinstance(error, MemoryError):
            return limits.out_of_memory()
        cause = getattr(error, "orig", None) or error  # the driver's own, if SQLAlchemy has wrapped it
        return address.connector.limit_reached(cause, limits) or explained(address, error)


def serve() -> None:
    channel, folder = Connection(int(sys.argv[1])), Path(sys.argv[2])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold rows and credentials
    with suppress(OSError):  # short of memory, Linux then kills this process and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    execution = None
    with suppress(EOFError, OSError):
        while True:
            execution = _Execution(channel.recv(), channel, folder)
            execution.start()
    signal.alarm(STOP_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    if execution:
        execution.stop()
    os._exit(0)  # a query on a file is still running, and ends with the process
