"""Run something that may block for ever, as any call on a dead mount can, without blocking the caller."""

from __future__ import annotations

import queue
import threading
from typing import Callable, Generic, TypeVar

T = TypeVar("T")
_MOST_IDLE = 4

# Threads are used again: a new one for every read costs time, and each scatters memory over another arena.
_idle: list[queue.SimpleQueue[Callable[[], Callable[[], None]]]] = []


def _serve(inbox: queue.SimpleQueue[Callable[[], Callable[[], None]]]) -> None:
    stays = True
    while stays:
        announce = inbox.get()()
        if stays := len(_idle) < _MOST_IDLE:
            _idle.append(inbox)
        announce()


def _hand_over(work: Callable[[], Callable[[], None]]) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(work)


class Errand(Generic[T]):
    """At most one call is under way, so a dead mount costs one thread however often it is tried."""

    def __init__(self) -> None:
        self.under_way = False
        self._busy = threading.Lock()
        self._result: T | None = None
        self._error: Exception | None = None

    def run(self, task: Callable[[], T], patience: float) -> T | None:
        """The result, or None if it is not there yet. A later call collects it instead of starting `task`."""
        is_new = not self.under_way
        if is_new:
            self._busy = threading.Lock()
            self._busy.acquire()
            _hand_over(lambda: self._work(task))
            self.under_way = True
        if not self._busy.acquire(timeout=patience * is_new):
            return None
        result, error = self._result, self._error
        self.under_way, self._result, self._error = False, None, None
        if error is not None:
            raise error
        return result

    def _work(self, task: Callable[[], T]) -> Callable[[], None]:
        try:
            self._result = task()
        except Exception as error:
            self._error = error
        return self._busy.release
