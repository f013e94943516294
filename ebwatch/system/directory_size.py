"""The space that a directory takes, as `du` counts it. This can block, so it runs in the background."""

from __future__ import annotations

import contextlib
import os
import stat
from typing import NamedTuple

from ebwatch.system import mounts


class DirectorySize(NamedTuple):
    """The size of a directory with all that is in it."""

    path: str  # without symbolic links
    size: int
    is_in_memory: bool


def measure_directory(path: str, pid: int, prefix: str = "") -> DirectorySize | None:
    """`path` is as the process names it, and `prefix` leads into its view of the file system."""
    real = path if prefix else os.path.realpath(path)
    if not os.access(prefix + real, os.R_OK | os.X_OK):
        return None
    above = [mount for mount in mounts.mounts(pid) if f"{real}/".startswith(f"{mount.point.rstrip('/')}/")]
    nearest = max(reversed(above), key=lambda mount: len(mount.point), default=None)
    return DirectorySize(real, _size_below(prefix + real), nearest is not None and nearest.kind in ("tmpfs", "ramfs"))


def _size_below(top: str) -> int:
    total, waiting = 0, [top]
    linked: set[int] = set()
    while waiting:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(entry.path)
                elif status.st_nlink > 1:
                    if status.st_ino in linked:
                        continue
                    linked.add(status.st_ino)
                total += status.st_blocks * 512
    return total
