"""PyTorch's run_test.py, 1.8 and later: which suites there are, which run, and how each process ended."""

from __future__ import annotations

import re
import signal as signals
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Literal

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Ending, Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.formats.python_pytest import make_test, split_node
from ebwatch.parsers.formats.python_reruns import pytorch_exclusion, pytorch_words
from ebwatch.parsers.formats.pytorch_files import PyTorchFiles
from ebwatch.parsers.formats.pytorch_processes import suites_in_command_lines
from ebwatch.parsers.formats.pytorch_times import SuiteTimes
from ebwatch.parsers.results import (
    BAD_OUTCOMES,
    MAX_SUITES,
    Excerpt,
    Outcome,
    Results,
    SuiteFailure,
    Test,
    signal_named_in,
)
from ebwatch.parsers.runners import program_pattern

_SUITE = r"(?P<suite>[\w./-]{1,200})(?:, .{1,400}?)?(?P<shard> \d{1,4}/\d{1,4})?(?P<marker> \((?:not )?serial\))?"
_TIME = r" \.\.\. \[(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"
_RUNNING = lazy_regex(rf"Running {_SUITE}{_TIME}")
_TOOK = r"(?:.{0,80}, took (?P<took>\d{1,9}\.\d{1,9})min)?"
_FINISHED = lazy_regex(rf"Finished {_SUITE}{_TIME}{_TOOK}")
_FINISHED_IN = lazy_regex(rf"Finished {_SUITE} in (?P<minutes>\d{{1,9}}) minutes$")
_BATCH_COST = lazy_regex(r"Running test batch .{0,200} cost (\d{1,7}(?:\.\d{1,20})?)")
_TIME_LIMIT = lazy_regex(r"Command took >(\d{1,9})min")
_RUNNER_FRAME = lazy_regex(r'  File "(?:.{0,1000}/)?run_test\.py", line \d{1,9}, in <module>$')
_EXECUTING = lazy_regex(r"Executing \[.{0,2000}?'([\w./-]{1,200})\.py'")
_PRINTING = lazy_regex(rf"(?:##\[group\])?PRINTING (?:BEGINNING OF )?LOG FILE of {_SUITE} \((?P<path>.+)\)$")
_PRINTED = lazy_regex(rf"FINISHED PRINTING LOG FILE of {_SUITE} \((?P<path>.+)\)$")
_SUCCESSFUL = lazy_regex(rf"{_SUITE} was successful, full logs can be found in artifacts with path (?P<path>.+)$")
_FAILED = lazy_regex(rf"(?P<fatal>RuntimeError: )?{_SUITE} failed!(?: Received signal: (?P<signal>\w+))?")
_EXIT_CODE = lazy_regex(r"Got exit code (-?\d{1,4})")
_LIST_HEADING = lazy_regex(r" +(?:Serial|Parallel) tests \((\d{1,6})\):")
_UNIT_TESTS_FAILED = lazy_regex(r"AssertionError: (\d{1,9}) unit test\(s\) failed")
_TIMEOUT_EXIT_CODES = (2, 124)  # run_test.py sends SIGINT at its time limit, and reports 124 if that is ignored
_MAX_ENDED = 8  # earlier processes whose verdict may still come
_MAX_OPEN = 64  # more suites than this are open only in a log that lacks their ends
_NOISE = ("Running ", "##[endgroup]", "Expand the folded", "No stepcurrent", "Unable to import boto3", "stepcurrent: ")
_FAILED_CONSISTENTLY = "The following tests failed consistently: "
_STARTS = (  # of every line that `_runner_line` takes
    *_NOISE,
    _FAILED_CONSISTENTLY,
    *("Executing ", "##[", "PRINTING ", "FINISHED ", "Finished ", "Got exit code", "Command took", "Retrying"),
    *("FAILED CONS", "TIMED OUT", "AssertionError: ", "Selected tests:", "Name: ", "parallel (", "Starting test "),
)


@dataclass(frozen=True)
class _EndedProcess:
    """What a suite's process has left, for the verdict that comes some lines later."""

    printed: Excerpt
    summary_failures: int | None
    crashed: tuple[Test, ...]


