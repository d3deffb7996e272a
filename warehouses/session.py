"""Runs work on a warehouse under a deadline that holds even when the warehouse never answers."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any, TypeVar

from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError, NoSuchModuleError

from common.errors import GroundbookError
from warehouses.address import Address
from warehouses.connector import NotConnectedError, WarehouseError, WarehouseSession

T = TypeVar("T")


def on_warehouse(address: Address, seconds: int, work: Callable[[WarehouseSession], T]) -> T:
    """Run Groundbook's own reads. A caller's query needs `in_worker`, since a thread cannot be killed.

    `work` runs in another thread, so it must not use Groundbook's own database.
    """
    outcome: Future[T] = Future()
    opened: list[Any] = []
    given_up, started = Event(), Event()

    def unless_given_up(session: WarehouseSession) -> T:
        if given_up.is_set():  # it connected too late, so nothing would interrupt the work
            raise TimeoutError
        started.set()
        return work(session)

    def failure(error: GroundbookError) -> GroundbookError:
        is_early = isinstance(error, WarehouseError) and not started.is_set()
        return NotConnectedError(str(error)) if is_early else error

    def run() -> None:
        try:
            outcome.set_result(_connected(address, seconds, unless_given_up, opened))
        except Exception as error:  # noqa: BLE001 - drivers share no base class
            outcome.set_exception(failure(explained(address, error)))

    Thread(target=run, name="warehouse", daemon=True).start()
    deadline = time.monotonic() + seconds
    try:
        to_sign_in = min(seconds, address.connector.sign_in_seconds)
        if not wait([outcome], to_sign_in).done and not opened:
            seconds = to_sign_in
            raise TimeoutError
        return outcome.result(deadline - time.monotonic())
    except TimeoutError:
        given_up.set()
        for connection in opened:
            with suppress(Exception):  # it may have closed meanwhile
                address.connector.interrupt(connection)
        raise failure(WarehouseError(unanswered(address, seconds, connected=bool(opened)))) from None


def unanswered(address: Address, seconds: int, *, connected: bool) -> str:
    advice = "" if connected else address.connector.advice_on_silence
    return f"The warehouse did not answer within {seconds} seconds. {advice}".strip()


@contextmanager
def open_session(address: Address, engine: Engine) -> Iterator[WarehouseSession]:
    with engine.connect() as connection:
        # Without this option, a driver would take a % in the SQL for a parameter.
        yield WarehouseSession(
            address.connector, address.url, connection.execution_options(no_parameters=True)
        )


def _connected(address: Address, seconds: int, work: Callable[[WarehouseSession], T], opened: list[Any]) -> T:
    connector = address.connector
    with open_session(address, connector.engine(address.url, seconds)) as session:
        opened.append(session.driver)
        connector.prepare(session, seconds)
        return work(session)


def explained(address: Address, error: Exception) -> GroundbookError:
    if isinstance(error, GroundbookError):
        return error
    if isinstance(error, NoSuchModuleError | ImportError):
        return WarehouseError(
            f"Its driver is not installed: pip install 'groundbook[{address.connector.extra}]'"
        )
    cause = error.orig if isinstance(error, DBAPIError) else error
    message = " ".join(address.without_secrets(str(cause)).replace("\x00", "").split())
    return WarehouseError(f"The warehouse said: {message[:500]}")
