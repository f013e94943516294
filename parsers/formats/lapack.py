"""LAPACK's tests: the lines of its test programs, and the table of lapack_testing.py, which OpenBLAS prints too."""

from __future__ import annotations

from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Outcome, Results, Test

_ENDS = ("tests run)", "the threshold", "%)", "%)\t", "End of tests")
_PASSED = lazy_regex(r" {0,4}All tests for .{1,60} passed(?: the threshold)? \( {0,9}(\d{1,9}) tests run\)")
_FAILED = lazy_regex(r" {0,4}(\w[\w ]{1,40}): {0,9}(\d{1,9}) out of {1,9}(\d{1,9}) tests failed to pass the threshold")
_ROW = lazy_regex(
    r"(REAL|DOUBLE PRECISION|COMPLEX|COMPLEX16|--> ALL PRECISIONS)\s{1,30}(\d{1,12})"
    r"\s{1,30}(\d{1,12})\s{1,30}\([\d.]{1,9}%\)\s{1,30}(\d{1,12})\s"
)


class Lapack(Format):
    """Counts LAPACK's tests. A failure is a group of routines, or a precision where only the table is printed."""

    first_characters = " RDC-"
    order = 2
    epilogue = lazy_regex(r" Total time used = ")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._seen: Counter[Outcome] = Counter()  # since the last table, which counts them again
        self._done = 0

    def line(self, line: str) -> str | None:
        if not line.endswith(_ENDS) or self.results.in_test:
            return line
        if passed := _PASSED.match(line):
            self._count(int(passed[1]), 0)
        elif failed := _FAILED.match(line):
            self._count(int(failed[3]), int(failed[2]))
            self._list(failed[1], line.partition(":")[2])
        elif row := _ROW.match(line):
            self._row(row[1], int(row[2]), int(row[3]), int(row[4]))
        elif line == " End of tests" and self._seen:
            self.results.end("failed" if self._seen["failed"] else "succeeded", self)
        else:
            return line
        return None

    def heeds(self, line: str) -> bool:
        return line.endswith(_ENDS)

    def _count(self, run: int, failed: int) -> None:
        numbers: dict[Outcome, int] = {"passed": max(0, run - failed), "failed": failed}
        self._seen.update(numbers)
        for outcome, number in numbers.items():
            self.results.count(outcome, number)
        self.results.advance()
        self.results.progress = Progress(self._done + sum(self._seen.values()), None, "tests")

    def _list(self, name: str, reason: str) -> None:
        self.results.give_reason(self.results.failure(Test(None, name, name), "failed"), reason)

    def _row(self, precision: str, run: int, numerical: int, other: int) -> None:
        results = self.results
        results.advance()
        if precision.startswith("-->"):
            results.reconcile(self._seen, {"passed": max(0, run - numerical), "failed": numerical, "errors": other})
            self._seen.clear()
            self._done += run
            results.progress = Progress(self._done, self._done, "tests")
            if run:
                results.end("failed" if numerical or other else "succeeded", self)
        elif other or (numerical and not self._seen["failed"]):
            self._list(precision, f"{numerical} numerical errors and {other} other errors in {run} tests")
