"""Every package of a run, with its state and times."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ebwatch.base.sanitize import safe
from ebwatch.base.units import iso_time
from ebwatch.model import Estimate, Package, PackageState, RunEstimate, State, Step
from ebwatch.parsers.easybuild_wording import module_name
from ebwatch.parsers.session import Installation, PlannedPackage, Session
from ebwatch.samples import Usage

# With --keep-going, eb begins a package whose dependency has failed, and gives up in one of these steps.
_FIRST_STEPS = (None, "fetch", "ready", "source", "extract", "patch", "prepare")
_STATE_OF_LAST_PACKAGE: dict[State, PackageState] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "died": "failed",
    "cancelled": "cancelled",
    "unknown": "unknown",
}


@dataclass(frozen=True)
class RunFacts:
    """What is known of a run beside its log."""

    ending: State | None = None  # "unknown" if nothing tells how it ended
    error: str | None = None
    seconds: float | None = None  # of the latest package, like `steps`
    steps: tuple[Step, ...] = ()
    host: str | None = None
    job: str | None = None
    log: str | None = None
    easystack_entries: Sequence[str] = ()
    usual_seconds: Mapping[str, float] = field(default_factory=dict)  # by package, like `usage`
    usage: Mapping[str, Usage] = field(default_factory=dict)


def list_packages(session: Session, facts: RunFacts) -> tuple[Package, ...]:
    """In build order."""
    finished = {one.name: one for one in session.run.finished}
    packages: dict[str, Package] = {}
    for planned in session.run.planned:
        usual, usage = facts.usual_seconds.get(planned.name), facts.usage.get(planned.name)
        if planned.name == session.package.name:
            package = _latest(planned, session, facts)
        elif planned.name in finished:
            package = _finished(planned, finished[planned.name], usual, usage, facts.host, facts.job, facts.log)
            if package.state == "running":  # the log was deleted before its end was read
                package = replace(package, state="succeeded" if facts.ending == "succeeded" else "unknown", log=None)
        else:
            package = _not_begun(planned, usual, _state_without_a_record(planned, session, facts))
        packages[package.name] = _blocked_if_so(package, packages)
    return (*packages.values(), *_unresolved(session, facts, packages))


def unresolved_files(session: Session, easystack_entries: Sequence[str]) -> list[str]:
    """The easyconfigs that were asked for, and that eb has not yet got to."""
    run = session.run
    if not run.easystack:
        return [] if run.planned else [one for one in run.arguments if one.endswith(".eb")]
    known = {os.path.basename(one.file) for one in run.planned if one.file} | {one.name for one in run.planned}
    entries = easystack_entries[max(0, run.entries_begun - 1) :]
    return [one for one in entries if os.path.basename(one) not in known and name_of_file(one) not in known]


def name_of_file(path: str) -> str:
    return safe(module_name(path) or os.path.basename(path).removesuffix(".eb"))


def run_estimate(packages: Sequence[Package], latest: Estimate | None) -> RunEstimate | None:
    """None if no package that is still to be built has a usual time."""
    times = [one.usual for one in packages if one.state == "pending"]
    times += [latest.seconds_left if latest else _usual_time_left(one) for one in packages if one.state == "running"]
    known = [seconds for seconds in times if seconds is not None]
    return RunEstimate(sum(known), len(times) - len(known)) if known else None


def _usual_time_left(package: Package) -> float | None:
    left = (package.usual or 0) - (package.seconds or 0)
    return left if left > 0 else None


def _latest(planned: PlannedPackage, session: Session, facts: RunFacts) -> Package:
    installation, name = session.package, planned.name
    usual, usage = facts.usual_seconds.get(name), facts.usage.get(name)
    package = _make(planned, installation, usual, usage, facts.host, facts.job, facts.log)
    is_to_blame = session.failed_package in (None, installation)
    if facts.ending is None or installation.verdict == "succeeded":
        state = package.state
    else:
        state = "failed" if installation.failure else _STATE_OF_LAST_PACKAGE[facts.ending]
    error = None
    if state in ("failed", "cancelled"):
        error = (facts.error if is_to_blame else None) or package.error or facts.error
    seconds = facts.seconds if facts.seconds is not None else package.seconds
    return replace(package, state=state, error=error, seconds=seconds, steps=facts.steps or package.steps)


def _make(
    planned: PlannedPackage,
    installation: Installation,
    usual: float | None,
    usage: Usage | None,
    host: str | None,
    job: str | None,
    log: str | None,
) -> Package:
    usage, log = usage or Usage(), installation.log or log
    return Package(
        name=safe(planned.name),
        state=_state_of(installation),
        needs=tuple(map(safe, planned.needs)),
        step=installation.step,
        error=installation.failure,
        started=iso_time(installation.started),
        seconds=installation.seconds,
        usual=usual,
        peak_memory=usage.peak_memory,
        cpu_seconds=usage.cpu_seconds,
        cores=usage.cores or installation.cores,
        disk=usage.disk,
        host=host,
        job=job,
        log=log and safe(log, 4096),
        steps=tuple(Step(one.name, one.seconds) for one in installation.steps),
        failed_tests=installation.failed_tests,
    )


def _state_of(installation: Installation) -> PackageState:
    return "running" if installation.verdict is None else _STATE_OF_LAST_PACKAGE[installation.verdict]


# A plan of a thousand packages is listed in every poll, and few of them change.
_finished = functools.lru_cache(maxsize=4096)(_make)


@functools.lru_cache(maxsize=4096)
def _not_begun(planned: PlannedPackage, usual: float | None, state: PackageState) -> Package:
    return Package(safe(planned.name), state, tuple(map(safe, planned.needs)), usual=usual, job=planned.job)


def _state_without_a_record(planned: PlannedPackage, session: Session, facts: RunFacts) -> PackageState:
    """eb deletes its log on success, so the last packages can come and go between two reads."""
    if planned.was_installed:
        return "skipped"
    if session.only_submits_jobs or facts.ending not in ("succeeded", "unknown"):
        return "pending"
    return "succeeded" if facts.ending == "succeeded" and session.packages_begun else "unknown"


def _blocked_if_so(package: Package, earlier: Mapping[str, Package]) -> Package:
    if package.state not in ("pending", "running", "failed") or package.step not in _FIRST_STEPS:
        return package
    for need in filter(None, map(earlier.get, package.needs)):
        if need.state in ("failed", "blocked"):
            return _blocked(package, need.held_up_by or need.name)
    return package


@functools.lru_cache(maxsize=4096)
def _blocked(package: Package, by: str) -> Package:
    return replace(package, state="blocked", held_up_by=by, error=None)


def _unresolved(session: Session, facts: RunFacts, resolved: Mapping[str, Package]) -> Iterator[Package]:
    files = list(dict.fromkeys(unresolved_files(session, facts.easystack_entries)))
    failed = None
    if facts.ending == "failed" and session.failure is None and not session.is_building:
        failed = _file_at_fault(files, session, facts)
    for file in files:
        name = name_of_file(file)
        if file == failed:
            started = iso_time(session.run.started)
            yield Package(
                name, "failed", error=facts.error, started=started, host=facts.host, job=facts.job, log=facts.log
            )
        elif name not in resolved:
            state: PackageState = "unknown" if facts.ending in ("succeeded", "unknown") else "pending"
            yield Package(name, state, usual=facts.usual_seconds.get(name))


def _file_at_fault(files: Sequence[str], session: Session, facts: RunFacts) -> str | None:
    """For a failure while eb was reading or resolving easyconfigs."""
    run = session.run
    if run.easystack:
        current = facts.easystack_entries[run.entries_begun - 1 : run.entries_begun] if run.entries_begun else ()
        return next((file for file in files if file in current), None)
    if len(files) == 1:
        return files[0]
    return next((file for file in files if os.path.basename(file) in (facts.error or "")), None)
