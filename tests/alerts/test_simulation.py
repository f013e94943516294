"""Outages, restarts, kills and two watchers: the real delivery code and its files, on a clock that the test moves."""

import random
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from ebwatch.alerts import channels, dispatcher, sent_store
from ebwatch.alerts.channels import Channel
from ebwatch.alerts.events import EventDetector
from ebwatch.alerts.outcome import Outcome
from ebwatch.alerts.reserve import SpareDescriptors
from ebwatch.alerts.worker import DeliveryWorker
from ebwatch.base.storage import state_path
from ebwatch.config.load import Config
from ebwatch.config.webhooks import ALL_EVENTS, DEFAULT_EVENTS
from ebwatch.model import ENDED, Build, Current, Diagnosis, Snapshot, StallEvent
from ebwatch.service.owed_endings import OwedEndings
from ebwatch.store import outbox
from ebwatch.store.live_builds import LocalProcess

TICK, BUSY_TICKS, CALM_TICKS = 7, 130, 40
CHANNELS = {"chat": DEFAULT_EVENTS, "json": ALL_EVENTS, "command": ALL_EVENTS}
OUTAGES = Outcome(False, "refused", retry=True), Outcome(False, "HTTP 503", retry=True, status=503)
RATE_LIMIT = Outcome(False, "HTTP 429", retry=True, retry_after=40, status=429)


class Killed(BaseException):
    """SIGKILL, in the middle of a request."""


class SimulatedChannel(Channel):
    def __init__(self, name, world):
        self.is_command, self.world = name == "command", world
        super().__init__(name, CHANNELS[name], 10, name)

    def _deliver(self, event, deadline, is_late):
        return self.world.request(self.name, event)


class Watcher:
    def __init__(self, world):
        self.world, self.seen, self.is_working = world, set(), False
        self.dispatcher = dispatcher.Dispatcher(Config(on_event="simulated"), lambda: None, lambda text: None, world)
        self.workers, world.started_workers = world.started_workers, []
        self.detector = EventDetector()
        self.owed = OwedEndings(self.dispatcher, lambda build: LocalProcess("node", 1), world.ending_of)

    def poll(self):
        self.seen |= {build.id for build in self.world.builds if not build.ended}
        builds = [build for build in self.world.builds if build.id in self.seen]
        builds += [replace(one, leftover=True) for one in self.world.builds if one.id not in self.seen and one.pid % 2]
        for build in builds:
            if not build.leftover:
                self.world.owed |= {(build.id, "ending"), *((build.id, stall.task) for stall in build.stalls)}
        snapshot = Snapshot(builds=tuple(builds))
        for event in self.detector.events(snapshot, self.world.wall()):
            self.dispatcher.send(event)
        self.owed.update(snapshot, self.world.wall())
        while self.owed.is_pending:
            time.sleep(0)
            self.owed.update(snapshot, self.world.wall())
        assert self.dispatcher.disk.flush(60)

    def work(self):
        self.is_working = True
        try:
            for worker in self.workers:
                while worker.work():
                    pass
        except Killed as kill:
            self.world.watchers.remove(self)
            for lock, (content, is_own) in kill.args[0].items():  # a killed process releases nothing
                if is_own:
                    lock.write_text(content)
        self.is_working = False

    def stop(self):
        for worker in self.workers:
            worker.begin_closing(20)
        self.work()
        if self in self.world.watchers:
            self.dispatcher.close(0)
            self.world.watchers.remove(self)


