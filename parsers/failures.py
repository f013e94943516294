"""Say why a test or a command failed, and group the failures that are one problem."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ebwatch.base.sanitize import safe
from ebwatch.model import Failure, FailureGroup
from ebwatch.parsers.recent_lines import RecentLines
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


@dataclass(frozen=True)
class Cause:
    """Why a command failed, with the lines of its output around the place."""

    text: str
    excerpt: tuple[str, ...] = ()
    is_guess: bool = False
    advice: str | None = None
    line: str | None = None  # as it stands in the log


class CommandError:
    """Picks the line that best explains a command's failure, from the output that is no test's."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.text: str | None = None
        self._best: Match | None = None
        self._wanted = 0  # lines that may yet complete the text
        self._recent = RecentLines()
        self._fatal: Match | None = None  # the last fatal line
        self._fatal_advances = self._lines_after_fatal = 0

    @property
    def needs_every_line(self) -> bool:
        """Whether the next line counts even if no rule matches it."""
        return self._wanted > 0 or self._fatal is not None

    def line(self, line: str, advances: int) -> None:
        if self._wanted:
            self._complete(line)
        if self._fatal is not None and line[0] != " ":  # a stack dump may have any length
            self._lines_after_fatal += 1
            if self._lines_after_fatal > _EPILOGUE_LINES:
                self._fatal = None
        if (found := self._rules.match_command(line)) is not None:
            if found.rule.fatal:
                self._fatal, self._fatal_advances, self._lines_after_fatal = found, advances, 0
            if self._best is None or found.rank < self._best.rank:
                self._take(found)
        self._recent.add_line(line)

    def skip(self, text: str, advances: int) -> None:
        """Take whole lines that no rule matches, as `line` would take those that are not empty."""
        start = 0
        while start < len(text) and self.needs_every_line:
            end = text.find("\n", start)
            if end < 0:
                end = len(text)
            if end > start:
                self.line(text[start:end], advances)
            start = end + 1
        self._recent.add_block(text[start:])

    def final_error(self, advances: int) -> Match | None:
        """The line in which a program said that it died, if next to nothing has happened since."""
        return self._fatal if self._fatal_advances == advances else None

    def cause(self, has_failed: bool) -> Cause | None:
        """Only for a command that has failed is a cause guessed."""
        if self._best is None or self.text is None:
            return None
        return Cause(safe(self.text), (safe(self._best.line, 300),), advice=self._best.rule.advice)

    def _take(self, found: Match) -> None:
        self._best, self.text = found, found.line
        self._wanted = 1 if found.line.startswith("error") else 0
        if found.line.endswith(":"):
            self._wanted = 2
        if found.line.startswith(("Error: ", "Fatal Error: ")):
            headings = [line.strip() for line in self._recent.last(_FORTRAN_LINES) if line.endswith(":")]
            if headings and _FORTRAN_PLACE.match(headings[-1]):
                self.text = f"{headings[-1]} {found.line}"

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


def cause_of_tests(failures: Sequence[Explained], otherwise: Cause | None) -> Cause | None:
    """The first test that failed, if there is one."""
    if not failures:
        return otherwise
    first = failures[0].failure
    text = f"{' '.join(filter(None, (first.suite, first.test)))}: {first.message}".removeprefix(": ")
    return Cause(safe(text), tuple(safe(line, 300) for line in failures[0].excerpt[-12:]), advice=failures[0].advice)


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
