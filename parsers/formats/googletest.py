"""GoogleTest binaries, also with --gtest_brief and --gtest_repeat."""

from __future__ import annotations

from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Outcome, Results, Test

_OUTCOMES: dict[str, Outcome] = {
    "       OK ": "passed",
    "  PASSED  ": "passed",
    "  FAILED  ": "failed",
    "  SKIPPED ": "skipped",
}
_TAGGED = lazy_regex(rf"\[( RUN      | DISABLED |={{10}}|-{{10}}|{'|'.join(_OUTCOMES)})\] (.*)")
_GLUED = lazy_regex(rf"\[({'|'.join(_OUTCOMES)})\] ([^\s,]+)")
_NAME = lazy_regex(r"[^\s,]+")
_NUMBER = lazy_regex(r"(Running )?(\d{1,9}) tests?\b")
_DISABLED = lazy_regex(r" +YOU HAVE (\d{1,9}) DISABLED TEST")
_SLOT = "gtest"


class GoogleTest(Format):
    """Counts the tests of GoogleTest programs."""

    first_characters = "[ "
    order = 6
    is_test_framework = True
    epilogue = lazy_regex(r"\[  SKIPPED \] | +YOU HAVE \d{1,9} DISABLED TEST")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._begin(None)

    def _begin(self, total: int | None) -> None:
        self._total = total
        self._seen: Counter[Outcome] = Counter()
        self._disabled = 0
        self._closing = False

    def line(self, line: str) -> str | None:
        results = self.results
        if line[0] == " ":
            if not (self._closing and (disabled := _DISABLED.match(line))):
                return line
            results.count("skipped", max(0, int(disabled[1]) - self._disabled))
            return None
        tagged = _TAGGED.match(line)
        if tagged is None or results.capturing is not None or any(slot != _SLOT for slot in results.running):
            return line  # or else printed by a test of another framework
        tag, text = tagged[1], tagged[2]
        number, name = _NUMBER.match(text), _NAME.match(text)
        if tag in _OUTCOMES and number:
            self._total_of(_OUTCOMES[tag], int(number[2]))
        elif tag in _OUTCOMES and name:
            self._verdict(_OUTCOMES[tag], name[0], text)
        else:
            self._close_open_test()
            if tag == " RUN      " and name:
                self._start(name[0])
            elif tag == " DISABLED ":
                self._disabled += 1
                results.count("skipped")
            elif tag[0] == "=" and number:
                self._boundary(int(number[2]), opening=bool(number[1]))
        return None

    def heeds(self, line: str) -> bool:
        return line[0] == "[" or "YOU HAVE " in line

    def finish(self) -> None:
        self._close_open_test()

    def peek(self, unfinished: str) -> Test | None:
        name = unfinished.removeprefix("[ RUN      ] ")
        return self._test(name) if name and name != unfinished and _SLOT not in self.results.running else None

    def _test(self, name: str) -> Test:
        return Test(self.results.suite, name, name)

    def _start(self, name: str) -> None:
        if self._closing:
            self._begin(None)
        self.results.start(self._test(name), _SLOT)
        self._show_progress()

    def _close_open_test(self) -> None:
        """A test whose output lacks a last newline has its verdict at the end of that line."""
        test = self.results.running.get(_SLOT)
        if test is not None:
            for glued in _GLUED.finditer("".join(self.results.printed.lines()[-1:])):
                if glued[2] == test.name:
                    self._record(test, _OUTCOMES[glued[1]])
                    break

    def _boundary(self, total: int, opening: bool) -> None:
        results = self.results
        if opening and _SLOT in results.running:  # the next program starts, so the last one died
            results.abort("crashed")
        results.running.pop(_SLOT, None)
        if opening or self._closing:
            self._begin(total)
        self._closing = not opening
        results.advance()
        results.progress = Progress(0 if opening else total, total, "tests")

    def _verdict(self, outcome: Outcome, name: str, text: str) -> None:
        results = self.results
        if self._closing and text.endswith(" ms)"):  # --gtest_brief announces no start
            self._begin(None)
        if not self._closing:
            self._record(self._test(name), outcome)
        elif text.endswith("TearDownTestSuite"):
            results.record(self._test(name.rstrip(":")), "errors")
            results.ending = "failed"
        elif outcome == "failed":
            results.failure(self._test(name), outcome)

    def _record(self, test: Test, outcome: Outcome) -> None:
        self.results.finish_test(test, outcome, _SLOT)
        self._seen[outcome] += 1
        self._show_progress()

    def _total_of(self, outcome: Outcome, number: int) -> None:
        results = self.results
        results.reconcile(self._seen, {outcome: number})
        self._seen[outcome], self._closing = number, True
        results.end("failed" if self._seen["failed"] else "succeeded", self)

    def _show_progress(self) -> None:
        self.results.progress = Progress(sum(self._seen.values()), self._total, "tests")
