"""Find the builds that the targets name, or all of this user's, each with its process."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.acting_user import User
from ebwatch.base.sanitize import public_name
from ebwatch.discovery.eb_processes import EbProcesses, eb_below, is_in_job, is_outer, real_path
from ebwatch.discovery.pid_targets import PidTarget
from ebwatch.discovery.targets import Expansion, Targets
from ebwatch.follow.location import BuildLocation, Launch, blocked_note
from ebwatch.system import process_details, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat

MAX_DIRECTORIES = 200  # without a process; the newest are listed


class Discovery(NamedTuple):
    """The builds that were found, and what got in the way."""

    locations: list[BuildLocation]
    notes: tuple[str, ...]
    is_denied: bool = False
    awaits_eb: bool = False  # one is starting, and may fail and exit before the next regular search


class Finder:
    """Matches the targets with the processes of this node."""

    def __init__(
        self, targets: Targets, pids: Sequence[int] = (), job: str | None = None, launch: Launch | None = None
    ) -> None:
        """With `job`, only the builds of that Slurm job are found: a node can run several."""
        self.table = ProcessTable()
        self._targets, self._job = targets, job
        self._pid_targets = [PidTarget(launch.pid, launch)] if launch else list(map(PidTarget, pids))
        self._eb_processes = EbProcesses(self.table, job)
        self._wanted_ebs: set[Stat] = set()
        self._outer_ebs: set[Stat | None] = set()  # remembered, because each outlives its inner eb for a moment
        self._outer_directories: set[str] = set()  # in which an eb has made its own
        self._by_path: dict[str, BuildLocation] = {}  # the files, and the directories that no eb has

    def find(self, thorough: bool, unclaimed: Collection[str] = ()) -> Discovery:
        """`unclaimed` are the ids of logs that may have got a writer since they were last looked at."""
        # Files before processes: an eb that has made its directory is then sure to be seen.
        found = self._targets.expand()
        self.table.refresh(everything=thorough)
        all_ebs = self._eb_processes.find(found.directories)
        self._outer_ebs = {eb.root for eb in all_ebs if eb.root in self._outer_ebs or is_outer(eb, all_ebs, self.table)}
        ebs = [eb for eb in all_ebs if eb.root not in self._outer_ebs]
        notes = [refusal.text[0].upper() + refusal.text[1:] for refusal in found.refusals[:3]]
        notes += [*map(blocked_note, found.blocked[:3]), *self._eb_processes.notes()]
        if not self._targets.given and not self._pid_targets:
            return Discovery(ebs, tuple(notes))

        locations = list(filter(None, (target.locate(ebs, self.table) for target in self._pid_targets)))
        locations += [eb for eb in ebs if eb.directory and eb.prefix and self._targets.covers(eb.directory)]
        with_eb, without_eb = self._match_directories(found.directories, ebs)
        by_path, old_count = self._locate_paths(found, without_eb, ebs, unclaimed if thorough else ())
        if old_count > MAX_DIRECTORIES:
            notes.append(f"Only the newest {MAX_DIRECTORIES} of {old_count:,} old build directories are listed.")
        locations += [*with_eb, *by_path]
        locations += [
            BuildLocation(public_name(one), log=one, is_reports=True, owner=found.owners.get(one))
            for one in dict.fromkeys(found.reports)
        ]
        # The inner eb of --bwrap may make its directory where no target looks.
        outer = [eb.root for eb in all_ebs if eb.root and eb.root in self._wanted_ebs and eb not in ebs]
        locations += filter(None, (eb_below(root.pid, ebs, self.table) for root in outer))
        self._wanted_ebs &= {eb.root for eb in all_ebs}
        self._wanted_ebs |= {one.root for one in locations if one.root and one.is_eb}
        is_denied = any(refusal.is_denied for refusal in found.refusals)
        return Discovery(locations, tuple(notes), is_denied, any(target.awaits_eb for target in self._pid_targets))

    def _match_directories(
        self, directories: Collection[str], ebs: Sequence[BuildLocation]
    ) -> tuple[list[BuildLocation], list[str]]:
        """The ebs that work in these directories, and the directories that have none."""
        by_directory = {real_path(eb.directory): eb for eb in ebs if eb.directory}
        self._outer_directories &= set(map(real_path, directories))
        with_eb, without_eb = [], []
        for directory in directories:
            real = real_path(directory)
            if real in by_directory:
                with_eb.append(by_directory[real])
            elif nested := [eb for path, eb in by_directory.items() if os.path.dirname(path) == real]:
                self._outer_directories.add(real)
                with_eb += nested
            elif real not in self._outer_directories:
                without_eb.append(directory)
        return with_eb, without_eb

    def _locate_paths(
        self, found: Expansion, directories: Sequence[str], ebs: Sequence[BuildLocation], unclaimed: Collection[str]
    ) -> tuple[list[BuildLocation], int]:
        """The builds of the files and of these directories, and how many of the directories are old ones."""
        paths = list(dict.fromkeys([*directories, *found.files]))
        self._by_path = {path: self._by_path[path] for path in paths if path in self._by_path}
        new = [path for path in paths if path not in self._by_path or self._by_path[path].id in unclaimed]
        self._claim(new, ebs, found.owners)
        old = []
        if self._job is not None:
            paths = [path for path in paths if is_in_job(self._by_path[path].root, self._job)]
        else:
            old = [path for path in directories if self._by_path[path].root is None]
        if len(old) > MAX_DIRECTORIES:
            left_out = set(sorted(old, key=_modified)[:-MAX_DIRECTORIES])
            paths = [path for path in paths if path not in left_out]
        locations = [replace(self._by_path[one], matched_directly=found.directories.get(one, True)) for one in paths]
        return locations, len(old)

    def _claim(self, paths: Sequence[str], ebs: Sequence[BuildLocation], owners: Mapping[str, User | None]) -> None:
        """Give each file or directory to the process that writes to it, if there is one."""
        writers = self._writers({real_path(path): path for path in paths}) if paths else {}
        taken = {location.id: path for path, location in self._by_path.items()}
        for path in paths:
            root, owner = writers.get(path), owners.get(path)
            if root is not None and (eb := eb_below(root.pid, ebs, self.table)):
                self._by_path[path] = eb
            elif path in self._by_path:
                self._by_path[path] = replace(self._by_path[path], root=root)
            elif os.path.isdir(path):
                name = os.path.basename(path)
                is_unique = name.startswith("eb-") and taken.setdefault(name, path) == path
                build_id = public_name(name if is_unique else path)
                self._by_path[path] = BuildLocation(build_id, directory=path, root=root, owner=owner)
            else:
                self._by_path[path] = BuildLocation(public_name(path), log=path, root=root, owner=owner)

    def _writers(self, paths: dict[str, str]) -> dict[str, Stat]:
        """The oldest writer of each. For `command | tee LOG`, that is the command."""
        known, writers = self.table.known, {}
        pids = sorted(self.table.readable(), key=lambda pid: (known[pid].start_ticks, pid))
        links = {pid: procfs.links(pid) for pid in pids}
        for pid, targets in links.items():
            for fd, target in targets.items():
                directory, _, name = target.rpartition("/")
                path = paths.get(target)
                if path is None and name.startswith("easybuild-"):
                    path = paths.get(directory)
                if path and path not in writers and (opened := process_details.descriptor(pid, fd)) and opened.writable:
                    writers[path] = known[_source_of_text(known[pid], links)]
        return writers


def _source_of_text(writer: Stat, links: Mapping[int, Mapping[int, str]]) -> int:
    """The pid of the writer, or of the process whose output it only passes on."""
    stdin = links[writer.pid].get(0, "")
    if writer.name not in ("tee", "cat", "ts") or not stdin.startswith("pipe:"):
        return writer.pid
    return next((pid for pid, targets in links.items() if targets.get(1) == stdin), writer.pid)


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0
