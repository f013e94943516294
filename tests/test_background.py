"""Reads coalesce, and writes queue."""

import contextvars
import threading

import pytest

from ebwatch.base.background import BackgroundCall, WorkQueue
from tests.rig import wait_for


def test_a_late_read_is_collected_and_not_started_again():
    call, release, started = BackgroundCall("read"), threading.Event(), []
    assert call.run(lambda: release.wait() and threading.current_thread().name, timeout=0) is None
    assert call.run(lambda: started.append("second"), timeout=60) is None
    release.set()
    assert (wait_for(lambda: call.run(lambda: started.append("third"), timeout=0)), started) == ("read", [])


def test_a_write_after_a_slow_one_is_neither_dropped_nor_reported_early():
    writes, release, written = WorkQueue("write"), threading.Event(), []
    writes.submit(lambda: release.wait() and written.append("slow"))
    failing = writes.submit(lambda: 1 / 0)
    last = writes.submit(lambda: written.append("next"))
    assert not last.wait() and not writes.flush(0)
    release.set()
    assert (writes.flush(60), written, writes.pending) == (True, ["slow", "next"], False)
    with pytest.raises(ZeroDivisionError):
        failing.result()


def test_each_task_runs_in_the_context_of_its_submitter():
    name = contextvars.ContextVar("name", default="nobody")
    work, release = WorkQueue("test"), threading.Event()

    def submit_as(user, function):
        name.set(user)
        return work.submit(function)

    contextvars.copy_context().run(submit_as, "first", release.wait)
    tasks = [contextvars.copy_context().run(submit_as, "second", name.get), work.submit(name.get)]
    release.set()
    assert work.flush(30)
    assert [task.result() for task in tasks] == ["second", "nobody"]
