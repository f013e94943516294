"""Logs that can only be read once from start to end: compressed ones, and standard input."""

from __future__ import annotations

import os
import select
import time

from ebwatch.base.background import Task
from ebwatch.follow.directory import head
from ebwatch.follow.tail import FileTail
from ebwatch.follow.unpack import MAGIC_LENGTH, Unpacker, compression

STDIN = "-"
_BYTES_FOR_A_SECOND = 32 * 1024
_SHORTEST_WAIT = 0.001


def open_log(path: str) -> FileTail:
    if path == STDIN:
        return StandardInput()
    return CompressedFile(path) if compression(head(path, MAGIC_LENGTH)) else FileTail(path)


class CompressedFile(FileTail):
    """`offset` and `size` count packed bytes."""

    is_seekable = False

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.is_static = True
        self._file = FileTail(path)
        self._unpacker = Unpacker(self._read_packed)

    @property
    def at_end(self) -> bool:
        return self._unpacker.done

    def read(self, limit: int) -> bytes:
        file, unpacker, text = self._file, self._unpacker, bytearray()
        while len(text) < limit and not unpacker.done:
            text += unpacker.read(limit - len(text))
        self.offset, self.size, self.modified = file.offset, file.size, file.modified
        self.problem = file.problem
        if unpacker.problem and not file.problem:
            self.problem = f"{self.path} {unpacker.problem}"
        return bytes(text)

    def _read_packed(self, limit: int) -> bytes:
        data = self._file.read(limit)
        return b"" if self._file.restarts else data


class StandardInput(FileTail):
    """Waits for a slow copy, but not for a running build.

    Waiting uses up `timeout`, and only large amounts of input give that time back.
    """

    is_seekable = False

    def __init__(self, fd: int = 0, timeout: float = 2.0) -> None:
        super().__init__(STDIN)
        self.modified = time.time()
        self._fd = fd
        self._unpacker = Unpacker(self._receive)
        self._timeout = self._time_left = timeout
        self._pending: Task[bytes] | None = None  # the libraries cannot pause, so a thread waits for the writer
        self._found_empty = False  # the thread has had to wait since the latest `read` began

    @property
    def at_end(self) -> bool:
        return self.is_static or self._pending is not None or (self._found_empty and self._time_left <= 0)

    def read(self, limit: int) -> bytes:
        self._found_empty = False
        if self._pending is None:
            self._pending = Task(lambda: self._unpacker.read(limit)).start("read-stdin")
            self._wait(self._pending)
        if not self._pending.wait():
            return b""
        text, self._pending = self._pending.result(), None
        self.is_static = self._unpacker.done
        if self._unpacker.problem and not self.problem:
            self.problem = f"Standard input {self._unpacker.problem}"
        return text

    def _wait(self, task: Task[bytes]) -> None:
        while True:
            began = time.monotonic()
            is_done = task.wait(max(self._time_left, _SHORTEST_WAIT))
            received, self.offset = self.size - self.offset, self.size
            if self._time_left > 0:  # once it is spent, the writer is known to be live
                earned = received / _BYTES_FOR_A_SECOND
                self._time_left = min(self._timeout, self._time_left - (time.monotonic() - began) + earned)
            if is_done or (self._found_empty and self._time_left <= 0):
                return

    def _receive(self, limit: int) -> bytes:
        try:
            if not select.select([self._fd], [], [], 0)[0]:
                self._found_empty = True
                select.select([self._fd], [], [])
            data = os.read(self._fd, limit)
        except OSError as error:
            data, self.problem = b"", f"Cannot read standard input: {error.strerror}. Pipe a log to ebwatch."
        self.size += len(data)
        self.modified = time.time()
        return data
