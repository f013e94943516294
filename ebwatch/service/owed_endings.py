"""Send each channel the ending of every build that was seen alive, also if it ended while no watcher ran."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Callable, Optional

from ebwatch.alerts.dispatcher import Dispatcher
from ebwatch.alerts.events import is_announced, make_event, warning_event
from ebwatch.alerts.repeats import digest
from ebwatch.base.background import Task
from ebwatch.model import ENDED, Build, Event, Notice, Snapshot
from ebwatch.store import live_builds
from ebwatch.store.live_builds import LiveBuild, LocalProcess

_GONE = Notice("gone", "It ended while no watcher ran, and nothing that is left tells how.")
_Key = tuple[Optional[str], str]  # a build's host and id


class OwedEndings:
    """Keeps the record of live builds, and sends the endings that earlier watchers have missed. For one thread."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        find_process: Callable[[Build], LocalProcess | None],
        find_ending: Callable[[LiveBuild], Build | None],
    ) -> None:
        """`find_ending` may block, and gives None for a build that may still run."""
        self._dispatcher, self._find_process, self._find_ending = dispatcher, find_process, find_ending
        self._recorded: dict[_Key, tuple[object, ...]] = {}  # how far each build had come
        self._owed: dict[_Key, tuple[LiveBuild, list[str]]] = {}  # from earlier watchers, with the channels' keys
        self._searches: dict[_Key, Task[Build | None]] = {}
        self._loading: Task[None] | None = dispatcher.disk.submit(self._load)

    @property
    def is_pending(self) -> bool:
        return self._loading is not None or bool(self._searches)

    def update(self, snapshot: Snapshot, now: float) -> list[Event]:
        """Call it after the snapshot's own events were sent. Returns the late endings that it has sent."""
        self._record_live_builds(snapshot, now)
        if self._loading is not None:
            if not self._loading.wait():
                return []
            self._loading = None
            for key, (live, _) in self._owed.items():
                if live.process is not None and key not in self._recorded:
                    self._searches[key] = Task(functools.partial(self._find_ending, live)).start("read-missed-ending")
        return self._send_missed_endings(snapshot, now)

    def _load(self) -> None:
        for channel in self._dispatcher.channel_keys:
            for live in live_builds.load(channel):
                _, channels = self._owed.setdefault(_key(live.build), (live, []))
                channels.append(channel)

    def _record_live_builds(self, snapshot: Snapshot, now: float) -> None:
        unended = {_key(build): build for build in snapshot.builds if not build.ended}
        for key in self._recorded.keys() - unended.keys():
            del self._recorded[key]
            self._forget(key)
        for key, build in unended.items():
            if not is_announced(build) or build.state not in ("running", "quiet", "stalled"):
                continue
            process = self._find_process(build)
            position = (build.pid, build.easyconfig, build.step, len(build.packages), process)
            if self._recorded.get(key) != position:
                self._recorded[key] = position
                live = LiveBuild(_outline(build), now, process)
                for channel in self._dispatcher.channel_keys:
                    self._dispatcher.disk.submit(functools.partial(live_builds.save, _name(channel, key), live))

    def _send_missed_endings(self, snapshot: Snapshot, now: float) -> list[Event]:
        events = []
        for key, (live, channels) in list(self._owed.items()):
            listed = snapshot.find(live.build.id)
            if key in self._recorded or (listed is not None and listed.ended and not listed.leftover):
                del self._owed[key]  # this watcher tells its ending like any other
                self._searches.pop(key, None)
                if key not in self._recorded:
                    self._forget(key)
            elif ending := self._ending_of(live, listed):
                events.append(_ending_event(live.build, ending, now))
                self._dispatcher.send_late(events[-1], channels)
                del self._owed[key]
                self._forget(key)
        return events

    def _ending_of(self, live: LiveBuild, listed: Build | None) -> Build | None:
        key = _key(live.build)
        if search := self._searches.get(key):
            if not search.wait():
                return None
            if ending := self._searches.pop(key).result():
                return ending
        return listed if listed is not None and listed.ended and _may_be_one_host(listed, live.build) else None

    def _forget(self, key: _Key) -> None:
        """Through the queue that writes the outbox, so that the ending is there before the record goes."""
        for channel in self._dispatcher.channel_keys:
            self._dispatcher.disk.submit(functools.partial(live_builds.remove, _name(channel, key)))


def _key(build: Build) -> _Key:
    return build.host, build.id


def _name(channel: str, key: _Key) -> str:
    return f"{channel}-{digest(*key)}"


def _may_be_one_host(first: Build, second: Build) -> bool:
    return not first.host or not second.host or first.host.partition(".")[0] == second.host.partition(".")[0]


def _outline(build: Build) -> Build:
    """What stays true of it after its end."""
    return Build(
        id=build.id,
        host=build.host,
        pid=build.pid,
        easyconfig=build.easyconfig,
        step=build.step,
        user=build.user,
        path=build.path,
        easybuild=build.easybuild,
        job=build.job and replace(build.job, time_left=None),
        packages=tuple(replace(one, steps=()) for one in build.packages),
        requested=build.requested,
    )


def _ending_event(seen: Build, ending: Build, now: float) -> Event:
    build = replace(ending, id=seen.id, host=seen.host, pid=seen.pid, job=ending.job or seen.job, leftover=False)
    for name in ENDED:
        if build.state == name:
            event = make_event(name, build, now)
            return replace(event, text=f"{event.text.removesuffix('.')}. It ended while no watcher ran.")
    return warning_event(_GONE, replace(build, warnings=(_GONE,)), now)
