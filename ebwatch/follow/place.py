"""Where a build is: its files and its process."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from ebwatch.follow.directory import ANY_LOG, MAIN_LOG, head
from ebwatch.system import closer, processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat

_TEMPORARY_DIRECTORY = re.compile(rb" INFO Using (.{1,4096}) as temporary directory\n")


@dataclass(frozen=True)
class Place:
    id: str
    directory: str | None = None  # eb's temporary one; like `log`, as the build's own processes name it
    log: str | None = None  # the main log, or a file that is followed alone
    root: Stat | None = None
    is_eb: bool = False
    prefix: str = ""  # what leads from ebwatch's view of the file system into the build's
    named: bool = True  # a target matched it as written, and not just by its directory
    by_pid: bool = False
    is_reports: bool = False  # `log` is a JUnit report or a folder of them

    def reach(self, path: str) -> str:
        """The plain path wherever it is the same file, since that outlives the process."""
        if self.prefix:
            try:
                return path if os.path.samefile(self.prefix + path, path) else self.prefix + path
            except OSError:
                return self.prefix + path if os.path.exists(self.prefix) else path
        return path


def is_eb(stat: Stat) -> bool | None:
    """None while it cannot be told, since a process that waits for a disk or is just starting shows no arguments."""
    if "python" not in stat.name and not stat.name.startswith("eb"):
        return False
    argv = processes.argv(stat)[:6]
    if argv == (f"[{stat.name}]",):
        logs = (fd for fd, target in procfs.links(stat.pid).items() if MAIN_LOG.match(os.path.basename(target)))
        return any((log := closer.descriptor(stat.pid, fd)) and log.writable for fd in logs) or None
    return any(word == "easybuild.main" or word.endswith("/easybuild/main.py") for word in argv[1:])


def open_logs(pid: int) -> list[str]:
    return [target for target in procfs.links(pid).values() if ANY_LOG.match(os.path.basename(target))]


def root_prefix(pid: int) -> str:
    same_mounts = procfs.link(f"/proc/{pid}/ns/mnt") in (None, procfs.link("/proc/self/ns/mnt"))
    return "" if same_mounts and procfs.link(f"/proc/{pid}/root") in (None, "/") else f"/proc/{pid}/root"


def locate_eb(eb: Stat, table: ProcessTable) -> Place | None:
    """None until it has opened a log."""
    logs, prefix = open_logs(eb.pid), root_prefix(eb.pid)
    if not logs:
        return None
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
    return Place(os.path.basename(directory) if directory else f"pid-{eb.pid}", directory, main_log, eb, True, prefix)


def _is_temporary(path: str) -> bool:
    return re.fullmatch(r"eb-[a-z0-9_]{6,8}", os.path.basename(path)) is not None
