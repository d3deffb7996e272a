"""A busy web process hands questions to a second one, and answers by itself when that one cannot."""

from multiprocessing import Pipe
from threading import Thread

import pytest

from common.errors import NotFoundError
from groundbook.web import second_process as module
from groundbook.web.second_process import SecondProcess


@pytest.fixture
def second(monkeypatch):
    """One whose channels lead to threads of this process. Its contexts say how many questions were here."""
    second, asked = SecondProcess(), []
    ours, theirs = zip(*(Pipe() for _ in range(4)), strict=True)

    def build(actor, request):
        asked.append(request)
        if request == "refused":
            raise NotFoundError("There is no such source.")
        return [request, len(second._here), second.build_context(actor, actor) if request == "busy" else None]

    monkeypatch.setattr(module.context, "build_context", build)
    Thread(target=module.serve, args=[theirs], daemon=True).start()
    ours[0].recv()
    second._free.extend(ours)
    second.asked = asked
    yield second
    for channel in ours:
        channel.close()


def test_only_a_question_that_finds_another_in_progress_goes_there(second):
    assert second.build_context(None, "alone") == ["alone", 1, None]
    assert second.build_context("beside", "busy") == ["busy", 1, ["beside", 1, None]]


def test_a_refusal_there_is_raised_here(second):
    with pytest.raises(NotFoundError):
        second.build_context("refused", "busy")

    assert (second.asked, len(second._free)) == (["busy", "refused", "refused"], 4)


def test_a_question_is_answered_here_if_the_second_process_has_ended(second):
    second._free[-1].close()

    assert second.build_context("beside", "busy") == ["busy", 1, ["beside", 2, None]]


def test_it_is_wanted_only_after_many_questions_have_overlapped(second):
    for _ in range(module.OVERLAPS):
        assert not second._wanted.is_set()
        second.build_context("beside", "busy")

    assert second._wanted.is_set()
