"""Deliver the alerts of one channel: keep their order, hold back repeats, retry, and put the latest first at exit."""

from __future__ import annotations

import math
import threading
import time
from dataclasses import dataclass, field, replace
from typing import Callable

from ebwatch.alerts import repeats
from ebwatch.alerts.channels import Channel
from ebwatch.alerts.outcome import Deadline, Outcome
from ebwatch.alerts.repeats import PROGRESS_EVENTS, STATE_EVENTS, Hold
from ebwatch.alerts.sent_store import DISK_SECONDS, SentAlertStore
from ebwatch.base.background import Task
from ebwatch.interface import Delivery, DeliveryState
from ebwatch.model import ENDED, Event

MOST_WAITING = 100
FIRST_BACKOFF = 1.0
_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_GIVE_UP_SECONDS = 86400.0
_MOST_SERVER_ERRORS = 8  # a server that fails on one message must still get the next


@dataclass(eq=False)
class QueuedAlert:
    """An event that waits for delivery on one channel."""

    event: Event
    journal_write: Task[None] | None  # awaited briefly, so that an alert is on record before it is sent
    queued_at: float = field(default_factory=time.monotonic)
    attempts: int = 0
    due: float = 0.0
    may_delay: bool = True
    last_error: str = ""

    def has_same_build(self, other: QueuedAlert) -> bool:
        return (self.event.build.host, self.event.build.id) == (other.event.build.host, other.event.build.id)


