"""List and send what the outbox holds, for `doctor`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable

from ebwatch.alerts.channels import alert_channels
from ebwatch.alerts.dispatcher import Dispatcher
from ebwatch.alerts.stored_events import from_stored
from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.config.load import Config
from ebwatch.store import outbox

_READ_SECONDS = 10.0
_SEND_SECONDS = 60.0


@dataclass(frozen=True)
class WaitingAlert:
    """An alert that no watcher has delivered yet."""

    channel: str
    configured: bool  # whether the present settings have its channel
    time: str
    event: str
    text: str


def waiting_alerts(config: Config) -> tuple[WaitingAlert, ...] | None:
    """None if the state directory does not answer."""
    entries = BackgroundCall[list[outbox.Entry]]("read-outbox").run(outbox.load, _READ_SECONDS)
    if entries is None:
        return None
    names = {channel.key: channel.name for channel in alert_channels(config)} if entries else {}
    waiting = []
    for entry in entries:
        name = names.get(entry.name.partition("-")[0])
        if event := from_stored(entry.event):
            words = (safe(event.time), safe(event.event), safe(event.text))
            waiting.append(WaitingAlert(name or safe(entry.channel), name is not None, *words))
    return tuple(waiting)


def send_waiting(config: Config, report_error: Callable[[str], None]) -> bool:
    """One attempt for each alert. Returns whether none failed."""
    while True:  # a worker takes only so many at a time
        before = waiting_alerts(config)
        dispatcher = Dispatcher(replace(config, heartbeat=None), lambda: None, report_error)
        dispatcher.close(_SEND_SECONDS)
        if any(one.state == "failed" for alert in dispatcher.alerts for one in alert.deliveries):
            return False
        if not dispatcher.alerts or waiting_alerts(config) == before:
            return True
