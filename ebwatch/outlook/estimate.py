"""Usual times and the time left, from earlier builds of the same software."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ebwatch.base.units import duration, plural
from ebwatch.model import Build, Estimate, Notice, Step

K = TypeVar("K")
_OVERDUE = 1.25  # a step that takes this much longer than usual has left the history behind
_SLACK = 60.0


@dataclass(frozen=True)
class Record:
    """The times of one earlier build. Of one that did not succeed, only the steps that it completed."""

    easyconfig: str
    started: float
    succeeded: bool
    steps: tuple[Step, ...]
    suites: dict[str, float]


@dataclass(frozen=True)
class TypicalTimes:
    steps: dict[tuple[str, int], float]  # by name and round, in order: an easyconfig can iterate
    suites: dict[str, float]
    basis: str | None  # None if no build ran to its end, so that the total is unknown


def typical_times(easyconfig: str, records: Sequence[Record]) -> TypicalTimes:
    """The medians of this very easyconfig or, until that has once succeeded, of the latest other version too."""
    own = [record for record in records if record.easyconfig == easyconfig]
    succeeded = [record for record in records if record.succeeded]
    latest = max([one for one in own if one.succeeded] or succeeded, key=lambda record: record.started, default=None)
    whole = [record for record in succeeded if latest and record.easyconfig == latest.easyconfig]
    steps = _medians(_by_round(record.steps).items() for record in whole)
    steps.update(_medians(_by_round(record.steps).items() for record in own))
    suites = _medians(record.suites.items() for record in whole)
    suites.update(_medians(record.suites.items() for record in own))
    return TypicalTimes(
        steps, suites, f"{plural(len(whole), 'earlier build')} of {latest.easyconfig}" if latest else None
    )


def with_estimate(build: Build, usual: TypicalTimes) -> Build:
    if not usual.steps:
        return build
    keys = _rounds(build.steps)
    build = replace(
        build,
        steps=tuple(replace(step, usual=usual.steps.get(key)) for key, step in zip(keys, build.steps)),
        suites=tuple(replace(suite, usual=usual.suites.get(suite.name)) for suite in build.suites),
    )
    if usual.basis is None or build.state not in ("running", "quiet") or not keys or keys[-1] not in usual.steps:
        return build
    in_step = _left_in_step(build, usual)
    if in_step is None:
        return build
    order = list(usual.steps)
    later = sum(usual.steps[key] for key in order[order.index(keys[-1]) + 1 :])
    return replace(build, estimate=Estimate(in_step + later, in_step, usual.basis))


def overrun(build: Build) -> Notice | None:
    job, estimate = build.job, build.estimate
    if job is None or job.time_left is None or estimate is None or estimate.seconds_left <= job.time_left:
        return None
    text = (
        f"It needs about {duration(estimate.seconds_left)} more, judging by {estimate.basis}, but Slurm job {job.id}"
        f" ends in {duration(job.time_left)}. Have its time limit extended."
    )
    return Notice(f"overrun {build.easyconfig}", text)


def _left_in_step(build: Build, usual: TypicalTimes) -> float | None:
    step = build.steps[-1]
    usually, spent, all_suites = step.usual or 0.0, step.seconds or 0.0, sum(usual.suites.values())
    done = sum(suite.usual or 0 for suite in build.suites if suite.state != "running")
    if step.name == "test" and all_suites and done / all_suites > 0.2:
        # The suites that have ended tell how fast this node is.
        return spent * (all_suites - done) / done if done < all_suites else None
    return max(0.0, usually - spent) if spent <= usually * _OVERDUE + _SLACK else None


def _rounds(steps: Sequence[Step]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    keys = []
    for step in steps:
        keys.append((step.name, seen[step.name]))
        seen[step.name] += 1
    return keys


def _by_round(steps: Sequence[Step]) -> dict[tuple[str, int], float]:
    return {key: step.seconds for key, step in zip(_rounds(steps), steps) if step.seconds is not None}


def _medians(builds: Iterable[Iterable[tuple[K, float]]]) -> dict[K, float]:
    times: dict[K, list[float]] = {}
    for build in builds:
        for key, seconds in build:
            times.setdefault(key, []).append(seconds)
    return {key: _median(sorted(seconds)) for key, seconds in times.items()}


def _median(ordered: Sequence[float]) -> float:
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
