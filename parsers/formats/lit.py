"""LLVM's lit: with a line for each test or only for failures, and with the words of its older summaries."""

from __future__ import annotations

import re
from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import BAD_OUTCOMES, FailedTest, Outcome, Results, Test

_OUTCOMES: dict[str, Outcome] = {
    "PASS": "passed",
    "FLAKYPASS": "passed",
    "FAIL": "failed",
    "XFAIL": "xfailed",
    "XPASS": "xpassed",
    "UNRESOLVED": "errors",
    "UNSUPPORTED": "skipped",
    "SKIPPED": "skipped",
    "TIMEOUT": "timed_out",
}
_TOTALS: dict[str, Outcome] = {
    "Passed": "passed",
    "Expected Passes": "passed",
    "Passed With Retry": "passed",
    "Passes With Retry": "passed",
    "Failed": "failed",
    "Failing": "failed",
    "Unexpected Failures": "failed",
    "Expectedly Failed": "xfailed",
    "Expected Failures": "xfailed",
    "Unexpectedly Passed": "xpassed",
    "Unexpected Passes": "xpassed",
    "Unresolved": "errors",
    "Unsupported": "skipped",
    "Skipped": "skipped",
    "Timed Out": "timed_out",
    "Individual Timeouts": "timed_out",
}
_OPENING = lazy_regex(r"-- Testing: (\d{1,9})(?: of \d{1,9})? tests, ")
_RESULT = lazy_regex(
    rf"({'|'.join(_OUTCOMES)}): (\S.{{0,200}} :: .{{1,600}}) \((\d{{1,9}}) of (\d{{1,9}})(?:, .{{1,40}})?\)$"
)
_HEADING = lazy_regex(rf"({'|'.join(_TOTALS)}) Tests \(\d{{1,9}}\):$")
_TOTAL = lazy_regex(rf"  ({'|'.join(_TOTALS)})(?: Tests)? {{0,30}}: {{1,9}}(\d{{1,9}})(?: \([\d.]{{1,9}}%\))?$")
_RULE = "*" * 20
_ERROR = lazy_regex(r"error: (?!command failed)|Error\b|Assertion |Failure$|command not found|LLVM ERROR")


class Lit(Format):
    """Counts lit's tests, and not those of the runners that they start."""

    first_characters = "-PFXUSTE* "
    order = 2
    epilogue = lazy_regex(r"\d{1,9} warning\(s\) in tests|  [A-Z][\w ]{1,30}: {1,9}\d{1,9}(?: \(|$)")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._begin(None)
        self._active = False

    def _begin(self, total: int | None) -> None:
        self._total = total
        self._seen: Counter[Outcome] = Counter()
        self._totals: Counter[Outcome] = Counter()
        self._last_failed: FailedTest | None = None
        self._listing: Outcome | None = None
        self._active, self._closing = True, False

    def line(self, line: str) -> str | None:
        if not (self._active or self.heeds(line)) or self.results.in_test_of_another(self):
            return line
        results = self.results
        result = _RESULT.match(line)
        if result and (results.capturing is None or int(result[4]) == self._total):
            self._result(result)
        elif results.capturing is not None:
            if line != _RULE:
                return line
            self._explain()
        elif opening := _OPENING.match(line):
            self._begin(int(opening[1]))
            results.forget_printed()
            results.advance()
            results.owner, results.progress = self, Progress(0, self._total, "tests")
        elif line.startswith(f"{_RULE} TEST '"):
            results.capture(self._last_failed)
        elif not self._summary_line(line):
            return line
        return None

    def heeds(self, line: str) -> bool:
        if line[0] == " ":
            return False
        if line.endswith("):"):
            return _HEADING.match(line) is not None
        return line.startswith(("-- Testing: ", "Testing Time: ")) or (line[-1] == ")" and bool(_RESULT.match(line)))

    def heeds_anything(self) -> bool:
        return self._active

    def _result(self, result: re.Match[str]) -> None:
        results, outcome = self.results, _OUTCOMES[result[1]]
        self._explain()
        if not self._active or self._closing:
            self._begin(None)
        self._total, results.owner = int(result[4]), self
        results.forget_printed()
        self._last_failed = results.finish_test(Test(None, result[2], result[2]), outcome)
        self._seen[outcome] += 1
        results.progress = Progress(int(result[3]), self._total, "tests")

    def _explain(self) -> None:
        failed = self.results.capturing
        if failed is not None:
            lines = [line.removeprefix("# | ").removeprefix("# ") for line in failed.traceback.lines()]
            errors = [line for line in lines if _ERROR.search(line) and not line.startswith(("RUN: ", "executed "))]
            exits = [line for line in lines if line.startswith("Exit Code: ")]
            self.results.give_reason(failed, next(iter(errors + exits), ""))
            self.results.capture(None)

    def _summary_line(self, line: str) -> bool:
        results = self.results
        if heading := _HEADING.match(line):
            if not self._active or self._totals:
                self._begin(None)
            self._listing = _TOTALS[heading[1]]
        elif line.startswith("Testing Time: "):
            if not self._active or self._closing:
                self._begin(None)
            self._closing, self._listing, results.owner = True, None, None
            results.advance()
        elif self._closing and (total := _TOTAL.match(line)):
            self._add_total(_TOTALS[total[1]], int(total[2]))
        elif self._listing is not None and line.startswith("  ") and " :: " in line:
            test = Test(None, line.strip(), line.strip())
            if self._listing in BAD_OUTCOMES and test not in results.failures:
                results.forget_printed()
                results.finish_test(test, self._listing)
                self._seen[self._listing] += 1
        else:
            self._active = self._active and not self._totals
            return False
        return True

    def _add_total(self, outcome: Outcome, number: int) -> None:
        results = self.results
        self._totals[outcome] += number
        results.reconcile(self._seen, {outcome: self._totals[outcome]})
        self._seen[outcome] = self._totals[outcome]
        done = sum(self._seen.values())
        results.progress = Progress(done, done, "tests")
        has_failed = self._seen["xpassed"] or any(self._seen[bad] for bad in BAD_OUTCOMES)
        results.end("failed" if has_failed else "succeeded", self)
