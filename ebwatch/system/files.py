"""The files that silent processes may change. These calls can block on a dead mount, so they run in the background."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ebwatch.samples import ProcessSample
from ebwatch.system import procfs

_MAX_FILES = 400
_MAX_ENTRIES = 100_000
_MAX_DEPTH = 3
_SHARED_DIRECTORIES = ("/", "/tmp", "/var/tmp", "/dev/shm")


class FoundFile(NamedTuple):
    """A file or directory, and the process by which it was found."""

    path: str  # by which ebwatch reaches it
    name: str  # by which the process knows it
    pid: int
    status: os.stat_result

    @property
    def identity(self) -> tuple[int, int]:
        return self.status.st_dev, self.status.st_ino

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def has_content(self) -> bool:
        """A lock file is touched, and stays empty."""
        return stat.S_ISREG(self.status.st_mode) and self.status.st_size > 0


def held_open(processes: Sequence[ProcessSample], output_files: Collection[str]) -> Iterator[FoundFile]:
    """The files that they can write, and the directories."""
    opened = [
        (process.pid, one)
        for process in processes
        for one in process.descriptors
        if one.is_file and one.target not in output_files and not _is_log(one.target)
    ]
    for pid, one in sorted(opened, key=lambda pair: not pair[1].writable)[:_MAX_FILES]:
        path = f"/proc/{pid}/fd/{one.fd}"
        with contextlib.suppress(OSError):
            found = FoundFile(path, one.target, pid, os.stat(path))
            if one.writable or (found.is_directory and one.target not in _SHARED_DIRECTORIES):
                yield found


def nearby(
    processes: Sequence[ProcessSample], output_files: Collection[str], temporary: str | None
) -> Iterator[FoundFile]:
    """What lies in and just below their working directories and the build's temporary one."""
    places = {one.cwd: one.pid for one in reversed(processes) if one.cwd and one.cwd not in _SHARED_DIRECTORIES}
    if temporary and processes:
        places[temporary] = processes[-1].pid
    ignored = {os.path.basename(path) for path in output_files}
    for directory, pid in list(places.items())[:8]:
        yield from itertools.islice(_below(directory, pid, ignored), _MAX_FILES)


def count_entries(directory: FoundFile) -> int | None:
    with contextlib.suppress(OSError), os.scandir(directory.path) as entries:
        return sum(1 for _ in itertools.islice(entries, _MAX_ENTRIES))
    return None


def read_end(file: FoundFile, length: int) -> bytes:
    """Nothing unless it is still the file that was found, and belongs to the process's user."""
    if file.status.st_uid != procfs.owner(file.pid):
        return b""
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        # The name may by now stand for a pipe or a device, which must not be opened.
        handle = os.open(file.path, os.O_PATH)
        stack.callback(os.close, handle)
        if os.path.samestat(os.fstat(handle), file.status):
            fd = os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, fd)
            start = max(0, file.status.st_size - length)
            return os.pread(fd, file.status.st_size - start, start)
    return b""


def _is_log(path: str) -> bool:
    return os.path.basename(path).startswith("easybuild-") or "/test-reports/" in path


def _below(top: str, pid: int, ignored: Collection[str]) -> Iterator[FoundFile]:
    root = f"/proc/{pid}/root"
    with contextlib.suppress(OSError):
        yield FoundFile(root + top, top, pid, os.stat(root + top))
    waiting = [(root + top, 1)]
    for directory, depth in waiting:
        with contextlib.suppress(OSError), os.scandir(directory) as entries:
            for entry in itertools.islice(entries, _MAX_FILES):
                if entry.name in ignored or _is_log(entry.path):
                    continue
                with contextlib.suppress(OSError):
                    found = FoundFile(entry.path, entry.path[len(root) :], pid, entry.stat(follow_symlinks=False))
                    if found.is_directory and depth < _MAX_DEPTH:
                        waiting.append((entry.path, depth + 1))
                    yield found
