"""What the user asks of the watcher itself: a page of a log, a snooze, or a file to be saved."""

from __future__ import annotations

import os
import re
import threading
import time
from typing import Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.base.storage import prune, state_directory, write_atomically
from ebwatch.base.units import duration
from ebwatch.interface import LogPage, LogRequest
from ebwatch.model import Event

MOST_SAVED = 100
_OUTCOME_SECONDS = 10.0
_SNOOZED_EVENTS = ("stalled", "reminder", "recovered", "warning")


class Desk:
    def __init__(self, read_log: Callable[[LogRequest], LogPage]) -> None:
        self._read_log = read_log
        self._waiting: list[tuple[LogRequest, Callable[[LogPage], None]]] = []
        self._reading = False
        self._lock = threading.Lock()
        self._awake_at = self._told_at = float("-inf")
        self._outcome: str | None = None
        self._save_call: BackgroundCall[str] = BackgroundCall("save-export")

    @property
    def outcome(self) -> str | None:
        return self._outcome if time.monotonic() - self._told_at < _OUTCOME_SECONDS else None

    @property
    def snoozed_for(self) -> float | None:
        left = self._awake_at - time.monotonic()
        return left if left > 0 else None

    def tell(self, outcome: str) -> None:
        self._outcome, self._told_at = safe(outcome), time.monotonic()

    def snooze(self, seconds: float) -> None:
        self._awake_at = time.monotonic() + seconds
        self.tell(f"Alerts are snoozed for {duration(seconds)}. Endings still go out." if seconds else "Alerts are on.")

    def silences(self, event: Event) -> bool:
        return self.snoozed_for is not None and event.event in _SNOOZED_EVENTS

    def save(self, title: str, text: str) -> None:
        def write() -> str:
            name = re.sub(r"[^\w.-]+", "_", title[-80:], flags=re.ASCII)
            suffix = "md" if text.startswith("#") else "txt"
            path = f"{state_directory('saved')}/{name}-{time.strftime('%Y%m%d-%H%M%S')}.{suffix}"
            write_atomically(path, f"{text}\n")
            prune(os.path.dirname(path), MOST_SAVED)
            return path

        try:
            path = self._save_call.run(write, timeout=3.0)
            self.tell(f"Saved in {path}" if path else "Not saved: the state directory does not answer.")
        except OSError as error:
            self.tell(f"Not saved: {error.strerror} in {error.filename or 'the state directory'}. Set XDG_STATE_HOME.")

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        with self._lock:
            self._waiting = [(request, reply)]
            if not self._reading:
                self._reading = True
                threading.Thread(target=self._answer, daemon=True).start()

    def _answer(self) -> None:
        while True:
            with self._lock:
                self._reading = bool(self._waiting)
                if not self._reading:
                    return
                request, reply = self._waiting.pop()
            reply(self._read_log(request))
