"""Gather all that a diagnosis may use. It is thorough and slow, so it is done only in a stall."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.resources import Resources
from ebwatch.monitor.stall_timers import StallTimer
from ebwatch.samples import Descriptor, ProcessSample, StallFacts
from ebwatch.system import mounts, processes, procfs, sockets_and_locks
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import make_sample

_MAX_EXAMINED = 200
_OOM_LEAD_SECONDS = 60  # a process may go on printing for a while after its partner was killed
_PATH = re.compile(r"(?<![\w/])/[\w./+-]{2,300}")


class SceneBuilder:
    def __init__(self, location: BuildLocation, vitals: ProcessSampler, resources: Resources) -> None:
        self._location, self._vitals, self._resources = location, vitals, resources
        self._file_call: BackgroundCall[tuple[dict[int, tuple[Descriptor, ...]], float | None]] = BackgroundCall(
            "read-open-files"
        )

    def build(
        self, lane: StallTimer, log_state: LogState, table: ProcessTable, now: float, wall: float, within: float
    ) -> StallFacts:
        vitals, resources, activity = self._vitals, self._resources, lane.clock.activity
        assert activity is not None
        table.refresh(everything=True)
        resources.read_cgroups(now)
        vitals.read_details(vitals.processes)
        stuck, package = list(lane.processes), log_state.session.package
        examined = stuck[-_MAX_EXAMINED:]
        identified, lock_time = self._file_call.run(lambda: self._touch_files(examined, package.awaited_lock), 1.0) or (
            {},
            None,
        )
        for process in examined:
            process.descriptors = identified.get(process.pid, process.descriptors)
        locks = tuple(
            sockets_and_locks.file_locks(
                {one.inode for process in examined for one in process.descriptors if one.is_file}
            )
        )
        locked = {lock.inode for lock in locks}
        shared = {
            one.target for process in examined for one in process.descriptors if one.is_file and one.inode in locked
        }
        outsiders = self._outsiders(shared, [lock.pid for lock in locks if lock.pid], table)
        strays = [one for one in outsiders if one.stray and lane.part is None]
        in_lane = {process.pid for process in (*stuck, *strays)}
        inodes = {int(one.target[8:-1]) for process in examined for one in process.descriptors if one.is_socket}
        leaf = examined[-1].pid if examined else vitals.root.pid
        output = lane.part.output if lane.part else log_state.output
        silent_for, group = lane.clock.silent_for(now), resources.cgroup_of(leaf)
        runners = [one for one in examined if any(thread.wait == "running" for thread in one.threads)]
        return StallFacts(
            root=vitals.root.pid,
            root_is_eb=self._location.is_eb,
            processes=(*stuck, *strays),
            others=tuple(one for one in (*vitals.processes, *outsiders) if one.pid not in in_lane),
            activity=activity.kind(within),
            silent_for=silent_for,
            awake=activity.awake(within),
            steady=(*activity.steady, *(one.pid for one in strays)),
            cpu=activity.cpu,
            cpus=min(
                filter(None, (processes.allowed_cpus([one.pid for one in runners]), group.cpu_quota)), default=None
            ),
            limits={
                str(one.pid): resources.limits_of(one.pid, table) for one in (*examined, *strays) if one.state != "Z"
            },
            privileged=tuple(one.pid for one in examined if procfs.owner(one.pid) == 0),
            locks=locks,
            sockets=tuple(sockets_and_locks.sockets(leaf, inodes)),
            disks=resources.disks(package, list(_places_in_use(examined, output.lines[-3:], leaf))[:40]),
            mounts={
                mount.point: mount.kind
                for pid in (leaf, *[one.pid for one in examined if one.state == "D"][:3])
                for mount in mounts.mounts(pid)
            },
            cgroup=group,
            oom_kills_seen=sum(time >= now - silent_for - _OOM_LEAD_SECONDS for time in resources.oom_kill_times),
            oom_kills_undated=resources.undated_oom_kills,
            last_lines=output.lines[-20:] if (lane.part or log_state.text_is_live) and not output.is_earlier else (),
            unfinished_line=output.unfinished,
            awaited_lock=package.awaited_lock,
            awaited_lock_age=None if lock_time is None else max(0.0, wall - lock_time),
        )

    def _touch_files(
        self, samples: Sequence[ProcessSample], lock: str | None
    ) -> tuple[dict[int, tuple[Descriptor, ...]], float | None]:
        lock_time = None
        with contextlib.suppress(OSError):
            lock_time = os.stat(self._location.host_path(lock)).st_mtime if lock else None
        return {process.pid: sockets_and_locks.identify_files(process) for process in samples}, lock_time

    def _outsiders(self, files: set[str], lock_holders: list[int], table: ProcessTable) -> list[ProcessSample]:
        """Processes outside the tree that hold what it waits on. One that prints to eb's pipe is the build's own."""
        vitals = self._vitals
        waited_on = [
            one for process in vitals.processes for thread in process.threads for one in process.waited_on(thread)
        ]
        members = {process.pid for process in vitals.processes}
        candidates = [pid for pid in table.readable() if pid not in members]
        pids = {
            *sockets_and_locks.holders(files | {one.target for one in waited_on if one.is_pipe}, candidates),
            *lock_holders,
        } - members
        stats = [table.known[pid] for pid in sorted(pids)[:_MAX_EXAMINED] if pid in table.known]
        samples = [make_sample(stat, processes.argv(stat), procfs.uptime()) for stat in stats]
        vitals.read_details(samples)
        eb = [process for process in vitals.processes[:1] if self._location.is_eb]
        output = {
            one.target
            for process in eb
            for one in process.descriptors
            if one.is_pipe and one.fd > 2 and not one.writable
        }
        for sample, stat in zip(samples, stats):
            sample.stray = stat.start_ticks >= vitals.root.start_ticks and any(
                one.target in output and one.writable for one in sample.descriptors
            )
            if sample.stray:
                vitals.tree.adopt([stat])
        return samples


def _places_in_use(
    samples: Sequence[ProcessSample], last_lines: Sequence[str], leaf: int
) -> Iterator[tuple[str, int, str]]:
    for process in reversed(samples):
        written = (os.path.dirname(one.target) for one in process.descriptors if one.is_file and one.writable)
        for path in dict.fromkeys(filter(None, (process.cwd, *written))):
            yield "working", process.pid, path
    for line in last_lines:
        if "space" in line or "quota" in line:
            yield from (("working", leaf, path) for path in _PATH.findall(line[:1000]))
