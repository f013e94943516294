"""Where a build is: its files and its process."""

from __future__ import annotations

import contextlib
import glob
import os
import stat as file_modes
from dataclasses import dataclass

from ebwatch.base.acting_user import User
from ebwatch.follow.directory import ANY_LOG, MAIN_LOG
from ebwatch.system import process_details, processes, procfs
from ebwatch.system.procfs import Stat


@dataclass(frozen=True)
class ConsoleFile:
    """The regular file that eb's stderr or stdout goes to. What lies before `start` may be another run's."""

    path: str
    start: int
    inode: int

    @property
    def has_grown(self) -> bool:
        with contextlib.suppress(OSError):
            status = os.stat(self.path)
            return status.st_ino == self.inode and status.st_size > self.start
        return False


@dataclass(frozen=True)
class Launch:
    """The command that `ebwatch run` has started."""

    pid: int
    console: ConsoleFile | None = None
    easyconfigs: tuple[str, ...] = ()  # among its arguments
    stdout: ConsoleFile | None = None  # `console` is its stderr


@dataclass(frozen=True)
class BuildLocation:
    """The files and the process of one build."""

    id: str
    directory: str | None = None  # eb's temporary one; like `log`, as the build's own processes name it
    log: str | None = None  # the main log, or a file that is followed alone
    root: Stat | None = None
    is_eb: bool = False
    prefix: str = ""  # what leads from ebwatch's view of the file system into the build's
    matched_directly: bool = True  # a target matched it as written, and not just by its directory
    by_pid: bool = False
    is_reports: bool = False  # `log` is a JUnit report or a folder of them
    launched: bool = False  # by this ebwatch, which must therefore report how it ended
    wrapper: Stat | None = None  # a process above eb that exits with eb's status
    console: ConsoleFile | None = None
    log_start: int = 0
    easyconfigs: tuple[str, ...] = ()  # that it was launched with, for an eb that fails before it has a log
    owner: User | None = None  # with whose rights root reads its files
    stdout: ConsoleFile | None = None  # of the launched command, which stands in for a log that was gone too soon

    def host_path(self, path: str) -> str:
        """The plain path wherever it is the same file, since that outlives the process."""
        if not self.prefix:
            return path
        prefixed = self.prefix + path
        try:
            return path if os.path.samefile(prefixed, path) else prefixed
        except OSError:
            return prefixed if os.path.exists(self.prefix) else path


def is_eb(stat: Stat) -> bool | None:
    """None while it cannot be told, since a process that waits for a disk or is just starting shows no arguments."""
    if "python" not in stat.name and not stat.name.startswith("eb"):
        return False
    argv = processes.argv(stat)[:6]
    if argv == (f"[{stat.name}]",):
        return True if _writes_a_main_log(stat.pid) else None
    return any(word == "easybuild.main" or word.endswith("/easybuild/main.py") for word in argv[1:])


def _writes_a_main_log(pid: int) -> bool:
    fds = (fd for fd, target in procfs.links(pid).items() if MAIN_LOG.match(os.path.basename(target)))
    descriptors = (process_details.descriptor(pid, fd) for fd in fds)
    return any(descriptor and descriptor.writable for descriptor in descriptors)


def open_logs(pid: int) -> list[str]:
    return [target for target in procfs.links(pid).values() if ANY_LOG.match(os.path.basename(target))]


def root_prefix(pid: int) -> str:
    same_mounts = procfs.link(f"/proc/{pid}/ns/mnt") in (None, procfs.link("/proc/self/ns/mnt"))
    return "" if same_mounts and procfs.link(f"/proc/{pid}/root") in (None, "/") else f"/proc/{pid}/root"


def console_file(pid: int, fd: int = 2) -> ConsoleFile | None:
    link = f"/proc/{pid}/fd/{fd}"
    with contextlib.suppress(OSError):
        status = os.stat(link)
        if file_modes.S_ISREG(status.st_mode):
            return ConsoleFile(os.readlink(link), status.st_size, status.st_ino)
    return None


def named_pids(directory: str) -> list[int]:
    """While it builds, eb keeps a folder `reprod_TIME_PID` in its directory, or in that of an easystack's entry."""
    root = glob.escape(directory)
    paths = [*glob.glob(f"{root}/reprod_*"), *glob.glob(f"{root}/eb-*/reprod_*")]
    return [int(pid) for path in paths if (pid := path.rpartition("_")[2]).isdecimal()]


def blocked_note(path: str) -> str:
    return f"Reading {path} does not return. Check that its file system is reachable."