class DeliveryWorker:
    """The queue and the thread of one channel."""

    def __init__(
        self,
        channel: Channel,
        on_delivery: Callable[[Event, Delivery], None],
        on_missed_recovery: Callable[[Event], Task[None]],
    ) -> None:
        """`on_delivery` gets each change in a delivery. `on_missed_recovery` returns the event's journal write."""
        self.channel = channel
        self._on_delivery, self._on_missed_recovery = on_delivery, on_missed_recovery
        self._store = SentAlertStore(channel.url) if channel.url else None
        self._condition = threading.Condition()
        self._queue: list[QueuedAlert] = []  # the first is being delivered
        self._delayed: list[QueuedAlert] = []  # the recoveries of builds that flap
        self._not_before = 0.0  # as the server asked
        self._drop_outdated_at = self._stop_at = math.inf  # until closing begins
        self._thread = threading.Thread(target=self._run, name="alert-delivery", daemon=True)
        self._thread.start()

    def offer(self, event: Event, journal_write: Task[None] | None) -> None:
        may_show_recovery = event.event in PROGRESS_EVENTS and "recovered" in self.channel.events
        if not self.channel.wants(event) and not may_show_recovery:
            return
        with self._condition:
            self._queue.append(QueuedAlert(event, journal_write))
            dropped = None
            if len(self._queue) > MOST_WAITING:
                dropped = max(self._queue[1:], key=self._drop_priority)
                self._queue.remove(dropped)
            self._condition.notify()
        if dropped:
            self._report(dropped, "failed", "dropped, since too many alerts were waiting")

    def begin_closing(self, timeout: float) -> None:
        with self._condition:
            now = time.monotonic()
            self._drop_outdated_at, self._stop_at = now + timeout / 3, now + timeout - min(0.5, timeout / 10)
            for alert in self._queue:
                alert.due = 0
            self._condition.notify()

    def join(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        self._thread.join(timeout)
        with self._condition:
            left, self._queue, self._delayed = [*self._queue, *self._delayed], [], []
        for alert in left:
            self._report(alert, "failed", f"{alert.last_error or 'no answer'}; ebwatch stopped before it was delivered")
        if self._store is not None:
            self._store.flush(min(DISK_SECONDS, deadline - time.monotonic()))

    @property
    def _is_closing(self) -> bool:
        return self._stop_at < math.inf

    def _run(self) -> None:
        while alert := self._next_due():
            if time.monotonic() >= self._drop_outdated_at and self._is_outdated(alert):
                self._finish(alert, "failed", "skipped at exit, to send a later alert")
                continue
            if alert.journal_write is not None:
                alert.journal_write.wait(alert.queued_at + DISK_SECONDS - time.monotonic())
            result = self._attempt(alert)
            if isinstance(result, Hold):
                self._hold(alert, result)
            elif result.sent:
                self._finish(alert, "sent")
            else:
                self._retry(alert, result)

    def _next_due(self) -> QueuedAlert | None:
        """Wait until an alert is due. None means that the worker is to stop."""
        with self._condition:
            while (now := time.monotonic()) < self._stop_at:
                if not self._queue and self._delayed:
                    first = min(self._delayed, key=lambda alert: alert.due)
                    if self._is_closing or first.due <= now:
                        self._delayed.remove(first)
                        self._queue.append(replace(first, due=0, may_delay=False))
                if self._queue:
                    due = max(self._queue[0].due, self._not_before)
                    if self._not_before >= self._stop_at:  # too late to obey: the latest alert gets one more attempt
                        due = self._queue[0].due
                        self._drop_outdated_at = 0
                    if due <= now:
                        return self._queue[0]
                elif self._is_closing:
                    break
                else:
                    due = min((alert.due for alert in self._delayed), default=now + 3600)
                self._condition.wait(min(due, self._stop_at) - now)
        return None

    def _attempt(self, alert: QueuedAlert) -> Outcome | Hold:
        event = alert.event
        if self._store is None:
            return self.channel.deliver(event, self._deadline(alert))
        if event.event in STATE_EVENTS:
            with self._condition:
                self._delayed = [other for other in self._delayed if not other.has_same_build(alert)]
        steal_at = time.monotonic()
        if event.event not in ENDED:  # an ending always goes out, so it waits for no other watcher
            steal_at += self.channel.timeout + 2 * DISK_SECONDS
        with self._store.locked(event.build, lambda: min(steal_at, self._drop_outdated_at)) as last:
            if recovery := repeats.missed_recovery(last, event):
                self._queue_missed_recovery(recovery, after=alert)
            if not self.channel.wants(event):
                return Hold("not wanted")
            if hold := repeats.reason_to_hold(last, event, time.time(), alert.may_delay):
                return hold
            outcome = self.channel.deliver(event, self._deadline(alert))
            if outcome.sent:
                self._store.record(event.build, repeats.after_delivery(last, event, time.time()))
            elif outcome.retry and outcome.status is None and last.belief:
                self._store.record(event.build, repeats.after_no_answer(last, event))
            return outcome

    def _queue_missed_recovery(self, recovery: Event, after: QueuedAlert) -> None:
        """The only event that starts in a worker. It corrects what this channel last got, so it goes nowhere else."""
        with self._condition:
            waiting = [*self._queue, *self._delayed]
        has_newer_state = any(one.has_same_build(after) and one.event.event in STATE_EVENTS for one in waiting)
        if "recovered" in self.channel.events and not has_newer_state:
            alert = QueuedAlert(recovery, self._on_missed_recovery(recovery), may_delay=False)
            with self._condition:
                self._queue.insert(1, alert)

    def _deadline(self, alert: QueuedAlert) -> Deadline:
        start = time.monotonic()

        def deadline() -> float:
            end = start + self.channel.timeout
            if not self._is_closing:
                return end
            if self._is_outdated(alert):
                return min(end, self._drop_outdated_at)
            return min(end, self._stop_at if len(self._queue) == 1 else (start + self._stop_at) / 2)

        return deadline

    def _hold(self, alert: QueuedAlert, hold: Hold) -> None:
        if hold.delay is not None:
            alert.due = time.monotonic() + hold.delay
            with self._condition:
                self._delayed = [*self._delayed[-MOST_WAITING:], alert]
        self._finish(alert, "held", hold.reason)

    def _retry(self, alert: QueuedAlert, outcome: Outcome) -> None:
        now = time.monotonic()
        alert.attempts += 1
        alert.last_error = outcome.detail
        if outcome.retry_after is not None:
            self._not_before = now + min(outcome.retry_after, _LONGEST_RETRY_AFTER)
        if not outcome.retry or self._should_give_up(alert, outcome, now):
            self._finish(alert, "failed", outcome.detail)
            return
        self._report(alert, "retrying", outcome.detail)
        with self._condition:
            backoff = min(FIRST_BACKOFF * 2 ** min(alert.attempts - 1, 20), _LONGEST_BACKOFF)
            if outcome.retry_after:
                backoff = min(backoff, max(outcome.retry_after, backoff / 4))
            if self._is_closing:
                backoff = min(backoff, 2.0, max(0.2, (self._stop_at - now) / 4))
            alert.due = now + backoff
            if self._is_closing and alert in self._queue:  # the other builds' last alerts get their turn
                self._queue.remove(alert)
                self._queue.append(alert)

    def _should_give_up(self, alert: QueuedAlert, outcome: Outcome, now: float) -> bool:
        keeps_failing = (outcome.status or 0) >= 500 and alert.attempts >= _MOST_SERVER_ERRORS
        return (
            (keeps_failing and len(self._queue) > 1)
            or now - alert.queued_at > _GIVE_UP_SECONDS
            or self._not_before >= self._stop_at
            or (self._is_closing and self._is_outdated(alert))
        )

    def _is_outdated(self, alert: QueuedAlert) -> bool:
        """Whether a newer alert about the same build's state is waiting."""
        with self._condition:
            return any(
                other.queued_at > alert.queued_at and other.event.event in STATE_EVENTS and other.has_same_build(alert)
                for other in self._queue
            )

    def _drop_priority(self, alert: QueuedAlert) -> tuple[bool, bool, bool]:
        name = alert.event.event
        return name in PROGRESS_EVENTS, self._is_outdated(alert), name not in STATE_EVENTS

    def _finish(self, alert: QueuedAlert, state: DeliveryState, detail: str = "") -> None:
        with self._condition:
            if alert in self._queue:
                self._queue.remove(alert)
        self._report(alert, state, detail)

    def _report(self, alert: QueuedAlert, state: DeliveryState, detail: str) -> None:
        if self.channel.wants(alert.event):
            self._on_delivery(alert.event, Delivery(self.channel.name, state, detail))
