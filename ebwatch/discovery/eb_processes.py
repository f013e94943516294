"""Find the eb processes of this node, and the files of each."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ebwatch.base.acting_user import acting_as
from ebwatch.base.background import BackgroundCall
from ebwatch.base.regex import lazy_regex
from ebwatch.follow.directory import MAIN_LOG, head, list_logs
from ebwatch.follow.location import BuildLocation, blocked_note, console_file, is_eb, named_pids, open_logs, root_prefix
from ebwatch.follow.owner import owner_of_process
from ebwatch.system import processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat
from ebwatch.system.slurm_client import job_of

_TIMEOUT = 3.0
_TEMPORARY_DIRECTORY = lazy_regex(rb" INFO Using (.{1,4096}) as temporary directory\n")


class EbProcesses:
    """Looks at each process only until it is known to be an eb or not."""

    def __init__(self, table: ProcessTable, job: str | None) -> None:
        self._table, self._job = table, job
        self._ebs: dict[tuple[int, int], BuildLocation | None] = {}  # by pid and start; None until it has a log
        self._others: set[tuple[int, int, str]] = set()  # with the name, which changes if one becomes another program
        self._searched: dict[int, Stat] | None = None  # the table's processes, if all of them were told apart
        self._calls: dict[int, BackgroundCall[BuildLocation | None]] = {}

    def find(self, known_directories: Collection[str]) -> list[BuildLocation]:
        if self._table.known is not self._searched or not all(self._ebs.values()):
            self._search(known_directories)
        return list(filter(None, self._ebs.values()))

    def notes(self) -> list[str]:
        """On those whose files were not found."""
        notes = [blocked_note(path) for pid in self._calls for path in open_logs(pid)[:1]]
        for (pid, _), location in self._ebs.items():
            if location is None and _is_in_other_group(pid):
                notes.append(f"The files of your eb with pid {pid} cannot be found. {processes.access_remedy(pid)}")
        return notes

    def _search(self, known_directories: Collection[str]) -> None:
        known, others, ebs = self._table.known, set(), {}
        self._searched = known
        for stat in known.values():
            identity = (stat.pid, stat.start_ticks)
            if (*identity, stat.name) in self._others:
                wanted: bool | None = False
            else:
                wanted = identity in self._ebs or self._is_wanted(stat)
            if wanted is None:
                self._searched = None
            elif not wanted:
                others.add((*identity, stat.name))
            elif not _is_fork_of_eb(stat):
                ebs[identity] = self._ebs.get(identity) or self._locate(stat, known_directories)
        self._ebs, self._others = ebs, others
        self._calls = {pid: call for pid, call in self._calls.items() if call.pending}

    def _is_wanted(self, stat: Stat) -> bool | None:
        """None if it has to be asked again."""
        found = is_eb(stat)
        if found is None:  # the table's state may be stale
            now = procfs.stat(stat.pid)
            found = is_eb(now) if now is not None and now.alive else False
        if not found or self._job is None:
            return found
        if is_in_job(stat, self._job):
            return True
        return None if processes.environment(stat.pid) is None else False

    def _locate(self, eb: Stat, known_directories: Collection[str]) -> BuildLocation | None:
        def locate() -> BuildLocation | None:
            owner, prefix = owner_of_process(eb.pid), root_prefix(eb.pid)
            with acting_as(owner):
                location = _locate_by_open_logs(eb, prefix, self._table, known_directories)
            if location is not None and location.directory:
                real_path(location.directory)  # it may block, so it is worked out in this thread and remembered
            return location and replace(location, owner=owner)

        return self._calls.setdefault(eb.pid, BackgroundCall("locate-eb")).run(locate, _TIMEOUT)


def _is_fork_of_eb(stat: Stat) -> bool:
    """Between fork and exec, a command of eb still looks like eb."""
    parent = procfs.stat(stat.ppid)
    return parent is not None and bool(is_eb(parent))


def eb_below(pid: int, ebs: Sequence[BuildLocation], table: ProcessTable) -> BuildLocation | None:
    """That process itself, or one of its descendants."""
    family = {pid, *table.descendants(pid)}
    return next((eb for eb in ebs if eb.root is not None and eb.root.pid in family), None)


def is_outer(eb: BuildLocation, ebs: Sequence[BuildLocation], table: ProcessTable) -> bool:
    """With --bwrap, eb closes its log and waits for an inner eb, which does the work."""
    others = [one for one in ebs if one is not eb]
    return bool(others and eb.root and not open_logs(eb.root.pid) and eb_below(eb.root.pid, others, table))


def is_in_job(stat: Stat | None, job: str) -> bool:
    """A container may have cleaned the environment, which its parents still have."""
    while stat is not None and (own_job := job_of(processes.environment(stat.pid) or {})) is None:
        stat = procfs.stat(stat.ppid)
    return stat is not None and own_job == job


@functools.lru_cache(maxsize=20_000)
def real_path(path: str) -> str:
    """Remembered, so that a mount which dies later is not touched again."""
    return os.path.realpath(path)


def _locate_by_open_logs(
    eb: Stat, prefix: str, table: ProcessTable, known_directories: Collection[str]
) -> BuildLocation | None:
    """None until it has opened a log."""
    logs = open_logs(eb.pid)
    if not logs:
        return _locate_by_files(eb, known_directories) if _is_in_other_group(eb.pid) else None
    main_log = next((path for path in logs if MAIN_LOG.match(os.path.basename(path))), None)
    named = _TEMPORARY_DIRECTORY.search(head(prefix + main_log)) if main_log else None
    directory = next((os.path.dirname(path) for path in logs if _is_temporary(os.path.dirname(path))), None)
    if directory is None and named:
        directory = os.fsdecode(named[1])
    if directory is None:  # with --tmp-logdir and --logtostdout, only its children know
        values = ((processes.environment(pid) or {}).get("TMPDIR", "") for pid in table.descendants(eb.pid))
        directory = next(filter(_is_temporary, values), None)
    if directory is None and main_log:
        return None
    name = os.path.basename(directory) if directory else f"pid-{eb.pid}"
    return BuildLocation(name, directory, main_log, eb, is_eb=True, prefix=prefix, console=console_file(eb.pid))


def _is_in_other_group(pid: int) -> bool:
    """The kernel compares the group too before it shows a process's files, even to its own user."""
    is_own_but_hidden = procfs.hides_its_files(pid) and procfs.owner(pid) == os.geteuid()
    return is_own_but_hidden and processes.group_id(pid) not in (None, os.getegid())


def _locate_by_files(eb: Stat, known_directories: Collection[str]) -> BuildLocation | None:
    words = [part for word in processes.argv(eb) for part in word.split("=", 1)]
    options = [value for option, value in zip(words, words[1:]) if option == "--tmpdir"]
    parents = filter(None, (*options, os.environ.get("EASYBUILD_TMPDIR"), os.environ.get("TMPDIR"), "/tmp"))
    nearby = [path for parent in parents for path in glob.glob(f"{glob.escape(parent)}/eb-*")]
    for outer in (*known_directories, *nearby):
        for directory in (*glob.glob(f"{glob.escape(outer)}/eb-*"), outer):
            logs = list_logs(directory, MAIN_LOG)
            if logs and eb.pid in named_pids(directory) and logs[-1].modified >= procfs.start_time(eb) - 1:
                return BuildLocation(os.path.basename(directory), directory, logs[-1].path, eb, is_eb=True)
    return None


def _is_temporary(path: str) -> bool:
    return re.fullmatch(r"eb-[A-Za-z0-9_]{6,8}", os.path.basename(path)) is not None
