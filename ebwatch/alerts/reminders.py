"""When a stall that lasts is worth another word."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.model import Build, Snapshot

_FIRST, _LATER = 4, 2  # times the silence at the alert before
_LONGEST_PAUSE = 24 * 3600.0


class Reminders:
    def __init__(self) -> None:
        self._due_at: dict[str, float] = {}  # the silence at which each stalled build is next mentioned

    def due(self, snapshot: Snapshot) -> Iterator[Build]:
        earlier, self._due_at = self._due_at, {}
        for build in snapshot.builds:
            silence, due_at = build.silent_for or 0.0, earlier.get(build.id)
            if build.state == "unreachable" and due_at is not None:
                self._due_at[build.id] = due_at
            if build.state != "stalled" or build.leftover:
                continue
            if due_at is None or silence >= due_at:
                if due_at is not None:
                    yield build
                due_at = min(max(1.0, silence) * (_LATER if due_at else _FIRST), silence + _LONGEST_PAUSE)
            self._due_at[build.id] = due_at
