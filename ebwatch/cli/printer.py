"""Print from a thread of its own, so that a reader who pauses holds up neither the watching nor the alerts."""

from __future__ import annotations

import queue
import threading
from typing import Callable

_MOST_WAITING = 500


class Printer:
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._waiting: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def __call__(self, line: str) -> None:
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(line)

    def close(self, patience: float | None) -> None:
        self._waiting.put(None)
        self._thread.join(patience)

    def _work(self) -> None:
        while (line := self._waiting.get()) is not None:
            self._write(line)
