"""What to ask Slurm for, judging by the earlier builds of one easyconfig."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ebwatch.base.units import duration, plural, size
from ebwatch.model import Notice, Package
from ebwatch.outlook.estimate import Record

_TIME_MARGIN, _MEMORY_MARGIN = 0.5, 0.25
_TIME_UNIT, _MEMORY_UNIT = 300, 256 << 20
_CORES_FOR_EACH_BUSY_ONE = 2
_MAY_MISS_SECONDS, _MAY_MISS_SHARE = 10.0, 0.1


@dataclass(frozen=True)
class Suggestion:
    """The size of a job. A value that no earlier build tells is None."""

    name: str
    seconds: int
    memory: int | None
    cpus: int | None
    options: str  # for sbatch
    reasons: tuple[str, ...]


def suggest(records: Sequence[Record]) -> Suggestion | None:
    """Time and memory depend on the number of cores, so only the builds with the same number count."""
    newest_first = sorted(records, key=lambda record: record.started, reverse=True)
    builds = [(record.as_package(), record) for record in newest_first]
    successes = [one for one, _ in builds if one.state == "succeeded" and one.seconds is not None]
    if not successes:
        return None
    measured = [one for one, record in builds if one in successes and one.peak_memory and _was_seen_whole(record)]
    latest = (measured or successes)[0]
    longest = max(one.seconds or 0.0 for one in successes if one.cores == latest.cores)
    count = sum(one.cores == latest.cores for one in successes)
    with_cores = f" with {plural(latest.cores, 'core')}" if latest.cores else ""
    time_reason = f"the longest of {plural(count, 'successful build')}{with_cores} took {duration(longest)}"

    cpus, cpus_reason = _cpus(latest)
    if cpus and latest.cores and latest.cpu_seconds and cpus < latest.cores:
        delay = latest.cpu_seconds / cpus  # the most that the same work can take longer on these cores
        longest += delay
        time_reason += f", and fewer cores may add {duration(delay)}"
    seconds = _round_up(longest * (1 + _TIME_MARGIN), _TIME_UNIT)
    options = [f"--time={seconds // 3600:02}:{seconds // 60 % 60:02}:00"]
    reasons = [f"Time: {time_reason}. The margin is {_TIME_MARGIN:.0%}, rounded up to {duration(_TIME_UNIT)}."]

    memory = None
    if measured:
        peak = max(one.peak_memory or 0 for one, _ in builds if one.cores == latest.cores)
        memory = _round_up(peak * (1 + _MEMORY_MARGIN), _MEMORY_UNIT)
        options.append(f"--mem={memory >> 20}M" if memory % (1 << 30) else f"--mem={memory >> 30}G")
        margin = f"The margin is {_MEMORY_MARGIN:.0%}, rounded up to {size(_MEMORY_UNIT)}."
        reasons.append(f"Memory: the highest peak was {size(peak)}. {margin}")
    else:
        reasons.append("Memory: no suggestion, because ebwatch has not watched a successful build from its start.")
    if cpus:
        options.append(f"--cpus-per-task={cpus}")
    return Suggestion(latest.name, seconds, memory, cpus, " ".join(options), (*reasons, f"Cores: {cpus_reason}"))


def recent_peak(records: Sequence[Record]) -> int | None:
    """The highest since the last measured success. What came before may have had other settings."""
    peaks = []
    for record in sorted(records, key=lambda record: record.started, reverse=True):
        if peak := record.as_package().peak_memory:
            peaks.append(peak)
            if record.succeeded and _was_seen_whole(record):
                break
    return max(peaks, default=None)


def memory_warning(name: str, peak: int, limit: int, job_id: str | None) -> Notice:
    holder = f"Slurm job {job_id} has" if job_id else "its cgroup allows"
    text = (
        f"An earlier build of {name} had a peak of {size(peak)} of memory, but {holder} only {size(limit)}."
        f" Ask for more, or lower eb's --parallel. See `ebwatch history --package {name}`."
    )
    return Notice(f"earlier-peak {name}", text)


def _cpus(build: Package) -> tuple[int | None, str]:
    if not (build.cpu_seconds and build.seconds and build.cores):
        return None, "no suggestion, because the CPU time of a successful build was not measured."
    busy = build.cpu_seconds / build.seconds
    cpus = min(build.cores, math.ceil(busy * _CORES_FOR_EACH_BUSY_ONE))
    margin = f"The margin is {_CORES_FOR_EACH_BUSY_ONE - 1:.0%}, but never more cores than it had."
    return cpus, f"it kept {busy:.1f} of {plural(build.cores, 'core')} busy on average. {margin}"


def _was_seen_whole(record: Record) -> bool:
    return record.unseen_seconds <= max(_MAY_MISS_SECONDS, _MAY_MISS_SHARE * (record.as_package().seconds or 0))


def _round_up(value: float, unit: int) -> int:
    return max(1, math.ceil(value / unit)) * unit
