"""The stall timers of one build: one for the whole, and one for each suite or command that runs beside others."""

from __future__ import annotations

from dataclasses import dataclass

from ebwatch.follow.log_state import ParallelTask
from ebwatch.model import State
from ebwatch.monitor.observation import WHOLE_BUILD, ActivitySample, DetailRequest, Observation
from ebwatch.stall.stall_clock import StallClock, Thresholds


@dataclass
class StallTimer:
    """How long the build, or one parallel task, has made no progress."""

    key: str
    clock: StallClock
    progress_count: int
    weak_progress_count: int
    task: ParallelTask | None = None
    state: State = "running"
    written: int = 0  # by its processes, at the last sample
    sampled_at: float | None = None


class StallTimers:
    """`update` may be called again with the same observation once that has the details it asked for."""

    def __init__(self) -> None:
        self._timers: dict[str, StallTimer] = {}

    @property
    def started(self) -> bool:
        return bool(self._timers)

    @property
    def all(self) -> list[StallTimer]:
        return list(self._timers.values())

    def stalled(self, now: float) -> list[StallTimer]:
        """Oldest first. One hung suite is a stall even while another prints, and explains a silence of the whole."""
        stalled = [timer for timer in self.all if timer.state == "stalled"]
        tasks = [timer for timer in stalled if timer.task]
        return sorted(tasks or stalled, key=lambda timer: -timer.clock.silent_for(now))

    def worst(self, now: float) -> StallTimer:
        return next(iter(self.stalled(now)), self._timers[WHOLE_BUILD])

    def silence_of(self, key: str, now: float) -> float:
        return self._timers[key].clock.silent_for(now)

    def silence_of_suite(self, suite: str | None, now: float) -> float:
        own = (timer for timer in reversed(self.all) if suite and timer.task and timer.task.suite == suite)
        return next(own, self._timers[WHOLE_BUILD]).clock.silent_for(now)

    def pause(self, seconds: float) -> None:
        for timer in self.all:
            timer.clock.pause(seconds)

    def update(self, observation: Observation, thresholds: Thresholds) -> DetailRequest | None:
        return self._note_progress(observation) or self._judge_silence(observation, thresholds)

    def _note_progress(self, observation: Observation) -> DetailRequest | None:
        log, now = observation.log, observation.now
        tasks: dict[str, ParallelTask | None] = {task.key: task for task in log.parts}
        tasks[WHOLE_BUILD] = None
        new = tuple(key for key in tasks if key not in self._timers and key not in observation.silences)
        if new and not observation.is_replayed:
            return DetailRequest(silences=new)
        earlier, self._timers = self._timers, {}
        for key, task in tasks.items():
            count, weak_count = (task or log).progress_count, (task or log).weak_progress_count
            silent_for = observation.silences.get(key, 0.0)
            timer = earlier.get(key) or StallTimer(key, StallClock(now, silent_for), count, weak_count)
            if count != timer.progress_count or _has_unseen_output(observation, task):
                timer.clock.progress(now)
            elif weak_count != timer.weak_progress_count:
                timer.clock.weak_progress(now)
            timer.task, timer.progress_count, timer.weak_progress_count = task, count, weak_count
            self._timers[key] = timer
        return None

    def _judge_silence(self, observation: Observation, thresholds: Thresholds) -> DetailRequest | None:
        now, has_processes = observation.now, observation.processes is not None
        due = [timer for timer in self.all if observation.has_new_sample and timer.sampled_at != now]
        silent = {timer.key: activity for timer in due if (activity := timer.clock.watch_activity(now, thresholds))}
        if not silent.keys() <= observation.activity.keys() and not observation.is_replayed:
            with_past = tuple(key for key, activity in silent.items() if activity.wants_past)
            return DetailRequest(activity=tuple(silent), with_past=with_past)
        for timer in due:
            timer.sampled_at = now
            if timer.key in silent and timer.key in observation.activity:
                _observe(timer, observation.activity[timer.key], observation)
        for timer in self.all:
            timer.state = timer.clock.judge(now, thresholds, has_processes, observation.has_new_sample)
            if has_processes and timer.task is not None and not observation.pids.get(timer.key):
                timer.state = "running"  # a file that a runner left behind
        return None


def _has_unseen_output(observation: Observation, task: ParallelTask | None) -> bool:
    """Where the text cannot be had, any output counts as progress."""
    log, processes = observation.log, observation.processes
    if processes is None:
        return False
    if task is not None:
        return not task.text_is_live and bool(processes.new_output.get(task.thread or 0))
    is_hidden = not log.text_is_live or not log.commands
    return is_hidden and any(processes.new_output.values()) and bool(processes.below_root)


def _observe(timer: StallTimer, sample: ActivitySample, observation: Observation) -> None:
    activity = timer.clock.activity
    assert activity is not None
    earlier, timer.written = timer.written, sum(process.written for process in sample.processes)
    has_no_log = not observation.location.is_eb and not observation.log.text_is_live
    if has_no_log and activity.established and timer.written > earlier:
        timer.clock.progress(observation.now)  # what it writes is all that there is to go by
    else:
        activity.observe(observation.now, sample.processes, sample.files)
