"""The loop behind every front end: poll, turn changes into events, send them, and tell the listeners."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Callable

from ebwatch.alerts.dispatcher import Dispatcher
from ebwatch.alerts.events import EventDetector, make_event
from ebwatch.alerts.send_test import own_event
from ebwatch.base.sanitize import safe
from ebwatch.base.units import duration
from ebwatch.interface import Action, LogPage, LogRequest, Trend, Update
from ebwatch.model import BUG_WARNING, Event, Snapshot
from ebwatch.monitor.source import SnapshotSource
from ebwatch.service.desk import Desk
from ebwatch.service.poll_timer import PollTimer
from ebwatch.service.trends import Trends

# Slurm kills 30 s after its SIGTERM.
_CLOSING_SECONDS = 26.0
_LAST_READING_SECONDS = 6.0
_LAST_POLL_SECONDS = 5.0
LAST_ALERT_SECONDS = 20.0
_FASTEST_POLL = 0.1
_POLLING_SHARE = 0.04  # of one core
_FRONT_END_SECONDS = 1.0


class Service:
    def __init__(self, monitor: SnapshotSource, complain: Callable[[str], None]) -> None:
        self.monitor = monitor
        self.snapshot: Snapshot | None = None
        self.on_event: Callable[[Event], None] = lambda event: None
        self.on_snapshot: Callable[[Snapshot], None] = lambda snapshot: None
        self.on_stop: Callable[[Snapshot], None] = lambda snapshot: None
        self.complain = complain
        monitor.wake = self.wake
        self._wake, self._asked = threading.Event(), threading.Event()
        self.dispatcher = Dispatcher(monitor.config, self._publish, lambda line: self.complain(line))
        self._listeners: list[Callable[[Update], None]] = []
        self._actions: deque[Action] = deque(maxlen=10)
        self._announcer = EventDetector()
        self._desk = Desk(monitor.read_log)
        self._untold: set[str] = set()
        self._recorder = Trends()
        self._trends: dict[str, Trend] = {}
        self._subscribed, self._looked = threading.Event(), threading.Event()
        self._read_until: float | None = None  # set by `stop`
        self._expects_ending = False
        self._bugs = 0  # polls in a row that raised
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._pacer = PollTimer(monitor, self.wake)

    def subscribe(self, listener: Callable[[Update], None]) -> None:
        self._listeners.append(listener)
        if self.snapshot is not None:
            listener(self._update(self.snapshot))
        self._subscribed.set()

    def act(self, action: Action) -> None:
        self._actions.append(action)
        self._hurry()

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        self._desk.read_log(request, reply)

    def start(self) -> None:
        self._thread.start()

    def first_look(self, timeout: float) -> Snapshot:
        self._looked.wait(timeout)
        return self.snapshot or Snapshot()

    def wake(self) -> None:
        self._wake.set()

    def stop(self, expects_ending: bool = False) -> None:
        """Take a last look, and wait for the alerts to go out. With `expects_ending`, the build has just exited."""
        began = time.monotonic()
        self._expects_ending, self._read_until = expects_ending, began + _LAST_READING_SECONDS
        self._hurry()
        self._thread.join(_LAST_READING_SECONDS + _LAST_POLL_SECONDS)
        self.monitor.close()
        self.on_stop(self.snapshot or Snapshot())
        self.dispatcher.close(min(LAST_ALERT_SECONDS, began + _CLOSING_SECONDS - time.monotonic()))

    def _hurry(self) -> None:
        self._asked.set()
        self.wake()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            self._asked.clear()
            read_until = self._read_until
            started, used = time.monotonic(), time.process_time()
            is_late = read_until is not None and started >= read_until
            try:
                loading = self._step(sample_now=read_until is not None, cannot_wait=is_late)
            except Exception as error:  # a watcher that has silently died is worse than none
                if os.environ.get("EBWATCH_DEBUG"):
                    raise
                loading = False
                self._report_bug(error)
            if read_until is not None:
                if is_late or not self._awaits_ending():
                    return
                time.sleep(0 if loading else _FASTEST_POLL)
                continue
            if loading and not self._subscribed.is_set():
                # Reading the rest of a large log would take the processor from the first frame.
                self._subscribed.wait(_FRONT_END_SECONDS)
                self._subscribed.set()
                time.sleep(_FASTEST_POLL)
            if not loading:
                # With many builds a poll is dear, and one of them has always just changed.
                rest = min(self.monitor.interval, (time.process_time() - used) / _POLLING_SHARE)
                self._pacer.arm(self.snapshot or Snapshot(), timeout=_FASTEST_POLL)
                self._wake.wait(self._pacer.interval - (time.monotonic() - started))
                self._asked.wait(started + max(_FASTEST_POLL, rest) - time.monotonic())

    def _awaits_ending(self) -> bool:
        builds = self.snapshot.builds if self.snapshot else ()
        return self.monitor.has_unread_ending or (
            self._expects_ending and not (builds and all(one.ended for one in builds))
        )

    def _step(self, sample_now: bool, cannot_wait: bool) -> bool:
        while self._actions:
            self._carry_out(self._actions.popleft())
        snapshot = self.monitor.poll(sample_now, cannot_wait)
        self._complain_of_bugs(snapshot)
        if problem := self._pacer.problem:
            snapshot = replace(snapshot, notes=(*snapshot.notes, problem))
        wall = self.monitor.clock.wall()
        for event in (*self._announcer.events(snapshot, wall), *self._after_snooze(snapshot, wall)):
            self.on_event(event)
            if self._desk.silences(event):
                self.dispatcher.hold(event, "snoozed")
                self._untold.add(event.build.id)
            else:
                self.dispatcher.send(event)
        self._trends = self._recorder.observe(snapshot, self.monitor.clock.monotonic())
        self.snapshot = snapshot
        self.on_snapshot(snapshot)
        self._looked.set()
        self._publish()
        self._bugs = 0
        if not _unwatched(snapshot):
            self.dispatcher.poll_completed()
        return self.monitor.behind

    def _complain_of_bugs(self, snapshot: Snapshot) -> None:
        earlier = _unwatched(self.snapshot or Snapshot())
        for build_id, text in _unwatched(snapshot).items():
            if build_id not in earlier:
                self.complain(f"{build_id}: {text}")

    def _after_snooze(self, snapshot: Snapshot, wall: float) -> list[Event]:
        """A stall that outlasts the snooze must not go untold."""
        if self._desk.snoozed_for is not None:
            return []
        untold, self._untold = self._untold, set()
        return [
            make_event("reminder", one, wall) for one in snapshot.builds if one.id in untold and one.state == "stalled"
        ]

    def _carry_out(self, action: Action) -> None:
        if action.kind == "snooze":
            self._desk.snooze(action.seconds)
        elif action.kind == "save":
            build = self.snapshot.find(action.build) if self.snapshot else None
            self._desk.save(build.title if build else action.build, action.text)
        elif action.kind == "threshold" and action.seconds > 0:
            self.monitor.act(action)
            self._desk.tell(f"An idle build now counts as stalled after {duration(action.seconds)}.")
        else:
            self.monitor.act(action)

    def _update(self, snapshot: Snapshot) -> Update:
        return Update(snapshot, self.dispatcher.alerts, self._trends, self._desk.snoozed_for, self._desk.outcome)

    def _report_bug(self, error: Exception) -> None:
        note = safe(f"A bug in ebwatch kept it from looking: {type(error).__name__}: {error}")
        snapshot = self.snapshot or Snapshot()
        if note not in snapshot.notes:
            self.snapshot = replace(snapshot, notes=(*snapshot.notes[-5:], note))
            self.complain(note)
            self._publish()
        self._bugs += 1
        if self._bugs == 2:
            event = own_event("warning", f"{note}. No build is being watched.")
            self.on_event(event)
            self.dispatcher.send(event)

    def _publish(self) -> None:
        if self.snapshot is not None:
            update = self._update(self.snapshot)
            for listener in self._listeners:
                listener(update)


def _unwatched(snapshot: Snapshot) -> dict[str, str]:
    """The builds that a bug keeps ebwatch from watching, each with its warning."""
    live = (build for build in snapshot.builds if not build.ended)
    return {build.id: one.text for build in live for one in build.warnings if one.key == BUG_WARNING}
