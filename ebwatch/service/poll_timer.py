"""When to poll next: as soon as a log changes, unless changes come so fast that a fixed pace is cheaper."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import TYPE_CHECKING

from ebwatch.base.background import BackgroundCall
from ebwatch.model import Snapshot
from ebwatch.monitor.source import MANY_BUILDS, SnapshotSource

if TYPE_CHECKING:
    from ebwatch.follow.wakeups import Wakeups

SHORTEST_INTERVAL = 0.1
_FLOODED_INTERVAL = 0.3


class PollTimer:
    """Waits between polls, long enough to keep polling within `cpu_share` of one core."""

    def __init__(
        self, source: SnapshotSource, shortest_interval: float = SHORTEST_INTERVAL, cpu_share: float = 0.04
    ) -> None:
        self._source = source
        self._shortest_interval, self._cpu_share = shortest_interval, cpu_share
        self._due, self._urgent = threading.Event(), threading.Event()
        self._poll_started = self._cpu_at_start = 0.0
        self._wakeups: Wakeups | None = None
        self._output_bytes: list[int] = []
        self._watch_call: BackgroundCall[None] = BackgroundCall("watch-files")

    @property
    def problem(self) -> str | None:
        """Why changes of files go unnoticed until the next poll."""
        return self._wakeups.problem if self._wakeups else None

    def poll_soon(self) -> None:
        """As soon as the share of the CPU allows."""
        self._due.set()

    def poll_now(self) -> None:
        self._urgent.set()
        self._due.set()

    def begin_poll(self) -> None:
        self._due.clear()
        self._urgent.clear()
        self._poll_started, self._cpu_at_start = time.monotonic(), time.process_time()

    def wait_for_next_poll(self, snapshot: Snapshot) -> None:
        affordable_interval = min(self._source.interval, (time.process_time() - self._cpu_at_start) / self._cpu_share)
        files = self._source.files
        if sum(not build.ended for build in snapshot.builds) >= MANY_BUILDS:  # one of them has always just changed
            affordable_interval, files = self._source.interval, []
        with contextlib.suppress(OSError, RuntimeError):  # out of threads or descriptors: polling goes on
            self._watch_call.run(lambda: self._watch_files(files, snapshot), self._shortest_interval)
        is_flooded = self._wakeups is not None and self._wakeups.flooded
        interval = _FLOODED_INTERVAL if is_flooded else self._source.interval
        self._due.wait(self._poll_started + interval - time.monotonic())
        self._urgent.wait(self._poll_started + max(self._shortest_interval, affordable_interval) - time.monotonic())

    def _watch_files(self, files: list[str], snapshot: Snapshot) -> None:
        if self._wakeups is None:
            if not files:
                return
            from ebwatch.follow.wakeups import Wakeups  # watchdog is not needed for the first frame

            self._wakeups = Wakeups(self.poll_soon)
        earlier, self._output_bytes = self._output_bytes, [build.output_bytes for build in snapshot.builds]
        self._wakeups.follow(files, growing=self._output_bytes != earlier)
