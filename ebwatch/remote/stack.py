"""Slurm jobs that depend on each other, as the packages of one stack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.base.units import iso_time
from ebwatch.model import Build, Package, PackageState, State
from ebwatch.remote.job_ending import FORGOTTEN
from ebwatch.slurm.commands import JobInfo

_NAME_AND_VERSION = lazy_regex(r"(\S+?)-(v?\d[\w.+]\S*)")  # as `eb --job` names a job
_BY_BUILD: dict[State, PackageState] = {
    "pending": "pending",
    "running": "running",
    "quiet": "running",
    "stalled": "running",
    "succeeded": "succeeded",
    "failed": "failed",
    "died": "failed",
    "cancelled": "cancelled",
}
_BY_ENDING: dict[str, PackageState] = {"COMPLETED": "succeeded", "CANCELLED": "cancelled", FORGOTTEN: "unknown"}
_OUTCOMES: dict[str | None, str] = {"failed": "failed", "cancelled": "was cancelled"}
_OTHER_OUTCOME = "did not end as this job requires"
_REFRESH_SECONDS_PER_JOB = 0.01  # while only the times change
_STATES_BY_IMPORTANCE = ("failed", "cancelled", "blocked", "running", "unknown", "pending", "succeeded")


class Member(NamedTuple):
    """One job of a stack."""

    info: JobInfo
    needs: Sequence[str]  # the ids of all jobs that it was ever seen to depend on
    ending: str | None
    builds: Sequence[Build]


def connected(needs: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """The keys, in groups that depend on each other. What is needed may be a job that Slurm has forgotten."""
    groups: dict[str, list[str]] = {}
    for key, needed in needs.items():
        for other in (key, *needed):
            small, large = sorted((groups.setdefault(key, [key]), groups.setdefault(other, [other])), key=len)
            if small is not large:
                large += small
                groups.update(dict.fromkeys(small, large))
    distinct = {id(group): group for group in groups.values()}
    return [[key for key in group if key in needs] for group in distinct.values()]


class JobStack:
    """Gives the builds of jobs that depend on each other, each with the whole stack."""

    def __init__(self) -> None:
        self._states: object = None
        self._refresh_at = 0.0
        self._name = ""
        self._packages: tuple[Package, ...] = ()
        self._blocked: dict[str | None, str] = {}  # by job, why it can never start
        self._with_stack_cache: dict[str, tuple[Build, Build]] = {}  # by id: a build, and its result

    def builds(self, members: Sequence[Member], now: float) -> list[Build]:
        if len(members) == 1 and not members[0].needs:
            return list(members[0].builds)
        states = list(map(_change_key, members))
        if states != self._states or now >= self._refresh_at:
            self._states, self._refresh_at = states, now + len(members) * _REFRESH_SECONDS_PER_JOB
            self._refresh(members)
        return [self._with_stack(build) for member in members for build in member.builds]

    def _refresh(self, members: Sequence[Member]) -> None:
        first_id = min(int(one) for member in members for one in (member.info.id, *member.needs))
        self._name = f"stack {members[0].info.key_of(str(first_id))}"
        self._packages, self._with_stack_cache = _list_packages(members), {}
        states = {package.name: package.state for package in self._packages}
        never_start = {member.info.id for member in members if member.info.failed_needs}
        self._blocked = {
            one.job: f"It needs {one.held_up_by}, which {_OUTCOMES.get(states.get(one.held_up_by), _OTHER_OUTCOME)}."
            for one in self._packages
            if one.job in never_start and one.held_up_by
        }

    def _with_stack(self, build: Build) -> Build:
        original, with_stack = self._with_stack_cache.get(build.id, (None, build))
        if original is build:
            return with_stack
        error = build.error
        if build.job is not None and build.job.id in self._blocked:
            error = f"{error or 'It can never start.'} {self._blocked[build.job.id]}"
        # The command of one job would build its package outside Slurm, and none of those that wait for it.
        resume = build.resume if build.builds_several else None
        with_stack = replace(build, stack=self._name, packages=self._packages, error=error, resume=resume)
        self._with_stack_cache[build.id] = (build, with_stack)
        return with_stack


def _change_key(member: Member) -> object:
    return member.info, member.ending, [(one.state, one.easyconfig, one.step, one.error) for one in member.builds]


def _list_packages(members: Sequence[Member]) -> tuple[Package, ...]:
    members = sorted(members, key=lambda member: int(member.info.id))
    own = {member.info.id: _own_packages(member) for member in members}
    names = Counter(package.name for packages in own.values() for package in packages)
    for job_id, packages in own.items():
        own[job_id] = [
            replace(one, name=f"{one.name} (job {job_id})") if names[one.name] > 1 else one for one in packages
        ]
    for member in members:
        needs = tuple(_main_package(own[need]).name for need in member.needs if need in own)
        first, *others = own[member.info.id]
        own[member.info.id] = [_with_held_up_by(replace(first, needs=needs), member, own), *others]
    return tuple(package for packages in own.values() for package in packages)


def _own_packages(member: Member) -> list[Package]:
    """One, unless the job builds several."""
    info, build = member.info, member.builds[-1] if member.builds else None
    listed = [one for build in member.builds for one in build.packages if one.state != "skipped"]
    if len(listed) > 1:
        return [replace(one, job=info.id, host=one.host or info.node) for one in listed]
    if listed:
        package = listed[0]
    elif build is not None and build.easyconfig not in (None, info.name):
        package = Package(build.title)
    else:
        found = _NAME_AND_VERSION.fullmatch(info.name)
        package = Package(f"{found[1]}/{found[2]}" if found else info.name)
    package = replace(package, state=_state(member, build), job=info.id, host=info.node)
    if build is not None and build.ended:
        package = replace(package, error=build.error, log=package.log or (build.path if build.log_only else None))
    if info.nodes and package.started is None:
        package = replace(package, started=iso_time(info.started))
    if info.nodes and package.seconds is None:
        package = replace(package, seconds=info.elapsed)
    return [package]


def _state(member: Member, build: Build | None) -> PackageState:
    if build is not None and build.state != "pending":
        return _BY_BUILD.get(build.state, "unknown")
    if member.ending is not None:
        return _BY_ENDING.get(member.ending, "failed")
    return "running" if member.info.nodes else "pending"


def _main_package(packages: Sequence[Package]) -> Package:
    """The one that stands for its job."""
    return min(reversed(packages), key=lambda package: _STATES_BY_IMPORTANCE.index(package.state))


def _with_held_up_by(package: Package, member: Member, own: Mapping[str, Sequence[Package]]) -> Package:
    """Name the package that it waits for in the end. Jobs come in id order, so those it needs have that name."""
    info = member.info
    if info.nodes or not (info.failed_needs or package.state == "pending"):
        return package
    needed = [
        _main_package(own[need]) if need in own else Package(f"job {need}") for need in info.failed_needs or info.needs
    ]
    if not info.failed_needs:
        needed = [one for one in needed if one.state != "succeeded"]
    if not needed:
        return package
    holder = _main_package(needed)
    package = replace(package, held_up_by=holder.held_up_by or holder.name)
    return replace(package, state="blocked", error=None) if info.failed_needs else package
