"""Worker processes, so that a query can be killed and cannot take the server's memory or disk.

Starting one takes far longer than a small query, so a worker is kept for a while for the next query.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from threading import Lock, Timer
from typing import Any, TypeVar, cast

import psutil

from common.errors import GroundbookError, UnavailableError
from warehouses.address import Address
from warehouses.connector import (
    NotConnectedError,
    QueryLimitError,
    QueryLimits,
    WarehouseError,
    WarehouseSession,
)
from warehouses.session import unanswered
from warehouses.worker import START_SECONDS, STOP_SECONDS, Assignment, Stage

T = TypeVar("T")

IDLE_SECONDS = 60
MAX_IDLE_MB = 256  # a worker that has grown past this is not kept
_WATCH_SECONDS = 0.02
_NOT_STARTED = "A process to run the query could not be started."
_SERVERS_OWN = ("GROUNDBOOK_", "DATABASE_URL", "REDIS_URL")  # variables that hold its secrets


def in_worker(address: Address, limits: QueryLimits, work: Callable[[WarehouseSession], T]) -> T:
    """Run `work` in a worker process. By the time that this returns or raises, the work has ended."""
    try:
        worker = _pool.take()
    except OSError as error:  # such as a full disk
        raise UnavailableError(f"{_NOT_STARTED} {error.strerror}.") from error
    try:
        outcome = worker.run(Assignment(address, limits, work))
    except BaseException:
        worker.close()
        raise
    _pool.give_back(worker)
    if isinstance(outcome, GroundbookError):
        raise outcome
    return cast(T, outcome)


class WorkerProcess:
    """The parent's side of `warehouses.worker`."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="groundbook-query-"))
        self._channel, theirs = Pipe()
        # With -P, no module is imported from the working folder.
        command = [sys.executable, "-P", "-c", "from warehouses.worker import serve; serve()"]
        with theirs:
            self._process = psutil.Popen(
                [*command, str(theirs.fileno()), str(self._folder)],
                env=_environment(self._folder),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # a signal to the server's group must leave it time to cancel
            )

    @property
    def is_reusable(self) -> bool:
        # A cleaner of temporary files may have removed the folder.
        return self._process.poll() is None and self._memory_mb() < MAX_IDLE_MB and self._folder.exists()

    def run(self, assignment: Assignment) -> Any:
        """Return the work's result or error. If this raises, the worker must be closed."""
        address, limits = assignment.address, assignment.limits
        stage, deadline = Stage.STARTING, time.monotonic() + START_SECONDS
        try:
            self._channel.send(assignment)
            while self._wait(deadline, assignment):
                message = self._channel.recv()
                if not isinstance(message, Stage):
                    is_early = isinstance(message, WarehouseError) and stage is not Stage.RUNNING
                    return NotConnectedError(str(message)) if is_early else message
                stage = message
                if stage is Stage.CONNECTING:
                    began = time.monotonic()
                    deadline = began + min(limits.seconds, address.connector.sign_in_seconds)
                else:
                    deadline = began + limits.seconds
        except (EOFError, OSError):
            if stage is Stage.RUNNING:
                raise QueryLimitError(
                    "The process that ran the query crashed, or the system killed it for lack of memory."
                ) from None
            stage = Stage.STARTING
        if stage is Stage.STARTING:
            raise UnavailableError(_NOT_STARTED)
        if stage is Stage.CONNECTING:
            raise NotConnectedError(unanswered(address, round(deadline - began), connected=False))
        if not address.connector.runs_in_process:
            self._cancel(limits)
        raise limits.out_of_time()

    def close(self) -> None:
        self._channel.close()
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _wait(self, deadline: float, assignment: Assignment) -> bool:
        """Wait for a message, and tell whether it came in time. Raise if the worker passes a limit."""
        limits, writes_files = assignment.limits, assignment.address.connector.runs_in_process
        while not self._channel.poll(_WATCH_SECONDS) and time.monotonic() < deadline:
            if self._memory_mb() > limits.memory_mb:
                raise limits.out_of_memory()
            if writes_files and self._disk_mb() > limits.disk_mb:
                raise limits.out_of_disk()
        return time.monotonic() < deadline

    def _cancel(self, limits: QueryLimits) -> None:
        """Give the worker time to end the query in the warehouse, which killing it would not do."""
        self._channel.close()
        deadline = time.monotonic() + STOP_SECONDS
        while (
            self._process.poll() is None
            and time.monotonic() < deadline
            and self._memory_mb() <= limits.memory_mb
        ):
            time.sleep(_WATCH_SECONDS)

    def _memory_mb(self) -> float:
        try:
            return float(self._process.memory_info().rss / 2**20)
        except psutil.NoSuchProcess:
            return 0

    def _disk_mb(self) -> float:
        """Measure the worker's folder, and the files that it has deleted but keeps open, as SQLite does."""
        size = 0
        with suppress(OSError):  # files come and go, and only Linux has /proc
            size += sum(path.stat().st_size for path in self._folder.rglob("*"))
        with suppress(OSError):
            opened = Path(f"/proc/{self._process.pid}/fd").iterdir()
            files = (path.stat() for path in opened if int(path.name) > 2)  # not the server's own log
            size += sum(file.st_size for file in files if not file.st_nlink)
        return size / 2**20


class WorkerPool:
    """The idle workers. `querying.queue` limits how many are busy."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = Lock()
        self._idle: dict[WorkerProcess, Timer] = {}

    def take(self) -> WorkerProcess:
        with self._lock:
            while self._idle:
                worker, timer = self._idle.popitem()  # the latest, so that the others can expire
                timer.cancel()
                if worker.is_reusable:
                    return worker
                worker.close()
        return WorkerProcess()

    def give_back(self, worker: WorkerProcess) -> None:
        if not worker.is_reusable:
            worker.close()
            return
        timer = Timer(IDLE_SECONDS, self._expire, [worker])
        timer.daemon = True
        with self._lock:
            self._idle[worker] = timer
            timer.start()

    def close(self) -> None:
        for worker in list(self._idle):
            self._expire(worker)

    def _expire(self, worker: WorkerProcess) -> None:
        with self._lock:
            timer = self._idle.pop(worker, None)
        if timer:
            timer.cancel()
            worker.close()


def _environment(folder: Path) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_SERVERS_OWN)}
    # A relative entry, or an empty one, would stand for the working folder.
    paths = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if Path(path).is_absolute()]
    return variables | {
        "PYTHONPATH": os.pathsep.join([*paths, str(Path(__file__).parents[1])]),
        "TMPDIR": str(folder),
        "SQLITE_TMPDIR": str(folder),
        "TZ": "UTC",
    }


_pool = WorkerPool()
atexit.register(_pool.close)
os.register_at_fork(after_in_child=_pool.forget)  # those workers answer to the parent
