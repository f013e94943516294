"""Say why a test or a command failed, and group the failures that are one problem."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.model import Failure, FailureGroup
from ebwatch.parsers.cause_text import indentation, last_words, matched_text, sounds_bad
from ebwatch.parsers.easybuild_wording import ERROR_SUFFIX
from ebwatch.parsers.recent_lines import RecentLines
from ebwatch.parsers.results import FailedTest
from ebwatch.parsers.rules import MAX_MATCHED, SURVIVED, WRAPPER, Match, Rules
from ebwatch.parsers.short_traceback import NATIVE_FRAME, without_runner_frames

MAX_GROUPS = 50
_EXCEPTION = lazy_regex(r"[\w.]{0,100}(?:Error|Exception|Exit|Interrupt|Failed|Timeout\w*)(?::|$)")
_PYTEST_MARGIN = lazy_regex(r"E {3,}")
# What torch.distributed and PyTorch's logging put before each line of a rank.
_RANK_PREFIX = lazy_regex(
    r"(\[rank\d{1,6}\]:)?(?:[EWIF]\d{4} [\d:.]{8,20} \d{1,20} \S{1,400}:\d{1,9}\]"
    r"|\[\d{4}-\d\d-\d\d [\d:,]{8,20}\] [\w.]{1,200}: \[[A-Z]{4,8}\]|\[[EWI]\d{4} [\d:.]{8,20} \S{1,400}:\d{1,9}\])? ?"
)
_DECORATION = ("---", "___", "_ _ ", "===", "[...]")
_SYMPTOMS = ("assertion", "crash", "timeout")  # they say less than how the process ended
_ONE_PROBLEM = ("disk-full", "distributed-timeout", "gpu-memory")  # however their messages are worded
_SIGKILL_ADVICE = "A user, ebwatch, a time limit or the OOM killer ended it. `dmesg` shows whether it was the last."
_LINES_ABOVE, _LINES_BELOW = 6, 10  # of an excerpt
# A build has survived an error once this much other work has followed it, within `_LINES_WATCHED` lines.
_LINES_TO_SURVIVE = 25
_TARGETS_TO_SURVIVE = 100  # checks and tests count too
_LINES_WATCHED = 400
_TEST_LINES = 20
_MOST_WRAPPERS = 4
_FAILED_TARGET = lazy_regex(
    r"\S{0,100}make(?:\[\d+\])?: \*\*\* (?:\[(?:\S+:\d+: )?(\S+)\])?|FAILED: (?:\[code=\d+\] )?(\S+)"
)
_DIAGNOSTIC = lazy_regex(r"\S+:(?:\d+:| In | At )|\S+\(\d+\): |(?:In file included )?from \S+:\d")
_EPILOGUE_LINES = 40  # what wrappers and exit traps may print after a program has died
_VARYING = lazy_regex(r"0x[0-9a-f]+|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|/[\w./-]+")


@dataclass(frozen=True)
class Explained:
    """A failure with its cause. Those with the same `signature` are one problem."""

    failure: Failure
    signature: str
    excerpt: tuple[str, ...]
    advice: str | None


class _Reason(NamedTuple):
    """Why a test failed, before the message is made safe to show."""

    cause: str
    message: str
    advice: str | None


def explain(failed: FailedTest, rules: Rules) -> Explained:
    ranks_and_lines = map(_split_rank, (*without_runner_frames(failed.printed.lines()), *failed.traceback.lines()))
    lines = [(rank, line) for rank, line in ranks_and_lines if line]
    excerpt = tuple(rank + line for rank, line in lines)
    text = [line for _, line in lines if not NATIVE_FRAME.match(line)]
    # Indented lines quote source code, whose words say nothing of what happened.
    said = [
        line[margin.end() :] if (margin := _PYTEST_MARGIN.match(line)) else line
        for line in text
        if not line.startswith(("  ", "\t", ">", *_DECORATION)) or "what():" in line
    ]
    cause, message, advice = _find_reason(failed, text, said, rules)
    test, message = failed.test, safe(message.strip(), 400)
    failure = Failure(_safe(test.suite), _safe(test.name), cause, message, _safe(test.id), _safe(failed.signal))
    signature = cause if cause in _ONE_PROBLEM else f"{cause} {_VARYING.sub('#', message)[:120]}"
    return Explained(failure, signature, excerpt, advice)


def _find_reason(failed: FailedTest, text: Sequence[str], said: Sequence[str], rules: Rules) -> _Reason:
    """`said` is `text` without the lines that quote source code."""
    found = rules.explain_test(said)
    was_ended = failed.outcome in ("crashed", "timed_out") or failed.signal
    if was_ended and (found is None or found.rule.cause in _SYMPTOMS):
        return _how_it_was_ended(failed, found, rules)
    if found is not None and found.rule.cause != "assertion":
        return _Reason(found.rule.cause, _whole_message(found, said), found.rule.advice)
    last_line = said[-1] if said else "failed, and the log does not say why"
    message = _raised(text, said) or (found.line if found else last_line)
    other_exception = _EXCEPTION.match(message) and not message.startswith(("AssertionError", "Failed"))
    asserted = found or message.startswith("AssertionError") or failed.outcome == "failed"
    if other_exception or not asserted:
        return _Reason("error", message, rules.advice("error"))
    return _Reason("assertion", message, found.rule.advice if found else rules.advice("assertion"))


def _how_it_was_ended(failed: FailedTest, found: Match | None, rules: Rules) -> _Reason:
    if failed.outcome == "timed_out":
        cause, message = "timeout", "stopped at a time limit"
    elif failed.signal == "SIGKILL":
        return _Reason("crash", "killed by SIGKILL", _SIGKILL_ADVICE)
    else:
        cause, message = "crash", f"killed by {failed.signal or 'a crash or an abrupt exit'}"
    return _Reason(cause, message, found.rule.advice if found and found.rule.cause == cause else rules.advice(cause))


def _split_rank(line: str) -> tuple[str, str]:
    """The rank's name, and the line without that and without its time stamp."""
    prefix = _RANK_PREFIX.match(line) if line.startswith(("[", "E", "W", "I", "F")) else None
    if prefix is None or not prefix[0].strip():
        return "", line
    return f"{prefix[1]} " if prefix[1] else "", line[prefix.end() :]


