"""The stall clocks of one build: one for the whole, and one for each suite or command that runs beside others."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState, ParallelTask
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.parsers.easybuild import record_time
from ebwatch.samples import ProcessSample
from ebwatch.stall.activity import FileActivity
from ebwatch.stall.stall_clock import StallClock, Thresholds
from ebwatch.system.files import newest_change


@dataclass
class StallTimer:
    clock: StallClock
    progress_count: int
    part: ParallelTask | None = None
    processes: list[ProcessSample] = field(default_factory=list)
    state: str = "running"
    written: int = 0


class StallTimers:
    def __init__(
        self, location: BuildLocation, vitals: ProcessSampler | None, log_state: LogState, now: float, wall: float
    ) -> None:
        self._location = location
        self.vitals = vitals
        self._file_call: BackgroundCall[float | None] = BackgroundCall("read-file-times")
        self.whole = StallTimer(StallClock(now, self._silence_so_far(log_state, wall)), log_state.progress_count)
        self._parts = {part.key: self._new_lane(part, now, wall) for part in log_state.parts}

    @property
    def all(self) -> list[StallTimer]:
        return [*self._parts.values(), self.whole]

    def worst(self, now: float) -> StallTimer:
        """One hung suite is a stall even while another prints."""
        stalled = [lane for lane in self._parts.values() if lane.state == "stalled"]
        return max(stalled, key=lambda lane: lane.clock.silent_for(now), default=self.whole)

    def update(self, log_state: LogState, now: float, wall: float, thresholds: Thresholds, sampled: bool) -> None:
        vitals = self.vitals
        self._parts = {
            part.key: self._parts.get(part.key) or self._new_lane(part, now, wall) for part in log_state.parts
        }
        beats = vitals.beats if vitals and sampled else {}
        # Where its text cannot be had, any output counts as progress.
        hidden = not log_state.text_is_live or not log_state.commands
        flowing = hidden and vitals is not None and bool(vitals.below_root) and any(beats.values())
        self._advance(self.whole, log_state.progress_count, flowing, now)
        for part in log_state.parts:
            lane = self._parts[part.key]
            lane.part = part
            self._advance(lane, part.progress_count, not part.text_is_live and bool(beats.get(part.thread or 0)), now)
        for lane in self.all:
            if vitals is not None and sampled:
                lane.processes = self._processes(lane.part, log_state)
                self._observe(lane, log_state, now, wall, thresholds)
            lane.state = lane.clock.judge(now, thresholds, vitals is not None, sampled)
            if vitals is not None and lane.part is not None and not lane.processes:
                lane.state = "running"  # a file that a runner left behind

    @staticmethod
    def _advance(lane: StallTimer, progress_count: int, flowing: bool, now: float) -> None:
        if progress_count != lane.progress_count or flowing:
            lane.progress_count = progress_count
            lane.clock.progress(now)

    def _processes(self, part: ParallelTask | None, log_state: LogState) -> list[ProcessSample]:
        vitals = self.vitals
        assert vitals is not None
        if part is None:
            # eb counts only while it works itself, as when it downloads or copies.
            waiting = log_state.commands or log_state.session.package.awaited_lock
            return vitals.below_root if self._location.is_eb and waiting else vitals.processes
        if part.file is not None:
            return vitals.family(
                {one.pid for one in vitals.processes if os.path.basename(one.stdout or "") == part.file}
            )
        return vitals.family(vitals.started_by(part.thread)) if part.thread else []

    def _observe(self, lane: StallTimer, log_state: LogState, now: float, wall: float, thresholds: Thresholds) -> None:
        vitals = self.vitals
        activity = lane.clock.watch_activity(now, thresholds)
        if vitals is None or activity is None:
            return
        samples = lane.processes
        vitals.read_details(samples, with_ages=activity.wants_traces)
        written, earlier = sum(process.written for process in samples), lane.written
        lane.written = written
        if activity.established and written > earlier and not self._location.is_eb and not log_state.text_is_live:
            lane.clock.progress(now)  # a process with no log: what it writes is all that there is to go by
            return
        own_files = {path for path in vitals.printed_files if path.rpartition("/")[2] in self._parts} | {
            self._location.log or ""
        }
        look_around = written > earlier or activity.wants_traces
        newest = self._file_call.run(
            lambda: newest_change(samples, own_files, look_around, self._location.directory), 1.0
        )
        output_bytes = (
            lane.part.size
            if lane.part and lane.part.file
            else log_state.size + vitals.bytes_read * bool(vitals.below_root)
        )
        activity.observe(now, samples, FileActivity(output_bytes, own_files, newest, wall))

    def _new_lane(self, part: ParallelTask, now: float, wall: float) -> StallTimer:
        if part.thread is not None and self.vitals is not None:
            silence = self.vitals.pulse.silent_for(part.thread) or 0.0
        else:
            silence = max(0.0, wall - (part.modified or wall))
        return StallTimer(StallClock(now, silence), part.progress_count, part)

    def _silence_so_far(self, log_state: LogState, wall: float) -> float:
        """At the first look. Every estimate errs on the short side, so that none can raise a false alarm."""
        vitals, session = self.vitals, log_state.session
        by_files = max(0.0, wall - log_state.modified) if log_state.modified else None
        if session.package.awaited_since and session.package.awaited_lock:  # on the console, that line repeats
            return (by_files or 0.0) + max(0.0, (record_time(session.last_time) or 0.0) - session.package.awaited_since)
        if vitals is None:
            return by_files or 0.0
        if not self._location.is_eb:
            if by_files is None:
                return vitals.asleep_for(vitals.processes)
            return min(by_files, vitals.processes[0].age) if vitals.processes else 0.0
        if not vitals.below_root or any(command.streamed for command in log_state.commands):
            return by_files or 0.0
        return min(by_files or 0.0, max(vitals.pulse.silent_for() or 0.0, vitals.asleep_for(vitals.below_root)))
