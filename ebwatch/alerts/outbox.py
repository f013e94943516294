"""One channel's part of the outbox, read and written without waiting long for the disk."""

from __future__ import annotations

import contextlib
import itertools
from collections import deque
from collections.abc import Collection
from typing import Callable, NamedTuple

from ebwatch.alerts import sent_store
from ebwatch.alerts.channels import Channel
from ebwatch.alerts.stored_events import from_stored, to_stored
from ebwatch.base.background import Task, WorkQueue
from ebwatch.base.storage import state_path
from ebwatch.model import Event
from ebwatch.store import outbox


class KeptAlert(NamedTuple):
    """An alert that some watcher has left in the outbox."""

    name: str
    queued_at: float
    event: Event


def read_kept(channel_key: str, most: int, known: Collection[str]) -> list[KeptAlert]:
    """May block."""
    entries = outbox.load(channel_key, most, known)
    return [KeptAlert(one.name, one.queued_at, event) for one in entries if (event := from_stored(one.event))]


class ChannelOutbox:
    """Keeps alerts until they are settled, and finds those that other watchers have left."""

    def __init__(self, channel: Channel, disk: WorkQueue, report_error: Callable[[str], None]) -> None:
        self._channel, self._disk, self._report_error = channel, disk, report_error
        self._serials = itertools.count()
        self._settled: deque[str] = deque(maxlen=outbox.MOST_FILES)  # a read-only directory keeps their files
        self._reading: Task[list[KeptAlert]] | None = None
        self._has_failed = False

    def keep(self, event: Event, now: float) -> tuple[str, Task[bool]]:
        """Returns at once, with the entry's name and whether it could be written."""
        name = outbox.new_name(self._channel.key, now, next(self._serials))
        return name, self._disk.submit(
            lambda: self._save(outbox.Entry(name, self._channel.name, now, to_stored(event)))
        )

    def settle(self, name: str) -> None:
        self._settled.append(name)
        self._wait_briefly(lambda: outbox.remove(name))

    def is_settled_elsewhere(self, name: str) -> bool:
        return self._wait_briefly(lambda: outbox.exists(name)) is False

    def left_by_others(self, most: int, known: Collection[str]) -> list[KeptAlert] | None:
        """None while the disk has not answered. A later call collects that answer."""
        skipped = {*known, *self._settled}
        if self._reading is None:
            self._reading = self._disk.submit(lambda: read_kept(self._channel.key, most, skipped))
            self._reading.wait(sent_store.DISK_SECONDS)
        if not self._reading.wait():
            return None
        reading, self._reading = self._reading, None
        with contextlib.suppress(OSError):
            return [one for one in reading.result() if one.name not in skipped]
        return []

    def _wait_briefly(self, function: Callable[[], bool | None]) -> bool | None:
        is_hanging = self._reading is not None and not self._reading.wait()
        task = self._disk.submit(function)
        with contextlib.suppress(OSError):
            if task.wait(0 if is_hanging else sent_store.DISK_SECONDS):
                return task.result()
        return None

    def _save(self, entry: outbox.Entry) -> bool:
        try:
            outbox.save(entry)
        except OSError as error:
            if not self._has_failed:
                self._has_failed = True
                self._report_error(
                    f"cannot keep alerts for {entry.channel} in {state_path(*outbox.DIRECTORY)}: {error.strerror}. "
                    "Those that are not delivered when ebwatch exits will be lost"
                )
            return False
        return True
