"""The actions on a process, and the questions that the user must answer first."""

from __future__ import annotations

from typing import Literal

from ebwatch.base.sanitize import shorten
from ebwatch.model import Build, HungTest, Process

Kind = Literal["end", "native-stacks"]

_MOST_PIDS = 4
_TEXTS: dict[Kind, tuple[str, ...]] = {
    "end": (
        "End process {pid}?",
        "end it",
        "ebwatch saves the evidence and sends SIGKILL to this process alone, and only once.",
        "The command that it belongs to will probably fail. If that runs tests, so does the build, "
        "unless it allows the failure or runs with --ignore-test-failure.",
    ),
    "native-stacks": (
        "Attach gdb to process {pid}?",
        "attach",
        "gdb stops the process for as long as it takes to read its stacks, usually a few seconds.",
    ),
}


def culprit(build: Build) -> Process | None:
    """The process at fault, unless that is eb itself."""
    pid = build.diagnosis.pid if build.diagnosis and not build.leftover else None
    return next((process for process in build.processes if process.pid == pid and pid != build.pid), None)


def find_again(build: Build, process: Process) -> Process | None:
    identity = (process.pid, process.start_ticks)
    return next((one for one in build.processes if (one.pid, one.start_ticks) == identity), None)


def question(kind: Kind, process: Process) -> tuple[str, list[str], dict[str, str]]:
    """The heading, paragraphs and choices of the question."""
    title, verb, *paragraphs = _TEXTS[kind]
    return title.format(pid=process.pid), [shorten(process.cmdline, 130), *paragraphs], {"y": verb}


def hung_test_of(build: Build, process: Process) -> HungTest | None:
    """The one that the process is part of. The agent of an earlier release names none."""
    tests = (stall.hung_test for stall in (build.diagnosis, *build.stalls) if stall and not build.leftover)
    return next((test for test in tests if test and process.pid in test.pids), None)


def hung_test_question(test: HungTest, process: Process) -> tuple[str, list[str], dict[str, str]]:
    name = " ".join(filter(None, (test.suite, test.test))) or process.cmdline
    pids = ", ".join(map(str, test.pids[:_MOST_PIDS])) + (", ..." if len(test.pids) > _MOST_PIDS else "")
    if test.spared:
        plan = f"its ranks or workers (pid {pids}). Pid {test.spared} stays to report the failure, if it can."
    else:
        plan = f"its {'processes' if len(test.pids) > 1 else 'process'} (pid {pids})."
    paragraphs = [
        shorten(name, 130),
        test.forecast,
        f"ebwatch saves the evidence and sends SIGKILL to {plan} "
        "While it watches, it also ends each retry of this test that hangs again.",
    ]
    return "End this hung test?", paragraphs, {"y": "end the test", "p": f"end only pid {process.pid}"}


def has_live_processes(build: Build) -> bool:
    return bool(build.processes) and not build.ended and build.state != "unreachable"
