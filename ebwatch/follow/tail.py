"""Read what is new in a file. It is open only during a read: on NFS, an open file makes eb's clean-up fail."""

from __future__ import annotations

import os
import stat

from ebwatch.base import acting_user, own_lines

_COMPARED_BYTES = 64  # before the offset, which show whether it is still the same file


class FileTail:
    """Reads a growing file piece by piece, and starts again if it is replaced."""

    is_seekable = True  # any part of it can be read, and read again

    def __init__(self, path: str, start: int = 0) -> None:
        self.path = path
        self.offset = self.start = start
        self.size = 0
        self.modified: float | None = None
        self.missing = False
        self.problem: str | None = None
        self.restarts = 0  # rises when the file turns out to be another, and is read from its start again
        self.is_static = False  # it will never grow
        self._last_bytes = b""
        self._inode: int | None = None
        self._version: tuple[int, int, int] | None = None

    @property
    def at_end(self) -> bool:
        return self.offset >= self.size or self.missing or self.problem is not None

    def read(self, limit: int) -> bytes:
        try:
            # Opening, unlike stat, makes an NFS client ask the server. A FIFO put in the file's place must not block.
            fd = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                self.missing, self.problem = False, None
                return self._read(fd, limit)
            finally:
                os.close(fd)
        except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
            self.missing = True
        except OSError as error:
            self.problem = f"Cannot read {self.path}: {acting_user.reason(error)}"
        return b""

    def rewind(self) -> None:
        self.offset, self._last_bytes = self.start, b""

    def has_grown(self) -> bool:
        try:
            return os.stat(self.path).st_size != self.offset
        except OSError:
            return True

    def _read(self, fd: int, limit: int) -> bytes:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            self.problem = f"{self.path} is no longer a regular file"
            return b""
        self.size, self.modified = status.st_size, status.st_mtime
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        if version == self._version and self.at_end:
            return b""
        # Size and inode alone miss a file that was truncated and has grown past the offset since.
        replaced = self._inode not in (None, status.st_ino)
        if replaced or os.pread(fd, len(self._last_bytes), self.offset - len(self._last_bytes)) != self._last_bytes:
            self.rewind()
            self.restarts += 1
        self._inode, self._version = status.st_ino, version
        data = os.pread(fd, limit, self.offset) if status.st_size else b""  # a file in /proc has no size, and is no log
        own = own_lines.in_file(status)
        if own is not None and data and not data.endswith(b"\n"):
            data += own.rest_of_line(fd, self.offset + len(data))
        self.offset += len(data)
        self._last_bytes = (self._last_bytes + data[-_COMPARED_BYTES:])[-_COMPARED_BYTES:]
        return data if own is None else own.remove_from(data)
