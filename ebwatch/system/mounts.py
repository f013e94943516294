"""Mounts as a process sees them, and how full they are."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ebwatch.samples import Disk
from ebwatch.system import procfs


class Mount(NamedTuple):
    """One line of /proc/PID/mountinfo."""

    point: str
    root: str
    kind: str
    options: tuple[str, ...]


def mounts(pid: int | str) -> list[Mount]:
    found = []
    for line in procfs.read_text(f"/proc/{pid}/mountinfo").splitlines():
        before, _, after = line.partition(" - ")
        of_mount, of_file_system = before.split(), after.split()
        if len(of_mount) >= 5 and len(of_file_system) >= 2:
            root, point = of_mount[3:5]
            kind, *_, options = of_file_system
            point = re.sub(r"\\([0-7]{3})", lambda escaped: chr(int(escaped[1], 8)), point)
            found.append(Mount(point, root, kind, tuple(options.split(","))))
    return found


def disks(places: Iterable[tuple[str, int, str]]) -> tuple[Disk, ...]:
    """Each file system once, for (role, pid, path). This can block, so it runs in the background."""
    found: dict[int, Disk] = {}
    for role, pid, path in places:
        root = f"/proc/{pid}/root"
        while len(path) > 1 and not os.path.exists(root + path):  # an installation directory comes late
            path = os.path.dirname(path)
        try:
            device, usage = os.stat(root + path).st_dev, os.statvfs(root + path)
        except (OSError, ValueError):
            continue
        if usage.f_blocks and not usage.f_flag & os.ST_RDONLY:
            total, free = usage.f_blocks * usage.f_frsize, usage.f_bavail * usage.f_frsize
            found.setdefault(device, Disk(role, path, total, free, usage.f_files, usage.f_favail))
    return tuple(found.values())
