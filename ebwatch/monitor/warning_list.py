"""The warnings of one build."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.base.sanitize import safe
from ebwatch.model import Notice
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict
from ebwatch.outlook.allowance import cannot_pass_warning
from ebwatch.outlook.estimate import overrun, run_overrun
from ebwatch.outlook.job_size import memory_warning
from ebwatch.parsers.session import Installation
from ebwatch.stall import warnings

_MAX_WARNINGS = 30
_MOST_PEAK_WARNINGS = 5
_BLOCKED = "blocked"
_LOCK_WAIT = "eb-lock"
_EXPOSED = "secret-in-environment"
SUSPENDED = Notice("suspended", "eb and all its processes are suspended. Resume the job, or send SIGCONT.")


class WarningList:
    """A warning stays, so that a value that goes up and down around its threshold is announced once."""

    def __init__(self) -> None:
        self._by_key: dict[str, Notice] = {}

    def update(self, observation: Observation, verdict: Verdict) -> tuple[Notice, ...]:
        if observation.blocked_read:
            self._by_key.setdefault(_BLOCKED, Notice(_BLOCKED, observation.blocked_read))
        else:
            self._by_key.pop(_BLOCKED, None)
        if verdict.activity != "suspended":
            self._by_key.pop(SUSPENDED.key, None)
        self._update_lock_wait(observation.log.session.package, verdict)
        if observation.exposed_variables and not verdict.ended:
            self._by_key.setdefault(_EXPOSED, _exposed_warning(observation.exposed_variables))
        for warning in verdict.warnings:
            self._by_key.setdefault(warning.key, warning)
        if not verdict.ended:
            self._by_key.update({one.key: one for one in _what_runs_out(observation, verdict) if one})
        job = observation.resources.job
        if job and (job.time_left or 0) > warnings.WARN_BEFORE:  # it was extended
            self._by_key.pop(warnings.JOB_WARNING, None)
        return tuple(self._by_key.values())[-_MAX_WARNINGS:]

    def _update_lock_wait(self, package: Installation, verdict: Verdict) -> None:
        for key in [key for key in self._by_key if key.startswith(_LOCK_WAIT)]:
            del self._by_key[key]
        if package.awaited_lock and package.waits_for_lock and package.verdict is None and not verdict.ended:
            lock = safe(package.awaited_lock)
            text = f"eb waits for the lock {lock}. Another eb is installing this package, or has left its lock behind."
            self._by_key[f"{_LOCK_WAIT} {lock}"] = Notice(f"{_LOCK_WAIT} {lock}", text)


def _exposed_warning(names: tuple[str, ...]) -> Notice:
    return Notice(
        _EXPOSED,
        f"eb has a secret in its environment, in {safe(', '.join(names), 200)}. EasyBuild can write it into its test "
        "report, which others can read. Keep it in ebwatch's config file, or start eb with `ebwatch run`.",
    )


def _what_runs_out(observation: Observation, verdict: Verdict) -> Iterator[Notice | None]:
    outlook = verdict.outlook
    session, job, check = observation.log.session, observation.resources.job, observation.resources.check
    own_overrun = overrun(session.package.name and safe(session.package.name), job, outlook.estimate)
    yield own_overrun or run_overrun(job, verdict.run_estimate)
    if outlook.allowance is not None and session.package.step == "test":
        yield cannot_pass_warning(outlook.allowance, session, observation.parameters)
    if check is not None:
        for cgroup in check.cgroups:
            yield from warnings.memory_warnings(cgroup, check.oom_kills)
        yield from warnings.disk_warnings(check.disks)
        for process in check.processes:
            yield from warnings.limit_warnings(process.name, process.limits, process.is_root)
    yield warnings.job_warning(job)
    yield from _peaks_above_the_limit(observation, verdict)


def _peaks_above_the_limit(observation: Observation, verdict: Verdict) -> list[Notice]:
    peaks, limit, job = observation.earlier_peaks, observation.resources.memory_limit, observation.resources.job
    session = observation.log.session
    if not peaks or limit is None or session.only_submits_jobs or session.is_partial:
        return []
    to_build = (one.name for one in verdict.packages if one.state in ("pending", "running"))
    names = [name for name in to_build if peaks.get(name, 0) > limit][:_MOST_PEAK_WARNINGS]
    return [memory_warning(name, peaks[name], limit, job.id if job else None) for name in names]
