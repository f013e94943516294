"""Read one build's logs without ever waiting long for them."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.follow.follower import Follower
from ebwatch.follow.location import blocked_note
from ebwatch.follow.log_state import LogState
from ebwatch.system import procfs
from ebwatch.system.mounts import mounts

_BLOCKED_AFTER = 5.0
_LOCAL_BLOCKED_AFTER = 30.0  # one read can take long on a loaded disk, which seldom stops for good
_LOCAL_FILE_SYSTEMS = frozenset(("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"))


class LogReader:
    """Keeps the latest state of the logs while a newer one is slow to come."""

    def __init__(self, follower: Follower) -> None:
        self.state = LogState(loading=0.0)
        self.read_after_exit = False  # all was read after the build's processes had gone
        self.blocked_read: str | None = None  # says which read does not return
        self._follower = follower
        self._call: BackgroundCall[tuple[bool, LogState]] = BackgroundCall("read-logs")
        self._thread_id: int | None = None
        self._work_done: object = None
        self._moved_at = self._checked_at = 0.0

    @property
    def has_more_to_read(self) -> bool:
        return self.state.loading is not None and not self._call.pending

    def read(self, alive: bool, output_files: Collection[str], now: float) -> LogState:
        if not self._call.pending:
            self._moved_at, self._checked_at, self._thread_id, self._work_done = now, now, None, None
        result = self._call.run(lambda: self._poll(alive, output_files), timeout=1.0)
        if result is not None:
            was_alive, self.state = result
            self.blocked_read = None
            self.read_after_exit = not was_alive and self.state.loading is None
        elif self._is_blocked(now):
            self.blocked_read = safe(blocked_note(self._follower.busy_with or "its logs"))
            return replace(self.state, text_is_live=False, parts=())
        else:
            self.blocked_read = None
        return self.state

    def withheld_output(self) -> bytes:
        return b"" if self._call.pending else self._follower.withheld()

    def _poll(self, alive: bool, output_files: Collection[str]) -> tuple[bool, LogState]:
        self._thread_id = threading.get_native_id()
        return alive, self._follower.poll(alive, output_files)

    def _is_blocked(self, now: float) -> bool:
        """A thread that finishes reads, computes or waits for a processor is only slow."""
        thread = procfs.stat(os.getpid(), self._thread_id) if self._thread_id else None
        checked_before, self._checked_at = self._checked_at, now
        if thread is not None:
            earlier = self._work_done
            self._work_done = (thread.ticks, procfs.counters(f"/proc/self/task/{self._thread_id}/io").get("syscr"))
            if thread.state == "R" or earlier not in (None, self._work_done):
                self._moved_at = checked_before
                return False
        waited = now - self._moved_at
        return waited >= _LOCAL_BLOCKED_AFTER or (waited >= _BLOCKED_AFTER and not _is_local(self._follower.busy_with))


def _is_local(path: str | None) -> bool:
    """By its name alone: following its links could block."""
    above = [one for one in mounts("self") if f"{path}/".startswith(f"{one.point.rstrip('/')}/")]
    return bool(above) and max(reversed(above), key=lambda one: len(one.point)).kind in _LOCAL_FILE_SYSTEMS
