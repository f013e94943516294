"""Record each alert, hand it to a worker for each channel, and keep track of what became of it."""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Callable

from ebwatch.alerts.events import own_event
from ebwatch.alerts.journal import Journal
from ebwatch.base.background import Task, WorkQueue
from ebwatch.base.clock import Clock
from ebwatch.base.units import plural
from ebwatch.config.load import Config
from ebwatch.config.webhooks import DEFAULT_EVENTS
from ebwatch.interface import Alert, Delivery
from ebwatch.model import Build, Event

if TYPE_CHECKING:
    from ebwatch.alerts.heartbeat import Heartbeat
    from ebwatch.alerts.worker import DeliveryWorker

_KEPT_ALERTS = 50
_JOURNAL_SECONDS = 1.0
_LEAST_OUTBOX_SECONDS, _MOST_OUTBOX_SECONDS = 0.5, 5.0


def _without_details(event: Event) -> Event:
    """A whole build can take megabytes, and the list of alerts needs only its name."""
    build = event.build
    return replace(event, build=Build(build.id, build.host, build.pid, build.easyconfig, build.step, state=build.state))


class Dispatcher:
    """Sends events on all channels, and lists the latest alerts."""

    def __init__(
        self,
        config: Config,
        on_change: Callable[[], None],
        report_error: Callable[[str], None],
        clock: Clock | None = None,
    ) -> None:
        """`on_change` is called when a delivery's state changes, and `report_error` when one fails; on any thread."""
        self._on_change, self._report_error = on_change, report_error
        self._alerts: deque[tuple[weakref.ref[Event], Alert]] = deque(maxlen=_KEPT_ALERTS)
        self._lock = threading.Lock()
        self._journal = Journal(report_error)
        self.disk = WorkQueue("alert-outbox", reserves_thread=config.has_alert_channels)
        self._workers: list[DeliveryWorker] = []
        self._heartbeat: Heartbeat | None = None
        if config.has_channels:
            self._open_channels(config, clock or Clock())
        self.channel_keys = tuple(dict.fromkeys(worker.channel.key for worker in self._workers))

    def _open_channels(self, config: Config, clock: Clock) -> None:
        # Only now, so that a watcher without channels starts sooner.
        from ebwatch.alerts.channels import alert_channels, heartbeat_channel
        from ebwatch.alerts.heartbeat import Heartbeat
        from ebwatch.alerts.outbox import ChannelOutbox
        from ebwatch.alerts.worker import DeliveryWorker

        for channel in alert_channels(config):
            outbox = ChannelOutbox(channel, self.disk, self._report_error)
            self._workers.append(DeliveryWorker(channel, outbox, self, clock))
        for worker in self._workers:
            worker.start()
        if heartbeat := heartbeat_channel(config):
            self._heartbeat = Heartbeat(heartbeat, config.heartbeat_every, self._heartbeat_failed)

    @property
    def has_channels(self) -> bool:
        return bool(self._workers or self._heartbeat)

    @property
    def alerts(self) -> tuple[Alert, ...]:
        with self._lock:
            return tuple(alert for _, alert in self._alerts)

    def send(self, event: Event) -> None:
        """Touches neither the disk nor the network."""
        names = [one.channel.name for one in self._workers if one.channel.wants(event)]
        is_alert = bool(names) or event.event in DEFAULT_EVENTS
        journal_write = self.record(event, names) if is_alert else None
        for worker in self._workers:
            worker.offer(event, journal_write)

    def send_late(self, event: Event, channel_keys: Collection[str]) -> None:
        """To these channels only."""
        workers = [one for one in self._workers if one.channel.key in channel_keys and one.channel.wants(event)]
        journal_write = self.record(event, [one.channel.name for one in workers])
        for worker in workers:
            worker.offer(event, journal_write, is_late=True)

    def poll_completed(self) -> None:
        if self._heartbeat is not None:
            self._heartbeat.allow_ping()

    def hold(self, event: Event, reason: str) -> None:
        """Record it, and send it nowhere."""
        self._add_to_list(event, tuple(Delivery(one.channel.name, "held", reason) for one in self._workers))
        self._journal.write(event)

    def close(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for worker in self._workers:
            worker.begin_closing(max(0.0, timeout))
        for worker in self._workers:
            worker.join(deadline - time.monotonic())
        if self._heartbeat is not None:
            self._heartbeat.stop(min(1.0, deadline - time.monotonic()))
        self.disk.flush(max(_LEAST_OUTBOX_SECONDS, min(_MOST_OUTBOX_SECONDS, deadline - time.monotonic())))
        self._journal.flush(min(_JOURNAL_SECONDS, deadline - time.monotonic()))
        for worker in self._workers:
            if worker.left_in_outbox:
                self._report_error(
                    f"{plural(worker.left_in_outbox, 'alert')} for {worker.channel.name} not delivered, and kept for "
                    "the next watcher with that channel. To send what is kept now, run `ebwatch doctor --send-waiting`"
                )

    def record(self, event: Event, names: list[str]) -> Task[None]:
        self._add_to_list(event, tuple(Delivery(name, "queued") for name in names))
        return self._journal.write(event)

    def _add_to_list(self, event: Event, deliveries: tuple[Delivery, ...]) -> None:
        with self._lock:
            self._alerts.append((weakref.ref(event), Alert(_without_details(event), deliveries)))

    def update_delivery(self, event: Event, delivery: Delivery) -> None:
        repeated = False
        with self._lock:
            for index, (original, alert) in enumerate(self._alerts):
                if original() is event:
                    repeated = delivery in alert.deliveries
                    deliveries = tuple(delivery if one.channel == delivery.channel else one for one in alert.deliveries)
                    self._alerts[index] = (original, replace(alert, deliveries=deliveries))
        if repeated:
            return
        self._journal.write(event, delivery)
        if delivery.state in ("retrying", "failed"):
            more = ". Trying again" if delivery.state == "retrying" else ""
            self._report_error(f"{delivery.channel} did not get the {event.event} alert: {delivery.detail}{more}")
        self._on_change()

    def _heartbeat_failed(self, failures: int, detail: str) -> None:
        text = f"the heartbeat did not get through: {detail}"
        if math.log2(failures).is_integer():  # the 1st, 2nd, 4th, 8th…
            self._report_error(text)
        if failures == 1:
            self._add_to_list(own_event("warning", text), (Delivery("heartbeat", "failed", detail),))
            self._on_change()
