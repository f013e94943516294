"""What a front end, such as the dashboard, gets from the watcher and may ask of it."""

from __future__ import annotations

from dataclasses import dataclass, field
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
class Trend:
    """A build's recent past, oldest first, with one value for every `step` seconds."""

    step: float = 1.0
    output: tuple[float, ...] = ()  # bytes a second
    cpu: tuple[float, ...] = ()  # percent of one core; like `memory`, empty where no process is seen
    memory: tuple[float, ...] = ()  # bytes


@dataclass(frozen=True)
class Update:
    snapshot: Snapshot
    alerts: tuple[Alert, ...] = ()  # the latest ones, oldest first
    trends: dict[str, Trend] = field(default_factory=dict)  # by build id
    snoozed_for: Optional[float] = None
    outcome: Optional[str] = None  # of the last `save`, `snooze` or `threshold`, for a few seconds


@dataclass(frozen=True)
class Action:
    """What the user asks to be done. The outcome shows in a later update."""

    kind: str  # stacks, native-stacks, end, save, snooze or threshold
    build: str
    pid: Optional[int] = None
    start_ticks: int = 0
    seconds: float = 0.0  # how long to snooze, with 0 to wake; or the new `stall_after` of all builds
    text: str = ""  # to save in a new file


@dataclass(frozen=True)
class LogRequest:
    """Places are offsets in bytes. A search starts after the line at `top`, or before it."""

    build: str
    rows: int
    log: Optional[str] = None  # one of `LogPage.logs`; None for the one that matters most now
    top: Optional[int] = None  # None for the end
    move: int = 0  # lines
    find: Optional[str] = None
    find_failure: bool = False
    backwards: bool = False


@dataclass(frozen=True)
class LogLine:
    offset: int
    text: str
    recovered: bool = False  # from eb's memory: it is in no file yet


@dataclass(frozen=True)
class LogPage:
    logs: tuple[str, ...] = ()
    log: Optional[str] = None
    size: int = 0
    lines: tuple[LogLine, ...] = ()
    at_end: bool = True
    found: Optional[int] = None  # the line that a search stopped at
    resume: Optional[int] = None  # a search has come this far, and is to be asked for again from there
    problem: Optional[str] = None


class Watcher(Protocol):
    def subscribe(self, listener: Callable[[Update], None]) -> None:
        """Call `listener` with the latest update, if there is one, and with each later one, from any thread.

        The listener must return at once.
        """

    def act(self, action: Action) -> None:
        """Returns at once."""

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        """Returns at once, and calls `reply` from any thread. A newer request may replace one that still waits."""
