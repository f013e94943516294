"""What a front end, such as the dashboard, gets from the watcher and may ask of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Optional, Protocol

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


@dataclass(frozen=True)
class Action:
    """What the user asks to be done. The outcome shows in a later snapshot."""

    kind: str  # stacks, native-stacks or end
    build: str
    pid: Optional[int] = None
    start_ticks: int = 0


class Watcher(Protocol):
    def subscribe(self, listener: Callable[[Update], None]) -> None:
        """Call `listener` with the latest update, if there is one, and with each later one, from any thread.

        The listener must return at once.
        """

    def act(self, action: Action) -> None:
        """Returns at once."""
