"""Make one attempt to deliver an alert, unless the channel has been told the same already."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from ebwatch.alerts import repeats
from ebwatch.alerts.alert_queue import QueuedAlert
from ebwatch.alerts.channels import Channel
from ebwatch.alerts.outbox import ChannelOutbox
from ebwatch.alerts.outcome import Deadline, Outcome
from ebwatch.alerts.repeats import Hold, LastSent
from ebwatch.alerts.sent_store import SentAlertStore
from ebwatch.base.clock import Clock
from ebwatch.config.webhooks import DEFAULT_EVENTS
from ebwatch.model import Event

LATE_SECONDS = 60.0


class AlertSender:
    """Checks an alert against what was last sent on one channel, delivers it, and records that."""

    def __init__(
        self,
        channel: Channel,
        outbox: ChannelOutbox,
        clock: Clock,
        start_deadline: Callable[[QueuedAlert], Deadline],
        on_missed_recovery: Callable[[Event, QueuedAlert], None],
    ) -> None:
        """`on_missed_recovery` gets the recovery, and the alert that has shown it."""
        self.store = SentAlertStore(channel.key, channel.timeout, clock)
        self._channel, self._outbox, self._clock = channel, outbox, clock
        self._start_deadline, self._on_missed_recovery = start_deadline, on_missed_recovery

    def attempt(self, alert: QueuedAlert) -> Outcome | Hold | None:
        """Returns None while another watcher sends something about the same build."""
        if self._channel.is_command and alert.event.event not in DEFAULT_EVENTS:
            return self._deliver(alert)
        with self.store.locked(alert.event.build) as last:
            if last is None:
                return None
            if recovery := repeats.missed_recovery(last, alert.event):
                self._on_missed_recovery(recovery, alert)
            if hold := self._reason_to_hold(alert, last):
                return hold
            if self._channel.is_command:
                return self._record_then_deliver(alert, last)
            return self._deliver_then_record(alert, last)

    def _reason_to_hold(self, alert: QueuedAlert, last: LastSent) -> Hold | None:
        channel = self._channel
        if not channel.wants(alert.event):
            return Hold("not wanted")
        if alert.is_inherited and self._outbox.is_settled_elsewhere(alert.outbox_name or ""):
            return repeats.ALREADY_REPORTED
        if channel.is_command and not (alert.is_inherited or alert.is_late):
            return None  # like stdout, a command gets all that its own watcher sees
        may_delay = alert.may_delay and not channel.is_command
        return repeats.reason_to_hold(last, alert.event, self._clock.wall(), may_delay, alert.is_late)

    def _record_then_deliver(self, alert: QueuedAlert, last: LastSent) -> Outcome:
        """In this order, a command does not run twice even if ebwatch is killed meanwhile."""
        delivered = repeats.after_delivery(last, alert.event, self._clock.wall())
        self.store.record(alert.event.build, delivered)
        outcome = self._deliver(alert)
        if outcome.retry:  # the command was not started, so the record is taken back
            self.store.record(alert.event.build, replace(last, serial=delivered.serial + 1))
        return outcome

    def _deliver_then_record(self, alert: QueuedAlert, last: LastSent) -> Outcome:
        event, started = alert.event, self._clock.wall()
        outcome = self._deliver(alert)
        if outcome.sent:
            self.store.record(event.build, repeats.after_delivery(last, event, started))
        elif outcome.retry and outcome.status is None and last.belief:
            self.store.record(event.build, repeats.after_no_answer(last, event))
        return outcome

    def _deliver(self, alert: QueuedAlert) -> Outcome:
        is_late = alert.is_late or self._clock.wall() - alert.queued_at >= LATE_SECONDS
        return self._channel.deliver(alert.event, self._start_deadline(alert), is_late)
