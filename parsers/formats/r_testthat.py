"""R's testthat, with its `progress` and `check` reporters. It counts expectations, and so do we."""

from __future__ import annotations

import re
from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import FailedTest, Outcome, Results, Test

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FILE_STARTS = tuple(f"{mark} |" for mark in f"✔✖{_SPINNER}")
# EasyBuild 4 drops the characters of a rule, which are not ASCII, and leaves the space.
_HEADING_STARTS = tuple(f"{rule}{word} (" for rule in ("", " ", "── ", "-- ") for word in ("Failure", "Error"))
_STARTS = ("[ FAIL ", "[ OK: ", *_HEADING_STARTS, *_FILE_STARTS)
_FILE = lazy_regex(r"(.) \|([ \d]{1,40})\| (\S.{0,200})")
_DURATION = lazy_regex(r" \[[\d.]{1,12}s\]$")
_HEADING = lazy_regex(r"(?:── |-- | )?(?:Failure|Error) \('?([^()' ]{1,200}\.[Rr]:[\d:]{1,20})'?\): (.{1,500})")
_SUMMARY = lazy_regex(
    r"\[ FAIL (?P<failed>\d{1,9}) \| WARN \d{1,9} \| SKIP (?P<skipped>\d{1,9}) \| PASS (?P<passed>\d{1,9}) \]"
)
_OLD_SUMMARY = lazy_regex(
    r"\[ OK: (?P<passed>\d{1,9}) \| SKIPPED: (?P<skipped>\d{1,9}) \| WARNINGS: \d{1,9}"
    r" \| FAILED: (?P<failed>\d{1,9}) \]"
)
_SLOT = "testthat"


class Testthat(Format):
    """Counts testthat's expectations. The file that it shows with a spinner is the running test."""

    first_characters = f" [FE-─═✔✖{_SPINNER}"
    heeded_starts = _STARTS
    order = 2
    epilogue = lazy_regex(  # R's prompt, and the praise that testthat adds now and then
        r"> (?:proc\.time\(\))?$| {1,8}user  system elapsed| {1,8}[\d.]{1,12} {1,8}[\d.]{1,12} {1,8}[\d.]{1,12} ?$"
        r"|══ Skipped tests |• |.{1,40} code\.$|Your tests are |You rock!|You are a coding|Keep up the|Woot!|Way to go!"
    )

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._seen: Counter[Outcome] = Counter()
        self._failed: FailedTest | None = None  # whose message is being printed
        self._summary: str | None = None  # the `check` reporter prints it above and below its details
        self._done = 0

    def line(self, line: str) -> str | None:
        results = self.results
        if not (self._failed or self.heeds(line)) or results.in_test_of_another(self):
            return line
        if summary := _SUMMARY.match(line) or _OLD_SUMMARY.match(line):
            self._summarise(summary)
        elif heading := _HEADING.match(line):
            self._list(heading[2].rstrip("─- "), heading[1])
        elif line.startswith(_FILE_STARTS) and (file := _FILE.match(line)):
            self._file(file[1], file[2], _DURATION.sub("", file[3].rstrip()))
        elif line.startswith(("──", "══", "-" * 20)):
            self._explain()
        else:
            return line
        return None

    def heeds_anything(self) -> bool:
        return self._failed is not None

    def _file(self, mark: str, numbers: str, name: str) -> None:
        self._explain()
        results, test = self.results, Test(None, name, name)
        self._summary = None
        if mark in _SPINNER:
            results.start(test, _SLOT)
            results.owner = self
            return
        results.running.pop(_SLOT, None)
        results.owner, results.last_test = None, test
        results.advance()
        passed = int(numbers.split()[-1]) if numbers.strip() else 0
        results.count("passed", passed)
        self._seen["passed"] += passed
        results.progress = Progress(self._done + sum(self._seen.values()), None, "tests")

    def _list(self, name: str, place: str) -> None:
        self._explain()
        results, test = self.results, Test(None, name, f"{place}: {name}")
        if test not in results.failures and self._summary is None:
            results.count("failed")
            self._seen["failed"] += 1
        self._failed, results.owner = results.failure(test, "failed"), self
        results.capture(self._failed)

    def _explain(self) -> None:
        results = self.results
        if self._failed is not None:
            results.give_reason(self._failed, "".join(self._failed.traceback.lines()[:1]))
            results.capture(None)
            self._failed = None
            if not results.running:
                results.owner = None

    def _summarise(self, summary: re.Match[str]) -> None:
        self._explain()
        results = self.results
        totals: dict[Outcome, int] = {
            "passed": int(summary["passed"]),
            "failed": int(summary["failed"]),
            "skipped": int(summary["skipped"]),
        }
        if summary[0] == self._summary:
            self._summary = None
        else:
            results.reconcile(self._seen, totals)
            self._done += sum(totals.values())
            self._summary = summary[0]
        self._seen = Counter()
        results.running.clear()
        results.owner, results.progress = None, Progress(self._done, self._done, "tests")
        results.advance()
        if any(totals.values()):
            results.end("failed" if totals["failed"] else "succeeded", self)
