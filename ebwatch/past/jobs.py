"""The packages of past Slurm jobs, from their output files or else from their command lines. This may block."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.base.units import iso_time
from ebwatch.config.load import Config
from ebwatch.follow.directory import head
from ebwatch.follow.owner import owner_can_read
from ebwatch.model import Package, PackageState
from ebwatch.outlook.packages import name_of_file
from ebwatch.past.entries import Entry, entry_of_package
from ebwatch.past.runs import read_runs
from ebwatch.slurm.accounting import PastJob, past_jobs
from ebwatch.slurm.commands import ENDINGS

_OUTPUT = lazy_regex(r"\s(?:--output[= ]|-o ?)['\"]?([^\s'\"]+)")
_EB = lazy_regex(r"(?:^|[\s/;&|('\"=])eb\s")
_EASYCONFIG = lazy_regex(r"(?<![^\s'\"])[^\s'\"=]+\.eb\b")
_BUILDS_NOTHING = lazy_regex(
    r"\s(?:--(?:extended-dry-run|dry-run|missing|fetch|stop|module-only|sanity|job\s)|-[xDM]\b)"
)
_EASYBUILD_OUTPUT = lazy_regex(rb"^== .*(?:log file in case of crash|This is EasyBuild|processing EasyBuild)", re.M)


def job_entries(since: float, config: Config) -> Iterator[Entry]:
    """Raises UsageError if sacct hangs."""
    jobs = [job for job in past_jobs(since) if job.state in ENDINGS]
    outputs = {job: _output_file(job) for job in jobs}
    last_writer = {path: job for job, path in outputs.items() if path}  # jobs can write over each other's file
    for build, packages in read_runs(list(last_writer), config):
        if writer := last_writer.get(build.path or ""):
            del outputs[writer]
            yield from _with_job([_from_own_log(one, build.path, config) for one in packages], writer)
    for job in outputs:
        yield from _with_job(_from_command_line(job), job)


def _is_readable(path: str) -> bool:
    return os.path.isabs(path) and os.path.isfile(path) and owner_can_read(path)


def _output_file(job: PastJob) -> str | None:
    named = _OUTPUT.search(job.submit_line.partition("--wrap")[0])
    patterns = [named[1]] if named else ["slurm-%j.out", "%x-%j.out"]  # the second is that of `eb --job`
    for pattern in patterns:
        name = pattern.replace("%j", job.id).replace("%x", job.name).replace("%N", job.nodes)
        path = os.path.normpath(os.path.join(job.directory, name))
        if _is_readable(path) and _EASYBUILD_OUTPUT.search(head(path)):
            return path
    return None


def _from_own_log(package: Package, output_file: str | None, config: Config) -> Package:
    """The console of EasyBuild 5 does not show why a command failed. The log does, if this node can see it."""
    log = package.log
    if package.state != "failed" or not log or log == output_file or not _is_readable(log):
        return package
    logged = (one for _, packages in read_runs([log], config) for one in packages)
    return next((one for one in logged if (one.name, one.state) == (package.name, "failed")), package)


def _from_command_line(job: PastJob) -> list[Package]:
    """A job that completed may have found its package installed, so that proves no success."""
    files = set(_EASYCONFIG.findall(job.submit_line))
    if len(files) != 1 or not _EB.search(job.submit_line) or _BUILDS_NOTHING.search(job.submit_line):
        return []
    return [Package(name_of_file(files.pop()), "unknown", seconds=job.seconds)]


def _with_job(packages: Sequence[Package], job: PastJob) -> Iterator[Entry]:
    host = job.nodes if re.fullmatch(r"\w[\w.-]*", job.nodes, re.ASCII) else None
    for logged in packages:
        package = replace(logged, job=job.id, host=logged.host or host)
        if package.state in ("unknown", "running") and job.state != "COMPLETED":
            state: PackageState = "cancelled" if job.state in ("CANCELLED", "PREEMPTED") else "failed"
            package = replace(package, state=state, error=safe(f"Slurm job {job.id} {ENDINGS[job.state]}."))
        if package.started:
            yield entry_of_package(package)
        else:  # eb's console has no times
            yield Entry(replace(package, started=iso_time(job.started)), job.started, job.started + job.seconds)
