"""The alerts that wait for delivery on one channel."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Callable

from ebwatch.alerts.repeats import PROGRESS_EVENTS, STATE_EVENTS
from ebwatch.base.background import Task
from ebwatch.model import Event

MOST_WAITING = 100


@dataclass(eq=False)
class QueuedAlert:
    """An event that waits for delivery on one channel."""

    event: Event
    journal_write: Task[None] | None
    queued_at: float  # wall time, so that other watchers can use it
    outbox_name: str | None = None
    outbox_write: Task[bool] | None = None  # None if another watcher wrote it
    is_late: bool = False
    attempts: int = 0
    due: float = 0.0  # the monotonic time of the next attempt
    may_delay: bool = True
    last_error: str = ""

    @property
    def is_inherited(self) -> bool:
        """Whether another watcher left it in the outbox."""
        return self.outbox_name is not None and self.outbox_write is None

    @property
    def is_in_outbox(self) -> bool:
        if self.outbox_write is None:
            return self.is_inherited
        with contextlib.suppress(OSError):
            return self.outbox_write.wait() and self.outbox_write.result()
        return False

    @property
    def is_about_state(self) -> bool:
        return self.event.event in STATE_EVENTS

    def has_same_build(self, other: QueuedAlert) -> bool:
        return (self.event.build.host, self.event.build.id) == (other.event.build.host, other.event.build.id)


class AlertQueue:
    """Keeps alerts in order. Each method is atomic; hold `changed` to make several calls so, or to wait for news."""

    def __init__(self, is_wanted: Callable[[Event], bool]) -> None:
        self.changed = threading.Condition()
        self._is_wanted = is_wanted
        self._waiting: list[QueuedAlert] = []
        self._delayed: list[QueuedAlert] = []  # recoveries of flapping builds, which are sent only if they last

    @property
    def waiting(self) -> list[QueuedAlert]:
        with self.changed:
            return list(self._waiting)

    def add(self, alert: QueuedAlert) -> QueuedAlert | None:
        """If the queue is full, the least important alert is removed and returned. The first may be in delivery."""
        with self.changed:
            self._waiting.append(alert)
            self.changed.notify()
            if len(self._waiting) <= MOST_WAITING:
                return None
            dropped = max(self._waiting[1:], key=self._drop_priority)
            self._waiting.remove(dropped)
            return dropped

    def add_by_time(self, alerts: Iterable[QueuedAlert]) -> None:
        with self.changed:
            self._waiting = sorted([*alerts, *self._waiting], key=lambda alert: alert.queued_at)

    def add_after_first(self, alert: QueuedAlert) -> None:
        with self.changed:
            self._waiting.insert(1, alert)

    def move_to_end(self, alert: QueuedAlert) -> None:
        with self.changed:
            if alert in self._waiting:
                self._waiting.remove(alert)
                self._waiting.append(alert)

    def remove(self, alert: QueuedAlert) -> None:
        with self.changed:
            if alert in self._waiting:
                self._waiting.remove(alert)

    def remove_all(self) -> list[QueuedAlert]:
        with self.changed:
            removed = [*self._waiting, *self._delayed]
            self._waiting, self._delayed = [], []
            return removed

    def delay(self, alert: QueuedAlert) -> None:
        with self.changed:
            self._delayed = [*self._delayed[-MOST_WAITING:], alert]

    def first_delayed(self) -> QueuedAlert | None:
        with self.changed:
            return min(self._delayed, key=lambda alert: alert.due, default=None)

    def remove_delayed(self, alert: QueuedAlert) -> None:
        with self.changed:
            self._delayed.remove(alert)

    def cancel_delayed(self, newer: QueuedAlert) -> None:
        """Forget the delayed alerts about the same build."""
        with self.changed:
            self._delayed = [one for one in self._delayed if not one.has_same_build(newer)]

    def wanted_after_first(self) -> list[QueuedAlert]:
        return [one for one in self.waiting[1:] if self._is_wanted(one.event)]

    def outbox_names(self) -> set[str]:
        return {one.outbox_name for one in self.waiting if one.outbox_name}

    def has_state_of_build(self, alert: QueuedAlert) -> bool:
        """Whether any alert about the state of the same build is waiting or delayed."""
        with self.changed:
            return any(one.is_about_state and one.has_same_build(alert) for one in (*self._waiting, *self._delayed))

    def is_outdated(self, alert: QueuedAlert) -> bool:
        """Whether a newer alert about the state of the same build is waiting."""
        return any(
            one.queued_at > alert.queued_at and one.is_about_state and one.has_same_build(alert) for one in self.waiting
        )

    def _drop_priority(self, alert: QueuedAlert) -> tuple[bool, bool, bool]:
        """Progress is dropped first, then what is outdated, then what is not about a state."""
        return alert.event.event in PROGRESS_EVENTS, self.is_outdated(alert), not alert.is_about_state
