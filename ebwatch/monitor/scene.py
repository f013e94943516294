"""Gather all that a diagnosis may use. It is thorough and slow, so it is done only in a stall."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from ebwatch.errand import Errand
from ebwatch.follow.place import Place
from ebwatch.follow.reading import Reading
from ebwatch.monitor.lanes import Lane
from ebwatch.monitor.resources import Resources
from ebwatch.monitor.vitals import Vitals
from ebwatch.samples import Descriptor, ProcessSample, Scene
from ebwatch.system import mounts, peers, processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import make_sample

_MAX_EXAMINED = 200
_OOM_LEAD_SECONDS = 60  # a process may go on printing for a while after its partner was killed
_PATH = re.compile(r"(?<![\w/])/[\w./+-]{2,300}")


class SceneBuilder:
    def __init__(self, place: Place, vitals: Vitals, resources: Resources) -> None:
        self._place, self._vitals, self._resources = place, vitals, resources
        self._file_errand: Errand[tuple[dict[int, tuple[Descriptor, ...]], float | None]] = Errand()

    def build(self, lane: Lane, reading: Reading, table: ProcessTable, now: float, wall: float, within: float) -> Scene:
        vitals, resources, activity = self._vitals, self._resources, lane.clock.activity
        assert activity is not None
        table.refresh(everything=True)
        resources.read_cgroups(now)
        vitals.look_closer(vitals.processes)
        stuck, package = list(lane.processes), reading.session.package
        examined = stuck[-_MAX_EXAMINED:]
        identified, lock_time = self._file_errand.run(
            lambda: self._touch_files(examined, package.awaited_lock), 1.0
        ) or ({}, None)
        for process in examined:
            process.descriptors = identified.get(process.pid, process.descriptors)
        locks = tuple(
            peers.file_locks({one.inode for process in examined for one in process.descriptors if one.is_file})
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
        output = lane.part.output if lane.part else reading.output
        silent_for, group = lane.clock.silent_for(now), resources.cgroup_of(leaf)
        runners = [one for one in examined if any(thread.wait == "running" for thread in one.threads)]
        return Scene(
            root=vitals.root.pid,
            root_is_eb=self._place.is_eb,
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
            sockets=tuple(peers.sockets(leaf, inodes)),
            disks=resources.disks(package, list(_places_in_use(examined, output.lines[-3:], leaf))[:40]),
            mounts={
                mount.point: mount.kind
                for pid in (leaf, *[one.pid for one in examined if one.state == "D"][:3])
                for mount in mounts.mounts(pid)
            },
            cgroup=group,
            oom_kills_seen=sum(time >= now - silent_for - _OOM_LEAD_SECONDS for time in resources.oom_kill_times),
            oom_kills_undated=resources.undated_oom_kills,
            last_lines=output.lines[-20:] if (lane.part or reading.text_is_live) and not output.is_earlier else (),
            unfinished_line=output.unfinished,
            awaited_lock=package.awaited_lock,
            awaited_lock_age=None if lock_time is None else max(0.0, wall - lock_time),
        )

    def _touch_files(
        self, samples: Sequence[ProcessSample], lock: str | None
    ) -> tuple[dict[int, tuple[Descriptor, ...]], float | None]:
        lock_time = None
        with contextlib.suppress(OSError):
            lock_time = os.stat(self._place.reach(lock)).st_mtime if lock else None
        return {process.pid: peers.identify_files(process) for process in samples}, lock_time

    def _outsiders(self, files: set[str], lock_holders: list[int], table: ProcessTable) -> list[ProcessSample]:
        """Processes outside the tree that hold what it waits on. One that prints to eb's pipe is the build's own."""
        vitals = self._vitals
        waited_on = [
            one for process in vitals.processes for thread in process.threads for one in process.waited_on(thread)
        ]
        members = {process.pid for process in vitals.processes}
        candidates = [pid for pid in table.readable() if pid not in members]
        pids = {
            *peers.holders(files | {one.target for one in waited_on if one.is_pipe}, candidates),
            *lock_holders,
        } - members
        stats = [table.known[pid] for pid in sorted(pids)[:_MAX_EXAMINED] if pid in table.known]
        samples = [make_sample(stat, processes.argv(stat), procfs.uptime()) for stat in stats]
        vitals.look_closer(samples)
        eb = [process for process in vitals.processes[:1] if self._place.is_eb]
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
