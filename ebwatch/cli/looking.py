"""What the commands that take targets share."""

from __future__ import annotations

import argparse
import time
from dataclasses import replace

from ebwatch import evidence
from ebwatch.config import Config
from ebwatch.errors import EXIT_FAILED, EXIT_OK, EXIT_STALLED
from ebwatch.follow.discover import Finder
from ebwatch.follow.targets import Targets
from ebwatch.model import Snapshot
from ebwatch.monitor.local import Monitor

_SAMPLE_SECONDS = 0.4
_LOOK_SECONDS = 2.5


def make_monitor(arguments: argparse.Namespace, config: Config) -> Monitor:
    targets = Targets(arguments.targets)
    if arguments.command != "watch":  # a look never acts, whatever the config file says
        config = replace(config, kill_stalled_after=None)
    return Monitor(Finder(targets, arguments.pid), config, saved=[evidence.load(path) for path in targets.evidence])


def take_one_look(monitor: Monitor) -> Snapshot:
    """Read everything, then sample for long enough to tell idle processes from busy ones."""
    snapshot = monitor.poll()
    while any(build.loading is not None for build in snapshot.builds):
        time.sleep(0 if monitor.behind else 0.1)
        snapshot = monitor.poll()
    deadline, samples = time.monotonic() + _LOOK_SECONDS, 1
    while any(build.processes and not build.leftover for build in snapshot.builds) and time.monotonic() < deadline:
        if samples > 1 and not monitor.undecided:
            break
        time.sleep(_SAMPLE_SECONDS)
        snapshot, samples = monitor.poll(sample_now=True), samples + 1
    return snapshot


def exit_status(snapshot: Snapshot, count_stalls: bool) -> int:
    """Leftovers of old builds do not count beside a live one."""
    states = {build.state for build in snapshot.builds if not build.leftover} or {
        build.state for build in snapshot.builds
    }
    if count_stalls and "stalled" in states:
        return EXIT_STALLED
    return EXIT_FAILED if states & {"failed", "died", "cancelled"} else EXIT_OK
