"""Logs that can only be read once from start to end: compressed ones, and standard input."""

from __future__ import annotations

import os
import select
import time

from ebwatch.follow.decompressor import MAGIC_LENGTH, Decompressor, packing
from ebwatch.follow.directory import head
from ebwatch.follow.tail import FileTail

STDIN = "-"
_PACKED_CHUNK = 1 << 18


def open_log(path: str) -> FileTail:
    if path == STDIN:
        return StandardInput()
    return Compressed(path) if packing(head(path, MAGIC_LENGTH)) else FileTail(path)


class Compressed(FileTail):
    """`offset` and `size` count packed bytes."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.is_static = True
        self._file = FileTail(path)
        self._unpacker = Decompressor()

    @property
    def at_end(self) -> bool:
        return self._unpacker.done

    def read(self, limit: int) -> bytes:
        file, unpacker = self._file, self._unpacker
        while not (text := unpacker.take(limit)) and not unpacker.done:
            data = file.read(_PACKED_CHUNK)
            unpacker.give(b"" if file.restarts else data)
        self.offset, self.size, self.modified = file.offset, file.size, file.modified
        self.problem = file.problem or (unpacker.problem and f"{self.path} {unpacker.problem}")
        return text


class StandardInput(FileTail):
    """A slow copy is waited for, but not a live writer: waiting uses up patience, and only bulk restores it."""

    _PATIENCE = 2.0
    _BYTES_FOR_A_SECOND = 32 * 1024

    def __init__(self, fd: int = 0) -> None:
        super().__init__(STDIN)
        self.modified = time.time()
        self._fd = fd
        self._unpacker = Decompressor()
        self._patience = self._PATIENCE
        self._is_drained = False

    @property
    def at_end(self) -> bool:
        return self.is_static or self._is_drained

    def read(self, limit: int) -> bytes:
        unpacker, self._is_drained = self._unpacker, False
        while not (text := unpacker.take(limit)) and not unpacker.done:
            try:
                data = self._receive(limit)
            except OSError as error:
                data, self.problem = b"", f"Cannot read standard input: {error.strerror}. Pipe a log to ebwatch."
            if data is None:
                self._is_drained = True
                break
            unpacker.give(data)
        self.is_static = unpacker.done
        self.problem = self.problem or (unpacker.problem and f"Standard input {unpacker.problem}")
        return text

    def _receive(self, limit: int) -> bytes | None:
        began = time.monotonic()
        ready = select.select([self._fd], [], [], self._patience)[0]
        self._patience = max(0.0, self._patience - (time.monotonic() - began)) if ready else 0.0
        if not ready:
            return None
        data = os.read(self._fd, limit)
        if self._patience:  # once it is spent, the writer is known to be live
            self._patience = min(self._PATIENCE, self._patience + len(data) / self._BYTES_FOR_A_SECOND)
        self.offset = self.size = self.size + len(data)
        self.modified = time.time()
        return data
