"""Measurements on one large log: opening it, reading all of it, and following it as it grows."""

import contextlib
import os
import re
import statistics
import time

import psutil

from benchmarks import ptymeasure
from benchmarks.logs import OUTCOMES, write_log
from benchmarks.peers_programs import Unmeasured, give_up, start, status, wait_for
from benchmarks.recorded_logs import CMAKE_CAUSE

LINE = "test_added_{n}_cpu_float32 (__main__.TestNN) ... ok"
RATE = 100
_LAST_TESTS = 100
_ANY_TEST = re.compile(r"test_\w+_cpu_")
_LAST_TEST = re.compile(r"test_last_\d+_cpu_")
_TIMEOUT = 120


class Log:
    def __init__(self, path, megabytes, kind="unittest"):
        self.path, self.kind = path, kind
        self.counts = write_log(kind, path, megabytes)
        if kind == "unittest":
            # The generated names recur, so only these prove that a program shows the end.
            with open(path, "a") as file:
                file.writelines(f"test_last_{n}_cpu_float32 (__main__.TestNN) ... ok\n" for n in range(_LAST_TESTS))
            self.counts["passed"] += _LAST_TESTS
        self.size = path.stat().st_size

    def open_in(self, program):
        os.utime(self.path)  # every program meets a log that was written just now
        return start(program, self.path.parent, self.path)


def check_findings(log):
    builds = status(log.path.parent, log.path, timeout=_TIMEOUT)
    seen = [{key: (build["tests"] or {}).get(key, 0) for key in OUTCOMES} for build in builds]
    true = {key: log.counts[key] for key in OUTCOMES}
    if seen != [true]:
        raise Unmeasured(f"counted {seen}, not {true}")
    if log.counts["targets"] and (builds[0]["progress"] or {}).get("done") != log.counts["targets"]:
        raise Unmeasured(f"saw {builds[0]['progress']}, not {log.counts['targets']} targets")
    if log.kind.startswith("cmake") and CMAKE_CAUSE not in (builds[0]["error"] or ""):
        raise Unmeasured(f"gave the cause as {builds[0]['error']}")


def first_frame(program, log, starts):
    def once():
        with log.open_in(program) as session:
            return wait_for(session, _LAST_TEST if program == "ebwatch" else _ANY_TEST, _TIMEOUT)

    return {"first_s": statistics.median(once() for _ in range(starts))}


def load(program, log, starts):
    loads = []
    for _ in range(starts):
        with log.open_in(program) as session:
            loads.append({"cpu_s": _read_to_the_end(session, log), "peak_mb": session.peak_rss_mb()})
    return {key: statistics.median(one[key] for one in loads) for key in loads[0]}


def growth(program, log, seconds):
    with _following(program, log) as (session, file):
        figures = session.during("grow", lambda: ptymeasure.grow(file, LINE, RATE, seconds))
        # A program that has stopped following costs nothing.
        file.write(LINE.format(n="finally").encode() + b"\n")
        wait_for(session, "test_added_finally")
        return figures


def delay(program, log, probes):
    with _following(program, log) as (session, file):
        found = ptymeasure.delays(session, file, LINE, probes)
        if not found or found["seen"] != f"{probes}/{probes}":
            raise give_up(session, "did not show every appended test within 3 s")
        return {"delay_ms": found["median"]}


def _read_to_the_end(session, log):
    """The CPU seconds until the program fell quiet, with the whole log read."""
    deadline = time.monotonic() + _TIMEOUT
    while (left := deadline - time.monotonic()) > 0:
        _, cpu = session.settle(left)
        if psutil.Process(session.pid).status() == psutil.STATUS_ZOMBIE:
            raise give_up(session, "exited")
        if cpu is not None and _bytes_read(session) >= log.size:
            return cpu
    raise give_up(session, f"was not done with the log after {_TIMEOUT} s")


def _bytes_read(session):
    total = 0
    for process in session.tree():
        with contextlib.suppress(psutil.Error):
            total += process.io_counters().read_chars
    return total


@contextlib.contextmanager
def _following(program, log):
    with log.open_in(program) as session, open(log.path, "ab", buffering=0) as file:
        if program == "toolong":  # it maps the file, which no count of bytes read shows
            wait_for(session, _LAST_TEST, _TIMEOUT)
            session.settle(_TIMEOUT)
        else:
            _read_to_the_end(session, log)
        if program == "lnav":
            os.write(session.fd, b"G")  # it follows only from the bottom
        wait_for(session, _LAST_TEST)
        try:
            yield session, file
        finally:
            file.truncate(log.size)
