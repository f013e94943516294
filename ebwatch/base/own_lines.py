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

    def __init__(self) -> None:
        self._lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._lock = threading.Lock()
        self._modified_before = self._modified_after = 0.0  # the file's times around ebwatch's latest writes

    @contextlib.contextmanager
    def adding(self, line: bytes, descriptor: int) -> Iterator[None]:
        with self._lock:  # held during the write, so that no reader meets half of the line
            self._lines.append(line)
            modified = os.fstat(descriptor).st_mtime
            if modified != self._modified_after:
                self._modified_before = modified
            yield
            self._modified_after = os.fstat(descriptor).st_mtime

    def time_without(self, modified: float) -> float:
        """The file's modification time as it would be without these lines."""
        with self._lock:
            return self._modified_before if modified == self._modified_after else modified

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
    return _by_file.setdefault((status.st_dev, status.st_ino), OwnLines()).adding(line, descriptor)


def in_file(status: os.stat_result) -> OwnLines | None:
    return _by_file.get((status.st_dev, status.st_ino))


def modified_by_others(status: os.stat_result) -> float:
    """When something other than ebwatch last wrote to the file."""
    own = in_file(status)
    return status.st_mtime if own is None else own.time_without(status.st_mtime)
