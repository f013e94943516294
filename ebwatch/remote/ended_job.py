"""The builds of a job that has ended, from what its agent saw, what Slurm says and what its output file holds."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ebwatch.base.units import iso_time
from ebwatch.model import Build, Job, JobEndReason, PackageState
from ebwatch.remote.job_ending import END_REASONS, FORGOTTEN, has_verdict, with_ending
from ebwatch.remote.job_output import JobOutput
from ebwatch.slurm.commands import ENDINGS, JobInfo

_PACKAGE_STATES: dict[str, PackageState] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "died": "failed",
    "cancelled": "cancelled",
}


def ended_builds(
    placeholder: Build,
    seen: Sequence[Build],
    outlived: Collection[str],
    info: JobInfo,
    ending: str,
    output: JobOutput | None,
) -> list[Build]:
    """`outlived` names the builds after which the job ran on, so that its ending is not theirs."""
    builds = _with_build_in_file(seen, _from_file(output.build, placeholder)) if output and output.build else list(seen)
    if not builds and output is not None and output.runs_easybuild and (ending != FORGOTTEN or info.nodes):
        builds.append(replace(placeholder, path=output.path))
    job = Job(info.id, None, info.reason if ending == FORGOTTEN else ending, _end_reason(info, ending, output))
    ended = []
    for build in builds:
        if build.id not in outlived:
            was_explained = has_verdict(build)
            build = with_ending(build, info.id, ending)
            if output is not None and not was_explained:
                build = _with_last_line(build, ending, output)
        ended.append(_finished(replace(build, job=job), info))
    return ended


def _with_build_in_file(seen: Sequence[Build], in_file: Build) -> list[Build]:
    """The build in the output file is either the last one whose end the agent missed, or one that it never saw."""
    builds = list(seen)
    unfinished = [index for index, one in enumerate(builds) if not has_verdict(one)]
    if unfinished and has_verdict(in_file):
        last = unfinished[-1]
        builds[last] = _with_verdict_of(in_file, builds[last])
    elif not builds or _came_later(in_file, builds):
        builds.append(in_file)
    return builds


def _from_file(build: Build, placeholder: Build) -> Build:
    build = replace(
        build,
        id=placeholder.id,
        host=placeholder.host or build.host,
        easyconfig=build.easyconfig or placeholder.easyconfig,
        leftover=False,
        warnings=(),
        sources=(),
        estimate=None,
        run_estimate=None,
    )
    if build.job is not None and build.job.end_reason is not None:  # it has no verdict of its own, only Slurm's line
        return replace(build, state="running", error=None)
    return build


def _with_verdict_of(in_file: Build, seen: Build) -> Build:
    """The agent ended with the job, before it had seen the end of eb."""
    return replace(
        in_file,
        id=seen.id,
        pid=seen.pid,
        user=seen.user,
        leftover=seen.leftover,
        log_only=seen.log_only,
        tests=max(seen.tests, in_file.tests, key=lambda tests: tests.total),
        suites=in_file.suites or seen.suites,
        failed_suites=in_file.failed_suites or seen.failed_suites,
        failures=in_file.failures or seen.failures,
        failure_groups=in_file.failure_groups or seen.failure_groups,
    )


def _came_later(in_file: Build, seen: Sequence[Build]) -> bool:
    """A script can run eb once more, and that run can end before an agent is back."""
    return (
        in_file.state != "succeeded"
        and all(one.state == "succeeded" for one in seen)
        and (has_verdict(in_file) or all(one.easyconfig != in_file.easyconfig for one in seen))
    )


def _end_reason(info: JobInfo, ending: str, output: JobOutput | None) -> JobEndReason | None:
    if ending == "CANCELLED" and info.failed_needs:
        return "dependency"
    if ending in END_REASONS:
        return END_REASONS[ending]
    return output.build.job.end_reason if output and output.build and output.build.job else None


def _with_last_line(build: Build, ending: str, output: JobOutput) -> Build:
    if output.problem is not None:
        return replace(build, notes=(*build.notes, output.problem))
    if ending == "FAILED" and output.last_line:
        return replace(build, error=f'{build.error} Its last line was "{output.last_line}".')
    return build


def _finished(build: Build, info: JobInfo) -> Build:
    state = _PACKAGE_STATES.get(build.state, "unknown")
    packages = tuple(
        replace(one, state=state, error=build.error) if one.state == "running" else one for one in build.packages
    )
    build = replace(build, packages=tuple(replace(one, job=info.id, host=one.host or build.host) for one in packages))
    if info.state not in ENDINGS:  # its times are then those of an earlier listing
        return build
    if build.pid is None and info.nodes:
        build = replace(build, run_seconds=info.elapsed)
    return replace(build, ended_at=build.ended_at or iso_time(info.ended))
