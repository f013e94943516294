"""Watch one build: poll its logs and processes, keep its clocks, and say what state it is in."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.clock import Clock
from ebwatch.base.units import duration
from ebwatch.config.load import Config
from ebwatch.follow.follower import Follower
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.interface import Action
from ebwatch.model import Build, FailureGroup, Notice
from ebwatch.monitor import describe
from ebwatch.monitor.end_detector import EndDetector
from ebwatch.monitor.examiner import Examiner
from ebwatch.monitor.log_reader import LogReader
from ebwatch.monitor.outlook_loader import OutlookLoader
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.running_tests import RunningTests
from ebwatch.monitor.stall_timers import StallTimer, StallTimers
from ebwatch.outlook.rerun import with_reruns
from ebwatch.parsers.failures import Explained, group
from ebwatch.parsers.rules import load_rules
from ebwatch.stall.diagnosis import LOG_ALONE
from ebwatch.stall.stall_clock import Thresholds
from ebwatch.stall.warnings import JOB_WARNING, WARN_BEFORE
from ebwatch.system.processes import ProcessTable

_STIRRING_SECONDS, _DYING_SECONDS = 1.0, 10.0
_MAX_WARNINGS = 30


class BuildMonitor:
    def __init__(self, location: BuildLocation, config: Config, clock: Clock, host: str) -> None:
        self.location = location
        self.config = config
        self.build = Build(location.id, loading=0.0)
        self.undecided = True  # a further sample may change the state
        self._clock, self._host = clock, host
        self._rules = load_rules(config.rules)
        self.reader = LogReader(Follower(location, self._rules, config.read_memory), clock.monotonic())
        self.vitals = ProcessSampler(location, location.root, config.read_memory) if location.root else None
        self.fate = EndDetector(location, self.vitals, host)
        self._examiner = Examiner(location, self.vitals, config, clock, self.reader.withheld) if self.vitals else None
        self._positions = RunningTests()
        self._forecast = OutlookLoader(location)
        self._polled_at = clock.monotonic()
        self._suspended_since: float | None = None
        self._groups: tuple[tuple[Explained, ...], tuple[FailureGroup, ...]] = ((), ())
        self._stirred_at: float | None = None
        self._first_size: int | None = None
        self._lanes: StallTimers | None = None
        self._warnings: dict[str, Notice] = {}

    @property
    def log_state(self) -> LogState:
        return self.reader.log_state

    @property
    def is_final(self) -> bool:
        """A log that nobody is seen to write may always go on."""
        return self.build.ended and (self.vitals is not None or self.log_state.is_static or self.log_state.missing)

    @property
    def behind(self) -> bool:
        return self.reader.behind and not self.build.ended

    def hold(self, seconds: float) -> None:
        for lane in self._lanes.all if self._lanes else ():
            lane.clock.hold(seconds)

    def poll(self, table: ProcessTable, sample: bool, cannot_wait: bool = False) -> None:
        now, wall, vitals = self._clock.monotonic(), self._clock.wall(), self.vitals
        since_poll, self._polled_at = now - self._polled_at, now
        sample = sample or self._lanes is None or self.log_state.missing
        if vitals is not None and sample:
            vitals.sample(now, table, self.location.directory)
        alive = vitals is not None and vitals.alive
        self.fate.seen_running |= alive
        log_state = self._read(alive, now)
        if log_state.findings.failures != self._groups[0]:
            self._groups = (log_state.findings.failures, group(log_state.findings.failures))
        build = describe.describe(self.location, log_state, self._groups[1], self._host if vitals else None, wall)
        has_exited = vitals is not None and not alive
        cannot_wait = (cannot_wait and has_exited) or self.reader.is_blocked(now)
        if log_state.loading is not None and not cannot_wait:
            if self._lanes is None:
                self.build = self._finish(replace(build, loading=log_state.loading, current=log_state.current), None)
                return
            if has_exited or log_state.is_installed_log:  # the steps that are read now are long past
                return
        if self._lanes is None:
            self._lanes = StallTimers(self.location, vitals, log_state, now, wall)
        thresholds = self.config.thresholds_for(build.easyconfig, build.step)
        if vitals is not None and vitals.is_suspended():
            self.hold(since_poll)
            build = replace(build, activity="suspended")
        self._lanes.update(log_state, now, wall, thresholds, sample and alive)
        ending = self.fate.ending(log_state, now, self.reader.read_after_exit, cannot_wait)
        lane = self._lanes.worst(now)
        self.undecided = (
            ending is None
            and vitals is not None
            and (not alive or any(one.clock.undecided(now, thresholds) for one in self._lanes.all))
        )
        if ending is not None:
            build = self._finish(self.fate.conclude(build, ending, log_state, self.build.current), lane)
            build = with_reruns(self._advise(self._forecast.attend(build, log_state.session)), log_state.session)
            self.build = self._keep_warnings(
                self._examiner.at_end(build) if self._examiner and not self.fate.dismissed else build
            )
            return
        build = self._going(build, lane, thresholds, now)
        if self._may_be_dying(build, now):
            return
        build = self._forecast.attend(self._finish(build, lane), log_state.session)
        if self._examiner is not None:
            build = self._examiner.attend(build, lane, log_state, thresholds, table, sampled=sample and alive)
        else:
            diagnosis = LOG_ALONE if build.state == "stalled" else None
            build = with_reruns(replace(build, diagnosis=diagnosis), log_state.session)
        self.build = self._keep_warnings(build)

    def act(self, action: Action) -> None:
        if self._examiner is not None and not self.build.ended:
            self._examiner.inquest.act(action, self.build)

    def _may_be_dying(self, build: Build, now: float) -> bool:
        """A stalled build that is killed stirs once more, which is no recovery."""
        if self.vitals is None or self.build.state != "stalled" or build.state == "stalled":
            self._stirred_at = None
            return False
        self._stirred_at = self._stirred_at or now
        failing = self.log_state.session.package.error or self.log_state.verdict not in (None, "succeeded")
        return now - self._stirred_at < (_DYING_SECONDS if failing or not self.vitals.alive else _STIRRING_SECONDS)

    def take_over_reading(self, earlier: BuildMonitor) -> None:
        """A log that has got a writer need not be read again."""
        if replace(self.location, root=None) == earlier.location:
            self.reader.take_over(earlier.reader)

    def _advise(self, build: Build) -> Build:
        found = self._rules.match_command(build.error) if build.error and not build.failures else None
        return replace(build, advice=(found.rule.advice,)) if found and found.rule.advice else build

    def _keep_warnings(self, build: Build) -> Build:
        """A warning stays, so that a value that hovers around its mark is announced once."""
        self._warnings.update({warning.key: warning for warning in build.warnings})
        if build.job and (build.job.time_left or 0) > WARN_BEFORE:
            self._warnings.pop(JOB_WARNING, None)
        return replace(build, warnings=tuple(self._warnings.values())[-_MAX_WARNINGS:])

    def _read(self, alive: bool, now: float) -> LogState:
        log_state = self.reader.read(alive, self.vitals.printed_files if self.vitals else (), now)
        if self.reader.problem is None:
            self._warnings.pop("blocked", None)
        else:
            self._warn("blocked", self.reader.problem)
        return log_state

    def _warn(self, key: str, text: str) -> None:
        self._warnings.setdefault(key, Notice(key, text))

    def _going(self, build: Build, lane: StallTimer, thresholds: Thresholds, now: float) -> Build:
        vitals, activity = self.vitals, lane.clock.activity
        assert self._lanes is not None
        self.fate.seen_running = True
        silent_for = lane.clock.silent_for(now)
        kind = activity.kind(thresholds.idle) if activity and activity.established else None
        unseen = vitals.bytes_read if vitals and not self.log_state.text_is_live else 0
        build = replace(
            build,
            state=lane.state,
            silent_for=silent_for,
            activity=build.activity or kind,
            stall_after=thresholds.idle,
            output_bytes=unseen or self.log_state.output_bytes,
        )
        build = replace(
            build,
            current=self._positions.update(
                self.log_state.current, vitals.processes if vitals else (), self._lanes, now
            ),
        )
        if vitals is not None and not vitals.may_see and self.location.is_eb and self.log_state.session.seen:
            note = f"The output of its running command cannot be seen. {vitals.access_remedy}"
            # Silence proves nothing here, but that none of its threads has woken does.
            state = "quiet" if build.state == "stalled" and kind != "idle" else build.state
            return replace(build, state=state, notes=(*build.notes, note))
        if not (vitals.may_see if vitals else self.log_state.modified):
            remedy = f" {vitals.access_remedy}" if vitals else ""
            note = f"None of its output can be seen, so its progress is not judged.{remedy}"
            return replace(build, state="unknown", silent_for=None, notes=(*build.notes, note))
        if vitals is None and self._is_no_log():
            note = "No known format was found in this file. Give a build's log, or its eb-* directory."
            return replace(build, state="unknown", silent_for=None, notes=(*build.notes, note))
        if self.reader.is_blocked(now) and not (vitals and self.location.is_eb):  # only eb has a pulse to go by instead
            self.hold(silent_for)
            return replace(build, state="unknown", silent_for=None)
        if build.activity == "suspended":
            self._suspended_since = self._suspended_since or now
            if now - self._suspended_since >= thresholds.idle:
                self._warn("suspended", "eb and all its processes are suspended. Resume the job, or send SIGCONT.")
            return replace(build, state="quiet")
        self._suspended_since = None
        if kind == "working" and silent_for >= thresholds.busy and lane.state != "stalled":
            text = f"No visible progress for {duration(silent_for)}, but it still starts processes or writes files."
            self._warn(f"working {build.easyconfig} {build.step}", text)
        return build

    def _is_no_log(self) -> bool:
        """A file that grows is someone's log, in whatever format."""
        log_state = self.log_state
        self._first_size = log_state.output_bytes if self._first_size is None else self._first_size
        is_known = log_state.session.seen or log_state.findings.recognised or self.location.directory is not None
        return not is_known and 0 < log_state.output_bytes == self._first_size

    def _finish(self, build: Build, lane: StallTimer | None) -> Build:
        vitals, log_state = self.vitals, self.log_state
        output = lane.part.output if lane and lane.part else log_state.output
        pulse, may_trace = (vitals.pulse.available, vitals.may_trace) if vitals else (False, False)
        if not build.ended:
            build = replace(
                build,
                sources=tuple(
                    describe.sources(
                        self.location,
                        log_state,
                        pulse,
                        may_trace,
                        self.config.read_memory,
                        vitals.access_remedy if vitals else None,
                    )
                ),
            )
        if vitals is not None:
            build = replace(
                build, user=vitals.user, processes=vitals.listed, limits=self.build.limits, job=self.build.job
            )
        return replace(
            build,
            log_only=vitals is None,
            output=describe.output_lines(output),
            recovered_lines=output.recovered_lines,
        )
