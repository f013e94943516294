"""Record each alert, hand it to a worker for each destination, and keep track of what became of it."""

from __future__ import annotations

import functools
import threading
import time
import weakref
from collections import deque
from dataclasses import replace
from typing import Callable

from ebwatch.alerts.destination import destinations, heartbeat_destination
from ebwatch.alerts.heartbeat import Heartbeat
from ebwatch.alerts.journal import Journal
from ebwatch.alerts.send_test import own_event
from ebwatch.alerts.sent_store import DISK_SECONDS
from ebwatch.alerts.worker import DeliveryWorker
from ebwatch.config.load import Config
from ebwatch.config.webhooks import DEFAULT_EVENTS
from ebwatch.interface import Alert, Delivery
from ebwatch.model import Build, Event

_KEPT_ALERTS = 50


def _slim(event: Event) -> Event:
    """A whole build can take megabytes, and the list of alerts needs only its name."""
    build = event.build
    return replace(event, build=Build(build.id, build.host, build.pid, build.easyconfig, build.step, state=build.state))


class Dispatcher:
    def __init__(self, config: Config, changed: Callable[[], None], complain: Callable[[str], None]) -> None:
        """`changed` is called when a delivery's state has changed, and `complain` with a line when one has failed."""
        self._changed, self._complain = changed, complain
        self._alerts: deque[tuple[weakref.ref[Event], Alert]] = deque(maxlen=_KEPT_ALERTS)
        self._lock = threading.Lock()
        self._journal = Journal(complain)
        self._couriers = [
            DeliveryWorker(destination, self._report, functools.partial(self._record, names=[destination.name]))
            for destination in destinations(config)
        ]
        pinged = heartbeat_destination(config)
        self._heartbeat = Heartbeat(pinged, config.heartbeat_every, self._heartbeat_failed) if pinged else None

    @property
    def has_channels(self) -> bool:
        return bool(self._couriers or self._heartbeat)

    @property
    def alerts(self) -> tuple[Alert, ...]:
        with self._lock:
            return tuple(alert for _, alert in self._alerts)

    def send(self, event: Event) -> None:
        """Touches neither the disk nor the network."""
        names = [one.destination.name for one in self._couriers if event.event in one.destination.events]
        if names or event.event in DEFAULT_EVENTS:
            recorded = self._record(event, names)
        else:
            recorded = threading.Event()
            recorded.set()
        for courier in self._couriers:
            courier.offer(event, recorded)

    def poll_completed(self) -> None:
        if self._heartbeat is not None:
            self._heartbeat.allow_ping()

    def hold(self, event: Event, why: str) -> None:
        """Record it, and send it nowhere."""
        self._list(event, tuple(Delivery(one.destination.name, "held", why) for one in self._couriers))
        self._journal.write(event)

    def close(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for courier in self._couriers:
            courier.begin_closing(max(0.0, timeout))
        for courier in self._couriers:
            courier.join(deadline - time.monotonic())
        if self._heartbeat is not None:
            self._heartbeat.stop(min(1.0, deadline - time.monotonic()))
        self._journal.flush(min(DISK_SECONDS, deadline - time.monotonic()))

    def _record(self, event: Event, names: list[str]) -> threading.Event:
        self._list(event, tuple(Delivery(name, "queued") for name in names))
        return self._journal.write(event)

    def _list(self, event: Event, deliveries: tuple[Delivery, ...]) -> None:
        with self._lock:
            self._alerts.append((weakref.ref(event), Alert(_slim(event), deliveries)))

    def _report(self, event: Event, delivery: Delivery) -> None:
        repeated = False
        with self._lock:
            for at, (whole, alert) in enumerate(self._alerts):
                if whole() is event:
                    repeated = delivery in alert.deliveries
                    deliveries = tuple(delivery if one.channel == delivery.channel else one for one in alert.deliveries)
                    self._alerts[at] = (whole, replace(alert, deliveries=deliveries))
        if repeated:
            return
        self._journal.write(event, delivery)
        if delivery.state in ("retrying", "failed"):
            more = ". Trying again" if delivery.state == "retrying" else ""
            self._complain(f"{delivery.channel} did not get the {event.event} alert: {delivery.detail}{more}")
        self._changed()

    def _heartbeat_failed(self, failures: int, detail: str) -> None:
        text = f"the heartbeat did not get through: {detail}"
        if failures & (failures - 1) == 0:  # the 1st, 2nd, 4th, 8th…
            self._complain(text)
        if failures == 1:
            self._list(own_event("warning", text), (Delivery("heartbeat", "failed", detail),))
            self._changed()
