"""What the user can have done to the stuck process, and what they are told before it is."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.interface import Action
from ebwatch.model import Build, Process
from ebwatch.text import shorten
from ebwatch.tui.question import Question

_TEXTS = {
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


class Proposal(NamedTuple):
    question: Question
    action: Action


def culprit(build: Build) -> Process | None:
    """The process at fault, unless that is eb itself."""
    pid = build.diagnosis.pid if build.diagnosis and not build.leftover else None
    return next((process for process in build.processes if process.pid == pid != build.pid), None)


def propose(kind: str, build: Build) -> Proposal | None:
    process = culprit(build)
    if process is None:
        return None
    title, verb, *paragraphs = _TEXTS[kind]
    question = Question(title.format(pid=process.pid), (shorten(process.cmdline, 130), *paragraphs), {"y": verb})
    return Proposal(question, Action(kind, build.id, process.pid, process.start_ticks))
