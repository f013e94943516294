"""What a front end needs of whatever looks at builds, on this node or on others."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Callable, Protocol

from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.model import Snapshot

if TYPE_CHECKING:
    from ebwatch.interface import Action, LogPage, LogRequest

MANY_BUILDS = 10  # from so many on, only the build that is shown is read in every poll
SLOWEST_SAMPLING = 5.0  # and the others with each sample of the processes
_SAMPLE_SECONDS = 0.4
_LOOK_SECONDS = 4.0
_RESPONSE_SECONDS = 10.0


class SnapshotSource(Protocol):
    """A `NodeMonitor` or a `Cluster`."""

    config: Config
    clock: Clock
    interval: float  # between polls, unless woken
    wake: Callable[[], None]  # it calls this when something has changed

    @property
    def undecided(self) -> bool:
        """Whether looking a little longer may change what the last snapshot said."""

    @property
    def names_a_build(self) -> bool:
        """Whether a target matched one as written: a pattern for command logs also brings in 5.x's directories."""

    @property
    def behind(self) -> bool:
        """Whether there is more to read right now."""

    @property
    def has_unread_ending(self) -> bool:
        """Whether a build has exited whose log is not yet read to its end, or a response is not yet done."""

    @property
    def files(self) -> list[str]:
        """Where a change is worth a poll."""

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        """With `cannot_wait`, a build that has exited gets its ending even if its log is not yet read."""

    def act(self, action: Action) -> None: ...

    def read_log(self, request: LogRequest) -> LogPage:
        """From any thread. May block."""

    def close(self) -> None: ...


def snapshot_once(source: SnapshotSource, given_up: Callable[[], bool] = lambda: False) -> Snapshot:
    """Read everything, then sample for long enough to tell idle processes from busy ones."""
    snapshot = source.poll()
    while snapshot.is_loading and not given_up():
        time.sleep(0 if source.behind else 0.1)
        snapshot = source.poll()
    deadline, is_first = time.monotonic() + _LOOK_SECONDS, True
    while any(build.processes and not build.leftover for build in snapshot.builds) and time.monotonic() < deadline:
        if not is_first and not source.undecided:
            break
        time.sleep(_SAMPLE_SECONDS)
        snapshot, is_first = source.poll(sample_now=True), False
    deadline = time.monotonic() + _RESPONSE_SECONDS
    while source.has_unread_ending and time.monotonic() < deadline and not given_up():
        time.sleep(0.05)
        snapshot = source.poll()
    return snapshot
