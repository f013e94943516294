"""Slurm jobs that depend on each other, as the packages of one stack."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.units import iso_time
from ebwatch.model import Build, Package, PackageState, State
from ebwatch.remote.job_ending import FORGOTTEN
from ebwatch.slurm.commands import JobInfo

_NAME_AND_VERSION = re.compile(r"(\S+?)-(v?\d[\w.+]\S*)")  # as `eb --job` names a job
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
_MOST_TELLING_FIRST = ("failed", "cancelled", "blocked", "running", "unknown", "pending", "succeeded")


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


def stack_builds(members: Sequence[Member]) -> list[Build]:
    """The builds of all members, each with the whole stack."""
    if len(members) == 1 and not members[0].needs:
        return list(members[0].builds)
    members = sorted(members, key=lambda member: int(member.info.id))
    own = {member.info.id: _own_packages(member) for member in members}
    names = Counter(package.name for packages in own.values() for package in packages)
    for job_id, packages in own.items():
        own[job_id] = [
            replace(one, name=f"{one.name} (job {job_id})") if names[one.name] > 1 else one for one in packages
        ]
    for member in members:
        needs = tuple(_main(own[need]).name for need in member.needs if need in own)
        first, *others = own[member.info.id]
        own[member.info.id] = [_held_up(replace(first, needs=needs), member, own), *others]
    whole = tuple(package for packages in own.values() for package in packages)
    by_name = {package.name: package for package in whole}
    first_id = min(int(one) for member in members for one in (member.info.id, *member.needs))
    stack = f"stack {members[0].info.key_of(str(first_id))}"
    builds = []
    for member in members:
        for build in member.builds:
            # The command of one job would build its package outside Slurm, and none of those that wait for it.
            resume = build.resume if build.builds_several else None
            error = _error(build, own[member.info.id][0], by_name)
            builds.append(replace(build, stack=stack, packages=whole, error=error, resume=resume))
    return builds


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
        package = replace(package, error=build.error, log=package.log or build.path)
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


def _main(packages: Sequence[Package]) -> Package:
    """The one that stands for its job."""
    return min(reversed(packages), key=lambda package: _MOST_TELLING_FIRST.index(package.state))


def _held_up(package: Package, member: Member, own: Mapping[str, Sequence[Package]]) -> Package:
    """With the package at the end of the waiting. Slurm's ids rise, so what it needs has had its turn."""
    info = member.info
    if info.nodes or not (info.failed_needs or package.state == "pending"):
        return package
    needed = [_main(own[need]) if need in own else Package(f"job {need}") for need in info.failed_needs or info.needs]
    if not info.failed_needs:
        needed = [one for one in needed if one.state != "succeeded"]
    if not needed:
        return package
    holder = _main(needed)
    package = replace(package, held_up_by=holder.held_up_by or holder.name)
    return replace(package, state="blocked", error=None) if info.failed_needs else package


def _error(build: Build, package: Package, by_name: Mapping[str, Package]) -> str | None:
    if package.state != "blocked" or package.held_up_by is None:
        return build.error
    holder = by_name.get(package.held_up_by, Package(""))
    outcomes = {"failed": "failed", "cancelled": "was cancelled"}
    outcome = outcomes.get(holder.state, "did not end as this job requires")
    return f"{build.error or 'It can never start.'} It needs {package.held_up_by}, which {outcome}."
