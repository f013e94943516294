"""Decide when each alert of one channel is tried, and what becomes of it afterwards.

Alerts go out in order. One that fails is tried again after a growing pause, and the others wait behind it.
When ebwatch exits there is little time, so the newest alert about each build is preferred to older ones.
What is not delivered by then stays in the outbox for the next watcher.
"""

from __future__ import annotations

import math
import threading
import time
from dataclasses import replace
from typing import NamedTuple, Protocol

from ebwatch.alerts import alert_queue, sent_store
from ebwatch.alerts.alert_queue import AlertQueue, QueuedAlert
from ebwatch.alerts.alert_sender import LATE_SECONDS, AlertSender
from ebwatch.alerts.channels import Channel
from ebwatch.alerts.outbox import ChannelOutbox
from ebwatch.alerts.outcome import POLL_SECONDS, Deadline, Outcome
from ebwatch.alerts.repeats import PROGRESS_EVENTS, Hold
from ebwatch.alerts.reserve import SpareDescriptors
from ebwatch.base.background import Task
from ebwatch.base.clock import Clock
from ebwatch.config.webhooks import DEFAULT_EVENTS
from ebwatch.interface import Delivery, DeliveryState
from ebwatch.model import Event
from ebwatch.store.outbox import KEPT_SECONDS

FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_GIVE_UP_SECONDS = 86400.0  # for the events that the outbox does not keep
_MOST_SERVER_ERRORS = 8  # a server that fails on one message must still get the next
_OUTBOX_SECONDS = 30.0


class DeliveryListener(Protocol):
    """Is told, on any thread, what a worker does."""

    def record(self, event: Event, names: list[str]) -> Task[None]:
        """An alert that did not come through `offer` was queued. Returns its journal write."""

    def update_delivery(self, event: Event, delivery: Delivery) -> None: ...


class _Turn(NamedTuple):
    """The alert to try next, if there is one, and the monotonic time at which to look again or to try it."""

    alert: QueuedAlert | None
    due: float


