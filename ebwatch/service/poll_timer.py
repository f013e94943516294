"""When to poll next: as soon as a log changes, unless changes come so fast that a fixed pace is cheaper."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.model import Snapshot
from ebwatch.monitor.source import SnapshotSource

if TYPE_CHECKING:
    from ebwatch.follow.wakeups import Wakeups

_FLOODED_POLL = 0.3


class PollTimer:
    def __init__(self, monitor: SnapshotSource, wake: Callable[[], None]) -> None:
        self._monitor, self._wake = monitor, wake
        self._wakeups: Wakeups | None = None
        self._output_bytes: list[int] = []
        self._call: BackgroundCall[None] = BackgroundCall("watch-files")

    @property
    def interval(self) -> float:
        return _FLOODED_POLL if self._wakeups is not None and self._wakeups.flooded else self._monitor.interval

    @property
    def problem(self) -> str | None:
        return self._wakeups.problem if self._wakeups else None

    def arm(self, snapshot: Snapshot, timeout: float) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # out of threads or descriptors: polling goes on
            self._call.run(lambda: self._follow(snapshot), timeout)

    def _follow(self, snapshot: Snapshot) -> None:
        if self._wakeups is None:
            if not self._monitor.files:
                return
            from ebwatch.follow.wakeups import Wakeups  # watchdog is not needed for the first frame

            self._wakeups = Wakeups(self._wake)
        earlier, self._output_bytes = self._output_bytes, [build.output_bytes for build in snapshot.builds]
        self._wakeups.follow(self._monitor.files, growing=self._output_bytes != earlier)
