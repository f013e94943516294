"""Whether silent processes write files. These calls touch file systems and can block, so they run in the background."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Collection, Iterator, Sequence

from ebwatch.samples import ProcessSample

_MAX_FILES = 400
_MAX_DEPTH = 3
_SHARED_DIRECTORIES = ("/", "/tmp", "/var/tmp", "/dev/shm")


def newest_change(
    processes: Sequence[ProcessSample], output_files: Collection[str], search_nearby: bool, temporary: str | None
) -> float | None:
    """The latest modification time of the files that they hold open and, with `search_nearby`, of those near them."""
    times = []
    opened = (
        f"/proc/{process.pid}/fd/{one.fd}"
        for process in processes
        for one in process.descriptors
        if one.is_file and one.writable and one.target not in output_files and not _is_log(one.target)
    )
    for path, _ in zip(opened, range(_MAX_FILES)):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode) and status.st_size:  # a lock file is touched, and stays empty
                times.append(status.st_mtime)
    if search_nearby:
        writers = [process for process in reversed(processes) if process.cwd and (process.written or process.stored)]
        places = {process.cwd: process.pid for process in writers if process.cwd not in _SHARED_DIRECTORIES}
        if temporary and writers:
            places[temporary] = writers[0].pid
        for directory, pid in list(places.items())[:8]:
            times.extend(
                _times_below(f"/proc/{pid}/root{directory}", {os.path.basename(path) for path in output_files})
            )
    latest = time.time() + 5
    return max((one for one in times if one <= latest), default=None)


def _is_log(path: str) -> bool:
    return os.path.basename(path).startswith("easybuild-") or "/test-reports/" in path


def _times_below(top: str, ignored: Collection[str]) -> Iterator[float]:
    waiting, budget = [(top, 1)], _MAX_FILES
    for directory, depth in waiting:
        with contextlib.suppress(OSError), os.scandir(directory) as entries:
            for entry in entries:
                if (budget := budget - 1) < 0:
                    return
                with contextlib.suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        if depth < _MAX_DEPTH:
                            waiting.append((entry.path, depth + 1))
                    elif entry.name not in ignored and not _is_log(entry.path):
                        status = entry.stat(follow_symlinks=False)
                        if status.st_size:
                            yield status.st_mtime
