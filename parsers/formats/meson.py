"""`meson test`: plain, verbose, and with the output of failures."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.shell import quote
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import BAD_OUTCOMES, LISTENER, Outcome, Results, Test
from ebwatch.parsers.runner_call import RunnerCall
from ebwatch.parsers.runners import program_pattern

_SUITES = lazy_regex(r"^[^ ]{1,200} - (?=[^ ]{1,200}:)")
_OUTCOMES: dict[str, Outcome] = {
    "OK": "passed",
    "FAIL": "failed",
    "ERROR": "errors",
    "INTERRUPT": "errors",
    "SKIP": "skipped",
    "IGNORED": "skipped",
    "EXPECTEDFAIL": "xfailed",
    "UNEXPECTEDPASS": "xpassed",
    "TIMEOUT": "timed_out",
}
# The outcomes that each closing total adds up. The first takes what an excerpt did not show.
_TOTALS: dict[str, tuple[Outcome, ...]] = {
    "Ok": ("passed",),
    "Expected Fail": ("xfailed",),
    "Fail": ("failed", "errors"),
    "Unexpected Pass": ("xpassed",),
    "Skipped": ("skipped",),
    "Timeout": ("timed_out",),
}
_NUMBER = lazy_regex(r" {0,8}(\d{1,9})/(\d{1,9}) ")
_VERDICT = lazy_regex(rf" (?:({'|'.join(_OUTCOMES)}) +(\d+\.\d+) ?s\b|RUNNING *$)")
_TOTAL = lazy_regex(rf"({'|'.join(_TOTALS)}): {{2,}}(\d{{1,9}}) *$")
_SIGNAL = lazy_regex(r"signal \d{1,3} (SIG[A-Z]+)")
_RULE = lazy_regex(r"―{20,}(?: ✀ +―+)?$|-{20,} 8< -+$")


class Meson(Format):
    """Counts Meson's tests, and not those of the runners that they start."""

    first_characters = " 0123456789OEFUST>―-"
    order = 5
    has_suites = False
    command_pattern = program_pattern("meson test")
    epilogue = lazy_regex(r"Full log written to |Ignored: {2,}\d")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._directory: str | None = None
        self._begin(None)

    def _begin(self, total: int | None) -> None:
        self._total = total
        self._names: dict[int, str] = {}
        self._seen: Counter[Outcome] = Counter()
        self._closed = False

    def line(self, line: str) -> str | None:
        results = self.results
        if results.owner is not self and (results.owner is not None or results.running):
            return line
        if "/" in line and (number := _NUMBER.match(line)) and (verdict := _VERDICT.search(line, number.end())):
            return None if self._test(number, verdict) else line
        if line.startswith("Full log written to /") and self._directory is not None:
            self._directory = line.removeprefix("Full log written to ").rpartition("/meson-logs/")[0]
        if line[0] in "OEFUST" and (total := _TOTAL.match(line)) and (total[1] == "Ok" or self._closed):
            self._close(total[1], int(total[2]))
        elif results.owner is not self:
            return line
        elif line.startswith("Full log written to "):
            results.forget_printed()
            results.owner = None
            self._begin(None)
        elif line.startswith("Summary of Failures:"):
            results.forget_printed()
        elif not (line.startswith(">>> ") or _RULE.match(line)):  # the first holds the test's environment
            return line
        return None

    @staticmethod
    def rerun_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str]:
        # It prints `project:suite / name` or `suite - project:name`, and takes `name` or `project:name`.
        name = suite.rpartition(" / ")[2] if " / " in suite else _SUITES.sub("", suite)
        options = call.options("--setup", "-t", "--timeout-multiplier", *([] if call.in_test_directory else ["-C"]))
        return [*(call.program or ["meson", "test"]), *options, "--verbose", quote(name)]

    def test_directory(self) -> str | None:
        return self._directory

    def heeds(self, line: str) -> bool:
        return False

    def _test(self, number: re.Match[str], verdict: re.Match[str]) -> bool:
        results, index, total = self.results, int(number[1]), int(number[2])
        name = number.string[number.end() : verdict.start()].strip()
        test, outcome = Test(results.suite, name, name), _OUTCOMES.get(verdict[1])
        if self._names.get(index) == name and outcome in (*BAD_OUTCOMES, "xpassed"):
            if self._closed:  # before 0.57, the output of failures follows the totals
                results.owner = self
                results.capture(results.failures.get(test))
            return True
        if total != self._total and results.owner is self and (results.running or results.capturing):
            return False  # a test that runs meson itself
        if total != self._total or self._closed:
            self._begin(total)
        results.owner, self._directory = self, self._directory or ""
        if outcome is None:
            results.start(test, f"meson {name}")
        else:
            self._names[index] = name
            self._record(test, outcome, number.string[verdict.end() :].strip(" ()"))
            if listener := LISTENER.get():
                listener.time(test, float(verdict[2]))
        results.progress = Progress(index - 1 if outcome is None else index, total, "tests")
        return True

    def _record(self, test: Test, outcome: Outcome, details: str) -> None:
        results, slot = self.results, f"meson {test.name}"
        if slot not in results.running:
            results.forget_printed()
        if details and not results.printed.length:
            results.note(details)
        signal = _SIGNAL.search(details) if outcome == "failed" else None
        results.record(test, outcome, slot, signal[1] if signal else None)
        results.capture(results.failures.get(test) if outcome in BAD_OUTCOMES else None)
        results.last_test = test
        results.advance()
        self._seen[outcome] += 1

    def _close(self, label: str, number: int) -> None:
        results, outcomes = self.results, _TOTALS[label]
        unseen = max(0, number - sum(self._seen[outcome] for outcome in outcomes))
        self._seen[outcomes[0]] += unseen
        results.count(outcomes[0], unseen)
        results.running.clear()
        results.forget_printed()
        results.advance()
        failed = self._seen["xpassed"] or any(self._seen[outcome] for outcome in BAD_OUTCOMES)
        results.owner, self._closed = None, True
        results.end("failed" if failed else "succeeded", self)
