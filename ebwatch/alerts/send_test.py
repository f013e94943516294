"""Try each destination once, for `doctor --send-test`."""

from __future__ import annotations

import os
import time
from dataclasses import replace

from ebwatch.alerts.destination import Destination, destinations, heartbeat_destination
from ebwatch.alerts.events import make_event
from ebwatch.alerts.outcome import within
from ebwatch.config.load import Config
from ebwatch.interface import Delivery
from ebwatch.model import Build, Event


def own_event(name: str, text: str) -> Event:
    """An event about ebwatch itself."""
    return replace(make_event(name, Build("ebwatch", host=os.uname().nodename), time.time()), text=text)


def send_test(config: Config) -> tuple[Delivery, ...]:
    from concurrent.futures import ThreadPoolExecutor

    event = own_event("test", f"This is a test from `ebwatch doctor` on {os.uname().nodename}. Alerts arrive here.")

    def attempt(destination: Destination) -> Delivery:
        outcome = destination.deliver(event, within(destination.seconds))
        return Delivery(destination.name, "sent" if outcome.sent else "failed", outcome.detail)

    with ThreadPoolExecutor(16) as pool:
        return tuple(pool.map(attempt, filter(None, (*destinations(config), heartbeat_destination(config)))))
