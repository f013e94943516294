"""CP2K's regression tests, as do_regtest.py prints them. The older shell script has the same summary."""

from __future__ import annotations

from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Outcome, Results, Test

_OUTCOMES: dict[str, Outcome] = {
    "OK": "passed",
    "WRONG RESULT": "failed",
    "RUNTIME FAIL": "failed",
    "HUGE OUTPUT": "failed",
    "TIMED OUT": "timed_out",
    "N/A": "skipped",
}
_STARTS = (">>> /", "Number of FAILED  tests ")
_RESULT = lazy_regex(
    rf"    (\S{{1,200}}) {{1,120}}\S{{1,30}} {{1,20}}({'|'.join(_OUTCOMES)}) \( {{0,9}}[\d.]{{1,12}} sec\)"
)
_DIRECTORY_END = lazy_regex(r"<<< /.{1,1000} \((\d{1,9}) of (\d{1,9})\) done in ")
_WORK_DIRECTORY = lazy_regex(r"/TEST-[^/]{1,100}/")
_TOTAL = lazy_regex(r"Number of (FAILED|WRONG|CORRECT) {1,3}tests {1,9}(\d{1,9})$")
# CP2K says why it aborts in a box, beside a drawing of a figure with a sign.
_ABORT_TEXT = lazy_regex(r" \* (?:\[ABORT\]| \\___/|   \|| O/\||/\| \|) (.{1,100})\*$")
_ERROR_RULE = "x" * 100


class Cp2k(Format):
    """Counts CP2K's regression tests."""

    first_characters = "> <Nx/-SGR"
    heeded_starts = _STARTS
    order = 2
    epilogue = lazy_regex(r"\*{10,} Testing ended |Total number of {1,3}tests |Number of NEW |Summary: correct|GREPME ")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._directory: str | None = None  # None until it has seen a line that may be CP2K's
        self._seen: Counter[Outcome] = Counter()
        self._failed_runs = 0
        self._abort_message = ""
        self._path_is_next = self._closing = False

    def line(self, line: str) -> str | None:
        if (self._directory is None and not line.startswith(_STARTS)) or self.results.in_test_of_another(self):
            return line
        results = self.results
        if line.startswith(">>> /"):
            self._directory = _relative(line[4:])
            return line
        if result := _RESULT.match(line):
            self._result(f"{self._directory}/{result[1]}", result[2])
        elif end := _DIRECTORY_END.match(line):
            results.progress = Progress(int(end[1]), int(end[2]), "directories")
        elif line == _ERROR_RULE and self._seen:
            self._path_is_next = True
        elif self._path_is_next:
            self._capture(_relative(line).removesuffix(".out"))
        elif results.capturing and (abort := _ABORT_TEXT.match(line)):
            self._abort_message = f"{self._abort_message} {abort[1].strip()}".strip()[:300]
            return line
        elif results.capturing and self._abort_message and line.startswith("Runtime failure with code "):
            results.give_reason(results.capturing, f"{line.rstrip('.')}: {self._abort_message}")
        elif line.startswith("-" * 20) and line.strip("- ") in ("Errors", "Timings", "Summary"):
            results.capture(None)
            results.owner = None
        elif total := _TOTAL.match(line):
            self._total(total[1], int(total[2]))
        elif self._closing and line in ("Status: OK", "Status: FAILED"):
            results.end("succeeded" if line == "Status: OK" else "failed", self)
            self._directory, self._seen, self._closing = None, Counter(), False
        else:
            return line
        return None

    def heeds_anything(self) -> bool:
        return self._directory is not None

    def _result(self, name: str, word: str) -> None:
        results = self.results
        results.forget_printed()
        if failed := results.finish_test(Test(None, name, name), _OUTCOMES[word]):
            results.give_reason(failed, word)
        self._seen[_OUTCOMES[word]] += 1

    def _capture(self, name: str) -> None:
        """A test with several checks is listed as `input:check` for each, and has one output."""
        results, self._path_is_next, self._abort_message = self.results, False, ""
        named = (failed for test, failed in results.failures.items() if (test.name or "").partition(":")[0] == name)
        results.capture(next(named, None))
        results.owner = self

    def _total(self, word: str, number: int) -> None:
        outcome: Outcome = "passed" if word == "CORRECT" else "failed"
        if word == "FAILED":  # it includes those that timed out, and the wrong results follow
            number = self._failed_runs = max(0, number - self._seen["timed_out"])
            number = max(number, self._seen["failed"])
        elif word == "WRONG":
            number += self._failed_runs
        self.results.reconcile(self._seen, {outcome: number})
        self.results.advance()
        self._seen[outcome], self._closing, self._directory = number, True, ""


def _relative(path: str) -> str:
    return _WORK_DIRECTORY.split(path)[-1]
