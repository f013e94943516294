"""Keep the diagnosis of each stall up to date."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ebwatch.base.sanitize import safe, shorten
from ebwatch.model import Cause, Certainty, Current, Diagnosis, Stack
from ebwatch.monitor.observation import DetailRequest, Observation
from ebwatch.monitor.stall_timers import StallTimer
from ebwatch.monitor.verdict import Stall
from ebwatch.samples import StallFacts, ThreadStack
from ebwatch.stall.stacks import group_stacks
from ebwatch.stall.stall_clock import Thresholds

if TYPE_CHECKING:
    from ebwatch.stall.stuck_test import StuckTest

_DIAGNOSE_EVERY = 30.0
_STRENGTH: dict[Certainty, int] = {"unclear": 0, "likely": 1, "proven": 2}
_RESOURCE_CAUSES: tuple[Cause, ...] = ("limit", "memory", "disk-full")


class Diagnoser:
    """Asks for the stacks and facts of a stall when it begins, and for the facts again from time to time."""

    def __init__(self) -> None:
        self._stalls: dict[str, Stall] = {}  # by timer
        self._stacks: dict[str, tuple[ThreadStack, ...]] = {}  # that were taken for a diagnosis still to come
        self._diagnosed_at = float("-inf")
        self._due_at = float("-inf")  # the last poll in which a diagnosis was due, and so may have used the details

    def diagnose(
        self, observation: Observation, stalled: Sequence[StallTimer], thresholds: Thresholds, kill_after: float | None
    ) -> tuple[Stall, ...] | DetailRequest:
        """The stalls that have a diagnosis, in the order of `stalled`. One is diagnosed in each poll."""
        began = {timer.key: timer.clock.stalled_at for timer in stalled}
        self._stalls = {key: stall for key, stall in self._stalls.items() if began.get(key) == stall.began}
        self._stacks = {key: stacks for key, stacks in self._stacks.items() if key in began}
        due = [timer for timer in stalled if self._is_due(observation, timer, kill_after)]
        due.sort(key=lambda timer: timer.key in self._stalls)
        may_diagnose = observation.has_new_sample and self._diagnosed_at != observation.now
        if due:
            self._due_at = observation.now
        if due and may_diagnose and (request := self._diagnose(observation, due[0], thresholds)):
            return request
        return tuple(self._stalls[timer.key] for timer in stalled if timer.key in self._stalls)

    def diagnose_anew(
        self, observation: Observation, timer: StallTimer, thresholds: Thresholds
    ) -> Stall | DetailRequest | None:
        """A diagnosis with new stacks, also of a timer that is not stalled. None if it cannot be had in this poll."""
        if self._due_at == observation.now or not observation.has_new_sample:
            return None
        other = Diagnoser()
        return other._diagnose(observation, timer, thresholds) or other._stalls.get(timer.key)

    def _is_due(self, observation: Observation, timer: StallTimer, kill_after: float | None) -> bool:
        stall = self._stalls.get(timer.key)
        if stall is None or observation.now - stall.diagnosed_at >= _DIAGNOSE_EVERY:
            return True
        if kill_after is not None and stall.facts.silent_for < kill_after <= timer.clock.silent_for(observation.now):
            return True
        return stall.diagnosis.pid is not None and not _is_alive(observation, stall.diagnosis.pid)

    def _diagnose(self, observation: Observation, timer: StallTimer, thresholds: Thresholds) -> DetailRequest | None:
        from ebwatch.stall.diagnosis import diagnose  # see `stall_modules`
        from ebwatch.stall.stuck_test import find_stuck_test

        earlier, answer = self._stalls.get(timer.key), observation.stacks
        if earlier is not None and all(_is_alive(observation, one.pid) for one in earlier.facts.stacks):
            self._stacks.setdefault(timer.key, earlier.facts.stacks)
        elif answer is not None and answer.timer == timer.key:
            if answer.is_pending:
                return None
            self._stacks[timer.key] = answer.stacks
        elif not observation.is_replayed:
            return DetailRequest(stacks=timer.key)
        if observation.stall_facts is None:
            return None if observation.is_replayed else DetailRequest(stall_facts=timer.key)
        facts = replace(observation.stall_facts, stacks=self._stacks.pop(timer.key, ()))
        facts = _with_activity(facts, timer, observation.now, thresholds)
        diagnosis = diagnose(facts)
        if earlier is not None and _still_holds(earlier, diagnosis, facts, observation):
            diagnosis, stacks = earlier.diagnosis, earlier.stacks
        else:
            stacks = group_stacks(sorted(facts.stacks, key=lambda one: one.pid != diagnosis.pid))
            diagnosis = _with_test(replace(diagnosis, task=_name_of(timer), silent_for=facts.silent_for), stacks)
        test = find_stuck_test(facts, diagnosis.pid)
        logged = _as_logged(test, timer, observation) if test else None
        self._stalls[timer.key] = Stall(
            timer.key, timer.clock.stalled_at, diagnosis, observation.now, facts, stacks, test, logged
        )
        self._diagnosed_at = observation.now
        return None


def _is_alive(observation: Observation, pid: int) -> bool:
    return observation.processes is not None and any(one.pid == pid for one in observation.processes.living)


def _still_holds(earlier: Stall, later: Diagnosis, facts: StallFacts, observation: Observation) -> bool:
    """While the same processes hang, only stronger evidence changes the diagnosis, and not a thread that has woken."""
    old = earlier.diagnosis
    if old.pid is None or not _is_alive(observation, old.pid):
        return False
    if _long_lived(earlier.facts) != _long_lived(facts) or later.cause in (*_RESOURCE_CAUSES, "eb-lock", "stopped"):
        return False
    if old.cause in (*_RESOURCE_CAUSES, "stopped", "disk-wait"):  # what it waited for may have been put right
        return later.cause == old.cause
    return _STRENGTH[later.certainty] <= _STRENGTH[old.certainty]


def _long_lived(facts: StallFacts) -> set[int]:
    """A loop may start a new `sleep` each time, and is still the same hang."""
    return {one.pid for one in facts.processes if one.age >= facts.silent_for / 2}


def _name_of(timer: StallTimer) -> str | None:
    name = timer.task and (timer.task.suite or timer.task.extension)
    return safe(name) if name else None


def _as_logged(test: StuckTest, timer: StallTimer, observation: Observation) -> Current | None:
    """Parallel suites may print into one stream, so the output counts only where the processes do not contradict it."""
    suite = test.suite or (timer.task and timer.task.suite)
    running = [one for one in observation.log.current if one.exact and one.test]
    running = [one for one in running if suite is None or one.suite in (suite, None)]
    running = [one for one in running if test.frame is None or test.frame.function in (one.test or "")]
    return running[0] if len(running) == 1 else None


def _with_test(diagnosis: Diagnosis, stacks: Sequence[Stack]) -> Diagnosis:
    frame = stacks[0].test_frame if stacks else None
    if frame is None:
        return diagnosis
    where = f", at {shorten(frame.file, 200)}:{frame.line}" if frame.file and frame.line else ""
    return replace(diagnosis, evidence=(f"The test is {frame.function}{where}.", *diagnosis.evidence))


def _with_activity(facts: StallFacts, timer: StallTimer, now: float, thresholds: Thresholds) -> StallFacts:
    activity, lately = timer.clock.activity, thresholds.idle / 2
    assert activity is not None
    newly_found = [one.pid for one in facts.processes if one.stray and one.pid not in activity.seen]
    return replace(
        facts,
        activity=activity.kind(lately),
        silent_for=timer.clock.silent_for(now),
        awake=activity.awake(lately),
        steady=(*activity.steady, *newly_found),
        cpu=activity.cpu,
        stacks=activity.with_waiting_stacks(facts.stacks),
    )
