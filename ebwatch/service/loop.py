"""The loop behind every front end: poll, turn changes into events, send them, and update the listeners."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Callable

from ebwatch.alerts.dispatcher import Dispatcher
from ebwatch.alerts.events import EventDetector, make_event, own_event
from ebwatch.base import debug_log
from ebwatch.base.background import reserve_threads
from ebwatch.base.sanitize import safe
from ebwatch.base.units import duration
from ebwatch.interface import Action, LogPage, LogRequest, Trend, Update
from ebwatch.model import BUG_WARNING, Event, Snapshot
from ebwatch.monitor.source import SnapshotSource
from ebwatch.monitor.stall_modules import import_stall_modules
from ebwatch.service.exports import SLOW_SAVE_SECONDS, ExportQueue
from ebwatch.service.log_requests import LogPageServer
from ebwatch.service.metrics_file import MetricsFile
from ebwatch.service.poll_timer import SHORTEST_INTERVAL, PollTimer
from ebwatch.service.snooze import Snooze
from ebwatch.service.trends import Trends

if TYPE_CHECKING:
    from ebwatch.service.owed_endings import OwedEndings

_STOP_SECONDS = 26.0  # Slurm kills 30 s after its SIGTERM
_LAST_READ_SECONDS = 6.0
_LAST_POLL_SECONDS = 5.0
_LAST_ALERT_SECONDS = 20.0
_FIRST_FRAME_SECONDS = 1.0
_OUTCOME_SECONDS = 10.0


@dataclass(frozen=True)
class ServiceUpdate(Update):
    """An update, with the events that have happened since the one before it."""

    events: tuple[Event, ...] = ()
    late_endings: tuple[Event, ...] = ()  # of builds that ended while no watcher ran, whether it is watched now or not


class Service:
    """Watches a source in a thread of its own. `print_error` is called from any thread, and must return at once."""

    def __init__(
        self, source: SnapshotSource, print_error: Callable[[str], None], timer: PollTimer | None = None
    ) -> None:
        self.source = source
        self.snapshot: Snapshot | None = None
        self._print_error = print_error
        self._timer = timer or PollTimer(source)
        source.wake = self._timer.poll_soon
        self._thread = threading.Thread(target=self._run, name="poll", daemon=True)
        self._failed_polls = 0  # in a row
        self._read_until: float | None = None  # set by `stop`
        self._expects_ending = False

        self._publishing = threading.Lock()
        self._listeners: list[Callable[[ServiceUpdate], None]] = []
        self._has_listener, self._has_snapshot = threading.Event(), threading.Event()
        self._unpublished_events: list[Event] = []
        self._unpublished_endings: list[Event] = []
        self._trend_recorder = Trends()
        self._trends: dict[str, Trend] = {}

        self._actions: deque[Action] = deque(maxlen=10)
        self._shown: deque[Action] = deque(maxlen=1)
        self._outcome: str | None = None
        self._outcome_expires = 0.0
        self._snooze = Snooze()
        self._exports = ExportQueue(on_done=self._timer.poll_now)
        self._log_pages = LogPageServer(source.read_log)

        metrics_path = source.config.metrics_file
        self._metrics = None if metrics_path is None else MetricsFile(metrics_path, print_error)
        self._event_detector = EventDetector()
        self._dispatcher = Dispatcher(source.config, self._publish, print_error)
        self._owed_endings = _track_owed_endings(source, self._dispatcher) if self._dispatcher.channel_keys else None

    @property
    def sends_alerts(self) -> bool:
        return self._dispatcher.has_channels

    def subscribe(self, listener: Callable[[ServiceUpdate], None]) -> None:
        """Listeners are called from any thread, but one call at a time. They must return at once."""
        with self._publishing:
            self._listeners.append(listener)
            if self.snapshot is not None:
                listener(self._make_update(self.snapshot))
        self._has_listener.set()

    def act(self, action: Action) -> None:
        if action.kind == "show":  # it can come with every key press, and can wait for the next poll
            self._shown.append(action)
        else:
            self._actions.append(action)
            self._timer.poll_now()

    def read_log(self, request: LogRequest, reply: Callable[[LogPage], None]) -> None:
        self._log_pages.read_log(request, reply)

    def start(self) -> None:
        self._thread.start()

    def wait_for_snapshot(self, timeout: float) -> Snapshot:
        """An empty one if the first poll takes longer."""
        self._has_snapshot.wait(timeout)
        return self.snapshot or Snapshot()

    def stop(self, expects_ending: bool = False) -> None:
        """Poll a last time, and wait for the alerts to go out. With `expects_ending`, the build has just exited."""
        began = time.monotonic()
        deadline = began + _STOP_SECONDS
        self._expects_ending, self._read_until = expects_ending, began + _LAST_READ_SECONDS
        self._timer.poll_now()
        self._thread.join(_LAST_READ_SECONDS + _LAST_POLL_SECONDS)
        self.source.close()
        if self._metrics is not None:
            self._metrics.close(self.snapshot or Snapshot())
        self._dispatcher.close(min(_LAST_ALERT_SECONDS, deadline - time.monotonic()))
        if not self._exports.flush(min(SLOW_SAVE_SECONDS, deadline - time.monotonic())):
            self._print_error("Not saved: the state directory does not answer.")

    def _run(self) -> None:
        reserve_threads()
        while True:
            self._timer.begin_poll()
            if self._read_until is not None:  # checked after `begin_poll`, which would clear the wake-up of `stop`
                self._poll_until_ended(self._read_until)
                return
            if not self._try_poll():
                self._timer.wait_for_next_poll(self.snapshot or Snapshot())
            elif not self._has_listener.is_set():
                # Reading the rest of a large log would take the processor from the first frame.
                self._has_listener.wait(_FIRST_FRAME_SECONDS)
                self._has_listener.set()
                time.sleep(SHORTEST_INTERVAL)

    def _poll_until_ended(self, deadline: float) -> None:
        while True:
            is_late = time.monotonic() >= deadline
            has_more = self._try_poll(sample_now=True, cannot_wait=is_late)
            if is_late or not self._awaits_ending():
                return
            if not has_more:
                time.sleep(SHORTEST_INTERVAL)

    def _awaits_ending(self) -> bool:
        builds = self.snapshot.builds if self.snapshot else ()
        all_ended = bool(builds) and all(build.ended for build in builds)
        is_reading = self.source.has_unread_ending or (self._owed_endings is not None and self._owed_endings.is_pending)
        return is_reading or (self._expects_ending and not all_ended)

    def _try_poll(self, sample_now: bool = False, cannot_wait: bool = False) -> bool:
        """Returns whether there is more to read right now."""
        try:
            self._poll(sample_now, cannot_wait)
            return self.source.behind
        except Exception as error:  # a watcher that has silently died is worse than none
            if os.environ.get("EBWATCH_DEBUG"):
                raise
            self._report_failed_poll(error)
            return False

    def _poll(self, sample_now: bool, cannot_wait: bool) -> None:
        for waiting in (self._actions, self._shown):
            while waiting:
                self._carry_out(waiting.popleft())
        snapshot = self.source.poll(sample_now, cannot_wait)
        if problem := self._timer.problem:
            snapshot = replace(snapshot, notes=(*snapshot.notes, problem))
        bugs, earlier_bugs = _bug_warnings(snapshot), _bug_warnings(self.snapshot or Snapshot())
        for build_id, text in bugs.items():
            if build_id not in earlier_bugs:
                self._print_error(f"{build_id}: {text}")
        self._send_events(snapshot)
        self._trends = self._trend_recorder.observe(snapshot, self.source.clock.monotonic())
        self.snapshot = snapshot
        self._has_snapshot.set()
        if self._metrics is not None:
            self._metrics.update(snapshot)
        if outcome := self._exports.take_outcome():
            self._set_outcome(outcome)
        self._publish()
        if any(build.processes for build in snapshot.builds):
            import_stall_modules()
        self._failed_polls = 0
        if not bugs:
            self._dispatcher.poll_completed()

    def _send_events(self, snapshot: Snapshot) -> None:
        now = self.source.clock.wall()
        reminders = [make_event("reminder", build, now) for build in self._snooze.take_missed_stalls(snapshot)]
        for event in (*self._event_detector.events(snapshot, now), *reminders):
            self._record_event(event)
            if self._snooze.suppress(event):
                self._dispatcher.hold(event, "snoozed")
            else:
                self._dispatcher.send(event)
        if self._owed_endings is not None and (late_endings := self._owed_endings.update(snapshot, now)):
            with self._publishing:
                self._unpublished_endings += late_endings

    def _record_event(self, event: Event) -> None:
        debug_log.write(f"event {event.event}: {event.text}")
        with self._publishing:
            self._unpublished_events.append(event)

    def _carry_out(self, action: Action) -> None:
        if action.kind == "snooze":
            self._snooze.start(action.seconds)
            snoozed = f"Alerts are snoozed for {duration(action.seconds)}. Endings still go out."
            self._set_outcome(snoozed if action.seconds else "Alerts are on.")
        elif action.kind == "save":
            build = self.snapshot.find(action.build) if self.snapshot else None
            self._outcome = None  # that of an earlier save would be taken for this one's
            self._exports.save(build.title if build else action.build, action.text)
        else:
            self.source.act(action)
            if action.kind == "threshold" and action.seconds > 0:
                self._set_outcome(f"An idle build now counts as stalled after {duration(action.seconds)}.")

    def _set_outcome(self, text: str) -> None:
        self._outcome, self._outcome_expires = safe(text), time.monotonic() + _OUTCOME_SECONDS

    def _report_failed_poll(self, error: Exception) -> None:
        note = safe(f"A bug in ebwatch kept it from looking: {type(error).__name__}: {error}")
        snapshot = self.snapshot or Snapshot()
        if note not in snapshot.notes:
            self.snapshot = replace(snapshot, notes=(*snapshot.notes[-5:], note))
            debug_log.write(note)
            self._print_error(note)
        self._failed_polls += 1
        if self._failed_polls == 2:
            event = own_event("warning", f"{note}. No build is being watched.")
            self._record_event(event)
            self._dispatcher.send(event)
        self._publish()

    def _publish(self) -> None:
        """The dispatcher calls this too, from its threads, when a delivery has changed."""
        with self._publishing:
            if self.snapshot is not None:
                events, late_endings = tuple(self._unpublished_events), tuple(self._unpublished_endings)
                update = replace(self._make_update(self.snapshot), events=events, late_endings=late_endings)
                self._unpublished_events.clear()
                self._unpublished_endings.clear()
                for listener in self._listeners:
                    listener(update)

    def _make_update(self, snapshot: Snapshot) -> ServiceUpdate:
        outcome = self._outcome if time.monotonic() < self._outcome_expires else None
        alerts = self._dispatcher.alerts
        return ServiceUpdate(snapshot, alerts, self._trends, self._snooze.seconds_left, outcome)


def _track_owed_endings(source: SnapshotSource, dispatcher: Dispatcher) -> OwedEndings:
    # Only now, so that a watcher without channels starts sooner.
    from ebwatch.monitor.missed_ending import local_process, missed_ending
    from ebwatch.service.owed_endings import OwedEndings

    return OwedEndings(
        dispatcher, lambda build: local_process(source, build), lambda live: missed_ending(live, source.config)
    )


def _bug_warnings(snapshot: Snapshot) -> dict[str, str]:
    """By build id, for the builds that a bug keeps ebwatch from watching."""
    live = (build for build in snapshot.builds if not build.ended)
    return {build.id: warning.text for build in live for warning in build.warnings if warning.key == BUG_WARNING}
