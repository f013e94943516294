"""Hand updates from the watcher's thread to the dashboard."""

from __future__ import annotations

import threading
from typing import Callable

from ebwatch.interface import Update


class LatestUpdate:
    """Keeps only the newest update, and calls `notify` once for a whole burst, so a slow terminal queues nothing."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify
        self._lock = threading.Lock()
        self._update: Update | None = None

    def put(self, update: Update) -> None:
        with self._lock:
            was_empty = self._update is None
            self._update = update
        if was_empty:
            self._notify()

    def take(self) -> Update | None:
        with self._lock:
            update, self._update = self._update, None
        return update
