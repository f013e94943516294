"""Read pages of logs for a front end, without making it wait."""

from __future__ import annotations

import threading
from typing import Callable

from ebwatch.base.background import WorkQueue
from ebwatch.interface import LogPage, LogRequest


class LogPageServer:
    """Answers one request at a time. A newer request replaces one that still waits."""

    def __init__(self, read_log: Callable[[LogRequest], LogPage]) -> None:
        self._read_log = read_log
        self._lock = threading.Lock()
        self._waiting: tuple[LogRequest, Callable[[LogPage], None]] | None = None
        # Not a BackgroundCall: the page of an earlier request is no answer to a later one.
        self._queue = WorkQueue("log-pages")

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        """Returns at once, and calls `reply` from another thread."""
        with self._lock:
            self._waiting = (request, reply)
        self._queue.submit(self._answer_newest)

    def _answer_newest(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, None
        if waiting is not None:
            request, reply = waiting
            reply(self._read_log(request))
