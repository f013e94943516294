"""The builds of the processes that --pid names, or that `ebwatch run` has started."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base.errors import UsageError
from ebwatch.discovery.eb_processes import eb_below
from ebwatch.follow.location import BuildLocation, ConsoleFile, Launch, is_eb, root_prefix
from ebwatch.follow.owner import owner_of_process
from ebwatch.system import process_details, processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat

_EB_START_SECONDS = 30  # within which an eb is expected to open its log


class PidTarget:
    """It stands for the eb below the process if there is one, and else for the process itself."""

    def __init__(self, pid: int, launch: Launch | None = None) -> None:
        self._root, self._launch = _require_process(pid), launch
        self._ends_with_an_eb = False  # once that eb has gone, the process is not listed in its place
        self.awaits_eb = False  # at the last search, its eb was still starting

    def locate(self, ebs: Sequence[BuildLocation], table: ProcessTable) -> BuildLocation | None:
        root, launch = self._root, self._launch
        self.awaits_eb = False
        now = table.known.get(root.pid)
        if now is None or now.start_ticks != root.start_ticks:
            return None
        words = list(map(os.path.basename, processes.argv(now)))
        is_eb_itself = bool(is_eb(now)) or "eb" in words[:2] or "easybuild.main" in words  # `now` may be out of date
        if eb := eb_below(root.pid, ebs, table):
            if is_eb_itself or launch is not None:
                self._ends_with_an_eb = True
            wrapper = root if is_eb_itself and eb.root and eb.root.pid != root.pid else None
            if launch and is_eb_itself:
                eb = replace(eb, console=launch.console, stdout=launch.stdout)
            return replace(eb, by_pid=True, launched=launch is not None, wrapper=wrapper)
        if self._ends_with_an_eb:
            return None
        # For a moment, a process that starts another program shows no arguments.
        is_changing = len(words) == 1 and words[0].startswith("[")
        may_become_eb = is_eb_itself or "eb" in words or (is_changing and procfs.is_running(root))
        if may_become_eb and procfs.age(root) < _EB_START_SECONDS:
            self.awaits_eb = True
            return None
        return self._without_eb()

    def _without_eb(self) -> BuildLocation:
        root, launch = self._root, self._launch
        stdout = process_details.descriptor(root.pid, 1)
        log = stdout.target if stdout and stdout.is_file and os.path.isfile(f"/proc/{root.pid}/fd/1") else None
        location = BuildLocation(f"pid-{root.pid}", None, log, root, prefix=root_prefix(root.pid), by_pid=True)
        if launch is None:
            return replace(location, owner=owner_of_process(root.pid))
        if given := _given_file(launch, log):
            location = replace(location, log=given.path, log_start=given.start, stdout=launch.stdout)
        elif log is not None:  # the command has chosen it
            location = replace(location, owner=owner_of_process(root.pid))
        return replace(location, launched=True, console=launch.console, easyconfigs=launch.easyconfigs)


def _given_file(launch: Launch, stdout_path: str | None) -> ConsoleFile | None:
    """Which of the files that the command was started with is its log. One that has exited shows no stdout."""
    if stdout_path is not None:
        return next((one for one in (launch.stdout, launch.console) if one and one.path == stdout_path), None)
    if launch.stdout and launch.stdout.has_grown:
        return launch.stdout
    return launch.console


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
