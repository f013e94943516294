"""Read-only access to another process's memory. Reading /proc/PID/mem does not stop or signal the process."""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Iterator

WORD = 8


class Memory:
    """An open /proc/PID/mem."""

    def __init__(self, fd: int) -> None:
        self._fd = fd

    def read(self, address: int, length: int) -> bytes:
        """Shorter than `length` where the mapping ends, and empty where there is none."""
        try:
            return os.pread(self._fd, length, address) if 0 < address < 1 << 63 and length > 0 else b""
        except OSError:
            return b""

    def words(self, address: int, count: int) -> tuple[int, ...]:
        data = self.read(address, count * WORD)
        return struct.unpack_from(f"<{len(data) // WORD}Q", data)


@contextlib.contextmanager
def open_memory(pid: int) -> Iterator[Memory]:
    """Without permission, every read comes back empty."""
    try:
        fd = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    except OSError:
        fd = -1
    try:
        yield Memory(fd)
    finally:
        if fd >= 0:
            os.close(fd)
