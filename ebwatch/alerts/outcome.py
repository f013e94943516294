"""The deadline and the outcome of one attempt at a delivery."""

from __future__ import annotations

import time
from typing import Callable, NamedTuple

# A time on the monotonic clock. It is a function because closing brings it forward.
Deadline = Callable[[], float]
POLL_SECONDS = 0.05  # how often a wait checks its deadline


class Outcome(NamedTuple):
    """How one attempt went."""

    sent: bool
    detail: str = ""  # never holds the URL, nor anything that the server said
    retry: bool = False
    retry_after: float | None = None
    status: int | None = None


NO_ANSWER = Outcome(False, "no answer in time. If this node has no route out, set https_proxy", retry=True)


def deadline_in(seconds: float) -> Deadline:
    end = time.monotonic() + seconds
    return lambda: end
