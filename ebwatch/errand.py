"""Run something that may block for ever, as any call on a dead mount can, without blocking the caller."""

from __future__ import annotations

import threading
from typing import Callable, Generic, TypeVar

T = TypeVar("T")


class Errand(Generic[T]):
    """At most one call is under way, so a dead mount costs one thread however often it is tried."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._result: T | None = None
        self._error: Exception | None = None

    @property
    def under_way(self) -> bool:
        return self._thread is not None

    def run(self, task: Callable[[], T], patience: float) -> T | None:
        """The result, or None if it is not there yet. A later call collects it instead of starting `task`."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, args=(task,), daemon=True)
            self._thread.start()
            self._thread.join(patience)
        if self._thread.is_alive():
            return None
        result, error = self._result, self._error
        self._thread = self._result = self._error = None
        if error is not None:
            raise error
        return result

    def _work(self, task: Callable[[], T]) -> None:
        try:
            self._result = task()
        except Exception as error:
            self._error = error
