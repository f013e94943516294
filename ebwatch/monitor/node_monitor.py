"""All watched builds of this node."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Callable

from ebwatch.base import debug_log
from ebwatch.base.background import BackgroundCall
from ebwatch.base.clock import Clock
from ebwatch.base.sanitize import safe
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Discovery, Finder
from ebwatch.follow.follower import Follower
from ebwatch.follow.location import BuildLocation
from ebwatch.model import Build, Snapshot
from ebwatch.monitor.build_monitor import BuildMonitor
from ebwatch.monitor.collector import Collector, PollOptions
from ebwatch.monitor.log_reader import LogReader
from ebwatch.monitor.make_build import after_bug, as_leftover
from ebwatch.monitor.source import MANY_BUILDS, SLOWEST_SAMPLING
from ebwatch.parsers.rules import load_rules
from ebwatch.system import counters, procfs

if TYPE_CHECKING:
    from ebwatch.interface import Action, LogPage, LogRequest

_DISCOVERY_SECONDS = 1.0
_THOROUGH_SECONDS = 10.0
_SAMPLING_SHARE = 0.02  # of one core, however many processes there are
_CLOSING_SECONDS = 2.0
_KEPT_ENDED = 100


class NodeMonitor:
    """A `SnapshotSource` that keeps a `BuildMonitor` for each build that the finder gives."""

    def __init__(self, finder: Finder, config: Config, clock: Clock | None = None, saved: Sequence[Build] = ()) -> None:
        self.config = config
        self.clock = clock or Clock()
        self.interval = _interval(config)
        self.wake: Callable[[], None] = lambda: None
        self.monitors: dict[str, BuildMonitor] = {}  # by the build's id
        self._finder, self._saved = finder, tuple(saved)
        self._discovery_call: BackgroundCall[Discovery] = BackgroundCall("find-builds")
        self._notes: tuple[str, ...] = ()
        self._is_denied = False
        self._shown: str | None = None  # the build that a dashboard shows
        self._forgotten: set[str] = set()
        self._old_directories: set[str] | None = None  # None until all logs have been read once
        self._failed_polls: Counter[str] = Counter()  # in a row
        self._next_discovery = self._next_thorough = self._next_sample = float("-inf")
        self._polled_at: float | None = None
        self._poll_thread = 0  # of the last poll
        self._seconds_queued = 0.0  # for which that thread had waited for a CPU until then

    @property
    def undecided(self) -> bool:
        return any(one.verdict.is_undecided for key, one in self.monitors.items() if key not in self._failed_polls)

    @property
    def names_a_build(self) -> bool:
        return bool(self._saved) or any(one.location.matched_directly for one in list(self.monitors.values()))

    @property
    def behind(self) -> bool:
        return any(one.collector.log_reader.has_more_to_read and not one.build.ended for one in self.monitors.values())

    @property
    def has_unread_ending(self) -> bool:
        return any(
            one.is_responding or one.verdict.awaits_stacks or (one.observation.has_exited and not one.build.ended)
            for one in self.monitors.values()
        )

    @property
    def files(self) -> list[str]:
        live = (one for one in list(self.monitors.values()) if not one.build.ended)
        return [path for one in live for path in one.observation.log.files]

    def act(self, action: Action) -> None:
        if action.kind == "threshold":
            self.config = self.config.with_stall_after(action.seconds)
            self.interval = _interval(self.config)
        elif action.kind == "show":
            self._shown = action.build
        elif action.build in self.monitors:
            self.monitors[action.build].act(action)

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSING_SECONDS
        for monitor in list(self.monitors.values()):
            monitor.finish_writing(deadline)

    def read_log(self, request: LogRequest) -> LogPage:
        from ebwatch.follow.package_log import read_package_page
        from ebwatch.follow.pages import read_page

        monitor = self.monitors.get(request.build)
        logs = monitor.observation.log.logs if monitor else ()
        if monitor and request.package is not None:
            return read_package_page(monitor.build, monitor.location, logs, request)
        return read_page(logs, request)

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        now, table = self.clock.monotonic(), self._finder.table
        paused_for = self._paused_for(now)
        thorough = now >= self._next_thorough
        if thorough:
            self._next_thorough = now + _THOROUGH_SECONDS
        table_is_new = False
        if now >= self._next_discovery or thorough or (sample_now and not self.monitors):
            table_is_new = self._discover(now, thorough)
        is_sample_due = sample_now or thorough or now >= self._next_sample
        if is_sample_due and not table_is_new:
            table.refresh(everything=thorough)
        options = PollOptions(self.config, table, is_sample_due, paused_for, cannot_wait)
        for monitor in self._due(options, thorough):
            self._poll_one(monitor, options)
        self._polled_at, self._poll_thread = self.clock.monotonic(), threading.get_native_id()
        self._seconds_queued = counters.seconds_queued(self._poll_thread)
        if is_sample_due:
            affordable = min(SLOWEST_SAMPLING, (self._polled_at - now) / _SAMPLING_SHARE)
            self._next_sample = now + max(self.interval - 0.05, min(affordable, self.config.shortest_threshold / 10))
        self._forget_ended()
        return Snapshot(builds=self._builds(), notes=self._notes, is_denied=self._is_denied)

    def _due(self, options: PollOptions, thorough: bool) -> list[BuildMonitor]:
        """Reading each of many builds in every poll would take more than ebwatch's share of the CPU."""
        live = [one for one in self.monitors.values() if not _is_final(one) and (thorough or not one.build.ended)]
        if len(live) < MANY_BUILDS or options.samples_processes or options.paused_for or options.cannot_wait:
            return live
        return [one for one in live if one.location.id == self._shown or one.is_busy]

    def _paused_for(self, now: float) -> float:
        """After a long gap ebwatch was suspended, and perhaps the build with it, unless it only waited for a CPU."""
        longest_gap = 2 * self.interval + 1
        if self._polled_at is None or now - self._polled_at <= longest_gap:
            return 0.0
        queued = max(0.0, counters.seconds_queued(self._poll_thread) - self._seconds_queued)
        unexplained = now - self._polled_at - queued
        return unexplained if unexplained > longest_gap else 0.0

    def _poll_one(self, monitor: BuildMonitor, options: PollOptions) -> None:
        key, root = monitor.location.id, monitor.location.root
        try:
            # A bug may lie in the sampling, so only a poll with a sample shows that it is over.
            monitor.poll(replace(options, samples_processes=True) if key in self._failed_polls else options)
        except Exception as error:  # a bug must not end the watch, nor touch the other builds
            if os.environ.get("EBWATCH_DEBUG"):
                raise
            debug_log.write_error(f"{key}: the poll failed", error)
            self._failed_polls[key] += 1
            has_exited = root is not None and not procfs.is_running(root)
            monitor.build = after_bug(monitor.build, error, self._failed_polls[key] > 1, has_exited)
            monitor.is_responding = False
        else:
            self._failed_polls.pop(key, None)

    def _discover(self, now: float, thorough: bool) -> bool:
        """Returns whether that has also brought the table of processes up to date."""
        was_pending = self._discovery_call.pending
        unclaimed = {key for key, one in self.monitors.items() if one.location.root is None and not one.build.ended}
        timeout = 10.0 if self._polled_at is None else 1.0
        found = self._discovery_call.run(lambda: self._finder.find(thorough, unclaimed), timeout)
        if found is None:
            self._notes = ("Looking for builds does not return. Check that the targets' file systems are reachable.",)
        else:
            self._notes, self._is_denied = tuple(map(safe, found.notes)), found.is_denied
            self._take_locations(found.locations)
        # Among thousands of directories a search is expensive; the thorough one still comes on time.
        affordable = 0.0 if thorough else (self.clock.monotonic() - now) / _SAMPLING_SHARE
        self._next_discovery = now + (affordable if affordable > SLOWEST_SAMPLING else _DISCOVERY_SECONDS - 0.1)
        if found is not None and found.awaits_eb:
            self._next_discovery = now
            self.wake()
        return found is not None and not was_pending

    def _take_locations(self, locations: Sequence[BuildLocation]) -> None:
        self._forgotten &= {location.id for location in locations}
        for location in locations:
            known = self.monitors.get(location.id)
            if location.id not in self._forgotten and (known is None or _supersedes(location, known.location)):
                debug_log.write(f"found {location}")
                self.monitors[location.id] = self._new_monitor(location, known)
        ebs = {location.root.pid for location in locations if location.is_eb and location.root}
        for key in [key for key, monitor in self.monitors.items() if self._only_waits_for(monitor, ebs)]:
            del self.monitors[key]

    def _new_monitor(self, location: BuildLocation, earlier: BuildMonitor | None) -> BuildMonitor:
        if earlier is not None and replace(location, root=None) == earlier.location:
            reader = earlier.collector.log_reader  # a log that has got a writer need not be read again
        else:
            reader = LogReader(Follower(location, load_rules(self.config.rules), self.config.read_memory))
        collector = Collector(location, reader, self.config, self.clock)
        return BuildMonitor(collector, self.config, self.clock, lambda: self.wake())

    def _only_waits_for(self, monitor: BuildMonitor, ebs: set[int]) -> bool:
        """--pid or a console log can come before eb has a log, and with --bwrap one eb starts the one that builds."""
        processes = monitor.observation.processes
        if processes is None:
            return False
        if not monitor.location.is_eb:
            return not ebs.isdisjoint(process.pid for process in processes.samples)
        if processes.root_pid in ebs or monitor.observation.log.session.packages_begun:
            return False
        return not ebs.isdisjoint(self._finder.table.descendants(processes.root_pid))

    def _forget_ended(self) -> None:
        ended = [key for key, monitor in self.monitors.items() if _is_final(monitor) and not monitor.build.leftover]
        no_builds = [key for key, monitor in self.monitors.items() if monitor.verdict.is_no_build]
        for key in {*ended[:-_KEPT_ENDED], *no_builds}:
            del self.monitors[key]
            self._forgotten.add(key)

    def _builds(self) -> tuple[Build, ...]:
        builds = [monitor.build for monitor in self.monitors.values()]
        if self._old_directories is None and all(build.loading is None for build in builds):
            self._old_directories = self._directories_beside_a_live_build()
        if self._old_directories:
            self._old_directories &= {build.id for build in builds if build.state == "stalled"}
            builds = [as_leftover(build) if build.id in self._old_directories else build for build in builds]
        return tuple(sorted((*builds, *self._saved), key=lambda build: build.urgency))

    def _directories_beside_a_live_build(self) -> set[str]:
        """Those that were silent from the start, and have no process, are taken for old ones."""
        if all(one.build.log_only or one.build.ended for one in self.monitors.values()):
            return set()
        directories = (one.build for one in self.monitors.values() if one.location.directory)
        return {build.id for build in directories if build.log_only and build.host in (None, os.uname().nodename)}


def _is_final(monitor: BuildMonitor) -> bool:
    """A log that nobody is seen to write may always go on."""
    log = monitor.observation.log
    return monitor.build.ended and (monitor.location.root is not None or log.is_static or log.missing)


def _interval(config: Config) -> float:
    return min(1.0, max(0.25, config.shortest_threshold / 20))


def _supersedes(location: BuildLocation, known: BuildLocation) -> bool:
    return location.root is not None and (known.root is None or (location.is_eb and not known.is_eb))
