"""What every format writes to: tests, suites, failures and progress of one command."""

from __future__ import annotations

import copy
from collections import Counter, deque
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Ending, Progress
from ebwatch.parsers.recent_lines import last_lines

Outcome = Literal["passed", "failed", "errors", "skipped", "xfailed", "xpassed", "crashed", "timed_out", "flaky"]
BAD_OUTCOMES: frozenset[Outcome] = frozenset({"failed", "errors", "crashed", "timed_out"})
MAX_FAILURES = 2000  # more are counted, but not listed
MAX_SUITES = 5000
MAX_RUNNING = 512

_FATAL = lazy_regex(
    r"(?:Fatal Python error: |^|\d )(Segmentation fault|Aborted|Bus error|Illegal instruction|Floating.p)"
)
_SIGNALS = {"Seg": "SIGSEGV", "Abo": "SIGABRT", "Bus": "SIGBUS", "Ill": "SIGILL", "Flo": "SIGFPE"}


class Test(NamedTuple):
    """The name of a test, as far as it is known."""

    suite: str | None
    name: str | None
    id: str | None  # tells it from the other tests of its suite, such as `Class.name`


class Listener(Protocol):
    """Hears of every attempt that a log or report names. The parsers keep the names of failed and flaky tests only."""

    def result(self, test: Test, outcome: Outcome) -> None: ...

    def time(self, test: Test, seconds: float) -> None: ...


# It is set around a whole parse, in one thread, so that the layers in between need not pass it on.
LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def signal_named_in(text: str) -> str | None:
    """The signal behind a shell's words for it, such as `Segmentation fault`."""
    fatal = _FATAL.search(text, 0, 300)
    return _SIGNALS[fatal[1][:3]] if fatal else None


class Excerpt:
    """The first and last lines of a text of any length: a cause is printed early, a symptom late."""

    _HEAD, _TAIL, _WIDTH = 20, 40, 600

    def __init__(self) -> None:
        self._lines: list[str] = []
        self.length = 0

    def __deepcopy__(self, memo: dict[int, object]) -> Excerpt:
        """The generic way holds on to several objects for each, and there can be thousands."""
        twin = Excerpt()
        twin._lines, twin.length = self._lines.copy(), self.length
        return twin

    def add(self, line: str) -> None:
        if self.length >= self._HEAD + self._TAIL:
            del self._lines[self._HEAD]
        self._lines.append(line[: self._WIDTH])
        self.length += 1

    def add_all(self, text: str, count: int) -> None:
        """`text` has `count` whole lines. Only those that are kept are cut out."""
        first = min(count, max(0, self._HEAD + self._TAIL - self.length))
        last = min(count - first, self._TAIL)
        if first:
            self._lines += [line[: self._WIDTH] for line in text.split("\n", first)[:first]]
        if last:
            del self._lines[self._HEAD : self._HEAD + last]
            self._lines += [line[: self._WIDTH] for line in last_lines(text, last)]
        self.length += count

    def lines(self) -> list[str]:
        gap = ["[...]"] if self.length > self._HEAD + self._TAIL else []
        return [*self._lines[: self._HEAD], *gap, *self._lines[self._HEAD :]]


@dataclass(eq=False)
class FailedTest:
    """A test that failed, and the lines that may say why."""

    test: Test
    outcome: Outcome | None  # None while the runner is still retrying it
    signal: str | None = None
    printed: Excerpt = field(default_factory=Excerpt)  # while it ran
    traceback: Excerpt = field(default_factory=Excerpt)  # afterwards, by the runner
    retry_announced: bool = False


@dataclass
class SuiteTally:
    """The counts and the state of one suite."""

    counts: Counter[Outcome] = field(default_factory=Counter)
    running: int = 0
    ran: bool = False  # a runner of suites announced it
    failed: bool = False
    signal: str | None = None
    seconds: float | None = None
    shared: bool = False  # unused, but part of the released signature
    retry_seconds: float | None = None


