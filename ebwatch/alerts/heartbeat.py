"""Ping a monitoring service for as long as the watcher completes its polls."""

from __future__ import annotations

import threading
import time
from typing import Callable

from ebwatch.alerts.channels import Channel
from ebwatch.alerts.events import own_event
from ebwatch.alerts.outcome import deadline_in


class Heartbeat:
    """Pings on a thread of its own."""

    def __init__(self, channel: Channel, interval: float, on_failure: Callable[[int, str], None]) -> None:
        """`on_failure` gets the number of failures in a row, and the reason."""
        self._channel, self._interval, self._on_failure = channel, interval, on_failure
        self._stop, self._polled = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
        self._thread.start()

    def allow_ping(self) -> None:
        """Each ping needs a poll since the last one: a watcher that cannot poll is as bad as a dead one."""
        self._polled.set()

    def stop(self, timeout: float) -> None:
        self._stop.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        failures = 0
        while True:
            while not self._polled.wait(0.2):
                if self._stop.is_set():
                    return
            self._polled.clear()
            started = time.monotonic()
            outcome = self._channel.deliver(own_event("test", ""), deadline_in(self._channel.timeout))
            failures = 0 if outcome.sent else failures + 1
            if failures:
                self._on_failure(failures, outcome.detail)
            if self._stop.wait(min(started + self._interval - time.monotonic(), threading.TIMEOUT_MAX)):
                return
