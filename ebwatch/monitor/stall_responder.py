"""What is done about a stall: diagnose it, take stacks, keep the evidence, and end a process if asked to."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.base.clock import Clock
from ebwatch.base.sanitize import safe, shorten
from ebwatch.config.load import Config
from ebwatch.interface import Action
from ebwatch.model import Build, Current, Diagnosis, Notice, Source, Stack
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.outlook.rerun import with_reruns
from ebwatch.parsers.session import Session
from ebwatch.samples import StallFacts
from ebwatch.stall.diagnosis import diagnose
from ebwatch.stall.stacks import group_stacks
from ebwatch.store import evidence
from ebwatch.system import kill, stacks

_DIAGNOSE_EVERY = 30.0
_STACK_SECONDS = {"stacks": 3.0, "native-stacks": 30.0}
_STACKS_SHOWN_SECONDS = 120.0  # of a build that is running, they soon mislead
_MAX_STACKED = 8
_NOT_HELPED_BY_ENDING = ("unknown", "eb-lock", "disk-wait", "disk-full")


class StallResponder:
    def __init__(self, vitals: ProcessSampler, config: Config, clock: Clock, recovered: Callable[[], bytes]) -> None:
        self._vitals, self._config, self._clock, self._recovered = vitals, config, clock, recovered
        self._diagnosis: Diagnosis | None = None
        self._diagnosed_at = self._stacked_at = float("-inf")
        self._stall: object = None
        self._session = Session()
        self._stacks: tuple[Stack, ...] = ()
        self._stack_call: BackgroundCall[tuple[Stack, ...]] = BackgroundCall("take-stacks")
        self._save_call: BackgroundCall[str] = BackgroundCall("save-evidence")
        self._evidence: str | None = None
        self._notes: dict[str, str] = {}
        self._ended: list[Notice] = []

    def attend(self, build: Build, session: Session, stall: object, facts: Callable[[], StallFacts] | None) -> Build:
        """`stall` tells one stall from the next. `scene` is None while the processes have not just been sampled."""
        now, self._session = self._clock.monotonic(), session
        if build.state != "stalled":
            if self._stall is not None or now - self._stacked_at > _STACKS_SHOWN_SECONDS:
                self._stall, self._diagnosis, self._stacks = None, None, ()
                self._notes.pop("stacks", None)
            return self._with_findings(build)
        is_new = stall != self._stall
        culprit_gone = self._diagnosis is not None and self._diagnosis.pid not in {
            one.pid for one in self._vitals.living
        }
        if facts is not None and (
            is_new or culprit_gone or now - self._diagnosed_at >= _DIAGNOSE_EVERY or self._is_due(build)
        ):
            found = facts()
            self._stall, self._diagnosis, self._diagnosed_at = stall, diagnose(found), now
            if is_new:
                self._take_stacks("stacks", [one.pid for one in reversed(found.processes)], self._diagnosis.pid)
                self.save(self._with_findings(build))
            if self._is_due(replace(build, activity=found.activity)):
                (culprit,) = [one for one in self._vitals.living if one.pid == self._diagnosis.pid]
                self._end(self._with_findings(build), culprit.pid, culprit.start_ticks, "--kill-stalled-after")
        return self._with_findings(build)

    def act(self, action: Action, build: Build) -> None:
        if action.kind == "end" and action.pid is not None:
            self._end(build, action.pid, action.start_ticks, "request")
        elif action.kind in _STACK_SECONDS:
            members = [one.pid for one in reversed(self._vitals.living)]
            alone = action.kind == "native-stacks"
            chosen = [
                one.pid for one in self._vitals.living if (one.pid, one.start_ticks) == (action.pid, action.start_ticks)
            ]
            self._take_stacks(action.kind, chosen if alone else members, chosen[0] if chosen else None)

    def save(self, build: Build) -> Build:
        if self._config.keep_evidence:
            recovered, wall = self._recovered(), self._clock.wall()
            try:
                self._evidence = self._save_call.run(lambda: evidence.save(build, recovered, wall), timeout=3.0)
                problem = None if self._evidence else "writing it does not return"
            except OSError as error:
                self._evidence, problem = None, f"{error.strerror} in {error.filename or 'the state directory'}"
            self._notes["evidence"] = (
                safe(f"The evidence was not saved: {problem}. Set XDG_STATE_HOME.") if problem else ""
            )
        return replace(
            build, evidence=self._evidence, notes=(*build.notes, *filter(None, [self._notes.get("evidence")]))
        )

    def _is_due(self, build: Build) -> bool:
        after, diagnosis = self._config.kill_stalled_after, self._diagnosis
        if after is None or diagnosis is None or (build.silent_for or 0) < after:
            return False
        fresh = f"ended {diagnosis.pid}" not in {notice.key for notice in self._ended}
        idle_test = build.step == "test" and build.activity == "idle"
        return fresh and idle_test and diagnosis.cause not in _NOT_HELPED_BY_ENDING and self._may_end(diagnosis.pid)

    def _may_end(self, pid: int | None) -> bool:
        return pid != self._vitals.root.pid and pid in {process.pid for process in self._vitals.living}

    def _end(self, build: Build, pid: int, start_ticks: int, why: str) -> None:
        name = next((process.name for process in self._vitals.living if process.pid == pid), f"pid {pid}")
        if self._may_end(pid):
            self.save(build)
        if self._may_end(pid) and kill.kill(pid, start_ticks):
            saved = f" Evidence: {self._evidence}" if self._evidence else ""
            text = f"ebwatch ended {name}, by {why}.{saved}"
        else:
            text = f"ebwatch did not end {name}: it is eb itself, has gone, or is not part of the build."
        self._ended = [*self._ended[-20:], Notice(f"ended {pid}", safe(text))]

    def _take_stacks(self, kind: str, pids: Sequence[int], first: int | None) -> None:
        vitals, native = self._vitals, kind == "native-stacks"
        pythons = {one.pid for one in vitals.living if "python" in one.argv[0] or one.pid == first}
        chosen = sorted((pid for pid in pids if pid in pythons and pid != vitals.eb_pid), key=lambda pid: pid != first)
        take, deadline = (
            stacks.native_stacks if native else stacks.python_stacks,
            time.monotonic() + _STACK_SECONDS[kind],
        )

        def take_all() -> tuple[Stack, ...]:
            return group_stacks(
                {pid: take(pid, deadline) for pid in chosen[:_MAX_STACKED] if time.monotonic() < deadline}
            )

        allowed = native or self._config.read_memory
        self._stacks = (self._stack_call.run(take_all, timeout=4.0) if allowed else None) or ()
        self._stacked_at = self._clock.monotonic()
        failed = (
            not self._stacks
            and not self._stack_call.pending
            and (native or any("python" in one.argv[0] for one in vitals.living if one.pid in chosen))
        )
        self._notes["stacks"] = "No stack could be taken; `ebwatch doctor` says why." if failed else ""

    def _with_findings(self, build: Build) -> Build:
        if self._stack_call.pending:
            self._stacks = self._stack_call.run(tuple, timeout=0) or self._stacks
        notes = (*build.notes, *filter(None, self._notes.values()))
        build = replace(
            build, stacks=self._stacks, notes=notes, evidence=self._evidence, warnings=(*build.warnings, *self._ended)
        )
        if self._stacks:
            build = replace(build, sources=(*build.sources, Source("stack", True)))
        if build.state == "stalled" and self._diagnosis is not None:
            build = _name_the_test(replace(build, diagnosis=self._diagnosis))
        return with_reruns(build, self._session)


def _name_the_test(build: Build) -> Build:
    frame, diagnosis = build.stacks[0].test_frame if build.stacks else None, build.diagnosis
    if frame is None or diagnosis is None:
        return build
    where = f"The test is {frame.function}, at {shorten(frame.file or '?', 200)}:{frame.line}."
    current = build.current
    if not (current and current[0].exact and current[0].test):
        file = (frame.file or "").rpartition("/")[2].removesuffix(".py")
        suites = [one.suite for one in current if one.exact and one.suite]
        suite = next((name for name in suites if name.rpartition("/")[2] == file), suites[0] if suites else file)
        named = Current(suite, frame.function, "stack", True, running_for=build.silent_for)
        current = (named, *(one for one in current if one.exact and one.suite != suite))
    return replace(build, current=current, diagnosis=replace(diagnosis, evidence=(where, *diagnosis.evidence)))
