"""pytest: default, -q, -v, -s and xdist, with rerunfailures and PyTorch's additions. Counts follow its closing line.

Under a runner of suites, a test with failed subtests is one failure, as it is in the XML that EasyBuild counts.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import chain

from ebwatch.base.regex import ANY_NUMBER, lazy_regex
from ebwatch.model import Ending, Progress
from ebwatch.parsers.format import Format, IsNoise
from ebwatch.parsers.formats.python_reruns import pytest_words
from ebwatch.parsers.look_ahead import LookAhead
from ebwatch.parsers.results import MAX_FAILURES, FailedTest, Outcome, Results, Test
from ebwatch.parsers.runners import program_pattern
from ebwatch.parsers.short_traceback import capture_traceback

_FILE = r"[\w./@+-]{1,400}\.(?:pyx?|txt|rst|md|ipynb)"
_WORD = r"(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|\('RERUN'|SUB[A-Z]+)"
_NODE = lazy_regex(rf"({_FILE})::([^\s\[]{{1,600}})")
_PARAMETERS_END = lazy_regex(rf"\](?= (?:{_WORD}\b|\('RERUN'|<- |- )| ?$)")
_VERDICT = lazy_regex(rf" ?(?:<- \S+ )?{_WORD}(?:$|[,(\[]| +[(\[]| +$)")
_FAILED_SUBTEST = lazy_regex(r"(?:^|[ \])])SUBFAIL(?:ED)?(?:$|[ (\[])")
_DURATION = lazy_regex(r" \[(\d{1,9}\.\d{1,9})s\]")
_TOTAL_TIME = lazy_regex(r" in (\d{1,12}(?:\.\d{1,9})?)(?:s| seconds)")
_GLUED_VERDICT = lazy_regex(r"(PASSED|FAILED|SKIPPED|XFAIL)(?: \[[\d.]+s\])?(?: +\[ *\d+%\])?$")
_WORKER_VERDICT = lazy_regex(rf"\[gw\d+\] (?:\[[\d%/ ]+\] )?{_WORD}.{{0,300}}? (?={_FILE}::)")
_MARKS = lazy_regex(rf"(?:({_FILE}) )?([.FEsxXRu,-]{{1,2000}}) *(\[ *\d+%\])?$")
_MARKS_BEGIN = lazy_regex(rf"({_FILE}) [.FEsxXRu]*$")
_BANNER = lazy_regex(r"=+ (.{1,300}?) =+$")
_SECTION = lazy_regex(r"_+ (ERROR at \w+ of |ERROR collecting )?([^_ ].{0,600}?|_\w.{0,600}?) _+$")
_SUMMARY_ITEM = lazy_regex(rf"(FAILED|ERROR|SUBFAILED)(\(.{{0,200}}?\)|\[.{{0,200}}?\])? (?:\[[\d.]+s\] )?(?={_FILE})")
_TOTALS = lazy_regex(
    r"(?:no tests ran|\d{1,12} [a-z ]{4,30}?(?:, \d{1,12} [a-z ]{4,30}?){0,12}) in [\d.]+(?:s| seconds)"
)
_COLLECTED = lazy_regex(r"(?:collecting \.\.\. )?collected (\d{1,12}) items?(?:.{0,80}/ (\d{1,12}) selected)?")
_WORKERS = lazy_regex(r"(?:\d+ workers? |gw0 )\[(\d{1,12})(?: items?)?\]")
_SAME_FILE = lazy_regex(rf"(?![/@])({_FILE}::)[^\s\[].*\n(?:\1[^\s\[].*\n){ANY_NUMBER}")
# `_PLAIN` skips the lines of tests that passed. Its first group is the verdict of a whole test that neither passed
# nor failed. At any other line, its second group takes all the remaining text.
# The accented letters make a third range, with which `re` turns the class into a table. That takes a third less time.
_NAME, _NOTES = r"[!-Z\\-~\xc0-\xff]{1,600}(?: |\[[^\]\n]*\] )", r"(?: +[(\[].*\n(?<=[\])]\n)|\n)"
_PLAIN = lazy_regex(rf"(?:{_NAME}PASSED{_NOTES}){ANY_NUMBER}(?:{_NAME}(SKIPPED|XFAIL|XPASS){_NOTES}|((?s:.*)))")
_OUTCOMES: dict[str, Outcome] = {
    "PASSED": "passed",
    "FAILED": "failed",
    "ERROR": "errors",
    "SKIPPED": "skipped",
    "XFAIL": "xfailed",
    "XPASS": "xpassed",
}
_TOTAL_OUTCOMES: dict[str, Outcome] = {"error": "errors", **{outcome: outcome for outcome in _OUTCOMES.values()}}
_MARK_OUTCOMES: dict[str, Outcome] = {
    ".": "passed",
    "F": "failed",
    "E": "errors",
    "s": "skipped",
    "x": "xfailed",
    "X": "xpassed",
}


def split_node(text: str, start: int = 0) -> tuple[str, str, str] | None:
    """The file, the `Class.name[parameters]` id and the rest of a text that begins with a node id."""
    node = _NODE.match(text, start)
    if node is None:
        return None
    end = node.end()
    if text.startswith("[", end):  # parameters can hold spaces, brackets and the word PASSED
        closing = _PARAMETERS_END.search(text, end)
        end = closing.end() if closing else (text.find("] ", end) + 1 or len(text))
    return node[1], node[2].replace("::", ".") + text[node.end() : end][:300], text[end:]


def make_test(results: Results, file: str | None, test_id: str) -> Test:
    suite = results.suite
    if file is not None:
        named = file.removesuffix(".py")
        # Parallel suites interleave, and some print with no opening line, so the file says more than the position.
        announced = next((name for name in (named, named.removeprefix("test/")) if name in results.suites), None)
        suite = announced or suite or named
    head, bracket, parameters = test_id.partition("[")
    return Test(suite, head.partition(" ")[0].rpartition(".")[2] + bracket + parameters, test_id)


class Pytest(Format):
    """Counts pytest's tests, and keeps the tracebacks of those that fail."""

    order = 20
    rerun_words = staticmethod(pytest_words)
    command_pattern = program_pattern("pytest")
    is_test_framework = True
    epilogue = lazy_regex(r"The following tests failed and then succeeded ")  # in PyTorch's log of one suite

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._look_ahead = LookAhead()
        self._reset()

    def _reset(self) -> None:
        self._in_session = False
        self._part = "tests"  # or what the last banner announced
        self._distributed = False  # xdist runs the tests in several workers
        self._interrupted = False
        self._is_empty_shard = False  # for PyTorch, that is a success
        self._total: int | None = None
        self._open: Test | None = None  # the test that has begun, and has no verdict yet
        self._last_passed: Test | None = None
        self._suite: str | None = None
        self._subtest_failed_in: Test | None = None
        self._failed_subtests = 0
        self._failed_by_subtests = 0  # tests that failed only in subtests, which the closing line counts as passed
        self._retried: Test | None = None  # the only test so far, if it had failed in an earlier process
        self._retry_seconds = 0.0
        self._seen: Counter[Outcome] = Counter()  # what has been counted
        self._listed: Counter[Outcome] = Counter()  # in the short summary
        self._failed: dict[str, list[FailedTest]] = {}  # by id, which tests in several files can share
        self._described: set[FailedTest] = set()  # those whose section with the traceback has been read
        self._process = self.results.processes

    def line(self, line: str) -> str | None:
        self.in_plain_run = False
        if self._process != self.results.processes:
            self._reset()
        first = line[0]
        if first not in "=_FES-!0123456789n":
            if self._in_session or self._open is not None or "::" in line or line[-1] == "]":
                return self._test_line(line) if self._part == "tests" else line
            return line
        if first == "=" and (banner := _BANNER.match(line)):
            return None if self._banner(banner[1]) else line
        if first == "_" and self._part != "tests" and (section := _SECTION.match(line)):
            self._section(section[1], section[2])
        elif first in "FES" and (item := _SUMMARY_ITEM.match(line)):
            self._summary_item(item)
        elif first == "-" and "- generated xml file: " in line:
            self.results.capture(None)
        elif first == "-" and "- Captured " in line and (failed := self.results.capturing) is not None:
            # Kept apart from the traceback, whose end a talkative test would push out of the excerpt.
            self.results.capturing = FailedTest(failed.test, None, printed=failed.printed, traceback=failed.printed)
        elif first == "!" and "! KeyboardInterrupt !" in line:
            self._interrupted, self._part = True, "interrupt"
        elif first in "0123456789n" and _TOTALS.match(line):
            self._close(line)
        elif self._part == "tests":
            return self._test_line(line)
        else:
            return line
        return None

    def skim(self, text: str, start: int, is_noise: IsNoise) -> int:
        limit = self._look_ahead.end(text, start)
        run = _SAME_FILE.match(text, start, limit)
        if run is None or not is_noise(file := run[1].removesuffix("::")):
            return start
        suite = make_test(self.results, file, "").suite
        if not self.results.can_count_in_bulk(suite):
            return start
        found = Counter(_PLAIN.findall(text, start, run.end()))
        stop = run.end() - max(len(rest) for _, rest in found)
        self._look_ahead.took(stop - start, was_stopped=stop < limit)
        end = text.rfind("\n", start, stop - 1) + 1  # the last test is left to `line`, which takes its name
        if end <= start:
            return start
        found.subtract(_PLAIN.findall(text, end, stop))
        counts = {_OUTCOMES[word]: number for (word, _), number in found.items() if word}
        tests = text.count("\n", start, end)
        counts["passed"] = tests - sum(counts.values())
        for outcome, number in counts.items():
            self._seen[outcome] += number
            self.results.count(outcome, number, suite)
        self.results.advance(tests)
        return end

    def heeds(self, line: str) -> bool:
        return (
            line.startswith(("=", "_", "-", "!", "FAILED", "ERROR", "SUBFAILED"))
            or "::" in line
            or any(pattern.match(line) for pattern in (_TOTALS, _MARKS, _COLLECTED, _WORKERS))
        )

    def heeds_anything(self) -> bool:
        is_current = self._process == self.results.processes  # or else the next line resets it
        return self._open is not None if is_current else self._part != "tests"

    def peek(self, unfinished: str) -> Test | None:
        if self._part != "tests":
            return None
        if node := split_node(unfinished):
            return make_test(self.results, node[0], node[1])
        marks = _MARKS_BEGIN.match(unfinished) if self._in_session else None
        return Test(make_test(self.results, marks[1], "").suite, None, None) if marks else None

    def finish(self) -> None:
        if self._process == self.results.processes:
            self.results.count_at_least(self._seen, self._listed, self._suite)
            self._reset()

    def _test_line(self, line: str) -> str | None:
        if "::" in line:
            if node := split_node(line):
                return self._start(make_test(self.results, node[0], node[1]), node[2])
            if (worker := _WORKER_VERDICT.match(line)) and (node := split_node(line, worker.end())):
                self._distributed = True
                self.results.advance()
                self._record(make_test(self.results, node[0], node[1]), worker[1], line)
                return None
        if self._open is not None and not self._distributed:
            if verdict := _VERDICT.match(line) or _GLUED_VERDICT.search(line, max(0, len(line) - 120)):
                self._record(self._open, verdict[1], line)
                return None
            if "SUBFAIL" in line and _FAILED_SUBTEST.search(line):
                self._record(self._open, "SUBFAIL", line)
                return None
        elif line[-1] in "].FEsxX" and (found := _MARKS.match(line)):
            file, marks, percentage = found.groups()
            if percentage or (file and self._in_session):  # other programs print dots too
                self._count_marks(file, marks)
                return None
        if self._in_session and (collected := _COLLECTED.match(line) or _WORKERS.match(line)):
            if self.results.is_filtered is None:
                self.results.is_filtered = "deselected" in line
            self._distributed = collected.re is _WORKERS
            self._total = int(collected[collected.lastindex or 1])
            self._show_progress()
            return None
        if line.startswith("Running 0 items in this shard"):
            self._is_empty_shard = True
        return line

    def _slot(self, test: Test) -> str | None:
        """The test's key in `results.running`. Tests that can run at the same time need different keys."""
        if self._distributed:
            return f"{test.suite}::{test.id}"
        return test.suite if self.results.suite else None

    def _start(self, test: Test, rest: str) -> str | None:
        if self._suite is None:  # this is the first test of the process
            self._retried = test if self.results.is_retry(test) else None
        elif self._retried is not None and test != self._retried:
            self._retried = None
        self._open, self._suite = test, test.suite
        self.results.start(test, self._slot(test))
        if verdict := _VERDICT.match(rest):
            self._record(test, verdict[1], rest)
            self.in_plain_run = self._open is None and not self._distributed and self._retried is None
            return None
        if "SUBFAIL" in rest and _FAILED_SUBTEST.search(rest):
            self._record(test, "SUBFAIL", rest)
            return None
        return rest.lstrip() or None

    def _record(self, test: Test, word: str, text: str) -> None:
        if word.startswith("SUB"):  # the test goes on; the closing line counts its failed subtests
            if word.startswith("SUBFAIL") and self.results.suite is not None:
                self._subtest_failed_in = test
                self._failed_subtests += 1
            return
        self._open = None
        if self.results.is_retry(test) and (duration := _DURATION.search(text)):
            self._retry_seconds += float(duration[1])
            self.results.add_retry_time(test.suite, float(duration[1]))
        if self._subtest_failed_in is not None:
            if word == "PASSED" and test == self._subtest_failed_in:
                word, self._failed_by_subtests = "FAILED", self._failed_by_subtests + 1
            self._subtest_failed_in = None
        if "RERUN" in word:
            if test != self._last_passed:  # then only its teardown failed, and a second pass is no recovery
                self.results.rerun(test, self._slot(test))
            self.results.running.pop(self._slot(test), None)
            return
        outcome = _OUTCOMES[word]
        self._seen[outcome] += 1
        self._last_passed = test if outcome == "passed" else None
        self.results.record(test, outcome, self._slot(test))
        if outcome in ("failed", "errors"):
            self._remember(self.results.failure(test, outcome))
        self._show_progress()

    def _count_marks(self, file: str | None, marks: str) -> None:
        if file is not None:
            self._suite = make_test(self.results, file, "").suite
        for mark, outcome in _MARK_OUTCOMES.items():
            if number := marks.count(mark):
                self._seen[outcome] += number
                self.results.count(outcome, number, self._suite)
        self.results.advance()
        self._show_progress()

    def _show_progress(self) -> None:
        if self._total is not None and self.results.suite is None:
            self.results.progress = Progress(min(self._total, sum(self._seen.values())), self._total, "tests")

    def _banner(self, title: str) -> bool:
        if title == "test session starts":
            if self._part in ("FAILURES", "ERRORS", "RERUNS") and self.results.capturing is not None:
                return False  # the captured output of a test that runs pytest
            if self.results.fatal_signal:
                self.results.abort("crashed")
            self._reset()
            self._in_session = True
            self.results.ending = None
        elif _TOTALS.match(title):
            self._close(title)
        elif (
            title in ("FAILURES", "ERRORS", "RERUNS", "PASSES", "XFAILURES") or "summary" in title or "slowest" in title
        ):
            self._part = title
        else:
            return False
        self.results.capture(None)
        return True

    def _remember(self, failed: FailedTest) -> None:
        if len(self._failed) < MAX_FAILURES:
            same_id = self._failed.setdefault(failed.test.id or "", [])
            if failed not in same_id and len(same_id) < 100:
                same_id.append(failed)

    def _section(self, error_prefix: str | None, title: str) -> None:
        """Take the lines that follow as the traceback of the test or file in the title."""
        if self._part not in ("FAILURES", "ERRORS"):
            return
        if error_prefix == "ERROR collecting " or title.endswith(".py"):
            failed = self._failure_of_file(title, is_error=bool(error_prefix))
        else:
            if self._failed_subtests and title not in self._failed:  # a subtest's title begins with its test's id
                title = next((name for name in self._failed if title.startswith(f"{name} ")), title)
                if title in self._failed and self._described.issuperset(self._failed[title]):
                    # Only the first failed subtest keeps its traceback. The others go to an entry that is not listed.
                    self.results.capturing = FailedTest(self._failed[title][0].test, None)
                    return
            failed = self._failure_of_test(title, "errors" if error_prefix else "failed")
        self._remember(failed)
        if len(self._described) < MAX_FAILURES:
            self._described.add(failed)
        capture_traceback(self.results, failed)

    def _failure_of_test(self, test_id: str, outcome: Outcome) -> FailedTest:
        for failed in self._failed.get(test_id, ()):
            if failed not in self._described:
                return failed
        return self.results.failure(make_test(self.results, None, test_id), outcome)

    def _failure_of_file(self, file: str, is_error: bool) -> FailedTest:
        """An error means that the file cannot be imported, and a failure that an xdist worker died in it."""
        suite = make_test(self.results, file, "").suite
        if is_error:
            self._count_collection_error(suite)
            return self.results.failure(Test(suite, None, None), "errors")
        for failed in chain.from_iterable(self._failed.values()):
            if failed.test.suite == suite and failed not in self._described:
                return failed
        return self.results.failure(Test(suite, None, None), "failed")

    def _count_collection_error(self, suite: str | None) -> None:
        """It has no line among the tests, so the closing line would add it to the file that ran last."""
        self._seen["errors"] += 1
        self.results.count("errors", 1, suite)

    def _summary_item(self, item: re.Match[str]) -> None:
        word, subtest = item.groups()
        outcome: Outcome = "errors" if word == "ERROR" else "failed"
        self.results.capture(None)
        if subtest and self._failed_subtests:  # its test is counted instead
            return
        self._listed[outcome] += 1
        node = split_node(item.string, item.end())
        if node is None:
            if outcome == "errors" and "summary" in self._part and not self._described:  # as with --tb=no
                file, _, reason = item.string[item.end() :].partition(" - ")
                suite = make_test(self.results, file, "").suite
                self.results.give_reason(self.results.failure(Test(suite, None, None), outcome), reason)
                self._count_collection_error(suite)
            return
        file, test_id, rest = node
        test = make_test(self.results, file, f"{test_id} {subtest}" if subtest else test_id)
        self._suite = test.suite
        same_id = self._failed.get(test.id or "")
        if test not in self.results.failures and same_id and same_id[0].test.suite == self.results.suite:
            self.results.move(same_id[0], test.suite)  # it was known only from a section's title, which names no file
        failed = self.results.failure(test, outcome)
        if not failed.traceback.length and rest.startswith(" - "):
            failed.traceback.add(rest[len(" - ") :])

    def _close(self, totals: str) -> None:
        results = self.results
        summary = dict.fromkeys(_OUTCOMES.values(), 0)
        for number, word in re.findall(r"\b(\d{1,12}) ([a-z]+)", totals):
            if word in _TOTAL_OUTCOMES:
                summary[_TOTAL_OUTCOMES[word]] = int(number)
        failures = summary["failed"] + summary["errors"]
        if self._failed_subtests:
            self._count_subtests_once(summary)
        seconds = float(time[1]) if (time := _TOTAL_TIME.search(totals)) else None
        if self._retried is not None and seconds is not None:  # the whole process was a retry
            results.add_retry_time(self._retried.suite, max(0.0, seconds - self._retry_seconds))
        # Where suites print at once, the lines before this one are not all its own.
        if not results.interleaved:
            self._count_unnamed_errors(summary["errors"])
            results.reconcile(self._seen, summary, self._suite)
        if self._total is not None and results.suite is None and not self._interrupted:
            results.progress = Progress(min(self._total, sum(summary.values())), self._total, "tests")
        if not self._interrupted and not results.interleaved:
            results.running.clear()
        results.advance()
        results.capture(None)
        results.summarise(self._suite, failures, seconds)
        results.end(self._ending(summary), self)
        self._reset()

    def _count_unnamed_errors(self, total: int) -> None:
        """Errors that the output does not name belong to no file, and so not to the last one."""
        if self.results.suite is None and total > max(self._seen["errors"], self._listed["errors"]):
            self.results.count("errors", total - self._seen["errors"])
            self._seen["errors"] = total

    def _count_subtests_once(self, summary: dict[Outcome, int]) -> None:
        if self._subtest_failed_in is not None:  # pytest stopped before the test had a verdict of its own
            self._record(self._subtest_failed_in, "FAILED", "")
        summary["passed"] = max(0, summary["passed"] - self._failed_by_subtests)
        failed = summary["failed"] - self._failed_subtests + self._failed_by_subtests
        summary["failed"] = max(failed, self._seen["failed"])

    def _ending(self, summary: dict[Outcome, int]) -> Ending | None:
        if self._interrupted:
            return "cancelled"
        if summary["failed"] or summary["errors"]:
            return "failed"
        # Without any test, pytest does not exit with 0; or the line is another tool's, such as `3 files left in 1s`.
        return "succeeded" if any(summary.values()) or self._is_empty_shard else None
