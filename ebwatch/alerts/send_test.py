"""Try each channel once, for `doctor --send-test`."""

from __future__ import annotations

import os

from ebwatch.alerts.channels import Channel, alert_channels, heartbeat_channel
from ebwatch.alerts.events import own_event
from ebwatch.alerts.outcome import deadline_in
from ebwatch.config.load import Config
from ebwatch.interface import Delivery


def send_test(config: Config) -> tuple[Delivery, ...]:
    from concurrent.futures import ThreadPoolExecutor

    event = own_event("test", f"This is a test from `ebwatch doctor` on {os.uname().nodename}. Alerts arrive here.")

    def attempt(channel: Channel) -> Delivery:
        outcome = channel.deliver(event, deadline_in(channel.timeout))
        return Delivery(channel.name, "sent" if outcome.sent else "failed", outcome.detail)

    with ThreadPoolExecutor(16, "send-test") as pool:
        return tuple(pool.map(attempt, filter(None, (*alert_channels(config), heartbeat_channel(config)))))
