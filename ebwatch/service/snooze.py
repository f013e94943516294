"""Pause the alerts about stalls for a while."""

from __future__ import annotations

import time

from ebwatch.model import Build, Event, EventName, Snapshot

_SNOOZED_EVENTS: tuple[EventName, ...] = ("stalled", "reminder", "recovered", "warning")


class Snooze:
    """Knows when the snooze ends, and which builds had an alert suppressed."""

    def __init__(self) -> None:
        self._ends_at = float("-inf")
        self._suppressed_builds: set[str] = set()

    @property
    def seconds_left(self) -> float | None:
        left = self._ends_at - time.monotonic()
        return left if left > 0 else None

    def start(self, seconds: float) -> None:
        """With 0, the snooze ends."""
        self._ends_at = time.monotonic() + seconds

    def suppress(self, event: Event) -> bool:
        """Returns whether the event must not be sent, and if so remembers its build."""
        if self.seconds_left is None or event.event not in _SNOOZED_EVENTS:
            return False
        self._suppressed_builds.add(event.build.id)
        return True

    def take_missed_stalls(self, snapshot: Snapshot) -> list[Build]:
        """Once the snooze has ended: the builds that had an alert suppressed and are still stalled."""
        if self.seconds_left is not None:
            return []
        suppressed, self._suppressed_builds = self._suppressed_builds, set()
        return [build for build in snapshot.builds if build.id in suppressed and build.state == "stalled"]