class PyTorch(Format):
    """Follows the suites of run_test.py. Other formats count their tests.

    A label is a suite's name with its shard, if it has one, such as `test_nn 1/2`.
    """

    order = 30
    side_files = PyTorchFiles()
    rerun_words = staticmethod(pytorch_words)
    exclusion = staticmethod(pytorch_exclusion)
    suites_in_command_lines = staticmethod(suites_in_command_lines)
    command_pattern = program_pattern("run_test.py")
    progress_unit = "suites"
    epilogue = lazy_regex(r"Running \d{1,9} items in this shard|##\[endgroup\]|Unable to import boto3|Emitting td_")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._total: int | None = None
        self._listing: Literal["names", "headings"] | None = None
        self._open: dict[str, str] = {}  # the suite of each label that runs
        self._done: set[str] = set()  # labels
        self._first_pass: set[str] = set()  # labels; 2.6 runs a parallel suite twice, first for its `serial` tests
        self._parallel = False
        self._delays_output = False  # a suite's output is printed only when it has ended
        self._printing = False  # such delayed output is being printed
        self._is_over = False  # no further suite will run, though the failed ones may still be listed
        self._ci_job_failed = False  # said by PyTorch's CI, whose logs people paste
        self._has_stopped = False  # run_test.py gave up at the first failure
        self._times = SuiteTimes(results)
        self._ended: dict[str, _EndedProcess] = {}
        self._mark()

    def line(self, line: str) -> str | None:
        if self._listing is not None and self._list_item(line):
            return None
        if " failed!" in line and (failed := _FAILED.match(line)) and self._names_a_suite(failed):
            self._fail(failed)
            return None
        if " was successful, " in line and (successful := _SUCCESSFUL.match(line)):
            self._end_process(successful, text_follows=False)
            self.results.end("succeeded", self)
            return None
        if line[0] in "SNpREF#PGCTAU" and line.startswith(_STARTS) and self._runner_line(line):
            return None
        return line

    def heeds(self, line: str) -> bool:
        return line.startswith(_STARTS) or " failed!" in line or " was successful, " in line

    def heeds_anything(self) -> bool:
        return self._listing is not None

    def ending(self, so_far: Ending | None) -> Ending | None:
        if self._ci_job_failed:
            return "failed"
        if not self._has_begun():
            return so_far
        if not self._has_run_all():
            return None
        if any(tally.failed for tally in self.results.suites.values()):
            return "failed"
        return "succeeded" if self.results.has_succeeded(self) else so_far

    def finish(self) -> None:
        if not self._has_begun():
            self._finish_suite_log()
            return
        if not self._is_over and self._has_died():
            self._fail_open_suites()
        crash = self.results.final_crash
        # Beside other suites, it is not known whose crash it is, and those go on.
        if crash is not None and len(self._open) == 1 and not self._delays_output:
            ((label, suite),) = self._open.items()
            self._fail_suite(suite, label, signal_named_in(crash), "crashed")
            self._is_over = True
        if self._ci_job_failed or self._has_run_all():
            ending = self.results.ending
            for label in list(self._open):
                self._close(label)
            self.results.ending = ending  # closing them is no new progress

    def _finish_suite_log(self) -> None:
        results = self.results
        if results.suite is not None and results.suite in results.suites and not results.suites[results.suite].ran:
            results.tally(results.suite).seconds = results.summary_seconds
            if results.suite in results.listed_in:  # if it deselected tests, it may be the first of two passes
                failure = SuiteFailure(not results.is_filtered, results.summary_failures or None)
                results.suite_failures[results.suite] = failure

    def _has_died(self) -> bool:
        """Whether run_test.py itself was killed, or raised an exception that is no suite's verdict."""
        code, lines = self.results.exit_code, self.results.printed.lines()
        if code is not None and not 0 <= code <= 128:  # a signal, as Python or a shell reports it
            return True
        has_raised = any(map(_RUNNER_FRAME.match, lines)) and not lines[-1].startswith(" ")
        return has_raised and code != 0 and not self._has_stopped and "KeyboardInterrupt" not in lines

    def _fail_open_suites(self) -> None:
        results, cause = self.results, self.results.printed
        if not cause.length:
            cause.add(f"run_test.py ended with exit code {results.exit_code} while this suite ran")
        for label, suite in reversed(list(self._open.items())[-_MAX_OPEN:]):
            if not self._has_ended(suite):
                results.printed = cause
                self._fail_suite(suite, label, None, "errors")
                results.suite_failures[suite] = SuiteFailure(is_final=False)  # EasyBuild has no verdict on it
        results.ending, self._is_over = "failed", True

    def _has_begun(self) -> bool:
        return bool(self._open or self._done or self._total or self._is_over)

    def _has_run_all(self) -> bool:
        if self._is_over:
            return True
        if not all(self._has_ended(suite) for suite in self._open.values()):
            return False
        ended = self._done | (set(self._open) - self._first_pass)
        return len(ended) >= (self._total or 0)

    def _is_last_run(self, label: str) -> bool:
        """Whether the suite that has ended this shard or pass has no other to run."""
        suite, _, shard = label.partition(" ")
        shards = int(shard.partition("/")[2] or 0)
        others = (f"{suite} {number}/{shards}" for number in range(1, shards + 1))
        return label not in self._first_pass and all(one == label or one in self._done for one in others)

    def _succeed_unless_failed(self, suite: str) -> None:
        """A suite's last line is the same whether it passed or failed."""
        if self._has_begun() and suite not in self.results.listed_in:
            self.results.end("succeeded", self)

    def _has_ended(self, suite: str) -> bool:
        """Some versions print nothing for a suite that passed, which leaves the summary of its test runner."""
        return not self._delays_output and suite in self.results.summarised

    def _runner_line(self, line: str) -> bool:
        if self._suite_line(line) or self._process_line(line) or self._list_start(line):
            return True
        return self._has_begun() and line.startswith(_NOISE)

    def _suite_line(self, line: str) -> bool:
        """Take a line that says that a suite, its printed log or a batch of suites begins or ends."""
        if found := _RUNNING.match(line):
            self._start(found)
        elif found := _EXECUTING.match(line):
            self._execute(found[1], line)
        elif found := _PRINTING.match(line):
            self._delays_output = self._parallel = self._printing = True
            self._enter(found["suite"])
            self._name_report(found, text_follows=True)
        elif found := _PRINTED.match(line):
            self._end_process(found, text_follows=True)
            self._succeed_unless_failed(found["suite"])
        elif found := _FINISHED.match(line):
            self._close(_label(found))
            self._times.finished_at(_label(found), _time(found), 60 * float(found["took"]) if found["took"] else None)
            self._succeed_unless_failed(found["suite"])
        elif found := _FINISHED_IN.match(line):
            self._close(_label(found))
            self._times.finished_in(_label(found), int(found["minutes"]))
            self._succeed_unless_failed(found["suite"])
        elif found := _BATCH_COST.match(line):
            self._times.end_batch(float(found[1]))
            self._is_over = self._total is not None and len(self._done) >= self._total
            if self._has_begun():
                self.results.end("succeeded", self)
        else:
            return False
        return True

    def _process_line(self, line: str) -> bool:
        """Take a line that says how a process ended, or that its tests are tried again."""
        results = self.results
        if found := _EXIT_CODE.match(line):
            self._exit(int(found[1]), retrying="retrying" in line)
        elif line.startswith("Command took >"):
            results.note(line)
            self._count_retry_time(line)
            self._exit(124, retrying="retrying" in line)
        elif line.startswith("##[error]Process completed with exit code"):
            self._ci_job_failed = True
            results.capture(None)
        elif line.startswith("Retrying"):
            results.announce_retry()
        elif line.startswith(("FAILED CONSISTENTLY: ", "TIMED OUT: ")):
            self._name_failure(line)
        elif line.startswith(_FAILED_CONSISTENTLY):  # after the summary of the last process, which may have passed
            results.ending, results.summary_failures = "failed", None
        elif found := _UNIT_TESTS_FAILED.match(line):
            results.summary_failures = int(found[1])
            counted = sum(results.tally(results.suite).counts[outcome] for outcome in BAD_OUTCOMES)
            results.count("failed", max(0, results.summary_failures - counted))
        else:
            return False
        return True

    def _list_start(self, line: str) -> bool:
        if line.startswith("Selected tests:"):
            names = line.partition(":")[2].replace(",", " ").split()
            self._total, self._listing = len(names), None if names else "names"
        elif line.startswith("Name: ") and "(est. time" in line:
            self._listing = None if line.startswith("Name: excluded") else "headings"
        elif line.startswith(("parallel (file granularity) tests", "Starting test batch ")):
            self._parallel = self._delays_output = True
        else:
            return False
        self._show_progress()
        return True

    def _list_item(self, line: str) -> bool:
        if not line.startswith(" "):
            self._listing = None
            return False
        if self._listing == "names":
            self._total = (self._total or 0) + 1
        elif heading := _LIST_HEADING.match(line):
            self._total = (self._total or 0) + int(heading[1])
        self._show_progress()
        return True

    def _show_progress(self) -> None:
        if self._total or self._open or self._done:
            self.results.progress = Progress(len(self._done), self._total or None, "suites")
        self.results.interleaved = len(self._open) > 1 and not self._delays_output

    def _enter(self, suite: str) -> None:
        """The lines that follow are from a new process of this suite."""
        self.results.suite = suite
        self.results.processes += 1
        self.results.summary_failures = None
        self.results.forget_printed()
        self._mark()

    def _mark(self) -> None:
        """Remember the counts so far, for when what follows proves to be another suite's."""
        self._counts_at_mark = Counter(self.results.tally(self.results.suite).counts)
        self._failures_at_mark = len(self.results.failures)

    def _reassign(self, suite: str) -> None:
        """Move all that was counted since `_mark` to the suite that has proved to be its source."""
        results, assumed = self.results, self.results.suite
        if suite != assumed:
            since = results.tally(assumed).counts - self._counts_at_mark
            results.tally(assumed).counts -= since
            results.tally(suite).counts += since
            added = max(0, len(results.failures) - self._failures_at_mark)
            for failed in reversed(list(islice(reversed(results.failures.values()), added))):
                if failed.test.suite == assumed:
                    results.move(failed, suite)
            for slot, test in results.running.items():
                if test.suite == assumed:
                    results.running[slot] = test._replace(suite=suite)
        results.suite = suite
        self._mark()

    def _start(self, found: re.Match[str]) -> None:
        results, suite = self.results, found["suite"]
        label = _label(found) if found["shard"] else suite  # the same string, since thousands are kept
        self._parallel = self._parallel or bool(found["shard"])
        for other, name in reversed(list(islice(reversed(self._open.items()), _MAX_OPEN))):
            if not self._parallel or self._has_ended(name):
                self._close(other)
        if not self._parallel:
            results.running.clear()
        self._times.start(label, suite, _time(found), others_run=bool(self._open))
        self._is_over = False
        self._first_pass.discard(label)
        if found["marker"] == " (serial)" and len(self._first_pass) < MAX_SUITES:
            self._first_pass.add(label)
        results.advance()
        self._reopen(label, suite)
        if not self._printing and not results.interleaved:
            self._enter(suite)

    def _reopen(self, label: str, suite: str) -> None:
        if label not in self._open and len(self._open) + len(self._done) < MAX_SUITES:
            self._open[label] = suite
            self._done.discard(label)
            tally = self.results.tally(suite)
            tally.running, tally.ran = tally.running + 1, True
        self.results.summarised.discard(suite)
        self._show_progress()

    def _execute(self, suite: str, line: str) -> None:
        if suite in self.results.suites:  # beyond MAX_SUITES, each would cost a search through all labels
            self._note_pass(suite, is_first_pass="'-m', 'serial'" in line)
        self.results.advance()
        if not self._printing and not self.results.interleaved and self.results.suite is not None:
            self._enter(self.results.suite)

    def _note_pass(self, suite: str, is_first_pass: bool) -> None:
        running = [label for label, name in self._open.items() if name == suite]
        if running:
            if is_first_pass:
                self._first_pass.add(running[-1])
            return
        done = [label for label in self._done if label.partition(" ")[0] == suite]
        if done:  # it runs once more for each distributed backend
            self._reopen(max(done), suite)
            self._times.resume(max(done))

    def _close(self, label: str) -> None:
        if label in self._open:
            results, suite = self.results, self._open.pop(label)
            results.tally(suite).running -= 1
            self._times.end(label, None if results.interleaved else results.summary_seconds)
            results.summary_seconds = None
            if label not in self._first_pass:
                self._done.add(label)
            if failure := results.suite_failures.get(suite):
                results.suite_failures[suite] = replace(failure, is_final=self._is_last_run(label))
            self.results.advance()
            self._show_progress()

    def _name_report(self, found: re.Match[str], text_follows: bool) -> None:
        if len(self.results.report_files) < 4 * MAX_SUITES:
            self.results.report_files[found["path"].rpartition("/")[2]] = text_follows

    def _end_process(self, found: re.Match[str], text_follows: bool) -> None:
        results, suite = self.results, found["suite"]
        self._delays_output = self._parallel = True
        self._printing = False
        self._name_report(found, text_follows)
        results.tally(suite).ran = True
        if text_follows:
            self._reassign(suite)
            crashed = tuple(test for test in results.running.values() if test.suite == suite)
            ended = _EndedProcess(results.printed, results.summary_failures, crashed)
            self._ended = {**dict(list(self._ended.items())[-_MAX_ENDED:]), suite: ended}
            results.abort("crashed", suite=suite)
            results.printed, results.summary_failures = Excerpt(), None
            self._mark()
        results.processes += 1
        self._close(_label(found))

    def _count_retry_time(self, line: str) -> None:
        if limit := _TIME_LIMIT.match(line):
            for test in filter(self.results.is_retry, self.results.running.values()):
                self.results.add_retry_time(test.suite, 60.0 * int(limit[1]))

    def _exit(self, code: int, retrying: bool) -> None:
        results = self.results
        if code and (not results.interleaved or len(results.running) == 1):
            outcome: Outcome = "timed_out" if code in _TIMEOUT_EXIT_CODES else "crashed"
            results.abort(outcome, _signal_name(-code))
        if retrying:
            results.announce_retry()
        results.summary_failures = None
        if not results.interleaved:
            results.processes += 1

    def _name_failure(self, line: str) -> None:
        if node := split_node(line.partition(": ")[2].removeprefix("test/")):
            test = make_test(self.results, node[0], node[1])
            if test not in self.results.failures:
                self.results.record(test, "timed_out" if line.startswith("TIMED") else "failed")

    def _names_a_suite(self, found: re.Match[str]) -> bool:
        name = found["suite"]
        return bool(name in self.results.suites or found["shard"] or found["signal"] or "/test_" in f"/{name}")

    def _fail(self, found: re.Match[str]) -> None:
        results, suite, label = self.results, found["suite"], _label(found)
        tally = results.tally(suite)
        # At its end, run_test.py names all failed suites once more.
        repeated = tally.failed and label not in self._open and not results.running
        if not tally.ran and not self._parallel:  # an excerpt that lacks the suite's `Running` line
            self._reassign(suite)
        signal = "SIGABRT" if found["signal"] == "SIGIOT" else found["signal"]  # run_test.py picks its rare alias
        self._note_verdict(suite, label, signal)
        self._fail_suite(suite, label, signal, "crashed" if signal else "errors")
        self._has_stopped = self._has_stopped or bool(found["fatal"])
        if found["fatal"] or (repeated and not self._open and not self._first_pass):
            self._is_over = True

    def _note_verdict(self, suite: str, label: str, signal: str | None) -> None:
        results, ended = self.results, self._ended.get(suite)
        if earlier := results.suite_failures.get(suite):
            if ended and earlier.in_summary is None:
                results.suite_failures[suite] = replace(earlier, in_summary=ended.summary_failures)
        elif len(results.suite_failures) < MAX_SUITES:
            in_summary = ended.summary_failures if ended else results.summary_failures
            results.suite_failures[suite] = SuiteFailure(self._is_last_run(label), in_summary)
        if ended and signal:
            for test in ended.crashed:
                results.failure(test, "crashed").signal = signal

    def _fail_suite(self, suite: str, label: str, signal: str | None, outcome: Outcome) -> None:
        """`outcome` is the suite's own, should none of its tests be to blame."""
        results, tally = self.results, self.results.tally(suite)
        tally.ran = tally.failed = True
        tally.signal = signal or tally.signal
        results.abort("crashed", signal, suite)
        if suite not in results.listed_in:
            failed = results.failure(Test(suite, None, None), outcome)
            printed = self._ended[suite].printed if suite in self._ended else results.printed
            failed.signal, failed.printed = signal, printed if printed.length else Excerpt()
            results.forget_printed()
        self._close(label)
        self._mark()


def _label(found: re.Match[str]) -> str:
    return found["suite"] + (found["shard"] or "")


def _time(found: re.Match[str]) -> datetime | None:
    try:
        return datetime.fromisoformat(found["time"])
    except ValueError:
        return None


def _signal_name(number: int) -> str | None:
    try:
        return signals.Signals(number).name
    except ValueError:
        return None
