"""Who gets a slot, who waits, and what those who are refused are told."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event
from types import SimpleNamespace

import httpx2
import pytest
from starlette.responses import Response

from common.errors import TooFastError
from groundbook.api.exceptions import handle_exception
from groundbook.web.admission import AT_ONCE_FOR_A_CALLER
from groundbook.web.shedding import LoadShedder
from querying import queue
from querying.queue import QueryQueue, QueuedQuery, query_slot


class Traffic:
    def __init__(self, threads, stack):
        self.queue, self.threads, self.stack = QueryQueue(), threads, stack

    def take(self, workspace="w", source="s", token="t", seconds=30):
        """Return a held slot, which `close` gives back."""
        held = self.stack.enter_context(ExitStack())
        query = QueuedQuery(workspace, (workspace, source), (workspace, token), seconds)
        held.enter_context(self.queue.slot(query, on_entry=lambda: None))
        return held

    def refusal(self, *arguments, **options):
        with pytest.raises(TooFastError) as caught:
            self.take(*arguments, **options)
        return caught.value

    def wait(self, workspace="w", source="s", token="t"):
        """Return a query that waits in another thread, and keeps its slot until the test ends."""
        query, entered, ended = (
            QueuedQuery(workspace, (workspace, source), (workspace, token), 30),
            Event(),
            Event(),
        )

        def run():
            with self.queue.slot(query, on_entry=entered.set):
                ended.wait(60)

        self.threads.submit(run)
        self.stack.callback(ended.set)
        assert entered.wait(60)
        return query


@pytest.fixture
def traffic(settings):
    settings.QUERIES_AT_ONCE, settings.QUERY_QUEUE_TIMEOUT = 8, 0
    with ThreadPoolExecutor(20) as threads, ExitStack() as stack:
        yield Traffic(threads, stack)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(queue, "monotonic", lambda: clock.now)
    return clock


def test_no_token_source_or_workspace_takes_every_slot(traffic):
    first, *_ = [traffic.take() for _ in range(4)]
    assert "This token" in str(traffic.refusal())
    for _ in range(2):
        traffic.take(token="second")
    assert "This source" in str(traffic.refusal(token="third"))
    traffic.take(source="other", token="third")
    assert "This workspace" in str(traffic.refusal(source="other", token="third"))
    traffic.take("quiet")
    assert "This server" in str(traffic.refusal("late"))

    first.close()
    traffic.take("late")


def test_a_slot_is_given_back_when_its_query_fails(traffic, settings):
    settings.QUERIES_AT_ONCE = 1
    with pytest.raises(ZeroDivisionError), traffic.take():
        raise ZeroDivisionError

    traffic.take()
    assert traffic.refusal().status == 429


def test_a_free_slot_goes_to_the_least_busy_workspace_and_token(traffic, settings):
    settings.QUERY_QUEUE_TIMEOUT = 60
    for _ in range(2):
        traffic.take(token="busy")
    others = [traffic.take(number) for number in range(6)]
    waiting = [traffic.wait(token="busy"), traffic.wait(token="idle"), traffic.wait("quiet")]

    served = []
    for slot in others[:3]:
        slot.close()
        served.append([each.has_slot.is_set() for each in waiting])

    assert served == [[False, False, True], [False, True, True], [True, True, True]]


def test_retry_after_is_when_a_slot_should_be_free(traffic, settings, clock):
    settings.QUERIES_AT_ONCE = 1
    with traffic.take():
        clock.now += 8
    traffic.take(seconds=30)

    waits = []
    for step in (3, 7, 15, 10):
        clock.now += step
        waits.append(traffic.refusal().retry_after)

    # The rest of the usual 8 seconds, as long again, the rest of its time limit, and any moment now.
    assert waits == [5, 10, 5, 1]


def test_a_token_with_a_full_queue_is_refused_at_once_and_told_how_long_that_queue_is(
    traffic, settings, clock
):
    settings.QUERIES_AT_ONCE, settings.QUERY_QUEUE_TIMEOUT = 1, 3600
    with traffic.take():
        clock.now += 2
    traffic.take()
    traffic.wait(), traffic.wait()

    reply = handle_exception(traffic.refusal(), {})

    assert (reply.status_code, reply["Retry-After"]) == (429, "6")
    assert "Try again in 6 seconds." in reply.text
    traffic.wait(token="other")


def test_retry_after_leaves_out_those_who_will_have_given_up(traffic, settings, clock):
    settings.QUERIES_AT_ONCE, settings.QUERY_QUEUE_TIMEOUT = 1, 150
    with traffic.take(seconds=600):
        clock.now += 200
    traffic.take(seconds=600)
    traffic.wait(), traffic.wait()

    assert traffic.refusal().retry_after == 200


def test_requests_that_run_queries_hold_up_no_others_and_each_token_has_its_share(settings):
    settings.QUERIES_AT_ONCE, settings.QUERY_QUEUE_TIMEOUT = 2 * AT_ONCE_FOR_A_CALLER, 0
    actor = SimpleNamespace(workspace=SimpleNamespace(id=1), member=None, agent="")

    async def run():
        running = asyncio.Semaphore(0)

        async def app(scope, receive, send):
            with query_slot(actor, SimpleNamespace(id=1), 30):
                if scope["path"] == "/slow":
                    running.release()
                    await asyncio.Event().wait()
            await Response()(scope, receive, send)

        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(LoadShedder(app))) as client:

            def get(path, token):
                return client.get(f"http://test{path}", headers={"Authorization": f"Bearer {token}"})

            slow = [asyncio.create_task(get("/slow", "a")) for _ in range(AT_ONCE_FOR_A_CALLER)]
            for _ in slow:
                await running.acquire()
            with pytest.raises(TooFastError, match="This token"):  # so the web server did let it in
                await get("/", "a")
            assert (await get("/", "b")).status_code == 200

    asyncio.run(run())
