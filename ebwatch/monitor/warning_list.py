"""The warnings of one build."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.base.sanitize import safe
from ebwatch.model import Notice
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict
from ebwatch.outlook.allowance import cannot_pass_warning
from ebwatch.outlook.estimate import overrun
from ebwatch.outlook.summary import Outlook
from ebwatch.stall import warnings

_MAX_WARNINGS = 30
_BLOCKED = "blocked"


class WarningList:
    """A warning stays, so that a value that hovers around its mark is announced once."""

    def __init__(self) -> None:
        self._by_key: dict[str, Notice] = {}

    def update(self, observation: Observation, verdict: Verdict, outlook: Outlook) -> tuple[Notice, ...]:
        if observation.blocked_read:
            self._by_key.setdefault(_BLOCKED, Notice(_BLOCKED, observation.blocked_read))
        else:
            self._by_key.pop(_BLOCKED, None)
        for warning in verdict.warnings:
            self._by_key.setdefault(warning.key, warning)
        if not verdict.ended:
            self._by_key.update({one.key: one for one in _what_runs_out(observation, outlook) if one})
        job = observation.resources.job
        if job and (job.time_left or 0) > warnings.WARN_BEFORE:  # it was extended
            self._by_key.pop(warnings.JOB_WARNING, None)
        return tuple(self._by_key.values())[-_MAX_WARNINGS:]


def _what_runs_out(observation: Observation, outlook: Outlook) -> Iterator[Notice | None]:
    session, job, check = observation.log.session, observation.resources.job, observation.resources.check
    yield overrun(session.package.name and safe(session.package.name), job, outlook.estimate)
    if outlook.allowance is not None and session.package.step == "test":
        yield cannot_pass_warning(outlook.allowance, session, observation.parameters)
    if check is not None:
        for cgroup in check.cgroups:
            yield from warnings.memory_warnings(cgroup, check.oom_kills)
        yield from warnings.disk_warnings(check.disks)
        for process in check.processes:
            yield from warnings.limit_warnings(process.name, process.limits, process.is_root)
    yield warnings.job_warning(job)
