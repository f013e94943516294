"""A Monitor in the test's own process, on a clock that the test moves."""

import time

import psutil

from ebwatch.alerts.events import EventDetector
from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.model import Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from tests.rig import wait_for


class FakeClock(Clock):
    def __init__(self):
        self.elapsed = 1000.0
        self.wall_offset = 0.0

    def monotonic(self):
        return self.elapsed

    def wall(self):
        return time.time() + self.wall_offset


def _has_started(pid):
    """`Popen` can return before the new program has its arguments, and ebwatch waits to see whether it is an eb."""
    process = psutil.Process(pid)
    return process.status() == psutil.STATUS_ZOMBIE or process.cmdline()


class Watching:
    def __init__(self, *targets, pids=(), **settings):
        for pid in pids:
            wait_for(lambda pid=pid: _has_started(pid), 60, f"process {pid} to show its arguments")
        self.clock = FakeClock()
        self.monitor = NodeMonitor(Finder(Targets(list(map(str, targets))), pids), Config(**settings), self.clock)
        self.snapshot = Snapshot()
        self.events = []
        self.observations = []
        self._announcer = EventDetector()
        self.poll()

    @property
    def build(self):
        return self.snapshot.builds[0]

    @property
    def names(self):
        return [event.event for event in self.events]

    def poll(self):
        self.snapshot = self.monitor.poll(sample_now=True)
        self.observations += [monitor.observation for monitor in self.monitor.monitors.values()]
        self.events += self._announcer.events(self.snapshot, self.clock.wall())
        return self.snapshot

    def pass_time(self, seconds):
        for _ in range(seconds):
            self.clock.elapsed += 1
            self.poll()


def status_of(ebwatch, build, *arguments, **options):
    """The build as a bare `ebwatch status` finds it, among those of the tests that run beside this one."""
    (found,) = [one for one in ebwatch.status(*arguments, **options) if one["pid"] == build.pid]
    return found


def positions(build):
    return [(one["suite"], one["test"], one["source"], one["exact"]) for one in build["current"]]


def wait_until_older(path, seconds):
    """For a silence that must have lasted before ebwatch first looks."""
    wait_for(lambda: time.time() - path.stat().st_mtime >= seconds)
