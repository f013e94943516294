"""Ping a dead-man service for as long as the watcher completes its polls."""

from __future__ import annotations

import threading
import time
from typing import Callable

from ebwatch.alerts.destination import Destination
from ebwatch.alerts.outcome import within
from ebwatch.alerts.send_test import own_event


class Heartbeat:
    def __init__(self, destination: Destination, every: float, failed: Callable[[int, str], None]) -> None:
        """`failed` gets the number of failures in a row, and the reason."""
        self._destination, self._every, self._failed = destination, every, failed
        self._stop, self._polled = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def allow_ping(self) -> None:
        """Each ping needs a poll since the last one: a watcher that lives and sees nothing is as bad as a dead one."""
        self._polled.set()

    def stop(self, timeout: float) -> None:
        self._stop.set()
        self._thread.join(timeout)

    def _serve(self) -> None:
        failures = 0
        while True:
            while not self._polled.wait(0.2):
                if self._stop.is_set():
                    return
            self._polled.clear()
            started = time.monotonic()
            outcome = self._destination.deliver(own_event("test", ""), within(self._destination.seconds))
            failures = 0 if outcome.sent else failures + 1
            if failures:
                self._failed(failures, outcome.detail)
            if self._stop.wait(min(started + self._every - time.monotonic(), threading.TIMEOUT_MAX)):
                return
