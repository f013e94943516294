"""The latest reading of one build's logs, kept while a newer one is slow to come."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.discovery.finder import blocked_note
from ebwatch.follow.follower import Follower
from ebwatch.follow.log_state import LogState

_BLOCKED_AFTER = 5.0


class LogReader:
    def __init__(self, follower: Follower, now: float) -> None:
        self.follower = follower
        self.log_state = LogState(loading=0.0)
        self.read_after_exit = False  # all was read after the build's processes had gone
        self.problem: str | None = None
        self._call: BackgroundCall[tuple[bool, LogState]] = BackgroundCall("read-logs")
        self._asked_at = now

    @property
    def behind(self) -> bool:
        return self.log_state.loading is not None and not self._call.pending

    def read(self, alive: bool, open_files: Collection[str], now: float) -> LogState:
        if not self._call.pending:
            self._asked_at = now
        result = self._call.run(lambda: (alive, self.follower.poll(alive, open_files)), timeout=1.0)
        if result is not None:
            was_alive, self.log_state = result
            self.problem = None
            self.read_after_exit = not was_alive and self.log_state.loading is None
        elif self.is_blocked(now):
            self.problem = safe(blocked_note(self.follower.busy_with or "its logs"))
            return replace(self.log_state, text_is_live=False, parts=())
        return self.log_state

    def is_blocked(self, now: float) -> bool:
        return now - self._asked_at >= _BLOCKED_AFTER

    def withheld(self) -> bytes:
        return b"" if self._call.pending else self.follower.withheld()

    def take_over(self, earlier: LogReader) -> None:
        self.follower, self.log_state, self._call = earlier.follower, earlier.log_state, earlier._call