def _whole_message(found: Match, said: Sequence[str]) -> str:
    if not found.rule.before and not found.rule.after:
        return found.line
    at = [line[:MAX_MATCHED].strip() for line in said].index(found.line)
    return matched_text(found, said[:at], said[at], said[at + 1 :])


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
    kind: str | None = None  # the `cause` of its rule
    file: str | None = None  # that it was found in, if that is not the log that is followed


@dataclass(eq=False)
class _Place:
    """A line that a rule matches, with the lines around it."""

    found: Match
    line: str
    before: list[str]
    after: list[str] = field(default_factory=list)
    is_ignored: bool = False  # make has said so

    @property
    def is_complete(self) -> bool:
        return len(self.after) >= max(_LINES_BELOW, self.found.rule.after)


class CommandError:
    """Finds why a command failed, from the output that is no test's.

    Errors that stand close together compete by the rank of their rules. Once much other work has followed them, and
    no target has failed, the build has survived them.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._recent = RecentLines()
        self._best: _Place | None = None
        self._survived: _Place | None = None
        self._wrappers: list[_Place] = []
        self._incomplete: list[_Place] = []
        self._target_has_failed = False
        self._lines_to_watch = self._other_work = self._indentation = 0  # since the last match
        self._advances_at_match = 0
        self._fatal: Match | None = None  # the last fatal line
        self._fatal_advances = self._lines_after_fatal = 0

    @property
    def text(self) -> str | None:
        """The line that a rule has matched, if there is one."""
        place = self._best or next(iter(self._wrappers), self._survived)
        return place.found.line if place else None

    @property
    def needs_every_line(self) -> bool:
        """Whether the next line counts even if no rule matches it."""
        return self._lines_to_watch > 0 or self._fatal is not None or bool(self._incomplete)

    def line(self, line: str, advances: int) -> None:
        if self._incomplete:
            for place in self._incomplete:
                place.after.append(line)
            self._incomplete = [place for place in self._incomplete if not place.is_complete]
        if self._fatal is not None and line[0] != " ":  # a stack dump may have any length
            self._lines_after_fatal += 1
            if self._lines_after_fatal > _EPILOGUE_LINES:
                self._fatal = None
        if self._lines_to_watch and advances - self._advances_at_match >= _TARGETS_TO_SURVIVE:
            self._survive(is_ignored=False)
        if (found := self._rules.match_command(line)) is not None:
            self._advances_at_match = advances
            if found.rule.fatal:
                self._fatal, self._fatal_advances, self._lines_after_fatal = found, advances, 0
            self._take(found, line)
        elif self._lines_to_watch:
            self._watch(line)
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
        """Only for a command that has failed is a cause guessed, and an excerpt made."""
        if self._best is not None:
            return self._explain(self._best, has_failed)
        guess = self._guess() if has_failed else None
        survived = None if self._survived is None or self._survived.is_ignored else self._survived
        if survived is not None and not (guess and sounds_bad(guess.text)):
            return replace(self._explain(survived, has_failed), is_guess=has_failed)
        if guess is None and self._wrappers:
            return self._explain(min(self._wrappers, key=lambda place: place.found.rank), has_failed)
        return guess

    def _take(self, found: Match, line: str) -> None:
        if found.rule.cause == SURVIVED:
            self._survive(is_ignored=True)
            return
        if found.rule.cause != WRAPPER:
            if self._best is None or found.rank < self._best.found.rank:
                self._best = self._place(found, line)
        elif len(self._wrappers) < _MOST_WRAPPERS:
            self._wrappers.append(self._place(found, line))
        if not self._target_has_failed and (target := _FAILED_TARGET.match(found.line)):
            self._target_has_failed = True
            self._recall_error_of(target[1] or target[2] or "")
        self._lines_to_watch = 0 if self._target_has_failed else _LINES_WATCHED
        self._other_work, self._indentation = 0, indentation(line)

    def _place(self, found: Match, line: str) -> _Place:
        self._incomplete.append(_Place(found, line, self._recent.last()))
        return self._incomplete[-1]

    def _watch(self, line: str) -> None:
        self._lines_to_watch -= 1
        if indentation(line) <= self._indentation and not _is_diagnostic(line):
            self._other_work += 1
        if self._other_work >= _LINES_TO_SURVIVE:
            self._survive(is_ignored=False)

    def _survive(self, is_ignored: bool) -> None:
        if self._target_has_failed:
            return
        if self._best is not None:
            self._survived, self._best.is_ignored = self._best, is_ignored
        self._best, self._wrappers, self._lines_to_watch = None, [], 0

    def _recall_error_of(self, target: str) -> None:
        """In a parallel build, other jobs may print much between an error and the failure of its target."""
        source = target.rpartition("/")[2].partition(".")[0]
        survived = self._survived
        if survived is None or not source:
            return
        names_source = re.compile(rf"(?:^|[/ ]){re.escape(source)}\.\w+[:(]").search
        diagnostic = [*takewhile(_is_diagnostic, reversed(survived.before)), survived.line]
        if any(names_source(line[:MAX_MATCHED]) for line in diagnostic):
            self._best = survived

    def _is_wrapper(self, line: str) -> bool:
        found = self._rules.match_command(line)
        return found is not None and found.rule.cause in (WRAPPER, SURVIVED)

    def _explain(self, place: _Place, with_excerpt: bool) -> Cause:
        rule, own_lines = place.found.rule, list(takewhile(lambda line: not self._is_wrapper(line), place.after))
        text = matched_text(place.found, place.before, place.line, own_lines)
        around = [*place.before[-max(_LINES_ABOVE, rule.before) :], place.line, *place.after] if with_excerpt else []
        return Cause(safe(text), _excerpt(around), advice=rule.advice, kind=rule.cause)

    def _guess(self) -> Cause | None:
        """Work back from the innermost wrapper. Only ninja names the failure before it shows the output."""
        for place in self._wrappers:
            if place.found.line.startswith("FAILED: "):
                printed, around = place.after[1:], [place.line, *place.after]
            elif "subprocess-exited" in place.found.line:  # pip's output is yet to come
                continue
            else:
                printed, around = place.before, [*place.before[-_LINES_BELOW:], place.line, *place.after[:3]]
            if guess := self._guess_from(printed, around):
                return guess
        return None if self._wrappers else self._guess_from(self._recent.last(), self._recent.last(_LINES_BELOW + 2))

    def _guess_from(self, printed: Sequence[str], around: Sequence[str]) -> Cause | None:
        ignored = [at for at, line in enumerate(printed) if line.endswith(" (ignored)")]
        since = printed[ignored[-1] + 1 :] if ignored else printed
        words = last_words([line for line in since if not self._is_wrapper(line)])
        return Cause(safe(" ".join(words)), _excerpt(around), is_guess=True) if words else None


def _is_diagnostic(line: str) -> bool:
    return _DIAGNOSTIC.match(line[:MAX_MATCHED].lstrip()) is not None


def _excerpt(lines: Sequence[str]) -> tuple[str, ...]:
    """EasyBuild 4 ends a command's output with the place in its own code."""
    return tuple(safe(line, 300) for line in lines if not ERROR_SUFFIX.match(line))


def cause_of_tests(failures: Sequence[Explained], otherwise: Cause | None) -> Cause | None:
    """The first test that failed, if there is one."""
    if not failures:
        return otherwise
    first = failures[0].failure
    text = f"{' '.join(filter(None, (first.suite, first.test)))}: {first.message}".removeprefix(": ")
    lines = failures[0].excerpt
    at = next((at for at, line in enumerate(lines) if first.message[:40] in line), len(lines))
    around = lines[: at + _LINES_BELOW][-_TEST_LINES:]
    return Cause(safe(text), _excerpt(around), advice=failures[0].advice)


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
