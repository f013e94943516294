"""One try at a delivery: its outcome, and a deadline for calls that have none."""

from __future__ import annotations

import threading
import time
from typing import Callable, NamedTuple, TypeVar

T = TypeVar("T")
# A time on the monotonic clock. It is a function because closing brings it forward.
Deadline = Callable[[], float]
TICK = 0.05


class Outcome(NamedTuple):
    sent: bool
    detail: str = ""  # never holds the URL, nor anything that the server said
    retry: bool = False
    retry_after: float | None = None
    status: int | None = None


NO_ANSWER = Outcome(False, "no answer in time. If this node has no route out, set https_proxy", retry=True)


def within(seconds: float) -> Deadline:
    end = time.monotonic() + seconds
    return lambda: end


class Runner:
    """Abandons a call that overruns. While `most` of them still hang, it starts no more."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._threads: list[threading.Thread] = []

    def run(self, task: Callable[[], T], deadline: Deadline) -> T:
        """Raises TimeoutError, or what the task raised."""
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if len(self._threads) >= self._most:
            raise TimeoutError("earlier calls still hang")
        results: list[T] = []
        errors: list[Exception] = []

        def work() -> None:
            try:
                results.append(task())
            except Exception as error:
                errors.append(error)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self._threads.append(thread)
        while thread.is_alive() and time.monotonic() < deadline():
            thread.join(TICK)
        if errors:
            raise errors[0]
        if not results:
            raise TimeoutError("it does not answer")
        return results[0]
