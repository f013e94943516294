"""When to remind the user of a stall that lasts."""

from __future__ import annotations

from ebwatch.model import Build, Snapshot

_FIRST_FACTOR, _LATER_FACTOR = 4, 2  # times the silence at the previous alert
_LONGEST_PAUSE = 24 * 3600.0


class Reminders:
    """The schedule of reminders for each stalled build."""

    def __init__(self) -> None:
        self._due_at: dict[str, float] = {}  # the silence at which each stalled build is next mentioned

    def due(self, snapshot: Snapshot) -> list[Build]:
        builds = []
        earlier, self._due_at = self._due_at, {}
        for build in snapshot.builds:
            silence, due_at = build.silent_for or 0.0, earlier.get(build.id)
            if build.state == "unreachable" and due_at is not None:
                self._due_at[build.id] = due_at
            if build.state != "stalled" or build.leftover:
                continue
            if due_at is None:
                due_at = _next_reminder(silence, _FIRST_FACTOR)
            elif silence >= due_at:
                builds.append(build)
                due_at = _next_reminder(silence, _LATER_FACTOR)
            self._due_at[build.id] = due_at
        return builds


def _next_reminder(silence: float, factor: int) -> float:
    return min(max(1.0, silence) * factor, silence + _LONGEST_PAUSE)
