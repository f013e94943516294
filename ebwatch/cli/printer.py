"""Print from a thread of its own, so that a reader who pauses holds up neither the watching nor the alerts."""

from __future__ import annotations

import queue
import threading
from functools import partial
from typing import Callable

_MOST_WAITING = 500


class Printer:
    """Carries out writes in the order in which they were given."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._waiting: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="printer", daemon=True)
        self._thread.start()

    def __call__(self, line: str) -> None:
        """The line is dropped if too many are waiting."""
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(partial(self._write, line))

    def submit(self, write: Callable[[], object]) -> None:
        """Queue a write of another kind, which is never dropped."""
        self._waiting.put(write)

    def written(self) -> threading.Event:
        """An event that is set when all that was given so far has been written."""
        done = threading.Event()
        self.submit(done.set)
        return done

    def close(self, timeout: float | None) -> None:
        self._waiting.put(None)
        self._thread.join(timeout)

    def _work(self) -> None:
        while (write := self._waiting.get()) is not None:
            write()
