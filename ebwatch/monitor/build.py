"""Watch one build: poll its logs and processes, keep its clocks, and say what state it is in."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.clock import Clock
from ebwatch.config import Config
from ebwatch.errand import Errand
from ebwatch.follow.follower import Follower
from ebwatch.follow.place import Place
from ebwatch.follow.reading import Reading
from ebwatch.model import Build, Current, Notice
from ebwatch.monitor import describe, endings
from ebwatch.monitor.inquest import Inquest
from ebwatch.monitor.lanes import Lane, Lanes
from ebwatch.monitor.vitals import Vitals
from ebwatch.parsers.rules import load_rules
from ebwatch.stall.verdict import Thresholds
from ebwatch.system.processes import ProcessTable
from ebwatch.text import safe
from ebwatch.units import duration

_BLOCKED_AFTER = 5.0
_SETTLE_SECONDS = 3.0  # for a log to show that what looked like its end was not


class BuildWatch:
    def __init__(self, place: Place, config: Config, clock: Clock, host: str) -> None:
        self.place = place
        self.config = config
        self.build = Build(safe(place.id), loading=0.0)
        self.dismissed = False  # it turned out to be no build
        self.undecided = True  # a further sample may change the state
        self._clock, self._host = clock, host
        self.follower = Follower(place, load_rules(), config.read_memory)
        self.vitals = Vitals(place, place.root, config.read_memory) if place.root else None
        self.inquest = Inquest(place, config)
        self.reading = Reading(loading=0.0)
        self._errand: Errand[tuple[bool, Reading]] = Errand()
        self._asked_at = self._polled_at = clock.monotonic()
        self._suspended_since: float | None = None
        self._read_after_exit = False
        self._lanes: Lanes | None = None
        self._seen_running = False
        self._first_marks: int | None = None
        self._verdict_since: float | None = None
        self._since: dict[tuple[str | None, str | None], float] = {}
        self._warnings: dict[str, Notice] = {}

    @property
    def is_final(self) -> bool:
        """A log that nobody is seen to write may always go on."""
        return self.build.ended and (self.vitals is not None or self.reading.is_static or self.reading.missing)

    @property
    def behind(self) -> bool:
        return self.reading.loading is not None and not self._errand.under_way and not self.build.ended

    def hold(self, seconds: float) -> None:
        for lane in self._lanes.all if self._lanes else ():
            lane.clock.hold(seconds)

    def poll(self, table: ProcessTable, sample: bool) -> None:
        now, wall, vitals = self._clock.monotonic(), self._clock.wall(), self.vitals
        since_poll, self._polled_at = now - self._polled_at, now
        sample = sample or self._lanes is None or self.reading.missing
        if vitals is not None and sample:
            vitals.sample(now, table, self.place.directory)
        alive = vitals is not None and vitals.alive
        self._seen_running = self._seen_running or alive
        reading = self._read(alive, now)
        build = describe.describe(self.place, reading, self._host if vitals else None, wall)
        if self._lanes is None and reading.loading is not None and now - self._asked_at < _BLOCKED_AFTER:
            self.build = self._finish(replace(build, loading=reading.loading, current=reading.current), None, table)
            return
        if self._lanes is None:
            self._lanes = Lanes(self.place, vitals, reading, now, wall)
            self._first_marks = reading.marks
        thresholds = self.config.thresholds(build.easyconfig, build.step)
        if self._is_suspended():
            self.hold(since_poll)
            build = replace(build, activity="suspended")
        self._lanes.update(reading, now, wall, thresholds, sample and alive)
        ending = self._ending(reading, alive, now)
        lane = self._lanes.worst(now)
        self.undecided = (
            ending is None
            and vitals is not None
            and (not alive or any(one.clock.undecided(now, thresholds) for one in self._lanes.all))
        )
        build = self._ended(build, ending) if ending else self._going(build, lane, thresholds, table, now)
        self.build = self._finish(build, lane, table)

    def _read(self, alive: bool, now: float) -> Reading:
        files = self.vitals.printed_files if self.vitals else set()
        if not self._errand.under_way:
            self._asked_at = now
        result = self._errand.run(lambda: (alive, self.follower.poll(alive, files)), patience=1.0)
        if result is not None:
            was_alive, self.reading = result
            self._read_after_exit = not was_alive and self.reading.loading is None
        elif now - self._asked_at >= _BLOCKED_AFTER:
            path = safe(self.follower.busy_with or "its logs")
            self._warn("blocked", f"Reading {path} does not return. Check that its file system is reachable.")
            return replace(self.reading, text_is_live=False, parts=())
        return self.reading

    def _warn(self, key: str, text: str) -> None:
        self._warnings.setdefault(key, Notice(key, text))

    def _is_suspended(self) -> bool:
        """The whole job is stopped or frozen, as by Slurm or Ctrl-Z, and not for reading from the terminal."""
        vitals = self.vitals
        if vitals is None or not self.place.is_eb or not vitals.living:
            return False
        if not all(
            one.state == "T" or "frig" in (one.wait or "") or "freez" in (one.wait or "") for one in vitals.living
        ):
            return False
        vitals.look_closer(vitals.living)
        waited_on = (fd for one in vitals.living for thread in one.threads for fd in one.waited_on(thread))
        return not any(descriptor.is_terminal for descriptor in waited_on)

    def _ending(self, reading: Reading, alive: bool, now: float) -> str | None:
        verdict = reading.verdict
        self._verdict_since = None if verdict is None else self._verdict_since or now
        settled = self._verdict_since is not None and now - self._verdict_since >= _SETTLE_SECONDS
        if alive:  # 5.x outlives its own cancellation for as long as its command runs
            return "cancelled" if verdict == "cancelled" and settled and self.place.is_eb else None
        if self.vitals is not None:
            if not self._read_after_exit and now - self._asked_at < _BLOCKED_AFTER:
                return None
            self.dismissed = endings.did_nothing(self.place, reading)
            return (
                endings.after_exit(self.place, reading, self.vitals.exit_code) if self._read_after_exit else "unknown"
            )
        if verdict is not None:
            return verdict if settled or not self._seen_running or reading.is_static else None
        if reading.is_static or reading.missing:
            return "died" if reading.missing and (reading.session.seen or self.place.directory) else "unknown"
        unchanged = reading.marks == self._first_marks
        return (
            "died"
            if unchanged and not self._seen_running and endings.is_abandoned(self.place, reading, self._host)
            else None
        )

    def _ended(self, build: Build, state: str) -> Build:
        reading, vitals = self.reading, self.vitals
        left_behind = [one for one in vitals.living if one.pid != vitals.root.pid] if vitals else []
        error = reading.findings.error if state == "failed" else None
        if state == "died":
            error = endings.explain_death(reading, left_behind)
        if state == "unknown" and self._seen_running:
            self._warn("gone", "It has ended, and nothing that ebwatch saw tells how.")
        interrupted = state in ("died", "cancelled", "unknown")
        return replace(
            build,
            state=state,
            gone=state == "unknown",
            error=error,
            command=build.command if interrupted else None,
            current=(self.build.current or reading.current) if interrupted else (),
            leftover=not self._seen_running,
        )

    def _going(self, build: Build, lane: Lane, thresholds: Thresholds, table: ProcessTable, now: float) -> Build:
        vitals, activity = self.vitals, lane.clock.activity
        self._seen_running = True
        silent_for = lane.clock.silent_for(now)
        kind = activity.kind(thresholds.idle) if activity and activity.established else None
        build = replace(build, state=lane.state, silent_for=silent_for, activity=build.activity or kind)
        build = replace(build, current=self._current(lane, now))
        if not (vitals.may_see if vitals else self.reading.modified):
            remedy = f" Run ebwatch as {vitals.user} or as root." if vitals else ""
            note = f"None of its output can be seen, so its progress is not judged.{remedy}"
            return replace(build, state="unknown", silent_for=None, notes=(*build.notes, note))
        if build.activity == "suspended":
            self._suspended_since = self._suspended_since or now
            if now - self._suspended_since >= thresholds.idle:
                self._warn("suspended", "eb and all its processes are suspended. Resume the job, or send SIGCONT.")
            return replace(build, state="quiet")
        self._suspended_since = None
        if kind == "working" and silent_for >= thresholds.busy and lane.state != "stalled":
            text = f"No visible progress for {duration(silent_for)}, but it still starts processes or writes files."
            self._warn(f"working {build.easyconfig} {build.step}", text)
        return self.inquest.attend(build, lane, self.reading, vitals, thresholds, table, now)

    def _current(self, worst: Lane, now: float) -> tuple[Current, ...]:
        assert self._lanes is not None
        current = list(self.reading.current)
        if self.vitals is not None and not any(one.exact and one.suite for one in current):
            started = describe.suites_by_command_line(self.vitals.processes)
            if len(started) == 1:  # a test run without a runner of suites does not print its file's name
                current = [
                    one if one.suite or not one.exact else replace(one, suite=started[0].suite) for one in current
                ]
            current = [*(one for one in started if one.suite not in {other.suite for other in current}), *current]
        lanes = {lane.part.suite: lane for lane in self._lanes.all if lane.part}
        self._since = {
            (one.suite, one.id): self._since.get(
                (one.suite, one.id), now - lanes.get(one.suite, self._lanes.whole).clock.silent_for(now)
            )
            for one in current
        }
        timed = (replace(one, running_for=one.running_for or now - self._since[one.suite, one.id]) for one in current)
        stalled = worst.part.suite if worst.part else None
        return tuple(
            sorted(
                timed,
                key=lambda one: (stalled is not None and one.suite != stalled, not one.exact, -(one.running_for or 0)),
            )
        )

    def _finish(self, build: Build, lane: Lane | None, table: ProcessTable) -> Build:
        vitals, reading = self.vitals, self.reading
        output = lane.part.output if lane and lane.part else reading.output
        pulse, may_trace = (vitals.pulse.available, vitals.may_trace) if vitals else (False, False)
        if not build.ended:
            build = replace(
                build, sources=tuple(describe.sources(self.place, reading, pulse, may_trace, self.config.read_memory))
            )
        if vitals is not None:
            limits = vitals.limits(table, build.diagnosis.pid if build.diagnosis else None)
            build = replace(build, user=vitals.user, processes=vitals.listed, limits=limits or self.build.limits)
        for warning in build.warnings:
            self._warn(warning.key, warning.text)
        return replace(
            build,
            log_only=vitals is None,
            output=describe.output_lines(output),
            recovered_lines=output.recovered_lines,
            warnings=tuple(self._warnings.values()),
        )
