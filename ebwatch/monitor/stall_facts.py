"""Gather all that a diagnosis may use. It is thorough and slow, so it is done only in a stall."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.follow.location import BuildLocation
from ebwatch.monitor.activity_reader import samples_of
from ebwatch.monitor.observation import WHOLE_BUILD, Observation, ProcessState
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.resources import ResourceReader
from ebwatch.samples import FileLock, ProcessSample, Socket, StallFacts
from ebwatch.system import futexes, launchers, mounts, processes, procfs, sockets_and_locks, syscalls, waits
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import make_sample

_MAX_EXAMINED = 200
_MAX_ENVIRONMENTS = 1000
_MAX_DIRECTORIES = 40
_PATH = lazy_regex(r"(?<![\w/])/[\w./+-]{2,300}")


def collect_stall_facts(
    observation: Observation, timer: str, sampler: ProcessSampler, resources: ResourceReader, table: ProcessTable
) -> StallFacts:
    """The judge adds what takes several samples to know, such as which threads are awake."""
    location, log, state = observation.location, observation.log, observation.processes or ProcessState()
    package = log.session.package
    table.refresh(everything=True)
    resources.cgroups.update(state, observation.now)
    members = sampler.with_details(state.samples)
    stalled = sampler.with_details(samples_of(observation, timer))
    examined = sampler.with_file_kinds(stalled[-_MAX_EXAMINED:])
    lock_time = resources.modification_time(package.awaited_lock) if package.awaited_lock else None
    stalled = (*stalled[:-_MAX_EXAMINED], *examined)
    by_pid = {process.pid: process for process in (*members, *stalled)}

    files = [one for process in examined for one in process.descriptors if one.is_file]
    locks = tuple(sockets_and_locks.file_locks({one.inode for one in files}))
    locked_files = {one.target for one in files if any(lock.inode == one.inode for lock in locks)}
    deepest = examined[-1].pid if examined else state.root_pid
    inodes = {int(one.target[len("socket:[") : -1]) for each in stalled for one in each.descriptors if one.is_socket}
    reachable = next((one.pid for one in reversed(examined) if one.descriptors), deepest)  # a zombie has no network
    sockets = sockets_and_locks.sockets(reachable, inodes)
    outsiders = _outsiders(location, list(by_pid.values()), locked_files, locks, sockets, sampler, table)
    strays = [one for one in outsiders if one.stray and timer == WHOLE_BUILD]
    stalled_pids = {process.pid for process in (*stalled, *strays)}

    task = next((task for task in log.parts if task.key == timer), None)
    output = task.output if task else log.output
    sees_last_lines = (task is not None or log.text_is_live) and not output.is_earlier
    running = [one.pid for one in examined if any(thread.wait == "running" for thread in one.threads)]
    in_the_kernel = [one.pid for one in examined if one.state == "D"][:3]
    directories = list(_directories_in_use(examined, output.lines[-3:], deepest))[:_MAX_DIRECTORIES]
    cgroup = resources.cgroups.of(deepest)
    launched = launchers.read_launches(list(by_pid.values())[:_MAX_ENVIRONMENTS])
    return StallFacts(
        root=state.root_pid,
        root_is_eb=location.is_eb,
        processes=(*stalled, *strays),
        others=tuple(one for one in (*by_pid.values(), *outsiders) if one.pid not in stalled_pids),
        cpus=min(filter(None, (processes.allowed_cpus(running), cgroup.cpu_quota)), default=None),
        limits={one.pid: resources.limits_of(one.pid, table) for one in (*examined, *strays) if one.state != "Z"},
        privileged=tuple(one.pid for one in examined if procfs.owner(one.pid) == 0),
        locks=locks,
        sockets=tuple(sockets),
        disks=resources.disks(state.root_pid, package, directories),
        mounts={mount.point: mount.kind for pid in (deepest, *in_the_kernel) for mount in mounts.mounts(pid)},
        cgroup=cgroup,
        oom_kill_ages=tuple(observation.now - time for time in resources.cgroups.oom_kill_times),
        oom_kills_undated=resources.cgroups.undated_oom_kills,
        last_lines=output.lines[-20:] if sees_last_lines else (),
        unfinished_line=output.unfinished,
        awaited_lock=package.awaited_lock,
        awaited_lock_age=None if lock_time is None else max(0.0, observation.wall_time - lock_time),
        stack_depths={one.pid: depth for one in examined if (depth := syscalls.stack_depth(one.pid))},
        ranks=launched.ranks,
        jobservers=launched.jobservers,
        per_backend=launched.per_backend,
        opened_paths=dict(_opened_paths(examined)) if state.may_trace else {},
        lock_users=futexes.users_of_shared_locks(examined),
    )


def _opened_paths(samples: Sequence[ProcessSample]) -> Iterator[tuple[int, str]]:
    for process in samples:
        for thread in process.threads:
            if thread.wait == "fifo" and (path := waits.path_being_opened(process.pid, thread.tid)):
                yield thread.tid, path


def _outsiders(
    location: BuildLocation,
    members: Sequence[ProcessSample],
    locked_files: set[str],
    locks: Sequence[FileLock],
    sockets: Sequence[Socket],
    sampler: ProcessSampler,
    table: ProcessTable,
) -> list[ProcessSample]:
    """Processes outside the tree that hold what it waits on. One that feeds a pipe of the build is its own."""
    member_pids = {process.pid for process in members}
    waited_on = [one for process in members for thread in process.threads for one in process.waited_on(thread)]
    peers = {one.target: f"socket:[{one.peer}]" for one in sockets if one.peer}
    wanted = locked_files | {one.target for one in waited_on if one.is_pipe}
    wanted |= {peers[one.target] for one in waited_on if one.target in peers}
    holders = sockets_and_locks.holders(wanted, [pid for pid in table.readable() if pid not in member_pids])
    pids = {*holders, *(lock.pid for lock in locks if lock.pid)} - member_pids
    stats = [table.known[pid] for pid in sorted(pids)[:_MAX_EXAMINED] if pid in table.known]
    samples = sampler.with_details([make_sample(stat, processes.argv(stat), procfs.uptime()) for stat in stats])

    own_pipes = _pipes_made_in(members, location.is_eb)
    outsiders = []
    for sample, stat in zip(samples, stats):
        is_younger = location.root is not None and stat.start_ticks >= location.root.start_ticks
        is_stray = is_younger and any(one.target in own_pipes and one.writable for one in sample.descriptors)
        if is_stray:
            sampler.adopt(stat)
        outsiders.append(sample._replace(stray=is_stray))
    return outsiders


def _pipes_made_in(members: Sequence[ProcessSample], root_is_eb: bool) -> set[str]:
    """A pipe without a name can only be inherited, so whoever holds one of these descends from the build."""
    of_root = members[0].descriptors if members else ()
    from_outside = {one.target for one in of_root if not root_is_eb or one.fd <= 2 or one.writable}
    read = (one for process in members for one in process.descriptors if not one.writable)
    return {one.target for one in read if one.target.startswith("pipe:")} - from_outside


def _directories_in_use(
    samples: Sequence[ProcessSample], last_lines: Sequence[str], deepest: int
) -> Iterator[tuple[str, int, str]]:
    for process in reversed(samples):
        written = (os.path.dirname(one.target) for one in process.descriptors if one.is_file and one.writable)
        for path in dict.fromkeys(filter(None, (process.cwd, *written))):
            yield "working", process.pid, path
    for line in last_lines:
        if "space" in line or "quota" in line:
            yield from (("working", deepest, path) for path in _PATH.findall(line[:1000]))
