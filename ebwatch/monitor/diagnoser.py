"""Keep the diagnosis of a stall up to date, and decide when `--kill-stalled-after` applies."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.model import Cause
from ebwatch.monitor.observation import DetailRequest, Observation
from ebwatch.monitor.stall_timers import StallTimer
from ebwatch.monitor.verdict import Stall, Verdict
from ebwatch.samples import ProcessSample, StallFacts
from ebwatch.stall.diagnosis import diagnose
from ebwatch.stall.stall_clock import Thresholds

_DIAGNOSE_EVERY = 30.0
_NOT_HELPED_BY_ENDING: tuple[Cause, ...] = ("unknown", "eb-lock", "disk-wait", "disk-full")


class Diagnoser:
    """Asks for the facts of a stall when it begins, and again when the diagnosis may be out of date."""

    def __init__(self) -> None:
        self._stall: Stall | None = None
        self._diagnosed_at = float("-inf")
        self._last_to_end: ProcessSample | None = None
        self._pids_to_end: set[int] = set()

    def diagnose(
        self,
        observation: Observation,
        verdict: Verdict,
        timer: StallTimer,
        thresholds: Thresholds,
        kill_after: float | None,
    ) -> Verdict | DetailRequest:
        """Returns the verdict with its `stall` and `process_to_end`."""
        if verdict.state != "stalled" or observation.processes is None:
            self._stall = None
            return verdict
        is_long = kill_after is not None and (verdict.silent_for or 0) >= kill_after
        may_end = is_long and observation.log.session.package.step == "test" and verdict.activity == "idle"
        # A process is ended only on facts that were read just now.
        is_due = self._is_out_of_date(observation, timer) or (may_end and self._culprit_to_end(observation) is not None)
        if observation.has_new_sample and is_due and self._diagnosed_at != observation.now:
            if observation.stall_facts is None and not observation.is_replayed:
                return DetailRequest(stall_facts=timer.key)
            if observation.stall_facts is not None:
                facts = _with_activity(observation.stall_facts, timer, observation.now, thresholds)
                pids = tuple(process.pid for process in facts.processes)
                self._stall = Stall(timer.key, timer.clock.stalled_at, diagnose(facts), pids)
                self._diagnosed_at = observation.now
                self._last_to_end = self._culprit_to_end(observation) if may_end and facts.activity == "idle" else None
                if self._last_to_end is not None:
                    self._pids_to_end.add(self._last_to_end.pid)
        to_end = self._last_to_end if self._diagnosed_at == observation.now else None
        return replace(verdict, stall=self._stall, process_to_end=to_end)

    def _is_out_of_date(self, observation: Observation, timer: StallTimer) -> bool:
        stall = self._stall
        if stall is None or (stall.timer, stall.began) != (timer.key, timer.clock.stalled_at):
            return True
        return self._culprit(observation) is None or observation.now - self._diagnosed_at >= _DIAGNOSE_EVERY

    def _culprit(self, observation: Observation) -> ProcessSample | None:
        living = observation.processes.living if observation.processes else []
        return next((one for one in living if self._stall and one.pid == self._stall.diagnosis.pid), None)

    def _culprit_to_end(self, observation: Observation) -> ProcessSample | None:
        culprit, root = self._culprit(observation), observation.location.root
        if culprit is None or self._stall is None or self._stall.diagnosis.cause in _NOT_HELPED_BY_ENDING:
            return None
        return None if culprit.pid in self._pids_to_end or (root and culprit.pid == root.pid) else culprit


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
    )