class DeliveryWorker:
    """The thread that works through the queue of one channel."""

    def __init__(self, channel: Channel, outbox: ChannelOutbox, listener: DeliveryListener, clock: Clock) -> None:
        self.channel = channel
        self.left_in_outbox = 0  # how many alerts were left for the next watcher at exit
        self._outbox, self._listener, self._clock = outbox, listener, clock
        self._queue = AlertQueue(channel.wants)
        self._sender = AlertSender(channel, outbox, clock, self._start_deadline, self._queue_missed_recovery)
        self._descriptors = SpareDescriptors()
        self._may_skip_first = False  # set while the server may be failing on the first alert alone
        self._has_read_outbox = False
        # These are monotonic times. The last two are set when closing begins.
        self._read_outbox_at = -math.inf
        self._retry_after_ends_at = -math.inf
        self._skip_outdated_at = math.inf
        self._stop_at = math.inf
        self._thread = threading.Thread(target=self._run, name="alert-delivery", daemon=True)

    def start(self) -> None:
        self._descriptors.reserve()
        self._thread.start()

    def offer(self, event: Event, journal_write: Task[None] | None, is_late: bool = False) -> None:
        may_show_recovery = event.event in PROGRESS_EVENTS and "recovered" in self.channel.events
        if not self.channel.wants(event) and not may_show_recovery:
            return
        alert = QueuedAlert(event, journal_write, self._clock.wall(), is_late=is_late)
        with self._queue.changed:  # or the worker could find it in the outbox, and take it for another watcher's
            if event.event in DEFAULT_EVENTS:
                alert.outbox_name, alert.outbox_write = self._outbox.keep(event, alert.queued_at)
            dropped = self._queue.add(alert)
        if dropped:
            verb = "put off" if dropped.outbox_name else "dropped"
            self._report(dropped, "failed", f"{verb}, since too many alerts were waiting")

    def begin_closing(self, timeout: float) -> None:
        with self._queue.changed:
            now = self._clock.monotonic()
            self._skip_outdated_at = now + timeout / 3
            self._stop_at = now + timeout - min(0.5, timeout / 10)
            for alert in self._queue.waiting:
                alert.due = 0
            self._queue.changed.notify()

    def join(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        if self._thread.is_alive():
            self._thread.join(timeout)
        for alert in self._queue.remove_all():
            self._leave_in_outbox(alert, f"{alert.last_error or 'no answer'}; ebwatch stopped before it was delivered")
        self._sender.store.flush(min(sent_store.DISK_SECONDS, deadline - time.monotonic()))

    def work(self) -> bool:
        """Do the next thing that is due. Returns whether there was one."""
        if self._clock.monotonic() >= self._read_outbox_at:
            with self._descriptors.lent():
                self._read_outbox()
            return True
        with self._queue.changed:
            alert, due = self._next_turn()
        if alert is None or due > self._clock.monotonic():
            return False
        with self._descriptors.lent():
            self._try(alert)
        return True

    @property
    def _is_closing(self) -> bool:
        return self._stop_at < math.inf

    @property
    def _stops_before_retry_after(self) -> bool:
        """Whether the server has asked for a pause that lasts beyond the exit."""
        return self._retry_after_ends_at >= self._stop_at

    def _run(self) -> None:
        self.channel.prepare()
        while self._wait_for_work():
            self.work()
        self.channel.close()
        self._descriptors.release()

    def _wait_for_work(self) -> bool:
        """Returns False when the worker is to stop."""
        with self._queue.changed:
            while (now := self._clock.monotonic()) < self._stop_at:
                due = min(self._next_turn().due, self._read_outbox_at)
                if due <= now:
                    return True
                # Another watcher's alerts get one attempt, and do not hold up the exit.
                if self._is_closing and all(one.is_inherited and one.attempts for one in self._queue.waiting):
                    break
                self._queue.changed.wait(min(due, self._stop_at) - now)
        return False

    def _next_turn(self) -> _Turn:
        """The caller holds the queue's lock."""
        if not self._queue.waiting:
            delayed = self._queue.first_delayed()
            if delayed is None:
                return _Turn(None, math.inf)
            if not self._is_closing and delayed.due > self._clock.monotonic():
                return _Turn(None, delayed.due)
            self._queue.remove_delayed(delayed)
            self._queue.add(replace(delayed, due=0, may_delay=False, queued_at=self._clock.wall()))
        first = self._queue.waiting[0]
        if self._stops_before_retry_after:  # the newest alerts get one more attempt all the same
            self._skip_outdated_at = -math.inf
            return _Turn(first, first.due)
        if self._may_skip_first and (others := self._queue.wanted_after_first()):
            return _Turn(min(others, key=lambda other: other.attempts), self._retry_after_ends_at)
        return _Turn(first, max(first.due, self._retry_after_ends_at))

    def _read_outbox(self) -> None:
        """Take over the alerts that other watchers have left."""
        room = alert_queue.MOST_WAITING - len(self._queue.waiting)
        found = self._outbox.left_by_others(room, self._queue.outbox_names())
        if found is None:  # the disk has not answered yet
            self._read_outbox_at = self._clock.monotonic() + 1.0
            return
        self._read_outbox_at = self._clock.monotonic() + _OUTBOX_SECONDS
        # After the first read, a new alert belongs to a watcher that still runs and will send it itself.
        newest = self._clock.wall() - LATE_SECONDS if self._has_read_outbox else math.inf
        self._has_read_outbox = True
        own = self._queue.outbox_names()
        inherited = []
        for name, queued_at, event in found:
            if queued_at <= newest and name not in own and self.channel.wants(event):
                journal_write = self._listener.record(event, [self.channel.name])
                inherited.append(QueuedAlert(event, journal_write, queued_at, name, is_late=True))
        if inherited:
            self._queue.add_by_time(inherited)

    def _try(self, alert: QueuedAlert) -> None:
        if self._clock.monotonic() >= self._skip_outdated_at and self._queue.is_outdated(alert):
            self._leave_in_outbox(alert, "skipped at exit, to send a later alert")
            return
        self._wait_until_stored(alert)
        if alert.is_about_state:
            self._queue.cancel_delayed(alert)
        result = self._sender.attempt(alert)
        if result is None:  # another watcher is sending
            self._may_skip_first = False
            alert.due = self._clock.monotonic() + POLL_SECONDS
        elif isinstance(result, Hold):
            self._hold(alert, result)
        elif result.sent:
            self._finish(alert, "sent")
        else:
            self._handle_failure(alert, result)

    def _wait_until_stored(self, alert: QueuedAlert) -> None:
        """An alert should be on disk before it is sent, but a slow disk may delay it only briefly."""
        for write in (alert.journal_write, alert.outbox_write):
            if write is not None:
                age = max(0.0, self._clock.wall() - alert.queued_at)
                write.wait(sent_store.DISK_SECONDS - age)

    def _queue_missed_recovery(self, recovery: Event, shown_by: QueuedAlert) -> None:
        """The only event that starts in a worker. It corrects what this channel last got, so it goes nowhere else."""
        if "recovered" in self.channel.events and not self._queue.has_state_of_build(shown_by):
            journal_write = self._listener.record(recovery, [self.channel.name])
            self._queue.add_after_first(QueuedAlert(recovery, journal_write, shown_by.queued_at, may_delay=False))

    def _start_deadline(self, alert: QueuedAlert) -> Deadline:
        start = self._clock.monotonic()

        def deadline() -> float:
            end = start + self.channel.timeout
            if not self._is_closing:
                return end
            if self._queue.is_outdated(alert):
                return min(end, self._skip_outdated_at)
            if len(self._queue.waiting) == 1:
                return min(end, self._stop_at)
            return min(end, (start + self._stop_at) / 2)  # half of the time is kept for the others

        return deadline

    def _hold(self, alert: QueuedAlert, hold: Hold) -> None:
        self._finish(alert, "held", hold.reason)
        if hold.delay is not None:
            due = self._clock.monotonic() + hold.delay
            self._queue.delay(replace(alert, due=due, outbox_name=None, outbox_write=None))

    def _handle_failure(self, alert: QueuedAlert, outcome: Outcome) -> None:
        now = self._clock.monotonic()
        alert.attempts += 1
        alert.last_error = outcome.detail
        self._may_skip_first = False
        if outcome.retry_after is not None:
            self._retry_after_ends_at = now + min(outcome.retry_after, _LONGEST_RETRY_AFTER)
        keeps_failing = (outcome.status or 0) >= 500 and alert.attempts >= _MOST_SERVER_ERRORS
        if not outcome.retry or self._should_give_up(alert, keeps_failing):
            self._finish(alert, "failed", outcome.detail)
            return
        if self._stops_before_retry_after or (self._is_closing and self._queue.is_outdated(alert)):
            self._leave_in_outbox(alert, outcome.detail)
            return
        self._report(alert, "retrying", outcome.detail)
        with self._queue.changed:
            alert.due = now + self._backoff(alert, outcome, now)
            if self._is_closing:  # the last alerts about other builds get their turn
                self._queue.move_to_end(alert)
            elif keeps_failing and self._queue.waiting[:1] == [alert] and outcome.retry_after is None:
                # Others may pass it only straight after a failure, so that the end of an outage keeps the order.
                self._may_skip_first = bool(self._queue.wanted_after_first())

    def _backoff(self, alert: QueuedAlert, outcome: Outcome, now: float) -> float:
        seconds: float = min(FIRST_BACKOFF * 2 ** min(alert.attempts - 1, 20), LONGEST_BACKOFF)
        if outcome.retry_after:  # the server may ask for a shorter pause, down to a quarter of ours
            seconds = min(seconds, max(outcome.retry_after, seconds / 4))
        if self._is_closing:
            seconds = min(seconds, 2.0, max(0.2, (self._stop_at - now) / 4))
        return seconds

    def _should_give_up(self, alert: QueuedAlert, keeps_failing: bool) -> bool:
        age = self._clock.wall() - alert.queued_at
        if alert.event.event in DEFAULT_EVENTS:
            return age > KEPT_SECONDS
        return age > _GIVE_UP_SECONDS or (keeps_failing and bool(self._queue.wanted_after_first()))

    def _leave_in_outbox(self, alert: QueuedAlert, detail: str) -> None:
        """Stop trying. If the outbox has the alert, the next watcher sends it."""
        self._remove(alert)
        if alert.is_in_outbox:
            self.left_in_outbox += 1
        self._report(alert, "failed", detail)

    def _finish(self, alert: QueuedAlert, state: DeliveryState, detail: str = "") -> None:
        if alert.outbox_name is not None:
            self._outbox.settle(alert.outbox_name)
        self._remove(alert)
        self._report(alert, state, detail)

    def _remove(self, alert: QueuedAlert) -> None:
        with self._queue.changed:
            self._queue.remove(alert)
            if not self._queue.wanted_after_first():
                self._may_skip_first = False

    def _report(self, alert: QueuedAlert, state: DeliveryState, detail: str) -> None:
        if self.channel.wants(alert.event):
            self._listener.update_delivery(alert.event, Delivery(self.channel.name, state, detail))
