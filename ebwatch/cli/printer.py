"""Print from a thread of its own, so that a reader who pauses holds up neither the watching nor the alerts."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Callable

from ebwatch.base.units import plural

_MOST_WAITING = 500
_MOST_DEFERRED = 20


class Printer:
    """Carries out writes in the order in which they were given."""

    def __init__(self, write: Callable[[str], object], stream_name: str, errors: Printer | None = None) -> None:
        """Dropped lines are reported to `errors`, or else to this printer itself."""
        self._write, self._stream_name, self._errors = write, stream_name, errors or self
        self._dropped = self._reported = 0
        self._report_lock = threading.Lock()
        self._deferred: deque[str] | None = None  # used only in the printer's thread
        # Not a WorkQueue, whose lock would deadlock a signal handler that prints.
        self._waiting: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=stream_name, daemon=True)
        self._thread.start()

    def __call__(self, line: str) -> None:
        """The line is dropped if too many are waiting."""
        if self._waiting.qsize() < _MOST_WAITING:
            self.print_always(line)
        else:
            self._dropped += 1

    def print_always(self, line: str) -> None:
        self.submit(partial(self._write_or_defer, line))

    def report_dropped(self) -> None:
        with self._report_lock:
            count = self._dropped - self._reported
            self._reported += count
        if count:
            self._errors.print_always(
                f"dropped {plural(count, 'line')} of {self._stream_name}, because it was read too slowly. "
                "No stall and no ending was dropped. To get every line, redirect it to a file"
            )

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
        self.report_dropped()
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
            if self._waiting.empty():  # the reader has caught up
                self.report_dropped()
