"""Print from a thread of its own, so that a reader who pauses holds up neither the watching nor the alerts."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Callable

_MOST_WAITING = 500
_MOST_DEFERRED = 20


class Printer:
    """Carries out writes in the order in which they were given."""

    def __init__(self, write: Callable[[str], object], thread_name: str) -> None:
        self._write = write
        self._deferred: deque[str] | None = None  # used only in the printer's thread
        # Not a WorkQueue, whose lock would deadlock a signal handler that prints.
        self._waiting: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=thread_name, daemon=True)
        self._thread.start()

    def __call__(self, line: str) -> None:
        """The line is dropped if too many are waiting."""
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(partial(self._write_or_defer, line))

    def submit(self, write: Callable[[], object]) -> None:
        """Queue a write of another kind, which is never dropped."""
        self._waiting.put(write)

    @contextlib.contextmanager
    def deferring_lines(self) -> Iterator[None]:
        """The last lines that are given in this block are written after it. Other writes go on."""
        self.submit(self._start_deferring)
        try:
            yield
        finally:
            self.submit(self._write_deferred)

    def written(self) -> threading.Event:
        """An event that is set when all that was given so far has been written."""
        done = threading.Event()
        self.submit(done.set)
        return done

    def close(self, timeout: float | None) -> None:
        self._waiting.put(None)
        self._thread.join(timeout)

    def _write_or_defer(self, line: str) -> None:
        if self._deferred is None:
            self._write(line)
        else:
            self._deferred.append(line)

    def _start_deferring(self) -> None:
        self._deferred = deque(maxlen=_MOST_DEFERRED)

    def _write_deferred(self) -> None:
        lines, self._deferred = self._deferred, None
        for line in lines or ():
            self._write(line)

    def _work(self) -> None:
        while (write := self._waiting.get()) is not None:
            write()
