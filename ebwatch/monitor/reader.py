"""The latest reading of one build's logs, kept while a newer one is slow to come."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ebwatch.errand import Errand
from ebwatch.follow.discover import blocked_note
from ebwatch.follow.follower import Follower
from ebwatch.follow.reading import Reading
from ebwatch.text import safe

_BLOCKED_AFTER = 5.0


class Reader:
    def __init__(self, follower: Follower, now: float) -> None:
        self.follower = follower
        self.reading = Reading(loading=0.0)
        self.read_after_exit = False  # all was read after the build's processes had gone
        self.problem: str | None = None
        self._errand: Errand[tuple[bool, Reading]] = Errand()
        self._asked_at = now

    @property
    def behind(self) -> bool:
        return self.reading.loading is not None and not self._errand.under_way

    def read(self, alive: bool, open_files: Collection[str], now: float) -> Reading:
        if not self._errand.under_way:
            self._asked_at = now
        result = self._errand.run(lambda: (alive, self.follower.poll(alive, open_files)), patience=1.0)
        if result is not None:
            was_alive, self.reading = result
            self.problem = None
            self.read_after_exit = not was_alive and self.reading.loading is None
        elif self.is_blocked(now):
            self.problem = safe(blocked_note(self.follower.busy_with or "its logs"))
            return replace(self.reading, text_is_live=False, parts=())
        return self.reading

    def is_blocked(self, now: float) -> bool:
        return now - self._asked_at >= _BLOCKED_AFTER

    def withheld(self) -> bytes:
        return b"" if self._errand.under_way else self.follower.withheld()

    def take_over(self, earlier: Reader) -> None:
        self.follower, self.reading, self._errand = earlier.follower, earlier.reading, earlier._errand
