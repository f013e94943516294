"""Say why a test or a command failed, and group the failures that are one problem."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ebwatch.base.sanitize import safe
from ebwatch.model import Failure, FailureGroup
from ebwatch.parsers.results import FailedTest
from ebwatch.parsers.rules import Match, Rules

MAX_GROUPS = 50
_EXCEPTION = re.compile(r"[\w.]{0,100}(?:Error|Exception|Exit|Interrupt|Failed|Timeout\w*)(?::|$)")
_PYTEST_MARGIN = re.compile(r"E {3,}")
_DECORATION = ("---", "___", "_ _ ", "===", "[...]")
_SYMPTOMS = ("assertion", "crash", "timeout")  # they say less than how the process ended
_ONE_PROBLEM = ("disk-full", "distributed-timeout", "gpu-memory")  # however their messages are worded
_FORTRAN_PLACE = re.compile(r"\S{1,500}:\d+[:.][\d-]+:$")
_FORTRAN_LINES = 8  # from the place to the message, with up to two quoted lines and their marks
_EPILOGUE_LINES = 40  # what wrappers and exit traps may print after a program has died
_VARYING = re.compile(r"0x[0-9a-f]+|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|/[\w./-]+")


@dataclass(frozen=True)
class Explained:
    """A failure with its cause. Those with the same `signature` are one problem."""

    failure: Failure
    signature: str
    excerpt: tuple[str, ...]
    advice: str | None


def explain(failed: FailedTest, rules: Rules) -> Explained:
    excerpt = (*failed.printed.lines(), *failed.traceback.lines())
    # Indented lines quote source code, whose words say nothing of what happened.
    said = [
        line[margin.end() :] if (margin := _PYTEST_MARGIN.match(line)) else line
        for line in excerpt
        if not line.startswith(("  ", "\t", ">", *_DECORATION)) or "what():" in line
    ]
    found = rules.explain_test(said)
    ended_by = "crash" if failed.outcome == "crashed" or failed.signal else None
    if failed.outcome == "timed_out":
        ended_by = "timeout"
    if ended_by and (found is None or found.rule.cause in _SYMPTOMS):
        cause, killed = ended_by, f"killed by {failed.signal or 'a crash or an abrupt exit'}"
        message = killed if cause == "crash" else "stopped at a time limit"
        advice = found.rule.advice if found and found.rule.cause == cause else rules.advice(cause)
    elif found is not None and found.rule.cause != "assertion":
        cause, message, advice = found.rule.cause, found.line, found.rule.advice
    else:
        last_line = said[-1] if said else "failed, and the log does not say why"
        message = _raised(excerpt, said) or (found.line if found else last_line)
        other_exception = _EXCEPTION.match(message) and not message.startswith(("AssertionError", "Failed"))
        asserted = found or message.startswith("AssertionError") or failed.outcome == "failed"
        cause = "assertion" if asserted and not other_exception else "error"
        advice = found.rule.advice if found and cause == "assertion" else rules.advice(cause)
    test, message = failed.test, safe(message.strip(), 400)
    failure = Failure(_safe(test.suite), _safe(test.name), cause, message, _safe(test.id), _safe(failed.signal))
    signature = cause if cause in _ONE_PROBLEM else f"{cause} {_VARYING.sub('#', message)[:120]}"
    return Explained(failure, signature, excerpt, advice)


def _raised(excerpt: Sequence[str], said: Sequence[str]) -> str | None:
    """The exception that ended the test. pytest marks it, and prints the test's own output after it."""
    marked = [line[margin.end() :] for line in excerpt if (margin := _PYTEST_MARGIN.match(line))]
    return next((line for line in reversed(marked or said) if _EXCEPTION.match(line)), marked[0] if marked else None)


class CommandError:
    """Picks the line that best explains a command's failure, from the output that is no test's."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.text: str | None = None
        self._best: Match | None = None
        self._wanted = 0  # lines that may yet complete the text
        self._number = 0
        self._heading = ("", 0)  # the last line that ended in a colon, and its number
        self._fatal: Match | None = None  # the last fatal line
        self._fatal_number = self._fatal_advances = 0

    def line(self, line: str, advances: int) -> None:
        self._number += 1
        if self._wanted:
            self._complete(line)
        if self._fatal is not None and line[0] == " ":  # a stack dump of any length
            self._fatal_number += 1
        if (found := self._rules.match_command(line)) is not None:
            if found.rule.fatal:
                self._fatal, self._fatal_number, self._fatal_advances = found, self._number, advances
            if self._best is None or found.rank < self._best.rank:
                self._take(found)
        elif line[-1] == ":":
            self._heading = (line, self._number)

    def final_error(self, advances: int) -> Match | None:
        """The line in which a program said that it died, if next to nothing has happened since."""
        is_last = self._fatal_advances == advances and self._number - self._fatal_number <= _EPILOGUE_LINES
        return self._fatal if is_last else None

    def _take(self, found: Match) -> None:
        self._best, self.text = found, found.line
        self._wanted = 1 if found.line.startswith("error") else 0
        if found.line.endswith(":"):
            self._wanted = 2
        heading, number = self._heading
        is_near = self._number - number <= _FORTRAN_LINES and found.line.startswith(("Error: ", "Fatal Error: "))
        if is_near and _FORTRAN_PLACE.match(heading.strip()):
            self.text = f"{heading.strip()} {found.line}"

    def _complete(self, line: str) -> None:
        """CMake gives the message below the place, and rustc the place below the message."""
        assert self._best is not None
        self._wanted -= 1
        more = line[:300].strip()
        if more.startswith("--> "):
            self.text = f"{more.removeprefix('--> ')}: {self.text}"
        elif self._best.line.endswith(":") and line[0] in " \t" and not more.startswith("Call Stack"):
            self.text = f"{self.text} {more}"
        else:
            self._wanted = 0


def group(explained: Sequence[Explained]) -> tuple[FailureGroup, ...]:
    """The largest groups first."""
    members: dict[str, list[Explained]] = {}
    for one in explained:
        members.setdefault(one.signature, []).append(one)
    return tuple(
        FailureGroup(
            count=len(same),
            suites=tuple(dict.fromkeys(one.failure.suite for one in same if one.failure.suite)),
            example=same[0].failure,
            excerpt=tuple(safe(line, 300) for line in same[0].excerpt),
            advice=tuple(dict.fromkeys(one.advice for one in same if one.advice))[:3],
        )
        for same in sorted(members.values(), key=len, reverse=True)[:MAX_GROUPS]
    )


def _safe(text: str | None) -> str | None:
    return None if text is None else safe(text, 300)
