"""What a front end needs of whatever looks at builds, on this node or on others."""

from __future__ import annotations

import time
from typing import Callable, Protocol

from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.interface import Action, LogPage, LogRequest
from ebwatch.model import Snapshot

_SAMPLE_SECONDS = 0.4
_LOOK_SECONDS = 2.5


class SnapshotSource(Protocol):
    config: Config
    clock: Clock
    interval: float  # between polls, unless woken
    wake: Callable[[], None]  # it calls this when a poll is worth while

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
        """Whether a build has exited whose log is not yet read to its end."""

    @property
    def files(self) -> list[str]:
        """Where a change is worth a poll."""

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        """With `cannot_wait`, a build that has exited gets its ending even if its log is not yet read."""

    def act(self, action: Action) -> None: ...

    def read_log(self, request: LogRequest) -> LogPage:
        """From any thread. May block."""

    def close(self) -> None: ...


def snapshot_once(monitor: SnapshotSource, given_up: Callable[[], bool] = lambda: False) -> Snapshot:
    """Read everything, then sample for long enough to tell idle processes from busy ones."""
    snapshot = monitor.poll()
    while snapshot.is_loading and not given_up():
        time.sleep(0 if monitor.behind else 0.1)
        snapshot = monitor.poll()
    deadline, samples = time.monotonic() + _LOOK_SECONDS, 1
    while any(build.processes and not build.leftover for build in snapshot.builds) and time.monotonic() < deadline:
        if samples > 1 and not monitor.undecided:
            break
        time.sleep(_SAMPLE_SECONDS)
        snapshot, samples = monitor.poll(sample_now=True), samples + 1
    return snapshot
