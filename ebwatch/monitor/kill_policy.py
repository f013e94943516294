"""Decide when a hung test is ended: on request, by `--kill-stalled-after`, and when a retry of it hangs again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from ebwatch.base.sanitize import safe
from ebwatch.model import Cause, Notice
from ebwatch.monitor.diagnoser import Diagnoser
from ebwatch.monitor.observation import DetailRequest, Observation
from ebwatch.monitor.stall_timers import StallTimer, StallTimers
from ebwatch.monitor.verdict import Kill, Stall
from ebwatch.stall.stall_clock import Thresholds

if TYPE_CHECKING:
    from ebwatch.stall.stuck_test import StuckTest

_NOT_HELPED_BY_ENDING: tuple[Cause, ...] = ("eb-lock", "disk-wait", "disk-full")
_MOST_TRIES = 20  # at one test; PyTorch tries it three times in each of three processes
_MOST_TRIES_IN_ONE_HOST = 5
_SECONDS_TO_TAKE_EFFECT = 30.0
_RETRY_SHARE = 0.25  # of the thresholds
_SHORTEST_RETRY_WAIT, _LONGEST_RETRY_WAIT = 5.0, 60.0
_ON_REQUEST, _UNATTENDED = "request", "--kill-stalled-after"


class Decision(NamedTuple):
    """What to do about the stalls of one build."""

    kill: Kill | None = None
    warnings: tuple[Notice, ...] = ()


@dataclass
class _EndedTest:
    """A test that was ended, and whose retries are watched for."""

    kill: Kill  # the latest
    stall: Stall  # the first
    stuck: StuckTest
    task: str | None  # the suite of its timer; each process of a suite may have a timer of its own
    ended_at: float
    looked_at: float
    hosts: list[int] = field(default_factory=list)  # a pid for each time that its process was spared
    hangs: set[object] = field(default_factory=set)  # the causes and places at which it was ended


class KillPolicy:
    """Unless it is asked, it ends only a test that cannot go on by itself."""

    def __init__(self, timers: StallTimers, diagnoser: Diagnoser) -> None:
        self._timers, self._diagnoser = timers, diagnoser
        self._requests: list[tuple[int, int]] = []
        self._ended: list[_EndedTest] = []  # in this step
        self._step: object = None
        self._count = 0

    def request(self, pid: int, start_ticks: int) -> None:
        """End the hung test that this process belongs to, if it still hangs."""
        self._requests.append((pid, start_ticks))

    def decide(
        self, observation: Observation, stalls: Sequence[Stall], thresholds: Thresholds, kill_after: float | None
    ) -> Decision | DetailRequest:
        package = observation.log.session.package
        if self._step != (package.name, package.step):
            self._step, self._ended = (package.name, package.step), []
        if self._requests:
            pid, start_ticks = self._requests.pop(0)
            return self._on_request(observation, stalls, pid, start_ticks)
        unattended = self._unattended(observation, stalls, kill_after)
        if unattended.kill is not None:
            return unattended
        retry = self._look_for_retry(observation, thresholds)
        if isinstance(retry, DetailRequest):
            return retry
        return Decision(retry.kill, (*unattended.warnings, *retry.warnings))

    def _on_request(self, observation: Observation, stalls: Sequence[Stall], pid: int, start_ticks: int) -> Decision:
        for stall in stalls:
            if stall.test and any((one.pid, one.start_ticks) == (pid, start_ticks) for one in stall.test.processes):
                return self._end(observation, stall, stall.test, _ON_REQUEST)
        text = f"ebwatch ended nothing: pid {pid} is no longer part of a hung test."
        return Decision(warnings=(Notice(f"not ended {pid}", text),))

    def _unattended(self, observation: Observation, stalls: Sequence[Stall], kill_after: float | None) -> Decision:
        """A process is ended only on facts that were read just now."""
        now = observation.now
        stall = next((one for one in stalls if one.diagnosed_at == now), None)
        if stall is None or kill_after is None or stall.facts.silent_for < kill_after:
            return Decision()
        ends = (one.ended_at for one in self._ended if one.stall.timer == stall.timer)
        since_last = now - max(ends, default=float("-inf"))
        has_not_helped = since_last < self._timers.silence_of(stall.timer, now)
        if has_not_helped and since_last < _SECONDS_TO_TAKE_EFFECT:
            return Decision()
        earlier = self._ended_before(stall)
        if has_not_helped or (earlier and earlier.kill.tries >= _MOST_TRIES):
            return _held_back(stall, "ending a process has not helped")
        if reason := _reason_to_hold_back(observation, stall):
            return _held_back(stall, reason)
        assert stall.test is not None
        return self._end(observation, stall, stall.test, _UNATTENDED)

    def _look_for_retry(self, observation: Observation, thresholds: Thresholds) -> Decision | DetailRequest:
        now = observation.now
        for ended in self._ended:
            shorter = _retry_thresholds(thresholds, ended.stall)
            if ended.kill.tries >= _MOST_TRIES or now - ended.looked_at < shorter.idle:
                continue
            timers = [one for one in self._timers.all if _is_silent(observation, one, ended, shorter)]
            if not timers:
                continue
            timer = next((one for one in timers if one.key == ended.stall.timer), timers[-1])
            stall = self._diagnoser.diagnose_anew(observation, timer, shorter)
            if not isinstance(stall, Stall):
                return stall or Decision()
            ended.looked_at = now
            return self._judge_retry(observation, stall, ended, thresholds)
        return Decision()

    def _judge_retry(self, observation: Observation, stall: Stall, ended: _EndedTest, full: Thresholds) -> Decision:
        """A retry that waits in another place may be healthy, so it gets the whole threshold."""
        if stall.test is None or self._ended_before(stall) is not ended:
            return Decision()
        since = observation.now - ended.ended_at
        # A host was spared to report the failure, but may still wait for the workers that are gone.
        is_silent_host = stall.diagnosis.pid in ended.hosts and stall.facts.silent_for >= since
        is_host_stuck = is_silent_host and _why_it_may_go_on(stall) is None
        is_same_hang = (stall.diagnosis.cause, stall.test.place) in ended.hangs or is_host_stuck
        is_stalled = since >= full.idle and any(one.key == stall.timer for one in self._timers.stalled(observation.now))
        if ended.kill.why == _ON_REQUEST:
            may_end = is_same_hang or is_stalled
        else:
            is_known = ended.kill.test is not None or stall.facts.silent_for < since
            may_end = is_same_hang and is_known and _reason_to_hold_back(observation, stall) is None
        return self._end(observation, stall, stall.test, ended.kill.why) if may_end else Decision()

    def _ended_before(self, stall: Stall) -> _EndedTest | None:
        stuck = stall.test
        return next((one for one in self._ended if stuck and _is_same_test(one, stuck, stall.test_id)), None)

    def _end(self, observation: Observation, stall: Stall, stuck: StuckTest, why: str) -> Decision:
        now, ended = observation.now, self._ended_before(stall)
        if ended is None:
            self._count += 1
            timer = next(one for one in self._timers.all if one.key == stall.timer)
            package = observation.log.session.package.name
            kill = Kill(f"test {self._count}", (), package, stuck.suite, stall.test_name, why, tries=0)
            ended = _EndedTest(kill, stall, stuck, timer.task.suite if timer.task else None, now, now)
            self._ended.append(ended)
        ended.hangs.add((stall.diagnosis.cause, stuck.place))
        processes = stuck.processes
        if stuck.with_host:
            host = stuck.with_host[0].pid
            ended.hosts.append(host)
            if ended.hosts.count(host) > _MOST_TRIES_IN_ONE_HOST:
                processes = stuck.with_host
        ended.kill = replace(ended.kill, processes=processes, why=why, tries=ended.kill.tries + 1)
        ended.ended_at = ended.looked_at = now
        return Decision(ended.kill)


def _retry_thresholds(thresholds: Thresholds, stall: Stall) -> Thresholds:
    """A retry that sleeps or polls where the test did may still get what it waits for, so it has longer."""
    idle = thresholds.idle * _RETRY_SHARE
    if _why_it_may_go_on(stall) is None:
        idle = min(idle, _LONGEST_RETRY_WAIT)
    idle = max(idle, min(thresholds.idle, _SHORTEST_RETRY_WAIT))
    return Thresholds(idle, max(idle, thresholds.busy * _RETRY_SHARE))


def _is_silent(observation: Observation, timer: StallTimer, ended: _EndedTest, thresholds: Thresholds) -> bool:
    is_its_timer = timer.key == ended.stall.timer or (ended.task and timer.task and timer.task.suite == ended.task)
    return bool(is_its_timer and observation.pids.get(timer.key)) and timer.clock.is_past(observation.now, thresholds)


def _is_same_test(ended: _EndedTest, stuck: StuckTest, test_id: str | None) -> bool:
    """By the best name that both have. Without one, only a program that is a test by itself can be known again."""
    earlier = ended.stuck
    if earlier.suite != stuck.suite:
        return False
    if ended.stall.test_id and test_id:
        return ended.stall.test_id == test_id
    if earlier.frame and stuck.frame:
        return earlier.frame == stuck.frame
    if ended.kill.test or test_id or stuck.frame or stuck.with_host:
        return False
    return earlier.processes[0].argv == stuck.processes[0].argv


def _held_back(stall: Stall, reason: str) -> Decision:
    text = f"--kill-stalled-after ends no process, because {reason}."
    return Decision(warnings=(Notice(f"not ended {stall.timer} {stall.began:.0f}", safe(text)),))


def _reason_to_hold_back(observation: Observation, stall: Stall) -> str | None:
    if observation.log.session.package.step != "test":
        return "it acts only in the test step"
    if stall.test is None:
        return "no test is known to be at fault"
    if stall.diagnosis.cause in _NOT_HELPED_BY_ENDING:
        return f"that does not help against {stall.diagnosis.cause}"
    return _why_it_may_go_on(stall)


def _why_it_may_go_on(stall: Stall) -> str | None:
    """Why the wait of the process at fault may end by itself."""
    from ebwatch.stall.wait_graph.jobs import serves_communication  # see `stall_modules`

    diagnosis, facts = stall.diagnosis, stall.facts
    culprit = next(one for one in facts.processes if one.pid == diagnosis.pid)
    if diagnosis.certainty == "proven":
        return None
    if diagnosis.certainty == "unclear":
        return f"it is unclear whether {culprit.name} is at fault"
    servers = {one.tid for one in facts.stacks if serves_communication(one)}
    threads = [one for one in culprit.threads if one.tid not in servers]
    if any(thread.wait == "running" or thread.tid in facts.awake for thread in threads):
        return f"{culprit.name} still runs at times, and may go on by itself"
    if any(thread.is_timed for thread in threads):
        return f"{culprit.name} waits with a timeout, and may go on by itself"
    if not threads or any(thread.is_timed is None for thread in threads):
        return f"ebwatch cannot see whether {culprit.name} waits with a timeout"
    return None
