"""Save a report, or other text from the dashboard, in the state directory."""

from __future__ import annotations

import os
import re
import time
from collections import deque
from functools import partial
from typing import Callable

from ebwatch.base.background import Task, WorkQueue
from ebwatch.base.storage import prune, state_directory, write_atomically

MOST_SAVED = 100
SLOW_SAVE_SECONDS = 3.0


def save_export(title: str, text: str) -> str:
    """Returns the path of the new file. Raises OSError, and may block."""
    directory = state_directory("saved")
    name = re.sub(r"[^\w.-]+", "_", title[-80:], flags=re.ASCII)
    stem = f"{directory}/{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    suffix = "md" if text.startswith("#") else "txt"
    path, number = f"{stem}.{suffix}", 1
    while os.path.lexists(path):  # queued saves are written within the same second
        number += 1
        path = f"{stem}-{number}.{suffix}"
    write_atomically(path, f"{text}\n")
    prune(directory, MOST_SAVED)
    return path


class ExportQueue:
    """Saves every export in the background, and says what became of it."""

    def __init__(self, on_done: Callable[[], None]) -> None:
        self._on_done = on_done
        self._queue = WorkQueue("save-export")
        self._unreported: deque[Task[str]] = deque()
        self._slow_at = float("inf")

    def save(self, title: str, text: str) -> None:
        self._unreported.append(self._queue.submit(partial(save_export, title, text)))
        self._queue.submit(self._on_done)
        self._slow_at = time.monotonic() + SLOW_SAVE_SECONDS

    def take_outcome(self) -> str | None:
        """What has happened since the last call, if anything."""
        sentences = []
        while self._unreported and self._unreported[0].wait():
            sentences.append(_describe(self._unreported.popleft()))
        if self._unreported and sentences:
            sentences.insert(0, "The last one is not saved yet.")
        elif self._unreported and time.monotonic() >= self._slow_at:
            self._slow_at = float("inf")
            sentences.append("Not saved yet: the state directory does not answer.")
        return " ".join(sentences) or None

    def flush(self, timeout: float) -> bool:
        """Returns whether no save is still waiting."""
        return self._queue.flush(timeout)


def _describe(save: Task[str]) -> str:
    try:
        return f"Saved in {save.result()}"
    except OSError as error:
        return f"Not saved: {error.strerror} in {error.filename or 'the state directory'}. Set XDG_STATE_HOME."