@dataclass(frozen=True)
class SuiteFailure:
    """What decides how EasyBuild counts a failed suite, besides its tests."""

    is_final: bool = True  # false while the suite has another pass to run
    in_summary: int | None = None  # the failures in the closing line of its test runner, if it ended with one
    in_reports: Mapping[str, int] | None = None  # the failed tests in its XML, by distributed backend or ""
    may_change: bool = False  # it runs again, or its XML has yet to be read


class Results:
    """All that the formats have found in the output of one command."""

    def __init__(self, suite: str | None = None) -> None:
        self.suite = suite  # where results belong that name no suite themselves
        self.suites: dict[str | None, SuiteTally] = {}
        self.failures: dict[Test, FailedTest] = {}
        self.flaky: tuple[Test, ...] = ()
        self.listed_in: Counter[str | None] = Counter()  # how many of `failures` each suite has
        self.running: dict[str | None, Test] = {}  # by slot: a worker, a parallel suite, or None
        self.last_test: Test | None = None
        self.progress: Progress | None = None
        self.ending: Ending | None = None  # if the output stopped here
        self.ended_by: object | None = None  # the format that last called `end`
        self.advances = 0  # rises with every new test, suite and target
        self.noted = 0  # rises with every line of no format
        self.processes = 0  # rises when a runner of suites ends or starts a process, whose counts begin afresh
        self.interleaved = False  # several processes write to this output at once
        self.partial = False
        self.suites_left_out = False
        self.retry_seconds: float | None = None
        self.is_filtered: bool | None = None  # whether the first run of pytest deselected tests
        self.exit_code: int | None = None
        self.suite_failures: dict[str, SuiteFailure] = {}
        self.summary_failures: int | None = None  # in the last closing line of a test runner, unless a test has begun
        self.summary_seconds: float | None = None  # in all closing lines, until a runner of suites takes them
        self.final_crash: str | None = None  # the line of a crash outside any test, if the output ends with that
        self.owner: object | None = None  # a format whose tests print other runners' output, which must not count
        self.printed = Excerpt()  # lines of no format, since the last test or suite began
        self.fatal_signal: str | None = None  # what those lines said of a crash
        self.capturing: FailedTest | None = None  # whose traceback such lines are instead
        self.summarised: set[str | None] = set()  # suites whose runner has printed its closing summary
        self.report_files: dict[str, bool] = {}  # per-suite logs named in the output, and whether it holds their text
        # The suites whose tally was handed out since the cache was updated, in order.
        self.touched: dict[str | None, None] = {}
        self._revision = 0  # rises whenever a failure is handed out, listed or dropped
        self._captured: FailedTest | None = None  # the only failure whose text can grow within a revision
        self._has_retries = False
        self._unretried: deque[FailedTest] = deque(maxlen=MAX_RUNNING)

    def __deepcopy__(self, memo: dict[int, Any]) -> Results:
        """There can be thousands of tallies. The copy shares those that are not `touched`, since they never change."""
        twin = memo[id(self)] = copy.copy(self)
        memo[id(self.suites)] = self.suites | {name: copy.deepcopy(self.suites[name]) for name in self.touched}
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    @property
    def in_test(self) -> bool:
        """Lines that come now are a test's own, so a build tool among them is not the build."""
        return bool(self.running) or self.owner is not None or self.capturing is not None or self.suite is not None

    def in_test_of_another(self, format_: object) -> bool:
        """Whether a runner among the lines that come now was started by a test, so that its tests do not count."""
        return self.owner is not format_ and self.in_test

    @property
    def position(self) -> tuple[int, int]:
        """Stays the same for as long as nothing new is printed."""
        return self.advances, self.noted

    @property
    def failures_version(self) -> tuple[int, int]:
        """Stays the same for as long as all failures do."""
        captured = self._captured
        return self._revision, captured.printed.length + captured.traceback.length if captured else 0

    def tally(self, suite: str | None) -> SuiteTally:
        """The only way to a tally that is to be changed. Ask again for each line: it may be a new object."""
        if suite not in self.suites:
            if suite is not None and len(self.suites) >= MAX_SUITES:
                suite, self.suites_left_out = None, True
            if suite not in self.suites:
                self.suites[suite] = SuiteTally()
                self.touched[suite] = None
        if suite not in self.touched:
            shared = self.suites[suite]
            self.suites[suite] = replace(shared, counts=shared.counts.copy())
            self.touched[suite] = None
        return self.suites[suite]

    def can_count_in_bulk(self, suite: str | None) -> bool:
        """Whether to `start` and `record` a test that does not fail comes down to counting it, whatever its name."""
        may_be_retry = self._has_retries and suite in self.listed_in
        return not may_be_retry and None not in self.running and len(self.running) < MAX_RUNNING

    def is_retry(self, test: Test) -> bool:
        """Whether the attempt that is recorded next repeats one that failed."""
        return self._has_retries and test in self.failures and self.failures[test].retry_announced

    def add_retry_time(self, suite: str | None, seconds: float) -> None:
        tally = self.tally(suite)
        tally.retry_seconds = round((tally.retry_seconds or 0.0) + seconds, 4)
        self.retry_seconds = round((self.retry_seconds or 0.0) + seconds, 4)

    def advance(self, steps: int = 1) -> None:
        self.advances += steps
        self.ending = None

    def end(self, ending: Ending | None, by: object) -> None:
        """A success lasts only while the lines that follow are the epilogue of the format that gave it."""
        self.ending, self.ended_by = ending, by

    def has_succeeded(self, by: object) -> bool:
        return self.ending == "succeeded" and self.ended_by is by

    def forget_printed(self) -> None:
        if self.printed.length:
            self.printed = Excerpt()
        self.capturing = self.fatal_signal = None

    def note(self, line: str) -> None:
        self.noted += 1
        if self.capturing is not None:
            self.capturing.traceback.add(line)
            return
        self.printed.add(line)
        if self.running and (signal := signal_named_in(line)):
            self.fatal_signal = signal

    def note_all(self, text: str) -> None:
        """`note` whole lines, of which none is empty, while no test runs."""
        count = text.count("\n")
        self.noted += count
        self.printed.add_all(text, count)

    def start(self, test: Test, slot: str | None = None) -> None:
        self.advance()
        self.forget_printed()
        self.summarised.discard(test.suite)
        self.summary_failures = None
        if len(self.running) >= MAX_RUNNING:
            del self.running[next(iter(self.running))]
        self.running[slot] = self.last_test = test

    def count(self, outcome: Outcome, number: int = 1, suite: str | None = None) -> None:
        self.tally(suite or self.suite).counts[outcome] += number

    def count_flaky(self, test: Test) -> None:
        self.count("flaky", 1, test.suite)
        if len(self.flaky) < MAX_FAILURES:
            self.flaky += (test,)

    def record(self, test: Test, outcome: Outcome, slot: str | None = None, signal: str | None = None) -> None:
        """Count one attempt. After an announced retry, it replaces the attempt before it."""
        self.running.pop(slot, None)
        earlier = self.failures.get(test)
        if earlier is not None and earlier.retry_announced:
            if earlier.outcome is not None:
                self.count(earlier.outcome, -1, test.suite)
            if outcome not in BAD_OUTCOMES:
                self._unlist(test)
            if outcome == "passed":
                self.count_flaky(test)
        self.count(outcome, 1, test.suite)
        if listener := LISTENER.get():
            listener.result(test, outcome)
        if outcome in BAD_OUTCOMES:
            failed = self.failure(test, outcome)
            failed.outcome, failed.signal, failed.retry_announced = outcome, signal, False
            self._unretried.append(failed)
            if self.printed.length:
                failed.printed = self.printed
            self.forget_printed()

    def failure(self, test: Test, outcome: Outcome | None) -> FailedTest:
        """The entry of a failed test, made if it is new. Nothing is counted."""
        self._revision += 1
        if test not in self.failures:
            if len(self.failures) >= MAX_FAILURES:
                self._unlist(self.failures.popitem()[0])  # the newest must have a place, since a retry may follow
            self._list(FailedTest(test, outcome))
            self._unretried.append(self.failures[test])
        return self.failures[test]

    def capture(self, failed: FailedTest | None) -> None:
        """Take the lines that follow as the traceback of `failed`, in place of an earlier attempt's."""
        self.capturing = failed
        if failed is not None:
            failed.traceback, self._captured = Excerpt(), failed
            self._revision += 1

    def give_reason(self, failed: FailedTest, reason: str) -> None:
        """Add the runner's reason as one last line. That is the failure's message, unless a rule finds a cause."""
        reason = " ".join(reason.split())
        if reason and failed.traceback.lines()[-1:] != [reason]:
            failed.traceback.add(reason)
            self._revision += 1

    def finish_test(self, test: Test, outcome: Outcome, slot: str | None = None) -> FailedTest | None:
        """`record` a test and move on to the next. Returns its entry if it failed."""
        self.record(test, outcome, slot)
        self.forget_printed()
        self.last_test = test
        self.advance()
        return self.failure(test, outcome) if outcome in BAD_OUTCOMES else None

    def rerun(self, test: Test, slot: str | None = None) -> None:
        """The attempt failed, and the runner says in the same breath that it tries again."""
        self.running.pop(slot, None)
        self.failure(test, None).retry_announced = self._has_retries = True

    def supersede(self, test: Test, outcome: Outcome) -> None:
        """The attempt that is recorded next takes the place of the one that had this outcome."""
        if outcome in BAD_OUTCOMES and test in self.failures:
            self.failures[test].retry_announced = self._has_retries = True
        else:
            self.count(outcome, -1, test.suite)

    def announce_retry(self) -> None:
        while self._unretried:
            self._unretried.pop().retry_announced = self._has_retries = True

    def abort(self, outcome: Outcome, signal: str | None = None, suite: str | None = None) -> None:
        """The process has gone: its running tests, or those of `suite`, get no verdict of their own."""
        signal = signal or self.fatal_signal
        for slot, test in list(self.running.items()):
            if suite is None or test.suite == suite:
                self.record(test, outcome, slot, signal if outcome == "crashed" else None)

    def reconcile(self, seen: Counter[Outcome], summary: dict[Outcome, int], suite: str | None = None) -> None:
        """Correct what was `seen` line by line with the runner's own closing summary."""
        for outcome, number in summary.items():
            if number != seen[outcome]:
                self.count(outcome, number - seen[outcome], suite)

    def count_at_least(self, seen: Counter[Outcome], listed: Counter[Outcome], suite: str | None = None) -> None:
        """An excerpt may hold the list of failures without the lines before it or the summary after it."""
        self.reconcile(seen, {outcome: max(number, seen[outcome]) for outcome, number in listed.items()}, suite)

    def move(self, failed: FailedTest, suite: str | None) -> None:
        if failed.test in self.failures:
            self._unlist(failed.test)
            failed.test = failed.test._replace(suite=suite)
            self._list(failed)

    def summarise(self, suite: str | None, failures: int | None = None, seconds: float | None = None) -> None:
        self.summary_failures = failures
        if seconds is not None:
            self.summary_seconds = (self.summary_seconds or 0.0) + seconds
        if suite in self.suites or len(self.summarised) < MAX_SUITES:
            self.summarised.add(suite)

    def _list(self, failed: FailedTest) -> None:
        if failed.test not in self.failures:
            self.listed_in[failed.test.suite] += 1
        self.failures[failed.test] = failed

    def _unlist(self, test: Test) -> None:
        self._revision += 1
        self.failures.pop(test, None)
        self.listed_in[test.suite] -= 1
        if not self.listed_in[test.suite]:
            self.listed_in.pop(test.suite)
