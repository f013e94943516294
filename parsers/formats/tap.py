"""The Test Anything Protocol, as a test program prints it when no harness reads it."""

from __future__ import annotations

import re

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import FailedTest, Outcome, Results, Test

_STARTS = ("ok ", "not ok ", "1..", "TAP version ", "Bail out!")
_PLAN = lazy_regex(r"1\.\.(\d{1,9})(?: #.*)?$")
_RESULT = lazy_regex(r"(not )?ok (?:(\d{1,9})(?: |$))?(?:- )?(?!\s)(.*)")
_DIRECTIVE = lazy_regex(r"(?:^| )# ?(skip|todo)", re.IGNORECASE)
_REASON_LINES = 4


class Tap(Format):
    """Counts the `ok` and `not ok` lines of a TAP stream. Those of subtests are indented, and do not count."""

    first_characters = "on1TB# "
    heeded_starts = _STARTS
    order = 9
    is_test_framework = True
    epilogue = lazy_regex(r"# (?:(?:tests|pass|passed|fail|suites|cancelled|skipped|todo|duration_ms) |ok$)")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._begin()

    def _begin(self) -> None:
        self._plan: int | None = None
        self._done = 0
        self._is_announced = self._has_failed = False
        self._failed: FailedTest | None = None  # the test that the next comments are about
        self._reason: list[str] = []

    def line(self, line: str) -> str | None:
        if self._failed is not None and line[0] in "# ":
            self._explain(self._failed, line)
            return line
        if not line.startswith(_STARTS) or self.results.in_test:
            return line
        self._failed = None
        if result := _RESULT.match(line):
            return None if self._result(result) else line
        if plan := _PLAN.match(line):
            if self._plan is not None or self._done > int(plan[1]):
                self._begin()
            self._plan, self._is_announced = int(plan[1]), True
            self._show_progress()
        elif line.startswith("TAP version "):
            self._begin()
            self._is_announced = True
        elif line.startswith("Bail out!") and (self._done or self._is_announced):
            if failed := self.results.finish_test(Test(None, None, None), "errors"):
                self.results.give_reason(failed, line)
            self.results.end("failed", self)
            self._begin()
        else:
            return line
        return None

    def heeds_anything(self) -> bool:
        return self._failed is not None

    def _result(self, result: re.Match[str]) -> bool:
        number, text = int(result[2] or 0), result[3]
        if number == 1 and self._done:
            self._begin()
        if not self._is_announced and number != self._done + 1:  # other programs say `ok` too
            return False
        directive = _DIRECTIVE.search(text)
        name = text[: directive.start()] if directive else text
        name = name.strip() or f"test {self._done + 1}"
        outcome = _outcome(not result[1], directive[1].lower() if directive else None)
        self._done += 1
        self._failed = self.results.finish_test(Test(None, name, name), outcome)
        self._reason = []
        self._has_failed = self._has_failed or self._failed is not None
        self._show_progress()
        return True

    def _show_progress(self) -> None:
        if not self._done:
            return
        self.results.progress = Progress(self._done, self._plan, "tests")
        if self._done == self._plan:
            self.results.end("failed" if self._has_failed else "succeeded", self)
            self._plan, self._done, self._is_announced = None, 0, False

    def _explain(self, failed: FailedTest, line: str) -> None:
        text = line.strip("# ")
        if len(self._reason) >= _REASON_LINES or text.startswith(("Looks like you", "Subtest: ")):
            self._failed = None
        elif text not in ("", "---", "..."):
            self._reason.append(text)
            self.results.capture(failed)  # empties what it had
            self.results.capture(None)
            self.results.give_reason(failed, " ".join(self._reason))


def _outcome(is_ok: bool, directive: str | None) -> Outcome:
    if directive == "todo":
        return "xpassed" if is_ok else "xfailed"
    if not is_ok:
        return "failed"
    return "skipped" if directive else "passed"
