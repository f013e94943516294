"""File descriptors that are held from the start, so that an alert can leave when no new one can be had."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

_DESCRIPTORS = 12  # a socket and its copies, a name lookup, certificates, and a command's pipes


class SpareDescriptors:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._held: list[int] = []

    def reserve(self) -> None:
        with contextlib.suppress(OSError):
            while len(self._held) < _DESCRIPTORS:
                self._held.append(os.open(os.devnull, os.O_RDONLY))

    def release(self) -> None:
        while self._held:
            os.close(self._held.pop())

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        self.release()
        try:
            yield
        finally:
            self.reserve()
