"""The loop behind every front end: poll, turn changes into events, send them, and tell the listeners."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Callable

from ebwatch.alerts.dispatcher import Dispatcher
from ebwatch.alerts.events import Announcer, make_event
from ebwatch.interface import Action, LogPage, LogRequest, Trend, Update
from ebwatch.model import Event, Snapshot
from ebwatch.monitor.desk import Desk
from ebwatch.monitor.look import Lookout
from ebwatch.monitor.pacer import Pacer
from ebwatch.monitor.trends import Trends
from ebwatch.text import safe
from ebwatch.units import duration

LAST_ALERT_SECONDS = 20.0  # Slurm kills 30 s after its SIGTERM
_FASTEST_POLL = 0.1
_POLLING_SHARE = 0.04  # of one core
_FRONT_END_SECONDS = 1.0


class Service:
    def __init__(self, monitor: Lookout, complain: Callable[[str], None]) -> None:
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
        self._announcer = Announcer()
        self._desk = Desk(monitor.read_log)
        self._untold: set[str] = set()
        self._recorder = Trends()
        self._trends: dict[str, Trend] = {}
        self._subscribed, self._looked = threading.Event(), threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._pacer = Pacer(monitor, self.wake)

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

    def first_look(self, patience: float) -> Snapshot:
        self._looked.wait(patience)
        return self.snapshot or Snapshot()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Take a last look, and wait for the alerts to go out."""
        deadline = time.monotonic() + LAST_ALERT_SECONDS
        self._stopping = True
        self._hurry()
        self._thread.join(LAST_ALERT_SECONDS / 4)
        self.monitor.close()
        self.on_stop(self.snapshot or Snapshot())
        self.dispatcher.close(deadline - time.monotonic())

    def _hurry(self) -> None:
        self._asked.set()
        self.wake()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            self._asked.clear()
            last_look = self._stopping
            started, used = time.monotonic(), time.process_time()
            try:
                loading = self._step(last_look)
            except Exception as error:  # a watcher that has silently died is worse than none
                if os.environ.get("EBWATCH_DEBUG"):
                    raise
                loading = False
                self._report_bug(error)
            if last_look:
                return
            if loading and not self._subscribed.is_set():
                # Reading the rest of a large log would take the processor from the first frame.
                self._subscribed.wait(_FRONT_END_SECONDS)
                self._subscribed.set()
                time.sleep(_FASTEST_POLL)
            if not loading:
                # With many builds a poll is dear, and one of them has always just changed.
                rest = min(self.monitor.interval, (time.process_time() - used) / _POLLING_SHARE)
                self._pacer.arm(self.snapshot or Snapshot(), patience=_FASTEST_POLL)
                self._wake.wait(self._pacer.interval - (time.monotonic() - started))
                self._asked.wait(started + max(_FASTEST_POLL, rest) - time.monotonic())

    def _step(self, sample_now: bool) -> bool:
        while self._actions:
            self._carry_out(self._actions.popleft())
        snapshot = self.monitor.poll(sample_now)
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
        return self.monitor.behind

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

    def _publish(self) -> None:
        if self.snapshot is not None:
            update = self._update(self.snapshot)
            for listener in self._listeners:
                listener(update)
