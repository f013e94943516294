"""CMake's ctest: serial or parallel, verbose, with the output of failures, and with repeats."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.shell import quote
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import BAD_OUTCOMES, LISTENER, Excerpt, Outcome, Results, Test, signal_named_in
from ebwatch.parsers.runner_call import RunnerCall
from ebwatch.parsers.runners import program_pattern

_START = lazy_regex(r" {0,20}Start +(\d{1,9}): (.+)")
_RUN_NUMBER = lazy_regex(r" \(run \d{1,9}/\d{1,9}\)$")
_RESULT = lazy_regex(r" {0,30}(?:(\d{1,9})/(\d{1,9}) +)?(?:Test|MemCheck) +#(\d{1,9}): ")
_VERDICT = lazy_regex(r" \.+(?:   Passed|(?P<before>[\w -]{0,60})\*\*\*(?P<word>.*))")
_SECONDS = lazy_regex(r" (\d{1,9}\.\d\d) sec$")
_SUMMARY = lazy_regex(r"\d{1,3}% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})")
_LISTED = lazy_regex(r"\s{1,20}(\d{1,9}) - (.+) \(([^()]{1,60})\)")
_PREAMBLE = lazy_regex(r"test \d{1,9}$|Test command: |Working Directory: |Test timeout computed to be: ")
_WRAPPED_END = lazy_regex(r"\] +[\d.]+ sec$")  # of a verdict that quotes a regular expression
_OUTCOMES: tuple[tuple[tuple[str, ...], Outcome], ...] = (
    (("Not Run (Disabled)", "Disabled", "Skipped"), "skipped"),
    (("Not Run", "BAD_COMMAND", "Failed to start"), "errors"),
    (("Failed",), "failed"),
    (("Timeout",), "timed_out"),
)
_ESCAPED_IN_PATTERN = {**{ord(one): f"[{one}]" for one in ".+*?()|["}, **{ord(one): f"\\{one}" for one in "^$\\"}}
_SIGNALS = {"segfault": "SIGSEGV", "aborted": "SIGABRT", "illegal": "SIGILL", "numerical": "SIGFPE", "kill": "SIGKILL"}


class CTest(Format):
    """Counts ctest's tests, and not those of the runners that they start."""

    first_characters = " \t0123456789STMNWt]"
    order = 4
    has_suites = False
    command_pattern = program_pattern("ctest")
    epilogue = lazy_regex(
        r"(?:Label|Subproject) Time Summary:|.{1,200} = {1,20}[\d.]{1,20} sec|The following tests did not run:"
        r"|\s{1,20}\d{1,9} - .{1,500} \((?:Skipped|Disabled)\)"
    )

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._project = ""
        self._begin()

    def _begin(self) -> None:
        self._outcomes: dict[str, Outcome] = {}  # by test number
        self._disabled = 0
        self._total: int | None = None
        self._inner_runs = 0  # of ctest itself, within a test's output
        self._closed = self._verbose = False
        self._has_totals = True
        self._unclaimed = Excerpt()  # output of a test whose verdict has not come yet

    def line(self, line: str) -> str | None:
        results = self.results
        if results.owner is not self and (results.owner is not None or results.running):
            return line
        if "#" in line and (result := _RESULT.match(line)) and (verdict := _VERDICT.search(line, result.end())):
            return None if self._result(result, verdict) else line
        if "Start" in line and (start := _START.match(line)):
            self._start(start[1], _RUN_NUMBER.sub("", start[2]))
        elif line.startswith("Test project "):
            self._enter(line)
        elif "% tests passed" in line and (summary := _SUMMARY.match(line)):
            self._close(int(summary[1] or 0), int(summary[2]))
        elif line.startswith("The following tests FAILED:") and not self._closed and not results.in_test:
            self._close_without_totals()
        elif results.owner is not self:
            if not (self._closed and (listed := _LISTED.match(line))):
                return line
            self._list(listed[1], listed[2], listed[3])
        elif line.startswith(("No tests were found", "Total Tests: ")):
            self._close(0, 0)
            return line
        elif _PREAMBLE.match(line):
            self._verbose = True
        elif not _WRAPPED_END.match(line):
            return line
        return None

    @staticmethod
    def rerun_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str]:
        name = suite.translate(_ESCAPED_IN_PATTERN)
        options = call.options("-C", "--build-config", "--timeout")
        return [*(call.program or ["ctest"]), *options, "--output-on-failure", "-R", quote(f"^{name}$")]

    def test_directory(self) -> str | None:
        return self._project.removeprefix("Test project ") or None

    def heeds(self, line: str) -> bool:
        return False

    def _enter(self, project: str) -> None:
        results = self.results
        if results.owner is self and results.capturing is None and project == self._project:
            results.running.clear()  # the earlier run was killed
        elif results.owner is self and (results.running or results.capturing):
            self._inner_runs += 1
            return
        self._begin()
        self._project, results.owner = project, self
        results.forget_printed()
        results.advance()

    def _become_owner(self) -> None:
        if self._closed:
            self._begin()
        self.results.owner = self

    def _start(self, number: str, name: str) -> None:
        if self._inner_runs:
            return
        self._become_owner()
        results = self.results
        # With -V -j, another test may end and a third begin between a test's last words and its verdict.
        if self._verbose and results.printed.length:
            self._unclaimed = results.printed
        if not results.running:
            self._unclaimed = Excerpt()
        results.start(Test(results.suite, name, name), _slot(number))
        results.progress = Progress(len(self._outcomes), self._total, "tests")

    def _result(self, result: re.Match[str], verdict: re.Match[str]) -> bool:
        results, number = self.results, result[3]
        name = _RUN_NUMBER.sub("", result.string[result.end() : verdict.start()])
        test = Test(results.suite, name, name)
        if self._inner_runs and results.running.get(_slot(number)) != test:
            return False
        self._become_owner()
        self._inner_runs = 0
        word = verdict["word"]
        outcome: Outcome = "passed" if word is None else _outcome(word)
        if number in self._outcomes:  # --repeat
            results.supersede(test, self._outcomes[number])
            if results.is_retry(test) and (time := _SECONDS.search(result.string)):
                results.add_retry_time(test.suite, float(time[1]))
        elif word is not None and word.startswith("Not Run (Disabled)"):
            self._disabled += 1
        self._outcomes[number] = outcome
        results.capturing = None
        if word is not None and outcome in BAD_OUTCOMES:
            if not results.printed.length:
                results.printed = self._unclaimed
            self._unclaimed = Excerpt()
            if "egular expression" in word:
                results.note(word.removeprefix("Failed").strip())
        signal = _signal(verdict["before"] + word) if outcome == "crashed" else None
        results.record(test, outcome, _slot(number), signal)
        if (listener := LISTENER.get()) and (seconds := _SECONDS.search(result.string)):
            listener.time(test, float(seconds[1]))
        results.capture(results.failures.get(test) if outcome in BAD_OUTCOMES and not self._verbose else None)
        results.last_test = test
        results.advance()
        self._total = int(result[2]) if result[2] else self._total
        results.progress = Progress(max(len(self._outcomes), int(result[1] or 0)), self._total, "tests")
        return True

    def _close(self, failed: int, total: int) -> None:
        if self._inner_runs:
            self._inner_runs -= 1
            return
        self._become_owner()
        results = self.results
        # An excerpt lacks some tests. The lists that follow say which of these were skipped, crashed and so on.
        unseen = max(0, total + self._disabled - len(self._outcomes))
        unseen_bad = max(0, failed - sum(outcome in BAD_OUTCOMES for outcome in self._outcomes.values()))
        results.count("failed", unseen_bad)
        results.count("passed", max(0, unseen - unseen_bad))
        results.running.clear()
        results.forget_printed()
        results.advance()
        results.progress = Progress(self._total or total, self._total or total, "tests") if total else None
        results.owner, self._closed = None, True
        results.end("failed" if failed else "succeeded", self)

    def _close_without_totals(self) -> None:
        """An excerpt may begin with the list of failures."""
        results = self.results
        results.forget_printed()
        results.advance()
        results.partial, self._closed, self._has_totals = True, True, False
        results.end("failed", self)

    def _list(self, number: str, name: str, word: str) -> None:
        if number not in self._outcomes:
            results = self.results
            outcome = self._outcomes[number] = _outcome(word)
            if word != "Disabled" and self._has_totals:
                results.count("failed" if outcome in BAD_OUTCOMES else "passed", -1)
            results.forget_printed()
            results.record(Test(results.suite, name, name), outcome, _slot(number), _signal(word))


def _slot(number: str) -> str:
    return f"ctest {number}"


def _outcome(word: str) -> Outcome:
    return next((outcome for starts, outcome in _OUTCOMES if word.startswith(starts)), "crashed")


def _signal(text: str) -> str | None:
    if named := re.search(r"SIG[A-Z]+", text):
        return named[0]
    return next((signal for word, signal in _SIGNALS.items() if word in text.lower()), signal_named_in(text))
