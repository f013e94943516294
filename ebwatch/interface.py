"""What a front end, such as the dashboard, gets from the watcher and may ask of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Protocol

from ebwatch.model import Event, Snapshot


@dataclass(frozen=True)
class Delivery:
    channel: str
    state: str  # queued, retrying, sent, held or failed
    detail: str = ""


@dataclass(frozen=True)
class Alert:
    event: Event
    deliveries: tuple[Delivery, ...] = ()


@dataclass(frozen=True)
class Update:
    snapshot: Snapshot
    alerts: tuple[Alert, ...] = ()  # the latest ones, oldest first


class Watcher(Protocol):
    def subscribe(self, listener: Callable[[Update], None]) -> None:
        """Call `listener` with the latest update, if there is one, and with each later one, from any thread.

        The listener must return at once.
        """
