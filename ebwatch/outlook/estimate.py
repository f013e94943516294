"""Usual times and the time left, from earlier builds of the same software."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Optional, TypeVar

from ebwatch.base.sanitize import safe
from ebwatch.base.units import duration, iso_time, plural
from ebwatch.model import Estimate, Job, Notice, Package, PackageState, RunEstimate, Step, Suite
from ebwatch.outlook.known_failures import PastTests
from ebwatch.parsers.session import Installation

K = TypeVar("K")
_OVERDUE = 1.25  # a step that takes this much longer than usual can no longer be estimated
_SLACK = 60.0  # seconds on top of that, for short steps


@dataclass(frozen=True)
class Record:
    """The times of one earlier build. Of one that did not succeed, only the steps that it completed."""

    easyconfig: str
    started: float
    succeeded: bool
    steps: tuple[Step, ...]
    suites: dict[str, float]
    # The first release neither writes nor reads these. Python 3.9 must be able to evaluate their types.
    package: Optional[Package] = None
    unseen_seconds: float = 0.0  # at its start, before its use of memory was measured
    tests: Optional[PastTests] = None

    def as_package(self) -> Package:
        if self.package is not None:
            return self.package
        seconds = sum(step.seconds or 0 for step in self.steps) if self.succeeded else None
        state: PackageState = "succeeded" if self.succeeded else "unknown"
        return Package(self.easyconfig, state, started=iso_time(self.started), seconds=seconds, steps=self.steps)


@dataclass(frozen=True)
class TypicalTimes:
    """How long the steps and suites of a package usually take."""

    steps: dict[tuple[str, int], float] = field(default_factory=dict)  # by name and round: an easyconfig can iterate
    suites: dict[str, float] = field(default_factory=dict)
    basis: str | None = None  # None if no build ran to its end, so that the total is unknown


def record_of(package: Installation, suites: Sequence[Suite]) -> Record | None:
    if package.name is None or package.started is None or package.is_partial:
        return None
    succeeded = package.verdict == "succeeded"
    steps = tuple(Step(step.name, step.seconds) for step in (package.steps if succeeded else package.steps[:-1]))
    # A suite that was cut short or hung says nothing of its usual time.
    whole = (one for one in suites if one.state != "running" and not (one.signal or one.tests.timed_out))
    times = {suite.name: suite.seconds for suite in whole if suite.seconds is not None}
    return Record(safe(package.name), package.started, succeeded, steps, times) if steps else None


def typical_times(easyconfig: str, records: Sequence[Record]) -> TypicalTimes:
    """The medians of this very easyconfig or, until that has once succeeded, of the latest other version too."""
    own = [record for record in records if record.easyconfig == easyconfig]
    whole = _comparable_successes(easyconfig, records)
    steps = _medians(_by_round(record.steps).items() for record in whole)
    steps.update(_medians(_by_round(record.steps).items() for record in own))
    suites = _medians(record.suites.items() for record in whole)
    suites.update(_medians(record.suites.items() for record in own))
    basis = f"{plural(len(whole), 'earlier build')} of {whole[0].easyconfig}" if whole else None
    return TypicalTimes(steps, suites, basis)


def usual_seconds(easyconfig: str, records: Sequence[Record]) -> float | None:
    """The median of this very easyconfig or, until that has once succeeded, of the latest other version."""
    times = (record.as_package().seconds for record in _comparable_successes(easyconfig, records))
    return _medians([(easyconfig, seconds)] for seconds in times if seconds is not None).get(easyconfig)


def _comparable_successes(easyconfig: str, records: Sequence[Record]) -> list[Record]:
    """The successful builds of this easyconfig, or else those of the version that succeeded last."""
    succeeded = [record for record in records if record.succeeded]
    if succeeded and not any(record.easyconfig == easyconfig for record in succeeded):
        easyconfig = max(succeeded, key=lambda record: record.started).easyconfig
    return [record for record in succeeded if record.easyconfig == easyconfig]


def with_usual_times(
    steps: tuple[Step, ...], suites: tuple[Suite, ...], typical: TypicalTimes
) -> tuple[tuple[Step, ...], tuple[Suite, ...]]:
    if not typical.steps:
        return steps, suites
    return (
        tuple(replace(step, usual=typical.steps.get(key)) for key, step in zip(_rounds(steps), steps)),
        tuple(replace(suite, usual=typical.suites.get(suite.name)) for suite in suites),
    )


def time_left(steps: Sequence[Step], suites: Sequence[Suite], typical: TypicalTimes) -> Estimate | None:
    """`steps` and `suites` have their usual times."""
    keys, order = _rounds(steps), list(typical.steps)
    if typical.basis is None or not keys or keys[-1] not in order:
        return None
    in_step = _left_in_step(steps[-1], suites, typical)
    if in_step is None:
        return None
    later = sum(typical.steps[key] for key in order[order.index(keys[-1]) + 1 :])
    return Estimate(in_step + later, in_step, typical.basis)


def overrun(easyconfig: str | None, job: Job | None, estimate: Estimate | None) -> Notice | None:
    if job is None or job.time_left is None or estimate is None or estimate.seconds_left <= job.time_left:
        return None
    text = (
        f"It needs about {duration(estimate.seconds_left)} more, judging by {estimate.basis}, but Slurm job {job.id}"
        f" ends in {duration(job.time_left)}. Have its time limit extended."
    )
    return Notice(f"overrun {easyconfig}", text)


def run_overrun(job: Job | None, estimate: RunEstimate | None) -> Notice | None:
    if job is None or job.time_left is None or estimate is None or estimate.seconds_left <= job.time_left:
        return None
    text = (
        f"The packages that are left usually take {duration(estimate.seconds_left)}, but Slurm job {job.id}"
        f" ends in {duration(job.time_left)}. Have its time limit extended."
    )
    return Notice("overrun", text)


def _left_in_step(step: Step, suites: Sequence[Suite], typical: TypicalTimes) -> float | None:
    usually, spent, all_suites = step.usual or 0.0, step.seconds or 0.0, sum(typical.suites.values())
    done = sum(suite.usual or 0 for suite in suites if suite.state != "running")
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
    if not times:
        return {}
    import statistics  # only now, since it would slow the start of every command

    return {key: statistics.median(seconds) for key, seconds in times.items()}
