"""What the user can have done to a process, and what they are told before it is."""

from __future__ import annotations

from typing import Literal

from ebwatch.base.sanitize import shorten
from ebwatch.model import Build, Process

Kind = Literal["end", "native-stacks"]

_TEXTS: dict[Kind, tuple[str, ...]] = {
    "end": (
        "End process {pid}?",
        "end it",
        "ebwatch saves the evidence and sends SIGKILL to this process alone. "
        "A run with --continue-through-error then goes on to the remaining suites.",
        "EasyBuild fails a build with a suite that it cannot count, unless it runs with --ignore-test-failure. "
        "Newer PyTorch retries the test, so it may hang again.",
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


def has_live_processes(build: Build) -> bool:
    return bool(build.processes) and not build.ended and build.state != "unreachable"
