"""Remember what ebwatch prints to a regular file. The build may print to the same file, and it may be the log."""

from __future__ import annotations

import contextlib
import os
import stat
import threading
from collections import deque
from collections.abc import Iterator

_KEPT_LINES = 50  # a log is read in every poll, so older lines have been passed already


class OwnLines:
    """The last lines that ebwatch printed to one file. They are neither output nor progress of the build."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def adding(self, line: bytes) -> Iterator[None]:
        with self._lock:  # held during the write, so that `rest_of_line` waits for the whole line
            self._lines.append(line)
            yield

    def rest_of_line(self, descriptor: int, offset: int) -> bytes:
        """For a read that ended inside a line: only a whole line can be recognised."""
        with self._lock:
            following = os.pread(descriptor, max(map(len, self._lines), default=0), offset)
        return following[: following.find(b"\n") + 1]

    def remove_from(self, data: bytes) -> bytes:
        with self._lock:
            for line in self._lines:
                data = data.replace(line, b"")
        return data


_by_file: dict[tuple[int, int], OwnLines] = {}


def printing(line: bytes, descriptor: int) -> contextlib.AbstractContextManager[None]:
    """Write the line inside this block. Raises OSError."""
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or line.isspace():
        return contextlib.nullcontext()
    own = OwnLines(os.path.realpath(f"/proc/self/fd/{descriptor}"))
    return _by_file.setdefault((status.st_dev, status.st_ino), own).adding(line)


def paths() -> set[str]:
    """The files that ebwatch has printed to. Its lines also move the offset of a build that shares the descriptor."""
    return {own.path for own in list(_by_file.values())}


def in_file(status: os.stat_result) -> OwnLines | None:
    return _by_file.get((status.st_dev, status.st_ino))
