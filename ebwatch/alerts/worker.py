"""Deliver the alerts of one channel: keep their order, hold back repeats, retry, and keep what is left at exit."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from dataclasses import dataclass, replace
from typing import Protocol

from ebwatch.alerts import repeats, sent_store
from ebwatch.alerts.channels import Channel
from ebwatch.alerts.outbox import ChannelOutbox
from ebwatch.alerts.outcome import POLL_SECONDS, Deadline, Outcome
from ebwatch.alerts.repeats import PROGRESS_EVENTS, STATE_EVENTS, Hold, LastSent
from ebwatch.alerts.reserve import SpareDescriptors
from ebwatch.alerts.sent_store import SentAlertStore
from ebwatch.base.background import Task
from ebwatch.base.clock import Clock
from ebwatch.config.webhooks import DEFAULT_EVENTS
from ebwatch.interface import Delivery, DeliveryState
from ebwatch.model import Event
from ebwatch.store.outbox import KEPT_SECONDS

MOST_WAITING = 100
FIRST_BACKOFF = 1.0
LATE_SECONDS = 60.0
_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_GIVE_UP_SECONDS = 86400.0  # for the events that the outbox does not keep
_MOST_SERVER_ERRORS = 8  # a server that fails on one message must still get the next
_OUTBOX_SECONDS = 30.0


class DeliveryListener(Protocol):
    """Is told, on any thread, what a worker does."""

    def record(self, event: Event, names: list[str]) -> Task[None]:
        """An alert that did not come through `offer` was queued. Returns its journal write."""

    def update_delivery(self, event: Event, delivery: Delivery) -> None: ...


@dataclass(eq=False)
class QueuedAlert:
    """An event that waits for delivery on one channel."""

    event: Event
    journal_write: Task[None] | None  # awaited briefly, like `outbox_write`, so that it is on record before it is sent
    queued_at: float  # wall time, which other watchers share
    outbox_name: str | None = None
    outbox_write: Task[bool] | None = None  # None if another watcher wrote it
    is_late: bool = False
    attempts: int = 0
    due: float = 0.0
    may_delay: bool = True
    last_error: str = ""

    @property
    def is_inherited(self) -> bool:
        return self.outbox_name is not None and self.outbox_write is None

    @property
    def is_kept(self) -> bool:
        """Whether it outlives this watcher."""
        if self.outbox_write is None:
            return self.is_inherited
        with contextlib.suppress(OSError):
            return self.outbox_write.wait() and self.outbox_write.result()
        return False

    def has_same_build(self, other: QueuedAlert) -> bool:
        return (self.event.build.host, self.event.build.id) == (other.event.build.host, other.event.build.id)


class DeliveryWorker:
    """The queue and the thread of one channel."""

    def __init__(self, channel: Channel, outbox: ChannelOutbox, listener: DeliveryListener, clock: Clock) -> None:
        self.channel = channel
        self.left_in_outbox = 0  # by `join`, and by the closing before it
        self._outbox, self._listener, self._clock = outbox, listener, clock
        self._store = SentAlertStore(channel.key, channel.timeout, clock)
        self._descriptors = SpareDescriptors()
        self._condition = threading.Condition()
        self._queue: list[QueuedAlert] = []
        self._delayed: list[QueuedAlert] = []  # the recoveries of builds that flap
        self._may_overtake = False  # the server may be failing on the first alert alone
        self._has_read_outbox = False
        self._read_outbox_at = -math.inf
        self._not_before = -math.inf  # as the server asked
        self._drop_outdated_at = self._stop_at = math.inf  # until closing begins
        self._thread = threading.Thread(target=self._run, name="alert-delivery", daemon=True)

    def start(self) -> None:
        self._descriptors.reserve()
        self._thread.start()

    def offer(self, event: Event, journal_write: Task[None] | None, is_late: bool = False) -> None:
        may_show_recovery = event.event in PROGRESS_EVENTS and "recovered" in self.channel.events
        if not self.channel.wants(event) and not may_show_recovery:
            return
        alert, dropped = QueuedAlert(event, journal_write, self._clock.wall(), is_late=is_late), None
        with self._condition:
            if event.event in DEFAULT_EVENTS:
                alert.outbox_name, alert.outbox_write = self._outbox.keep(event, alert.queued_at)
            self._queue.append(alert)
            if len(self._queue) > MOST_WAITING:
                dropped = max(self._queue[1:], key=self._drop_priority)
                self._queue.remove(dropped)
            self._condition.notify()
        if dropped:
            fate = "put off" if dropped.outbox_name else "dropped"
            self._report(dropped, "failed", f"{fate}, since too many alerts were waiting")

    def begin_closing(self, timeout: float) -> None:
        with self._condition:
            now = self._clock.monotonic()
            self._drop_outdated_at, self._stop_at = now + timeout / 3, now + timeout - min(0.5, timeout / 10)
            for alert in self._queue:
                alert.due = 0
            self._condition.notify()

    def join(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        if self._thread.is_alive():
            self._thread.join(timeout)
        with self._condition:
            left, self._queue, self._delayed = [*self._queue, *self._delayed], [], []
        for alert in left:
            self._leave(alert, f"{alert.last_error or 'no answer'}; ebwatch stopped before it was delivered")
        self._store.flush(min(sent_store.DISK_SECONDS, deadline - time.monotonic()))

    def work(self) -> bool:
        """Do the next thing that is due. Returns whether there was one."""
        if self._clock.monotonic() >= self._read_outbox_at:
            with self._descriptors.lent():
                self._read_outbox()
            return True
        with self._condition:
            alert, due = self._next_alert()
        if alert is None or due > self._clock.monotonic():
            return False
        with self._descriptors.lent():
            self._serve(alert)
        return True

    @property
    def _is_closing(self) -> bool:
        return self._stop_at < math.inf

    def _run(self) -> None:
        self.channel.prepare()
        while self._wait_for_work():
            self.work()
        self.channel.close()
        self._descriptors.release()

    def _wait_for_work(self) -> bool:
        """False means that the worker is to stop."""
        with self._condition:
            while (now := self._clock.monotonic()) < self._stop_at:
                due = min(self._next_alert()[1], self._read_outbox_at)
                if due <= now:
                    return True
                # Another watcher's alerts get one attempt, and do not hold up the exit.
                if self._is_closing and all(one.is_inherited and one.attempts for one in self._queue):
                    break
                self._condition.wait(min(due, self._stop_at) - now)
        return False

    def _next_alert(self) -> tuple[QueuedAlert | None, float]:
        """And when it is due."""
        if not self._queue and self._delayed:
            first = min(self._delayed, key=lambda alert: alert.due)
            if not self._is_closing and first.due > self._clock.monotonic():
                return None, first.due
            self._delayed.remove(first)
            self._queue.append(replace(first, due=0, may_delay=False, queued_at=self._clock.wall()))
        if not self._queue:
            return None, math.inf
        alert = self._queue[0]
        if self._not_before >= self._stop_at:  # too late to obey: the latest alert gets one more attempt
            self._drop_outdated_at = -math.inf
            return alert, alert.due
        if self._may_overtake and (others := self._wanted_after_first()):
            return min(others, key=lambda other: other.attempts), self._not_before
        return alert, max(alert.due, self._not_before)

    def _wanted_after_first(self) -> list[QueuedAlert]:
        with self._condition:
            return [one for one in self._queue[1:] if self.channel.wants(one.event)]

    def _read_outbox(self) -> None:
        with self._condition:
            room = MOST_WAITING - len(self._queue)
        found = self._outbox.left_by_others(room, self._outbox_names())
        self._read_outbox_at = self._clock.monotonic() + (1.0 if found is None else _OUTBOX_SECONDS)
        if found is None:
            return
        # A new alert is in the hands of a watcher that runs beside this one.
        newest = self._clock.wall() - LATE_SECONDS if self._has_read_outbox else math.inf
        self._has_read_outbox, own = True, self._outbox_names()
        inherited = [
            QueuedAlert(event, self._listener.record(event, [self.channel.name]), queued_at, name, is_late=True)
            for name, queued_at, event in found
            if queued_at <= newest and name not in own and self.channel.wants(event)
        ]
        if inherited:
            with self._condition:
                self._queue = sorted([*inherited, *self._queue], key=lambda alert: alert.queued_at)

    def _outbox_names(self) -> set[str]:
        with self._condition:
            return {one.outbox_name for one in self._queue if one.outbox_name}

    def _serve(self, alert: QueuedAlert) -> None:
        if self._clock.monotonic() >= self._drop_outdated_at and self._is_outdated(alert):
            self._leave(alert, "skipped at exit, to send a later alert")
            return
        for write in (alert.journal_write, alert.outbox_write):
            if write is not None:
                write.wait(min(0.0, alert.queued_at - self._clock.wall()) + sent_store.DISK_SECONDS)
        result = self._attempt(alert)
        if result is None:
            self._may_overtake = False
            alert.due = self._clock.monotonic() + POLL_SECONDS
        elif isinstance(result, Hold):
            self._hold(alert, result)
        elif result.sent:
            self._finish(alert, "sent")
        else:
            self._retry(alert, result)

    def _attempt(self, alert: QueuedAlert) -> Outcome | Hold | None:
        """None while another watcher sends something about the same build."""
        event = alert.event
        if self.channel.is_command and event.event not in DEFAULT_EVENTS:
            return self._deliver(alert)
        if event.event in STATE_EVENTS:
            with self._condition:
                self._delayed = [other for other in self._delayed if not other.has_same_build(alert)]
        with self._store.locked(event.build) as last:
            if last is None:
                return None
            if recovery := repeats.missed_recovery(last, event):
                self._queue_missed_recovery(recovery, after=alert)
            if not self.channel.wants(event):
                return Hold("not wanted")
            if alert.is_inherited and self._outbox.is_settled_elsewhere(alert.outbox_name or ""):
                return repeats.ALREADY_REPORTED
            if self.channel.is_command and not (alert.is_inherited or alert.is_late):
                return self._deliver_and_record(alert, last)  # like stdout, it gets all that its own watcher sees
            may_delay = alert.may_delay and not self.channel.is_command
            hold = repeats.reason_to_hold(last, event, self._clock.wall(), may_delay, alert.is_late)
            return hold or self._deliver_and_record(alert, last)

    def _deliver_and_record(self, alert: QueuedAlert, last: LastSent) -> Outcome:
        event = alert.event
        delivered = repeats.after_delivery(last, event, self._clock.wall())
        if self.channel.is_command:  # beforehand, so that not even a kill makes it run twice
            self._store.record(event.build, delivered)
            outcome = self._deliver(alert)
            if outcome.retry:  # it was not started
                self._store.record(event.build, replace(last, serial=delivered.serial + 1))
            return outcome
        outcome = self._deliver(alert)
        if outcome.sent:
            self._store.record(event.build, delivered)
        elif outcome.retry and outcome.status is None and last.belief:
            self._store.record(event.build, repeats.after_no_answer(last, event))
        return outcome

    def _deliver(self, alert: QueuedAlert) -> Outcome:
        is_late = alert.is_late or self._clock.wall() - alert.queued_at >= LATE_SECONDS
        return self.channel.deliver(alert.event, self._deadline(alert), is_late)

    def _queue_missed_recovery(self, recovery: Event, after: QueuedAlert) -> None:
        """The only event that starts in a worker. It corrects what this channel last got, so it goes nowhere else."""
        with self._condition:
            waiting = [*self._queue, *self._delayed]
        has_newer_state = any(one.has_same_build(after) and one.event.event in STATE_EVENTS for one in waiting)
        if "recovered" in self.channel.events and not has_newer_state:
            journal_write = self._listener.record(recovery, [self.channel.name])
            with self._condition:
                self._queue.insert(1, QueuedAlert(recovery, journal_write, after.queued_at, may_delay=False))

    def _deadline(self, alert: QueuedAlert) -> Deadline:
        start = self._clock.monotonic()

        def deadline() -> float:
            end = start + self.channel.timeout
            if not self._is_closing:
                return end
            if self._is_outdated(alert):
                return min(end, self._drop_outdated_at)
            return min(end, self._stop_at if len(self._queue) == 1 else (start + self._stop_at) / 2)

        return deadline

    def _hold(self, alert: QueuedAlert, hold: Hold) -> None:
        self._finish(alert, "held", hold.reason)
        if hold.delay is not None:
            delayed = replace(alert, due=self._clock.monotonic() + hold.delay, outbox_name=None, outbox_write=None)
            with self._condition:
                self._delayed = [*self._delayed[-MOST_WAITING:], delayed]

    def _retry(self, alert: QueuedAlert, outcome: Outcome) -> None:
        now = self._clock.monotonic()
        alert.attempts += 1
        alert.last_error = outcome.detail
        self._may_overtake = False
        if outcome.retry_after is not None:
            self._not_before = now + min(outcome.retry_after, _LONGEST_RETRY_AFTER)
        keeps_failing = (outcome.status or 0) >= 500 and alert.attempts >= _MOST_SERVER_ERRORS
        if not outcome.retry or self._should_give_up(alert, keeps_failing):
            self._finish(alert, "failed", outcome.detail)
            return
        if self._not_before >= self._stop_at or (self._is_closing and self._is_outdated(alert)):
            self._leave(alert, outcome.detail)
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
            elif keeps_failing and self._queue[:1] == [alert] and outcome.retry_after is None:
                # Only straight after a failure, so that the end of an outage does not change the order.
                self._may_overtake = bool(self._wanted_after_first())

    def _should_give_up(self, alert: QueuedAlert, keeps_failing: bool) -> bool:
        age = self._clock.wall() - alert.queued_at
        if alert.event.event in DEFAULT_EVENTS:
            return age > KEPT_SECONDS
        return age > _GIVE_UP_SECONDS or (keeps_failing and bool(self._wanted_after_first()))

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

    def _leave(self, alert: QueuedAlert, detail: str) -> None:
        """For the next watcher, if the outbox has it."""
        self._remove(alert)
        if alert.is_kept:
            self.left_in_outbox += 1
        self._report(alert, "failed", detail)

    def _finish(self, alert: QueuedAlert, state: DeliveryState, detail: str = "") -> None:
        if alert.outbox_name is not None:
            self._outbox.settle(alert.outbox_name)
        self._remove(alert)
        self._report(alert, state, detail)

    def _remove(self, alert: QueuedAlert) -> None:
        with self._condition:
            if alert in self._queue:
                self._queue.remove(alert)
            if not self._wanted_after_first():
                self._may_overtake = False

    def _report(self, alert: QueuedAlert, state: DeliveryState, detail: str) -> None:
        if self.channel.wants(alert.event):
            self._listener.update_delivery(alert.event, Delivery(self.channel.name, state, detail))
