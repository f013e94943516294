"""A read that is slow is not one that does not return."""

import threading
from types import SimpleNamespace

import pytest

from ebwatch.follow.log_state import LogState
from ebwatch.monitor import log_reader
from ebwatch.system.mounts import Mount


@pytest.mark.parametrize(
    ("kind", "goes_on", "seconds", "is_blocked"),
    [("ext4", False, 20, False), ("ext4", False, 40, True), ("nfs4", False, 6, True), ("nfs4", True, 600, False)],
)
def test_only_a_read_that_gets_nowhere_is_blocked(monkeypatch, kind, goes_on, seconds, is_blocked):
    monkeypatch.setattr(log_reader, "mounts", lambda pid: [Mount("/", "/", "xfs", ()), Mount("/data", "/", kind, ())])
    started, has_read, done = threading.Event(), threading.Event(), threading.Event()

    def poll(alive, output_files):
        started.set()
        while goes_on and not done.is_set():
            with open(__file__, "rb") as file:
                file.read()
            has_read.set()
        done.wait()
        return LogState()

    reader = log_reader.LogReader(SimpleNamespace(poll=poll, busy_with="/data/a.log"))
    try:
        reader.read(True, (), 0)
        assert started.wait(60)
        if goes_on:
            reader.read(True, (), 0)
            for _ in range(2):  # the second read has begun after that look
                has_read.clear()
                assert has_read.wait(60)
        reader.read(True, (), seconds)
        assert (reader.blocked_read is not None) == is_blocked
    finally:
        done.set()
