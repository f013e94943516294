"""`bazel build` and `bazel test`. A test is a target, however many cases it holds."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.shell import quote
from ebwatch.model import Ending, Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import BAD_OUTCOMES, Outcome, Results, Test
from ebwatch.parsers.runner_call import RunnerCall
from ebwatch.parsers.runners import program_pattern

_LABEL = r"(?:@[\w@.~+-]{0,200})?//\S+"
_PROGRESS = lazy_regex(r"\[(\d[\d,]{0,12}) / (\d[\d,]{0,12})\]")
_TESTING = lazy_regex(rf" Testing ({_LABEL})")
_LIVE = lazy_regex(rf"(FAIL|FAILED|TIMEOUT|FLAKY): ({_LABEL}) .*\((?:see |Summary\))")
_OUTPUT = lazy_regex(rf"={{20}} Test output for ({_LABEL})")
_VERDICT = lazy_regex(
    rf"({_LABEL}) +(?:\([\d/ ]{{0,20}}cached\) )?"
    r"(PASSED|FLAKY|FAILED TO BUILD|FAILED|TIMEOUT|NO STATUS|SKIPPED|INCOMPLETE)(?:$| in |, failed in )"
)
_EXECUTED = lazy_regex(r"Executed \d+ out of (\d{1,9}) tests?: (?:(\d{1,9}) tests? pass)?")
_OUTCOMES: dict[str, Outcome] = {
    "PASSED": "passed",
    "FLAKY": "passed",
    "FAIL": "failed",
    "FAILED": "failed",
    "TIMEOUT": "timed_out",
}
_SLOT = "bazel"


class Bazel(Format):
    """Counts Bazel's actions and test targets."""

    first_characters = "[/@=FTIE"
    order = 3
    has_suites = False
    command_pattern = program_pattern("bazel test")
    epilogue = lazy_regex(
        r"INFO: (?:Build Event Protocol |Streaming build results |Elapsed time: |\d{1,9} process)"
        r"|There were tests whose specified size |Test cases: finished with "
        r"|  Stats over \d{1,9} runs: |  /\S{1,1000}\.log$"
    )

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._outcomes: dict[str, Outcome] = {}
        self._flaky: set[str] = set()
        self._ending: Ending | None = None

    def line(self, line: str) -> str | None:
        results = self.results
        if results.owner not in (None, self):
            return line
        if line[0] == "[":
            if not (progress := _PROGRESS.match(line)) or results.suite is not None:
                return line
            self._progress(progress)
        elif "//" in line and (verdict := _VERDICT.match(line)):
            self._verdict(verdict[1], verdict[2])
            results.end(self._ending, self)
        elif "//" in line and (live := _LIVE.match(line)):
            self._verdict(live[2], live[1])
        elif "//" in line and (output := _OUTPUT.match(line)):
            results.owner = self
            results.capture(results.failures.get(self._test(output[1].removesuffix(":"))))
        elif results.owner is self and line == "=" * 80:
            self._release()
        elif line.startswith("Executed ") and (executed := _EXECUTED.match(line)):
            self._close(int(executed[1]), int(executed[2] or 0), failed=" fail" in line)
        elif line.startswith("INFO: Build completed"):
            self._end("succeeded" if "successfully" in line else "failed")
        else:
            if line.startswith(("FAILED: Build did NOT complete", "ERROR: Build did NOT complete")):
                self._end("failed")
            elif line.startswith("ERROR: ") and results.owner is None:
                results.running.pop(_SLOT, None)  # or the rules would take the error for a test's output
            return line
        return None

    @staticmethod
    def rerun_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str]:
        """With other options than the build's, Bazel would compile everything again."""
        given = call.arguments[: call.arguments.index("--")] if "--" in call.arguments else call.arguments
        options = [word for word in given if not word.lstrip("'\"-").startswith(("//", "@", ":", "..."))]
        return [*(call.program or ["bazel", "test"]), *options, "--test_output=streamed", quote(suite)]

    def heeds(self, line: str) -> bool:
        return line.startswith(("[", "//", "@", "=", "FAIL", "FLAKY", "TIMEOUT", "INFO: ", "ERROR: ", "Executed "))

    def _test(self, label: str) -> Test:
        return Test(self.results.suite, label, label)

    def _release(self) -> None:
        self.results.owner = None
        self.results.forget_printed()

    def _progress(self, found: re.Match[str]) -> None:
        results = self.results
        self._release()
        self._ending = None
        progress = Progress(int(found[1].replace(",", "")), int(found[2].replace(",", "")), "actions")
        if progress != results.progress:  # the line is repeated, with a rising time, while an action hangs
            results.progress = progress
            results.advance()
        testing = _TESTING.search(found.string)
        test = self._test(testing[1].rstrip(";,")) if testing else None
        if test is None:
            results.running.pop(_SLOT, None)
        else:
            results.running[_SLOT] = results.last_test = test

    def _verdict(self, label: str, word: str) -> None:
        results, test = self.results, self._test(label)
        self._release()
        if results.running.get(_SLOT) == test:
            del results.running[_SLOT]
        outcome: Outcome = "errors" if word == "FAILED TO BUILD" else _OUTCOMES.get(word, "skipped")
        earlier, self._outcomes[label] = self._outcomes.get(label), outcome
        if earlier is not None:
            results.supersede(test, earlier)
        if outcome == "errors":  # not listed: the compiler's error explains the build better
            results.count(outcome)
        else:
            results.record(test, outcome, label)
        if word == "FLAKY" and label not in self._flaky:
            self._flaky.add(label)
            if earlier not in BAD_OUTCOMES:  # or else `record` has counted it
                results.count_flaky(test)
        results.advance()

    def _end(self, ending: Ending) -> None:
        results = self.results
        self._release()
        results.running.pop(_SLOT, None)
        results.advance()
        if ending == "succeeded" and results.progress and results.progress.unit == "actions":
            results.progress = Progress(results.progress.total or 0, results.progress.total, "actions")
        self._ending = ending
        results.end(ending, self)

    def _close(self, total: int, passed: int, failed: bool) -> None:
        # --test_summary=terse lists no test that passed.
        self.results.count("passed", max(0, passed - list(self._outcomes.values()).count("passed")))
        self._end("failed" if failed else self._ending or "succeeded")
        self.results.progress = Progress(total, total, "tests")
        self._outcomes, self._flaky, self._ending = {}, set(), None
