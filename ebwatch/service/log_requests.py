"""Read pages of logs for a front end, without making it wait."""

from __future__ import annotations

from collections import deque
from typing import Callable

from ebwatch.base.background import WorkQueue
from ebwatch.interface import LogPage, LogRequest


class LogPageServer:
    """Answers one request at a time. A newer request replaces one that still waits."""

    def __init__(self, read_log: Callable[[LogRequest], LogPage]) -> None:
        self._read_log = read_log
        self._waiting: deque[tuple[LogRequest, Callable[[LogPage], None]]] = deque(maxlen=1)
        # Not a BackgroundCall: the page of an earlier request is no answer to a later one.
        self._queue = WorkQueue("log-pages")

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        """Returns at once, and calls `reply` from another thread."""
        self._waiting.append((request, reply))
        self._queue.submit(self._answer_newest)

    def _answer_newest(self) -> None:
        if self._waiting:
            request, reply = self._waiting.pop()
            reply(self._read_log(request))
