"""Hand updates from the watcher's thread to the dashboard."""

from __future__ import annotations

import threading
from typing import Callable

from ebwatch.interface import Update


class LatestUpdate:
    """Keeps only the newest update, and calls `wake` once for a whole burst, so a slow terminal queues nothing."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._lock = threading.Lock()
        self._newest: Update | None = None

    def put(self, update: Update) -> None:
        with self._lock:
            was_empty = self._newest is None
            self._newest = update
        if was_empty:
            self._wake()

    def take(self) -> Update | None:
        with self._lock:
            update, self._newest = self._newest, None
        return update
