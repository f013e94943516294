"""Send events to the webhooks, each on a thread of its own so that a mute one holds up nothing."""

from __future__ import annotations

import queue
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Callable

from ebwatch.alerts.channel import Channel
from ebwatch.codec import to_json
from ebwatch.config import Config
from ebwatch.interface import Alert, Delivery
from ebwatch.model import Event

_KEPT_ALERTS = 50
_TIMEOUT = 10.0


class Dispatcher:
    def __init__(self, config: Config, changed: Callable[[], None], complain: Callable[[str], None]) -> None:
        """`changed` is called when a delivery's state has changed, and `complain` with a line when one has failed."""
        self._changed, self._complain = changed, complain
        self._alerts: deque[Alert] = deque(maxlen=_KEPT_ALERTS)
        self._lock = threading.Lock()
        self._queues: dict[str, tuple[Channel, queue.Queue[Event]]] = {}
        for number, channel in enumerate(config.webhooks, 1):
            name = f"webhook {number}"
            self._queues[name] = (channel, queue.Queue())
            threading.Thread(target=self._serve, args=(name,), daemon=True).start()

    @property
    def has_channels(self) -> bool:
        return bool(self._queues)

    @property
    def alerts(self) -> tuple[Alert, ...]:
        with self._lock:
            return tuple(self._alerts)

    def send(self, event: Event) -> None:
        names = [name for name, (channel, _) in self._queues.items() if event.event in channel.events]
        if event.event not in ("started", "step") or names:
            with self._lock:
                self._alerts.append(Alert(event, tuple(Delivery(name, "queued") for name in names)))
        for name in names:
            self._queues[name][1].put(event)

    def close(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and any(waiting.unfinished_tasks for _, waiting in self._queues.values()):
            time.sleep(0.02)

    def _serve(self, name: str) -> None:
        import urllib.request

        channel, waiting = self._queues[name]
        while True:
            event = waiting.get()
            request = urllib.request.Request(channel.url, to_json(event).encode(), {"Content-Type": "application/json"})
            try:
                urllib.request.urlopen(request, timeout=_TIMEOUT).close()
                delivery = Delivery(name, "sent")
            except Exception as error:  # its text may hold the URL
                delivery = Delivery(name, "failed", f"HTTP {error.code}" if hasattr(error, "code") else "no answer")
                self._complain(f"{name} did not get the {event.event} alert: {delivery.detail}")
            with self._lock:
                for at, alert in enumerate(self._alerts):
                    if alert.event is event:
                        deliveries = tuple(delivery if one.channel == name else one for one in alert.deliveries)
                        self._alerts[at] = replace(alert, deliveries=deliveries)
            self._changed()
            waiting.task_done()
