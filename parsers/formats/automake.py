"""Automake's `make check`: the parallel, TAP and serial harnesses, and the test-suite.log that they may print."""

from __future__ import annotations

import re
from collections import Counter, deque

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Outcome, Results, Test

_OUTCOMES: dict[str, Outcome] = {
    "PASS": "passed",
    "FAIL": "failed",
    "SKIP": "skipped",
    "XFAIL": "xfailed",
    "XPASS": "xpassed",
    "ERROR": "errors",
}
_WORD = "|".join(_OUTCOMES)
# A file name, and from a TAP test a number or a dash and free text. Other tools' `ERROR: ...` is a sentence.
_RESULT = lazy_regex(rf"({_WORD}): ([^\s:]+(?: (?:\d+(?: .*)?|- .*))?)$")
_TOTAL = lazy_regex(rf"# (TOTAL|{_WORD}): +(\d{{1,9}})$")
_LOG_END = lazy_regex(rf"(?:{_WORD}) \S+ \(exit status: \d+\)$")
_SERIAL_SUMMARY = lazy_regex(
    r"(?:All )?\d+ tests? (?:passed|behaved as expected)|(\d+ of \d+) tests? (?:failed|did not behave as expected)"
)
_MAKE = lazy_regex(r"(?:/\S{1,200}/)?g?make(?:\[(\d{1,3})\]: (Entering|Leaving|\*\*\*)|: (\*\*\*)| .*\bcheck-TESTS\b)")


class Automake(Format):
    """Counts the tests of Automake's harnesses."""

    first_characters = "PFSXET#.Amg/123456789"
    order = 7
    epilogue = lazy_regex(r"={10,}$|\(\d{1,9} tests? (?:was|were) not run\)")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._seen: Counter[Outcome] = Counter()  # since the last summary; each directory has its own
        self._doubtful: deque[tuple[Outcome, str]] = deque(maxlen=100)  # failures, in words that other tools use too
        self._done = 0
        self._active = self._expects_totals = self._in_log = False
        self._level: str | None = None  # of the make that runs the tests

    def line(self, line: str) -> str | None:
        results = self.results
        if results.owner is not self and ((line[0] in "mg/" and "check-TESTS" not in line) or results.in_test):
            return line
        if line[0] in "mg/":
            if (results.owner is self or "check-TESTS" in line) and (make := _MAKE.match(line)):
                self._follow_make(make)
                return line if make[2] or make[3] else None
        elif line.startswith("Testsuite summary for "):
            self._activate()
            self._release()
            self._expects_totals = True
        elif self._in_log:
            return self._log_line(line)
        elif result := _RESULT.match(line):
            return None if self._result(_OUTCOMES[result[1]], result[2]) else line
        elif total := _TOTAL.match(line):
            self._total(total[1], int(total[2]))
        elif line.startswith(".. contents:: :depth: 2") and self._done:
            results.owner, self._in_log = self, True
        elif self._active and (summary := _SERIAL_SUMMARY.match(line)):
            self._close(failed=bool(summary[1]))
        return line

    def heeds(self, line: str) -> bool:
        return False

    def _follow_make(self, make: re.Match[str]) -> None:
        level, action = make[1], make[2] or make[3]
        if self.results.capturing is not None:
            return
        if action is None:
            self._doubtful.clear()
            self._release()
            self._active, self.results.owner = True, self
            self.results.advance()
        elif action == "Entering":
            self._level = self._level or level
        elif action == "***" or level == self._level:
            self._release()

    def _release(self) -> None:
        self.results.forget_printed()
        self.results.owner = self._level = None
        self._in_log = False

    def _activate(self) -> None:
        self._active = True
        while self._doubtful:
            self._result(*self._doubtful.popleft())

    def _result(self, outcome: Outcome, name: str) -> bool:
        results = self.results
        if not self._active:
            if outcome in ("failed", "errors", "skipped"):
                self._doubtful.append((outcome, name))
                return False
            self._activate()
        results.finish_test(Test(results.suite, name, name), outcome)
        self._seen[outcome] += 1
        self._done += 1
        results.progress = Progress(self._done, None, "tests")
        return True

    def _total(self, word: str, number: int) -> None:
        if word == "TOTAL":
            self._expects_totals = self._expects_totals or not self._done  # test-suite.log, read on its own
        elif self._expects_totals:
            outcome = _OUTCOMES[word]
            self.results.reconcile(self._seen, {outcome: number})
            self._done += number - self._seen[outcome]
            self._seen[outcome] = number
            if word == "ERROR":
                self._close(failed=any((self._seen["failed"], self._seen["errors"], self._seen["xpassed"])))

    def _close(self, failed: bool) -> None:
        results = self.results
        self._release()
        self._seen.clear()
        self._active = self._expects_totals = False
        results.advance()
        results.progress = Progress(self._done, self._done, "tests")
        results.end("failed" if failed else "succeeded", self)

    def _log_line(self, line: str) -> str | None:
        """test-suite.log names each test again, above its output."""
        results = self.results
        if _LOG_END.match(line):
            results.capture(None)
        elif (heading := _RESULT.match(line)) and (
            failed := results.failures.get(Test(results.suite, heading[2], heading[2]))
        ):
            results.capture(failed)
        else:
            return line
        return None
