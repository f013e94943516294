"""Rust's cargo: the crates that it builds, and the tests that it runs. pip may have indented both."""

from __future__ import annotations

import re
from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import FailedTest, Outcome, Results, Test

_BUILD_STARTS = ("Compiling ", "Checking ", "Finished ", "Installed package `", "Replaced package `")
_BUILD = lazy_regex(
    r"( {3,12})(?:((?:Compiling|Checking) [\w-]{1,100} v\d)"
    r"|Finished `?[\w-]{1,40}`? (?:profile )?\[.{1,60}\] target|(?:Installed|Replaced) package `)"
)
_RUNNING = lazy_regex(r"( {0,8})running (\d{1,9}) tests?$")
_TEST = lazy_regex(r"test (\S.{0,500}?)(?: - should panic| - compile(?: fail)?)? \.\.\.(?: (.*))?$")
_QUIET_FAILURE = lazy_regex(r"(\S.{0,500}) --- FAILED$")
_SLOW = lazy_regex(r"test (\S.{0,500}) has been running for over \d")
_VERDICT = lazy_regex(r"(ok|FAILED|ignored|bench:)(?:$|[, ])")
_OUTPUT = lazy_regex(r"---- (\S.{0,500}) stdout ----$")
_SUMMARY = lazy_regex(r"test result: (ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored;")
_SIGNAL = lazy_regex(r"\(signal: \d{1,3}, (SIG[A-Z]+)")
_ERROR = lazy_regex(
    r"error: (?:could not compile `|failed to (?:run custom build command|compile `)|(?:doc)?test failed, to rerun"
    r"|\d{1,9} targets? failed:)"
)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "bench:": "passed", "FAILED": "failed", "ignored": "skipped"}
_REASON_LINES = 4


class CargoBuild(Format):
    """Counts the crates that cargo compiles, and sees how it ends."""

    first_characters = " e"
    order = 2
    epilogue = lazy_regex(r" {2}Executable ")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._crates = 0

    def line(self, line: str) -> str | None:
        if not self.heeds(line) or self.results.in_test:
            return line
        results = self.results
        build = _BUILD.match(line)
        if build is None:
            if _ERROR.match(line):
                results.end("failed", self)
            return line
        results.advance()
        if build[2]:
            self._crates += 1
            results.progress = Progress(self._crates, None, "crates")
        elif line.find(" ", len(build[1])) == len("    Finished"):  # further right, it runs below another tool
            results.end("succeeded", self)
        return None

    def heeds(self, line: str) -> bool:
        if line[0] == "e":
            return _ERROR.match(line) is not None
        return line.lstrip(" ").startswith(_BUILD_STARTS)


class CargoTest(Format):
    """Counts the tests of Rust's test programs."""

    first_characters = " rtoFfi-e"
    order = 2

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._total: int | None = None  # None between two test programs
        self._indent = ""
        self._seen: Counter[Outcome] = Counter()
        self._open: Test | None = None  # whose verdict will have a line of its own

    def line(self, line: str) -> str | None:
        if self._total is None:
            return self._line_between_programs(line)
        results, text = self.results, line.removeprefix(self._indent)
        if summary := _SUMMARY.match(text):
            self._summarise(summary)
        elif output := _OUTPUT.match(text):
            self._explain(results.capturing)
            results.capture(results.failure(_test(output[1]), "failed"))
            results.owner = self
        elif text == "failures:":
            self._explain(results.capturing)
            results.capture(None)
        elif results.capturing is not None:
            return text
        elif text.startswith("error: test failed"):
            results.end("failed", self)
            return line
        elif "process didn't exit successfully" in text or _RUNNING.match(line):
            self._abort(text)
            return self._line_between_programs(line)
        elif not self._test_line(text):
            return line
        return None

    def heeds(self, line: str) -> bool:
        return line.endswith((" tests", " test")) and _RUNNING.match(line) is not None

    def heeds_anything(self) -> bool:
        return self._total is not None

    def peek(self, unfinished: str) -> Test | None:
        test = _TEST.match(unfinished.removeprefix(self._indent)) if self._total is not None else None
        return _test(test[1]) if test and not _VERDICT.match(test[2] or "") else None

    def _line_between_programs(self, line: str) -> str | None:
        running = _RUNNING.match(line) if line.endswith((" tests", " test")) else None
        if running is None or self.results.in_test:
            return line
        self._indent, self._total, self._seen = running[1], int(running[2]), Counter()
        self.results.forget_printed()
        self.results.advance()
        return None

    def _test_line(self, text: str) -> bool:
        results = self.results
        if test := _TEST.match(text):
            if self._open is not None:  # its verdict was at the end of what it printed
                results.running.pop(_slot(self._open), None)
            if verdict := _VERDICT.match(test[2] or ""):
                self._finish(_test(test[1]), _OUTCOMES[verdict[1]])
            else:
                self._open, results.owner = _test(test[1]), self
                results.start(self._open, _slot(self._open))
                if test[2]:
                    results.note(test[2])
        elif self._open is not None and text in _OUTCOMES:
            self._finish(self._open, _OUTCOMES[text])
        elif slow := _SLOW.match(text):
            results.start(_test(slow[1]), _slot(_test(slow[1])))
            results.owner = self
        elif quiet := _QUIET_FAILURE.match(text):
            self._finish(_test(quiet[1]), "failed")
        else:
            return False
        return True

    def _finish(self, test: Test, outcome: Outcome) -> None:
        results = self.results
        self._explain(results.finish_test(test, outcome, _slot(test)))
        self._open = None
        if not results.running:
            results.owner = None
        self._seen[outcome] += 1
        results.progress = Progress(sum(self._seen.values()), self._total, "tests")

    def _explain(self, failed: FailedTest | None) -> None:
        if failed is not None:
            self.results.give_reason(failed, _panic(failed.traceback.lines() or failed.printed.lines()))

    def _summarise(self, summary: re.Match[str]) -> None:
        results = self.results
        self._explain(results.capturing)
        totals: dict[Outcome, int] = {"passed": int(summary[2]), "failed": int(summary[3]), "skipped": int(summary[4])}
        results.reconcile(self._seen, totals)
        if self._total:
            results.progress = Progress(self._total, self._total, "tests")
        self._release()
        if summary[1] == "FAILED":
            results.end("failed", self)
        elif not self._indent:
            results.end("succeeded", self)

    def _abort(self, text: str) -> None:
        """The test program has ended without a summary."""
        results, signal = self.results, _SIGNAL.search(text)
        if results.running:
            results.abort("crashed", signal[1] if signal else None)
        elif signal:  # tests that run side by side are named only when they end
            results.record(Test(None, None, None), "crashed", signal=signal[1])
        self._release()
        if signal:
            results.end("failed", self)

    def _release(self) -> None:
        results = self.results
        results.running.clear()
        results.forget_printed()
        results.advance()
        results.owner = self._total = self._open = None


def _test(name: str) -> Test:
    return Test(None, name, name)


def _slot(test: Test) -> str:
    return f"cargo {test.name}"


def _panic(lines: list[str]) -> str:
    """The message of a panic, which spans lines, or the error that a test returned."""
    for number, line in enumerate(lines):
        if " panicked at " in line:
            message = [line.partition(" panicked at ")[2]]
            for more in lines[number + 1 : number + _REASON_LINES]:
                if more.startswith(("note: ", "stack backtrace:")):
                    break
                message.append(more)
            return "panicked at " + " ".join(message)
    return next((line for line in lines if line.startswith(("Error: ", "error", "note: test did not"))), "")
