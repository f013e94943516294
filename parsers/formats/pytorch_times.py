"""How long PyTorch's suites took. Most versions of run_test.py print only when each one began."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

from ebwatch.parsers.results import MAX_SUITES, Results


class _Run(NamedTuple):
    """One shard or pass of a suite, and what is known of its time."""

    suite: str
    started: datetime | None
    tested: float | None = None  # by the closing lines of its test runner, which leave out the start of each process
    minutes: int | None = None  # rounded, as EasyBuild's patch prints it
    until_next: float | None = None  # the next suite began in its place
    exact: float | None = None
    counted: float = 0.0  # its part of the suite's time so far

    def __deepcopy__(self, memo: dict[int, object]) -> _Run:
        return self

    @property
    def seconds(self) -> float | None:
        if self.exact is not None:
            return self.exact
        if self.minutes is None:
            return self.tested if self.until_next is None else self.until_next
        if self.until_next is None:
            return max(60.0 * self.minutes, self.tested or 0.0)
        return min(max(self.until_next, 60.0 * self.minutes - 30), 60.0 * self.minutes + 30)


class SuiteTimes:
    """Gives a suite its time when it ends, and corrects that when a later line tells more. Runs are named by label."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._runs: dict[str, _Run] = {}
        self._ended: list[str] = []  # whose place no other suite has taken yet
        self._batch_started: datetime | None = None

    def start(self, label: str, suite: str, time: datetime | None, others_run: bool) -> None:
        self._take_place(time, others_run)
        self._batch_started = self._batch_started or time
        if label in self._runs or len(self._runs) < MAX_SUITES:
            self._runs[label] = _Run(suite, time)

    def resume(self, label: str) -> None:
        """It has only ended one of its processes."""
        if label in self._ended:
            self._ended.remove(label)

    def end(self, label: str, tested: float | None) -> None:
        if run := self._runs.get(label):
            if tested is not None:
                run = run._replace(tested=(run.tested or 0.0) + tested)
            self._ended = [*self._ended[-8:], label]
            self._count(label, run)

    def finished_at(self, label: str, time: datetime | None, seconds: float | None) -> None:
        if run := self._runs.get(label):
            self._count(label, run._replace(exact=_between(run.started, time) if seconds is None else seconds))
        elif seconds is not None:  # an excerpt
            self._count(label, _Run(label.partition(" ")[0], None, exact=seconds))

    def finished_in(self, label: str, minutes: int) -> None:
        run = self._runs.get(label) or _Run(label.partition(" ")[0], None)
        self._count(label, run._replace(minutes=minutes))

    def end_batch(self, seconds: float) -> None:
        if self._batch_started is not None and self._batch_started.year < datetime.max.year:
            self._take_place(self._batch_started + timedelta(seconds=seconds), others_run=False)
        self._batch_started = None

    def _take_place(self, time: datetime | None, others_run: bool) -> None:
        if not others_run:  # all but the last had to wait for that one
            del self._ended[:-1]
        if self._ended:
            label = self._ended.pop(0)
            run = self._runs[label]
            self._count(label, run._replace(until_next=_between(run.started, time)))

    def _count(self, label: str, run: _Run) -> None:
        """Correct the suite's time. If the label's start was seen, `run` replaces what was known of it."""
        if (seconds := run.seconds) is not None:
            tally = self._results.tally(run.suite)
            tally.seconds = round((tally.seconds or 0.0) + seconds - run.counted, 2)
            run = run._replace(counted=seconds)
        if label in self._runs:
            self._runs[label] = run


def _between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end and end >= start else None
