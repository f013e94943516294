"""What a front end, such as the dashboard, gets from the watcher and may ask of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Literal, Optional, Protocol

from ebwatch.model import Event, Snapshot

DeliveryState = Literal["queued", "retrying", "sent", "held", "failed"]
ActionKind = Literal["stacks", "native-stacks", "end", "end-test", "save", "snooze", "threshold", "show"]


@dataclass(frozen=True)
class Delivery:
    """What became of an alert on one channel."""

    channel: str
    state: DeliveryState
    detail: str = ""


@dataclass(frozen=True)
class Alert:
    """An event, and its delivery on each channel."""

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
    """All that a front end shows at one moment."""

    snapshot: Snapshot
    alerts: tuple[Alert, ...] = ()  # the latest ones, oldest first
    trends: dict[str, Trend] = field(default_factory=dict)  # by build id
    snoozed_for: Optional[float] = None
    outcome: Optional[str] = None  # of the last `save`, `snooze` or `threshold`, for a few seconds


@dataclass(frozen=True)
class Action:
    """What the user asks to be done. The outcome shows in a later update. "show" names the build in view."""

    kind: ActionKind
    build: str
    pid: Optional[int] = None  # for `end-test`, one of the `pids` of a `HungTest`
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
    package: Optional[str] = None  # the name of one of the build's packages, to read its own log


@dataclass(frozen=True)
class LogLine:
    """One line of a log, and where it begins."""

    offset: int
    text: str
    recovered: bool = False  # from eb's memory: it is in no file yet


@dataclass(frozen=True)
class LogPage:
    """The answer to a `LogRequest`."""

    logs: tuple[str, ...] = ()
    log: Optional[str] = None
    size: int = 0
    lines: tuple[LogLine, ...] = ()
    at_end: bool = True
    found: Optional[int] = None  # the line that a search stopped at
    resume: Optional[int] = None  # a search has come this far, and is to be asked for again from there
    problem: Optional[str] = None


class Watcher(Protocol):
    """The side of the watcher that a front end sees."""

    def subscribe(self, listener: Callable[[Update], None]) -> None:
        """Call `listener` with the latest update, if there is one, and with each later one, from any thread.

        The listener must return at once.
        """

    def act(self, action: Action) -> None:
        """Returns at once."""

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        """Returns at once, and calls `reply` from any thread. A newer request may replace one that still waits."""
