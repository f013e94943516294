"""Ping a dead-man service for as long as the watcher lives."""

from __future__ import annotations

import threading
import time
from typing import Callable

from ebwatch.alerts.attempt import within
from ebwatch.alerts.destination import Destination
from ebwatch.alerts.trial import own_event


class Heartbeat:
    def __init__(self, destination: Destination, every: float, failed: Callable[[int, str], None]) -> None:
        """`failed` gets the number of failures in a row, and the reason."""
        self._destination, self._every, self._failed = destination, every, failed
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self, patience: float) -> None:
        self._stop.set()
        self._thread.join(patience)

    def _serve(self) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            outcome = self._destination.deliver(own_event("test", ""), within(self._destination.seconds))
            failures = 0 if outcome.sent else failures + 1
            if failures:
                self._failed(failures, outcome.detail)
            if self._stop.wait(min(started + self._every - time.monotonic(), threading.TIMEOUT_MAX)):
                return
