"""Find the builds that the targets name, or all of this user's, each with its process."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.background import BackgroundCall
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import public_name
from ebwatch.discovery.targets import Targets
from ebwatch.follow.location import BuildLocation, Launch, is_eb, is_in_other_group, locate_eb, open_logs, root_prefix
from ebwatch.slurm.time_left import job_of
from ebwatch.system import process_details, processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat

MAX_DIRECTORIES = 200  # without a process; the newest are listed
_TIMEOUT = 3.0
_EB_START_SECONDS = 30  # within which an eb is expected to open its log


class Discovery(NamedTuple):
    locations: list[BuildLocation]
    notes: tuple[str, ...]


class Finder:
    def __init__(
        self, targets: Targets, pids: Sequence[int] = (), job: str | None = None, launch: Launch | None = None
    ) -> None:
        """With `job`, only the builds of that Slurm job are found: a node can run several."""
        self._job = job
        self._targets = targets
        self.table = ProcessTable()
        self._roots = [_require_process(pid) for pid in ([launch.pid] if launch else pids)]
        self._launch = launch
        self._wanted_ebs: set[Stat] = set()
        self._roots_with_eb: set[int] = set()
        self._outer_directories: set[str] = set()  # in which an eb has made its own
        self._ebs: dict[tuple[int, int], BuildLocation | None] = {}
        self._not_eb: set[tuple[int, int, str]] = set()
        self._searched: dict[int, Stat] = {}
        self._locating: dict[int, BackgroundCall[BuildLocation | None]] = {}
        self._by_path: dict[str, BuildLocation] = {}

    def find(self, thorough: bool, unclaimed: Collection[str] = ()) -> Discovery:
        """`unclaimed` are the ids of logs that may have got a writer since they were last looked at."""
        # Files before processes: an eb that has made its directory is then sure to be seen.
        found = self._targets.expand()
        self.table.refresh(everything=thorough)
        all_ebs = self._find_ebs(found.directories)
        ebs = self._without_outer_ebs(all_ebs)
        if not self._targets.given and not self._roots:
            return Discovery(ebs, self._unlocated())
        locations = [self._place_of_pid(root, ebs) for root in self._roots]
        by_directory = {_real_path(eb.directory): eb for eb in ebs if eb.directory}
        self._outer_directories &= {_real_path(directory) for directory in found.directories}
        locations += [eb for eb in ebs if eb.directory and eb.prefix and self._targets.covers(eb.directory)]
        orphaned = []
        for directory in found.directories:
            eb = by_directory.get(_real_path(directory))
            nested = [one for path, one in by_directory.items() if os.path.dirname(path) == _real_path(directory)]
            if nested:  # as with --bwrap and --job
                self._outer_directories.add(_real_path(directory))
            if eb is not None or nested:
                locations += [eb] if eb else nested
            elif _real_path(directory) not in self._outer_directories:
                orphaned.append(directory)
        notes = [refusal[0].upper() + refusal[1:] for refusal in found.refusals[:3]]
        notes += [*map(blocked_note, found.blocked[:3]), *self._unlocated()]
        paths = list(dict.fromkeys([*orphaned, *found.files]))
        self._by_path = {path: location for path in paths if (location := self._by_path.get(path))}
        self._claim(
            [p for p in paths if p not in self._by_path or (thorough and self._by_path[p].id in unclaimed)], ebs
        )
        if self._job is not None:
            paths = [path for path in paths if self._is_in_job(self._by_path[path].root)]
            orphaned = []
        old = [path for path in orphaned if self._by_path[path].root is None]
        if len(old) > MAX_DIRECTORIES:
            notes.append(f"Only the newest {MAX_DIRECTORIES} of {len(old):,} old build directories are listed.")
            left_out = set(sorted(old, key=_modified)[:-MAX_DIRECTORIES])
            paths = [path for path in paths if path not in left_out]
        locations += [
            replace(self._by_path[path], matched_directly=found.directories.get(path, True)) for path in paths
        ]
        locations += [
            BuildLocation(public_name(path), None, path, is_reports=True) for path in dict.fromkeys(found.reports)
        ]
        # The inner eb of --bwrap may make its directory where no target looks.
        outer = [eb.root for eb in all_ebs if eb not in ebs and eb.root in self._wanted_ebs and eb.root]
        locations += [self._eb_below(root.pid, ebs) for root in outer]
        self._wanted_ebs = {
            *outer,
            *(location.root for location in locations if location and location.root and location.is_eb),
        }
        return Discovery([location for location in locations if location is not None], tuple(notes))

    def _find_ebs(self, directories: Collection[str]) -> list[BuildLocation]:
        known, not_eb, ebs = self.table.known, set(), {}
        if known is self._searched and all(self._ebs.values()):
            return list(filter(None, self._ebs.values()))
        self._searched = known
        for stat in known.values():
            identity = (stat.pid, stat.start_ticks)
            wanted = (*identity, stat.name) not in self._not_eb and (identity in self._ebs or self._is_wanted_eb(stat))
            if wanted is None:
                self._searched = {}
            elif not wanted:
                not_eb.add((*identity, stat.name))
            if not wanted:
                continue
            parent = procfs.stat(stat.ppid)
            if parent is None or not is_eb(parent):  # else a child between fork and exec
                ebs[identity] = self._ebs.get(identity) or self._locate(stat, directories)
        self._ebs, self._not_eb = ebs, not_eb
        self._locating = {pid: call for pid, call in self._locating.items() if call.pending}
        return [location for location in ebs.values() if location is not None]

    def _without_outer_ebs(self, ebs: list[BuildLocation]) -> list[BuildLocation]:
        """With --bwrap, eb closes its log and waits for an inner eb, which does the work."""
        pids = {eb.root.pid for eb in ebs if eb.root}
        if len(pids) < 2:
            return ebs
        return [
            eb
            for eb in ebs
            if eb.root and (open_logs(eb.root.pid) or pids.isdisjoint(self.table.descendants(eb.root.pid)))
        ]

    def _is_wanted_eb(self, stat: Stat) -> bool | None:
        """None if it has to be asked again."""
        found = is_eb(stat)
        if found is None:  # the table's state may be stale
            found = (now := procfs.stat(stat.pid)) is not None and now.alive and is_eb(now)
        if not found or self._job is None:
            return found
        return self._is_in_job(stat) or (None if processes.environment(stat.pid) is None else False)

    def _is_in_job(self, stat: Stat | None) -> bool:
        """A container may have cleaned the environment, which its parents still have."""
        while stat is not None and (job := job_of(processes.environment(stat.pid) or {})) is None:
            stat = procfs.stat(stat.ppid)
        return stat is not None and job == self._job

    def _locate(self, eb: Stat, directories: Collection[str]) -> BuildLocation | None:
        def locate() -> BuildLocation | None:
            location = locate_eb(eb, self.table, directories)
            if location is not None and location.directory:
                _real_path(location.directory)
            return location

        return self._locating.setdefault(eb.pid, BackgroundCall("locate-eb")).run(locate, _TIMEOUT)

    def _unlocated(self) -> tuple[str, ...]:
        notes = [blocked_note(path) for pid in self._locating for path in open_logs(pid)[:1]]
        for (pid, _), location in self._ebs.items():
            if location is None and is_in_other_group(pid):
                notes.append(f"The files of your eb with pid {pid} cannot be found. {processes.access_remedy(pid)}")
        return tuple(notes)

    def _eb_below(self, pid: int, ebs: Sequence[BuildLocation]) -> BuildLocation | None:
        family = {pid, *self.table.descendants(pid)}
        return next((eb for eb in ebs if eb.root is not None and eb.root.pid in family), None)

    def _place_of_pid(self, root: Stat, ebs: Sequence[BuildLocation]) -> BuildLocation | None:
        now = self.table.known.get(root.pid)
        if now is None or now.start_ticks != root.start_ticks:
            return None
        launch = self._launch
        is_eb_itself = is_eb(now) or "eb" in map(os.path.basename, processes.argv(now)[:2])
        if eb := self._eb_below(root.pid, ebs):
            if is_eb_itself or launch:
                self._roots_with_eb.add(root.pid)
            wrapper = root if is_eb_itself and eb.root and eb.root.pid != root.pid else None
            console = launch.console if launch and is_eb_itself else eb.console
            return replace(eb, by_pid=True, launched=launch is not None, wrapper=wrapper, console=console)
        if root.pid in self._roots_with_eb:  # its ending is that eb's
            return None
        starting = procfs.uptime() - root.start_ticks / procfs.TICKS_PER_SECOND < _EB_START_SECONDS
        if starting and (is_eb_itself or "eb" in map(os.path.basename, processes.argv(now))):
            return None
        stdout = process_details.descriptor(root.pid, 1)
        log = stdout.target if stdout and stdout.is_file and os.path.isfile(f"/proc/{root.pid}/fd/1") else None
        location = BuildLocation(f"pid-{root.pid}", None, log, root, prefix=root_prefix(root.pid), by_pid=True)
        if launch is None:
            return location
        if launch.console and log in (None, launch.console.path):
            location = replace(location, log=launch.console.path, log_start=launch.console.start)
        return replace(location, launched=True, console=launch.console)

    def _claim(self, paths: Sequence[str], ebs: Sequence[BuildLocation]) -> None:
        """Give each file or directory to the process that writes to it, if there is one."""
        writers = self._writers({_real_path(path): path for path in paths}) if paths else {}
        taken = {location.id: path for path, location in self._by_path.items()}
        for path in paths:
            root = writers.get(path)
            if root is not None and (eb := self._eb_below(root.pid, ebs)):
                self._by_path[path] = eb
            elif path in self._by_path:
                self._by_path[path] = replace(self._by_path[path], root=root)
            elif os.path.isdir(path):
                name = os.path.basename(path)
                short = name.startswith("eb-") and taken.setdefault(name, path) == path
                self._by_path[path] = BuildLocation(public_name(name if short else path), path, None, root)
            else:
                self._by_path[path] = BuildLocation(public_name(path), None, path, root)

    def _writers(self, paths: dict[str, str]) -> dict[str, Stat]:
        """The oldest writer of each. For `command | tee LOG`, that is the command."""
        known, writers = self.table.known, {}
        pids = sorted(self.table.readable(), key=lambda pid: (known[pid].start_ticks, pid))
        links = {pid: procfs.links(pid) for pid in pids}
        for pid, targets in links.items():
            for fd, target in targets.items():
                is_log = target.rpartition("/")[2].startswith("easybuild-")
                path = paths.get(target) or (paths.get(target.rpartition("/")[0]) if is_log else None)
                if path and path not in writers and (opened := process_details.descriptor(pid, fd)) and opened.writable:
                    stdin = targets.get(0, "") if known[pid].name in ("tee", "cat", "ts") else ""
                    feeders = (other for other in pids if stdin.startswith("pipe:") and links[other].get(1) == stdin)
                    writers[path] = known[next(feeders, pid)]
        return writers


def blocked_note(path: str) -> str:
    return f"Reading {path} does not return. Check that its file system is reachable."


@functools.lru_cache(maxsize=20_000)
def _real_path(path: str) -> str:
    """Remembered, so that a mount which dies later is not touched again."""
    return os.path.realpath(path)


def _require_process(pid: int) -> Stat:
    stat = procfs.stat(pid)
    if stat is not None:
        return stat
    if procfs.exists_unseen(pid):
        raise UsageError(
            f"process {pid} is hidden from you, as /proc is mounted with hidepid. Run ebwatch as its owner"
        )
    raise UsageError(
        f"there is no process {pid} on this node. Check the pid, or leave --pid out to find running builds"
    )


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0
