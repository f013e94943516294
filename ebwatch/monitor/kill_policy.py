"""Decide when `--kill-stalled-after` ends a process, and say why when it does not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ebwatch.base.sanitize import safe
from ebwatch.model import Cause, Notice
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.stall_timers import StallTimers
from ebwatch.monitor.verdict import Stall
from ebwatch.samples import ProcessSample

_NOT_HELPED_BY_ENDING: tuple[Cause, ...] = ("eb-lock", "disk-wait", "disk-full")
_MOST_TRIES = 5  # at one test: runners try a test again, but only a few times
_SECONDS_TO_TAKE_EFFECT = 30.0


class Decision(NamedTuple):
    """What to do about the stalls of one build."""

    process_to_end: ProcessSample | None = None
    warnings: tuple[Notice, ...] = ()


class KillPolicy:
    """Nobody is asked, so it ends only a process that cannot go on by itself."""

    def __init__(self) -> None:
        self._ended_at: dict[str, float] = {}  # by timer
        self._tries: Counter[object] = Counter()  # by test

    def decide(
        self, observation: Observation, stalls: Sequence[Stall], timers: StallTimers, kill_after: float | None
    ) -> Decision:
        """A process is ended only on facts that were read just now."""
        now = observation.now
        stall = next((one for one in stalls if one.diagnosed_at == now), None)
        if stall is None or kill_after is None or stall.facts.silent_for < kill_after:
            return Decision()
        since_last = now - self._ended_at.get(stall.timer, float("-inf"))
        has_not_helped = since_last < timers.silence_of(stall.timer, now)
        if has_not_helped and since_last < _SECONDS_TO_TAKE_EFFECT:
            return Decision()
        culprit = next((one for one in stall.facts.processes if one.pid == stall.diagnosis.pid), None)
        log = observation.log
        test = (
            log.session.package.name,
            stall.timer,
            tuple(one.test for one in log.current),
            log.findings.tests.passed,
        )
        if has_not_helped or self._tries[test] >= _MOST_TRIES:
            reason: str | None = "ending a process has not helped"
        else:
            reason = _reason_to_hold_back(observation, stall, culprit)
        if reason is not None:
            text = f"--kill-stalled-after ends no process, because {reason}."
            return Decision(warnings=(Notice(f"not ended {stall.timer} {stall.began:.0f}", safe(text)),))
        self._ended_at[stall.timer] = now
        self._tries[test] += 1
        return Decision(culprit)


def _reason_to_hold_back(observation: Observation, stall: Stall, culprit: ProcessSample | None) -> str | None:
    diagnosis, facts = stall.diagnosis, stall.facts
    if observation.log.session.package.step != "test":
        return "it acts only in the test step"
    if culprit is None or culprit.pid == facts.root:
        return "no process that the build started is known to be at fault"
    if diagnosis.cause in _NOT_HELPED_BY_ENDING:
        return f"that does not help against {diagnosis.cause}"
    if diagnosis.certainty == "proven":
        return None
    if diagnosis.certainty == "unclear":
        return f"it is unclear whether {culprit.name} is at fault"
    if any(thread.wait == "running" or thread.tid in facts.awake for thread in culprit.threads):
        return f"{culprit.name} still runs at times, and may go on by itself"
    if any(thread.is_timed for thread in culprit.threads):
        return f"{culprit.name} waits with a timeout, and may go on by itself"
    if not culprit.threads or any(thread.is_timed is None for thread in culprit.threads):
        return f"ebwatch cannot see whether {culprit.name} waits with a timeout"
    return None
