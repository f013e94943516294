"""All watched builds of this node."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.base.clock import Clock
from ebwatch.base.sanitize import safe
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Discovery, Finder
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.pages import read_page
from ebwatch.interface import Action, LogPage, LogRequest
from ebwatch.model import BUG_WARNING, Build, Notice, Snapshot
from ebwatch.monitor.build_monitor import BuildMonitor
from ebwatch.system import procfs
from ebwatch.system.processes import ProcessTable

_DISCOVERY_SECONDS = 1.0
_THOROUGH_SECONDS = 10.0
_SAMPLING_SHARE = 0.02  # of one core, however many processes there are
_SLOWEST_SAMPLING = 5.0
_KEPT_ENDED = 100


class NodeMonitor:
    def __init__(self, finder: Finder, config: Config, clock: Clock | None = None, saved: Sequence[Build] = ()) -> None:
        self._saved = tuple(saved)
        self.config = config
        self.watches: dict[str, BuildMonitor] = {}
        self.clock = clock or Clock()
        self.interval = _interval(config)
        self.wake: Callable[[], None] = lambda: None
        self._finder = finder
        self._host = os.uname().nodename
        self._table = finder.table
        self._call: BackgroundCall[Discovery] = BackgroundCall("find-builds")
        self._notes: tuple[str, ...] = ()
        self._forgotten: set[str] = set()
        self._stale: set[str] | None = None
        self._next_discovery = self._next_thorough = self._next_sample = float("-inf")
        self._polled_at: float | None = None
        self._failed_polls: dict[str, int] = {}

    @property
    def undecided(self) -> bool:
        return any(watch.undecided for watch in self.watches.values())

    @property
    def names_a_build(self) -> bool:
        return bool(self._saved) or any(watch.location.named for watch in list(self.watches.values()))

    @property
    def behind(self) -> bool:
        return any(watch.behind for watch in self.watches.values())

    @property
    def has_unread_ending(self) -> bool:
        return any(watch.vitals and not watch.vitals.alive and not watch.build.ended for watch in self.watches.values())

    @property
    def files(self) -> list[str]:
        return [
            path for watch in list(self.watches.values()) if not watch.build.ended for path in watch.log_state.files
        ]

    def act(self, action: Action) -> None:
        if action.kind == "threshold":
            self.config = self.config.with_stall_after(action.seconds)
            self.interval = _interval(self.config)
            for watch in self.watches.values():
                watch.config = self.config
        elif action.build in self.watches:
            began = self.clock.monotonic()
            self.watches[action.build].act(action)
            if self._polled_at is not None:  # taking stacks is slow, but no suspension
                self._polled_at += self.clock.monotonic() - began

    def close(self) -> None:
        """Nothing is held open between polls."""

    def read_log(self, request: LogRequest) -> LogPage:
        watch = self.watches.get(request.build)
        return read_page(watch.log_state.logs if watch else (), request)

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        now = self.clock.monotonic()
        if self._polled_at is not None and now - self._polled_at > 2 * self.interval + 1:
            # ebwatch was suspended, and the build may have been suspended with it.
            for watch in self.watches.values():
                watch.hold(now - self._polled_at)
        thorough = now >= self._next_thorough
        if thorough:
            self._next_thorough = now + _THOROUGH_SECONDS
        listed = False
        if now >= self._next_discovery or thorough or (sample_now and not self.watches):
            was_late = self._call.pending
            self._discover(thorough)
            listed = not (was_late or self._call.pending)
            # Among thousands of directories a search is dear; the thorough one still comes on time.
            pause = 0.0 if thorough else (self.clock.monotonic() - now) / _SAMPLING_SHARE
            self._next_discovery = now + (pause if pause > _SLOWEST_SAMPLING else _DISCOVERY_SECONDS - 0.1)
        sample = sample_now or thorough or now >= self._next_sample
        if sample and not listed:
            self._table.refresh(everything=thorough)
        for watch in list(self.watches.values()):
            if not watch.is_final and (thorough or not watch.build.ended):
                self._poll(watch, sample, cannot_wait)
        self._polled_at = self.clock.monotonic()
        if sample:
            pause = min(
                _SLOWEST_SAMPLING, (self._polled_at - now) / _SAMPLING_SHARE, self.config.shortest_threshold / 10
            )
            self._next_sample = now + max(self.interval - 0.05, pause)
        self._prune()
        return Snapshot(builds=self._builds(), notes=self._notes)

    def _poll(self, watch: BuildMonitor, sample: bool, cannot_wait: bool) -> None:
        key = watch.location.id
        try:
            # A bug may lie in the sampling, so only a poll with a sample shows that it is over.
            watch.poll(self._table, sample or key in self._failed_polls, cannot_wait)
        except Exception as error:  # a bug must not end the watch, nor touch the other builds
            if os.environ.get("EBWATCH_DEBUG"):
                raise
            self._failed_polls[key] = self._failed_polls.get(key, 0) + 1
            watch.undecided = False
            watch.build = _after_bug(watch, error, recurs=self._failed_polls[key] > 1)
        else:
            self._failed_polls.pop(key, None)

    def _discover(self, thorough: bool) -> None:
        unclaimed = {key for key, watch in self.watches.items() if watch.vitals is None and not watch.build.ended}
        found = self._call.run(lambda: self._finder.find(thorough, unclaimed), timeout=1.0 if self._polled_at else 10.0)
        if found is None:
            self._notes = ("Looking for builds does not return. Check that the targets' file systems are reachable.",)
            return
        self._notes = tuple(map(safe, found.notes))
        self._forgotten &= {location.id for location in found.locations}
        for location in found.locations:
            known = self.watches.get(location.id)
            if location.id not in self._forgotten and (known is None or _supersedes(location, known.location)):
                self.watches[location.id] = BuildMonitor(location, self.config, self.clock, self._host)
                if known is not None:
                    self.watches[location.id].take_over_reading(known)
        ebs = {location.root.pid for location in found.locations if location.is_eb and location.root}
        for key in [key for key, watch in self.watches.items() if _only_waits_for(watch, ebs, self._table)]:
            del self.watches[key]

    def _prune(self) -> None:
        ended = [key for key, watch in self.watches.items() if watch.is_final and not watch.build.leftover]
        for key in [*ended[:-_KEPT_ENDED], *(key for key, watch in self.watches.items() if watch.fate.dismissed)]:
            self.watches.pop(key, None)
            self._forgotten.add(key)

    def _builds(self) -> tuple[Build, ...]:
        builds = [watch.build for watch in self.watches.values()]
        if self._stale is None and not any(build.loading is not None for build in builds):
            # Beside a live build, a directory that was dead silent from the start is taken for an old one.
            live = any(not build.log_only and not build.ended for build in builds)
            silent = (watch for watch in self.watches.values() if watch.build.log_only and watch.location.directory)
            self._stale = {watch.build.id for watch in silent if live and watch.build.host in (None, self._host)}
        self._stale = self._stale and self._stale & {build.id for build in builds if build.state == "stalled"}
        marked = (replace(build, leftover=True) if build.id in (self._stale or ()) else build for build in builds)
        return tuple(sorted((*marked, *self._saved), key=lambda build: build.urgency))


def _only_waits_for(watch: BuildMonitor, ebs: set[int], table: ProcessTable) -> bool:
    """--pid or a console log can come before eb has a log, and with --bwrap an outer eb starts the one that builds."""
    if watch.vitals is None:
        return False
    if not watch.location.is_eb:
        return not ebs.isdisjoint(process.pid for process in watch.vitals.processes)
    pid = watch.vitals.root.pid
    return pid not in ebs and not watch.log_state.session.packages_begun and not ebs.isdisjoint(table.descendants(pid))


def _after_bug(watch: BuildMonitor, error: Exception, recurs: bool) -> Build:
    cause = safe(f"{type(error).__name__}: {error}", 300)
    build = replace(watch.build, loading=None, notes=(f"A bug in ebwatch kept this from being updated: {cause}",))
    if not recurs or build.ended:
        return build
    text = f"A bug in ebwatch keeps it from watching this build ({cause}). Look at its log yourself."
    warnings = (*(one for one in build.warnings if one.key != BUG_WARNING), Notice(BUG_WARNING, text))
    root = watch.location.root
    now = procfs.stat(root.pid) if root else None
    gone = root is not None and (now is None or not now.alive or now.start_ticks != root.start_ticks)
    return replace(build, state="unknown", gone=gone, silent_for=None, diagnosis=None, warnings=warnings)


def _interval(config: Config) -> float:
    return min(1.0, max(0.25, config.shortest_threshold / 20))


def _supersedes(location: BuildLocation, known: BuildLocation) -> bool:
    return location.root is not None and (known.root is None or (location.is_eb and not known.is_eb))