class World:
    """Builds, servers, and the clock."""

    def __init__(self, seed):
        self.random, self.now, self.is_calm = random.Random(seed), 0, False
        self.epoch = int(time.time())
        self.builds, self.watchers, self.outages = [], [], {}
        self.owed, self.got, self.cut_off = set(), Counter(), Counter()
        self.locks_above = set()
        self.started_workers = []

    def monotonic(self):
        return self.now

    def wall(self):
        return self.epoch + self.now

    def chance(self, probability):
        return not self.is_calm and self.random.random() < probability

    def ending_of(self, live):
        return next((build for build in self.builds if build.id == live.build.id and build.ended), None)

    def request(self, channel, event):
        locks = {path: path.read_text() for path in Path(state_path("alerts", "delivered")).glob("*.lock")}
        above, self.locks_above = self.locks_above, set(locks)
        if self.chance(0.3):  # the other watcher runs during this request
            for other in [one for one in self.watchers if not one.is_working]:
                other.work()
        self.locks_above = above
        if channel in self.outages:
            return OUTAGES[0] if channel == "command" else self.outages[channel]
        fact = None
        if event.event in ENDED:
            fact = (channel, event.build.id, "ending")
        elif event.event == "stalled":
            stall = event.stall if isinstance(event, StallEvent) else event.build.diagnosis
            fact = (channel, event.build.id, stall.task)
        self.got[fact] += 1
        if self.chance(0.04):
            self.cut_off[fact] += channel != "command"
            if channel != "command" and self.chance(0.5):  # before the server had it
                self.got[fact] -= 1
                self.cut_off[fact] -= 1
            raise Killed({path: (content, path not in above) for path, content in locks.items()})
        return Outcome(True)

    def next_state(self, build):
        if build.ended:
            return build
        if self.is_calm or self.chance(0.02):
            return replace(build, state=self.random.choice(ENDED), diagnosis=None, stalls=())
        if not self.chance(0.12):
            return build
        name = f"suite{self.now}"
        if build.state == "stalled" and self.chance(0.7):
            return replace(
                build, state="running", diagnosis=None, stalls=(), current=(Current(name, "ok", exact=True),)
            )
        if build.state == "running" and self.chance(0.3):
            return replace(build, step=name)
        stalls = (*build.stalls, Diagnosis("deadlock", 1, "Stuck.", task=name, silent_for=900))
        current = tuple(Current(stall.task, "test", exact=True) for stall in stalls)
        return replace(build, state="stalled", silent_for=900, diagnosis=stalls[0], stalls=stalls, current=current)

    def tick(self):
        self.now += TICK
        self.builds = list(map(self.next_state, self.builds))
        if self.chance(0.04) or not self.builds:
            number = len(self.builds) + 1
            self.builds.append(Build(f"eb-{number}", "node", number, "a/1", "test", state="running"))
        for channel in CHANNELS:
            if self.is_calm or self.chance(0.04):
                self.outages.pop(channel, None)
            elif self.chance(0.03):
                self.outages[channel] = self.random.choice((*OUTAGES, RATE_LIMIT))
        if (len(self.watchers) < 2 and self.chance(0.1)) or (self.is_calm and not self.watchers):
            self.watchers.append(Watcher(self))
        for watcher in list(self.watchers):
            if watcher in self.watchers and not self.chance(0.25):
                watcher.poll()
            if watcher in self.watchers and self.chance(0.02):
                self.watchers.remove(watcher)  # killed between two requests
            elif watcher in self.watchers and self.chance(0.02):
                watcher.stop()
            elif watcher in self.watchers and not self.chance(0.25):
                watcher.work()


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 10))])
def test_every_stall_and_ending_reaches_every_channel_once(seed, monkeypatch):
    world = World(seed)
    monkeypatch.setattr(channels, "alert_channels", lambda config: [SimulatedChannel(one, world) for one in CHANNELS])
    monkeypatch.setattr(DeliveryWorker, "start", lambda worker: world.started_workers.append(worker))
    monkeypatch.setattr(SpareDescriptors, "reserve", lambda self: None)  # killed watchers would keep theirs
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr(sent_store, "DISK_SECONDS", 60)  # a loaded machine is no dead disk
    for _ in range(BUSY_TICKS):
        world.tick()
    world.is_calm = True
    world.tick()
    world.watchers.append(Watcher(world))
    for _ in range(CALM_TICKS):
        world.tick()
    facts = [(channel, *fact) for channel in CHANNELS for fact in world.owed]
    assert facts and [fact for fact in facts if not world.got[fact]] == []
    # Each watcher runs its command for all the events that it sees itself.
    assert [fact for fact in facts if fact[0] != "command" and world.got[fact] > 1 + world.cut_off[fact]] == []
    assert set(+world.got) - {None} == set(facts) and outbox.load() == []
