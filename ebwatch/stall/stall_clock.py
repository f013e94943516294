"""The clock of one build, or of one of its parallel tasks, and the state that follows from it."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.model import State
from ebwatch.stall.activity import Activity

QUIET_AFTER = 60.0


class Thresholds(NamedTuple):
    """How long an idle build, and one that only uses CPU, may make no progress."""

    idle: float
    busy: float

    @property
    def details_after(self) -> float:
        """The silence after which the threads and files of the processes are read."""
        return min(min(self) / 4, 30.0)

    @property
    def window(self) -> float:
        """Over which CPU use is averaged."""
        return min(self.idle / 2, 30.0)


class StallClock:
    """The time since the last progress, and what the processes have done in it."""

    def __init__(self, now: float, silent_for: float = 0.0) -> None:
        self._progress_at = now - silent_for
        self._weak_progress_at = float("-inf")
        self._began_unwatched = silent_for > 0
        self.activity: Activity | None = None
        self.stalled = False
        self.stalled_at = now  # tells one stall from the next, so `pause` leaves it
        self._work_counts_from = now  # later work ends the stall

    def silent_for(self, now: float) -> float:
        weak = self.activity.trusted_until(self._weak_progress_at) if self.activity else self._weak_progress_at
        return max(0.0, now - max(self._progress_at, weak))

    def weak_progress(self, now: float) -> None:
        """Dots, or a line with other numbers. It counts unless the processes show that nothing is behind it."""
        self._weak_progress_at = now

    def progress(self, now: float) -> None:
        self._progress_at = now
        self._began_unwatched = self.stalled = False
        self.activity = None

    def pause(self, seconds: float) -> None:
        """Time in which the build could not run, or could not be watched, does not count against it."""
        self._progress_at += seconds
        self._weak_progress_at += seconds
        self._work_counts_from += seconds
        if self.activity is not None:
            self.activity.pause(seconds)

    def watch_activity(self, now: float, thresholds: Thresholds) -> Activity | None:
        """The tracker to feed, once the silence is long enough to be worth reading the details."""
        if self.activity is None and now - self._progress_at >= thresholds.details_after:
            self.activity = Activity(thresholds.window, thresholds.idle, with_past=self._began_unwatched)
        return self.activity

    def undecided(self, now: float, thresholds: Thresholds) -> bool:
        """Whether a few more samples may show a stall."""
        activity = self.activity
        is_known = activity is not None and activity.established and not activity.may_turn_out_waiting
        return self.silent_for(now) >= min(thresholds) and not is_known

    def is_past(self, now: float, thresholds: Thresholds) -> bool:
        """Whether the processes have been idle, or only busy, for as long as these thresholds allow."""
        if self.activity is None or not self.activity.established:
            return False
        without_work = min(self.silent_for(now), now - self.activity.last_work)
        is_busy = now - self.activity.last_busy < thresholds.idle
        return without_work >= (thresholds.busy if is_busy else thresholds.idle)

    def judge(self, now: float, thresholds: Thresholds, processes_visible: bool, sampled: bool = True) -> State:
        silent = self.silent_for(now)
        if not processes_visible:
            self.stalled = silent >= thresholds.idle
        elif not sampled:
            self.stalled = self.stalled and silent >= min(thresholds)
        elif self.activity is None or not self.activity.established:
            self.stalled = False
        else:
            # A stall lasts until there is progress or work: a burst of CPU is no recovery.
            has_worked = self.activity.last_work > self._work_counts_from
            lasting = self.stalled and not has_worked and silent >= min(thresholds)
            self.stalled = lasting or self.is_past(now, thresholds)
            if not lasting:
                self.stalled_at = self._work_counts_from = now
        if self.stalled:
            return "stalled"
        return "quiet" if silent >= min(QUIET_AFTER, thresholds.idle) else "running"
