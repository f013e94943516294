"""What EasyBuild's PyTorch easyblock says of the failed suites, when the tests' own output is not at hand."""

from __future__ import annotations

import re
import string
from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Ending
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import MAX_FAILURES, MAX_SUITES, Outcome, Results, Test

_SUITE = r"(?P<suite>[\w./-]{1,200})(?P<shard> \d{1,4}/\d{1,4})?"
_COUNTED = lazy_regex(
    rf"\s{{0,12}}{_SUITE} \((?P<counts>\d{{1,9}} (?:total tests, |failed\b|passed, |errors?\b|unit test\(s\) ).*)\)"
)
_UNCOUNTED = lazy_regex(rf"\s{{0,12}}{_SUITE} \((?P<why>Terminated with (?P<signal>\w+)|Undetected or did not run.*)\)")
_MARKED = lazy_regex(rf" {{0,8}}[+*] {_SUITE}$")
_TOTALS = lazy_regex(r"\b(\d{1,9}) test failures?, (\d{1,9}) test errors? \(out of \d+\)")
_OLD_TOTALS = lazy_regex(r"\b(\d{1,9}) tests? \(out of \d+\) failed:")
_NAMED = lazy_regex(r"Found \d+ individual tests (that exited with an error|with failed assertions): ")
_MISSING = lazy_regex(r"Missing(?: \(\d+\))?: (?=[\w./-]{0,200}test)")
_TERMINATED = lazy_regex(rf"(?:: |, ){_SUITE}\((?P<signal>SIG\w+)\)")
_HEADINGS = ("Failed tests (suites/files):", "Too many failed tests (", "all failed tests could be determined")
_ALLOWED = lazy_regex(r"EasyBuild allows up to (\d{1,9}) tests to fail")
_COUNT = lazy_regex(r"(\d{1,9}) ([a-z ()]+)|([a-z ]+)=(\d{1,9})")
_BAD: tuple[Outcome, ...] = ("failed", "errors")
_OUTCOMES: dict[str, Outcome] = {
    "failed": "failed",
    "failures": "failed",
    "failed tests": "failed",
    "unit test(s) failed": "failed",
    "error": "errors",
    "errors": "errors",
    "passed": "passed",
    "skipped": "skipped",
    "xfailed": "xfailed",
    "expected failures": "xfailed",
    "xpassed": "xpassed",
    "unexpected successes": "xpassed",
}


class PyTorchSummary(Format):
    """Counts the failed suites and tests that the easyblock lists."""

    first_characters = string.ascii_lowercase + string.digits + "\t +*BEFMNTW"
    order = 60
    epilogue = lazy_regex(r" {0,8}(?:We recommend to double check |are known to be flaky|In case of doubt, reach out )")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._redundant: bool | None = None  # None until a summary begins; see `_begin`
        self._listed: set[str] = set()  # the summary is printed twice: as a warning, and in the log
        self._in_suites: Counter[Outcome] = Counter()
        self._unplaced: Counter[Outcome] = Counter()  # in the totals, but in no suite's line so far
        self._uncounted = False

    def line(self, line: str) -> str | None:
        if self.results.running or self._redundant or (self._redundant is None and "test" not in line):
            return line
        if found := _COUNTED.match(line):
            self._counted(found)
        elif found := _UNCOUNTED.match(line):
            self._fail_uncounted(found["suite"], found["signal"], found["why"])
        elif "(out of " in line and (found := _TOTALS.search(line) or _OLD_TOTALS.search(line)):
            for outcome, number in zip(_BAD, found.groups()):
                self._at_least(outcome, int(number))
        elif "individual tests" in line and (found := _NAMED.search(line)):
            self._named("errors" if "error" in found[1] else "failed", line[found.end() :].split(", "))
        elif "test suites were terminated" in line:
            for found in _TERMINATED.finditer(line):
                self._fail_uncounted(found["suite"], found["signal"], f"Terminated with {found['signal']}")
        elif "ailed tests" in line and any(heading in line for heading in _HEADINGS):
            self._begin()
        elif self._redundant is not None:
            self._within_summary(line)
        return line

    def heeds(self, line: str) -> bool:
        return False

    def ending(self, so_far: Ending | None) -> Ending | None:
        return "succeeded" if self.results.has_succeeded(self) else so_far  # although tests have failed

    def _within_summary(self, line: str) -> None:
        """Lines that would mean nothing without the summary around them."""
        if (found := _MARKED.match(line)) and "test" in found["suite"]:
            if line.lstrip()[0] == "+":
                self._fail_uncounted(found["suite"], None, "EasyBuild could not count its failed tests")
            elif self._begin():
                self._fail(found["suite"])
        elif found := _MISSING.match(line):
            for name in line[found.end() :].split(", ")[:MAX_SUITES]:
                self._fail_uncounted(name.partition(" ")[0], None, "EasyBuild could not count its failed tests")
        elif found := _ALLOWED.search(line):
            bad = sum(self._in_suites[outcome] + self._unplaced[outcome] for outcome in _BAD)
            if bad <= int(found[1]) and not self._uncounted:
                self.results.end("succeeded", self)

    def _begin(self) -> bool:
        """Whether the summary counts. It does not after the output that it sums up, which says more."""
        results = self.results
        if self._redundant is None:
            self._redundant = any(tally.ran for tally in results.suites.values())
        if not self._redundant:
            results.advance()
            results.partial, results.ending = True, "failed"  # suites that passed are not listed
        return not self._redundant

    def _fail(self, suite: str) -> None:
        tally = self.results.tally(suite)
        tally.ran = tally.failed = True

    def _counted(self, found: re.Match[str]) -> None:
        if found[0].strip() in self._listed or len(self._listed) >= MAX_SUITES or not self._begin():
            return
        self._listed.add(found[0].strip())
        counts: Counter[Outcome] = Counter()
        total = None
        for item in filter(None, map(_COUNT.fullmatch, found["counts"].split(", "))):
            word, number = item[2] or item[3], int(item[1] or item[4])
            if word == "total tests":
                total = number
            elif word in _OUTCOMES:
                counts[_OUTCOMES[word]] += number
        if total is not None:
            counts["passed"] = max(0, total - sum(counts.values()))
        self._fail(found["suite"])
        for outcome, number in counts.items():
            placed = min(number, self._unplaced[outcome])
            self._unplaced[outcome] -= placed
            self._in_suites[outcome] += number
            self.results.count(outcome, -placed)
            self.results.count(outcome, number, found["suite"])

    def _at_least(self, outcome: Outcome, number: int) -> None:
        if self._begin():
            more = max(0, number - self._in_suites[outcome] - self._unplaced[outcome])
            self._unplaced[outcome] += more
            self.results.count(outcome, more)

    def _named(self, outcome: Outcome, names: list[str]) -> None:
        self._at_least(outcome, len(names))
        if self._redundant:
            return
        for name in names[:MAX_FAILURES]:
            self.results.failure(Test(None, name.strip(), name.strip()), outcome)

    def _fail_uncounted(self, suite: str, signal: str | None, why: str) -> None:
        if self._begin():
            self._fail(suite)
            self._uncounted = True
            failed = self.results.failure(Test(suite, None, None), "errors")
            if signal:
                failed.outcome, failed.signal, self.results.tally(suite).signal = "crashed", signal, signal
            if not failed.printed.length:
                failed.printed.add(why)
