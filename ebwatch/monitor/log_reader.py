"""Read one build's logs without ever waiting long for them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.follow.follower import Follower
from ebwatch.follow.location import blocked_note
from ebwatch.follow.log_state import LogState

_BLOCKED_AFTER = 5.0


class LogReader:
    """Keeps the latest state of the logs while a newer one is slow to come."""

    def __init__(self, follower: Follower) -> None:
        self.state = LogState(loading=0.0)
        self.read_after_exit = False  # all was read after the build's processes had gone
        self.blocked_read: str | None = None  # says which read does not return
        self._follower = follower
        self._call: BackgroundCall[tuple[bool, LogState]] = BackgroundCall("read-logs")
        self._started_at = 0.0

    @property
    def has_more_to_read(self) -> bool:
        return self.state.loading is not None and not self._call.pending

    def read(self, alive: bool, output_files: Collection[str], now: float) -> LogState:
        if not self._call.pending:
            self._started_at = now
        result = self._call.run(lambda: (alive, self._follower.poll(alive, output_files)), timeout=1.0)
        if result is not None:
            was_alive, self.state = result
            self.blocked_read = None
            self.read_after_exit = not was_alive and self.state.loading is None
        elif now - self._started_at >= _BLOCKED_AFTER:
            self.blocked_read = safe(blocked_note(self._follower.busy_with or "its logs"))
            return replace(self.state, text_is_live=False, parts=())
        return self.state

    def withheld_output(self) -> bytes:
        return b"" if self._call.pending else self._follower.withheld()
