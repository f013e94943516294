"""The worker of one destination: deliver in order, hold repeats, retry, and hurry at the end."""

from __future__ import annotations

import math
import threading
import time
from dataclasses import dataclass, field, replace
from typing import Callable

from ebwatch.alerts import repeats
from ebwatch.alerts.destination import Destination
from ebwatch.alerts.outcome import Deadline, Outcome
from ebwatch.alerts.repeats import STATE_EVENTS, Hold
from ebwatch.alerts.sent_store import DISK_SECONDS, SentAlertStore
from ebwatch.interface import Delivery
from ebwatch.model import ENDED, Event
from ebwatch.render.phrases import sentence

MOST_WAITING = 100
FIRST_BACKOFF = 1.0
_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_GIVE_UP_SECONDS = 86400.0
_MOST_REFUSALS = 8  # a server that chokes on one message must still get the next


@dataclass(eq=False)
class QueuedAlert:
    event: Event
    recorded: threading.Event
    born: float = field(default_factory=time.monotonic)
    tries: int = 0
    due: float = 0.0
    settled: bool = False
    problem: str = ""

    def is_about(self, other: QueuedAlert) -> bool:
        return (self.event.build.host, self.event.build.id) == (other.event.build.host, other.event.build.id)


class DeliveryWorker:
    def __init__(
        self,
        destination: Destination,
        report: Callable[[Event, Delivery], None],
        announce: Callable[[Event], threading.Event],
    ) -> None:
        """`report` hears of each change in a delivery, and `announce` of an event that only this destination gets."""
        self.destination = destination
        self._report, self._announce = report, announce
        self._ledger = SentAlertStore(destination.identity) if destination.identity else None
        self._change = threading.Condition()
        self._queue: list[QueuedAlert] = []  # the first is being delivered
        self._settling: list[QueuedAlert] = []
        self._not_before = 0.0  # as the server asked
        self._hurry = self._end = math.inf  # once closing: when outdated alerts are given up, and when all are
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def offer(self, event: Event, recorded: threading.Event) -> None:
        # These two also show whether a build recovered while nobody watched.
        telling = event.event in ("started", "step") and "recovered" in self.destination.events
        if event.event not in self.destination.events and not telling:
            return
        with self._change:
            self._queue.append(QueuedAlert(event, recorded))
            dropped = None
            if len(self._queue) > MOST_WAITING:
                dropped = max(self._queue[1:], key=self._dispensability)
                self._queue.remove(dropped)
            self._change.notify()
        if dropped:
            self._tell(dropped, "failed", "dropped, since too many alerts were waiting")

    def begin_closing(self, timeout: float) -> None:
        with self._change:
            now = time.monotonic()
            self._hurry, self._end = now + timeout / 3, now + timeout - min(0.5, timeout / 10)
            for parcel in self._queue:
                parcel.due = 0
            self._change.notify()

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)
        with self._change:
            left, self._queue, self._settling = [*self._queue, *self._settling], [], []
        for parcel in left:
            self._tell(parcel, "failed", f"{parcel.problem or 'no answer'}; ebwatch stopped before it was delivered")

    @property
    def _closing(self) -> bool:
        return self._end < math.inf

    def _serve(self) -> None:
        while parcel := self._next():
            if time.monotonic() >= self._hurry and self._is_outdated(parcel):
                self._finish(parcel, "failed", "skipped at exit, to send a later alert")
                continue
            parcel.recorded.wait(parcel.born + DISK_SECONDS - time.monotonic())
            result = self._try(parcel)
            if isinstance(result, Hold):
                self._hold(parcel, result)
            elif result.sent:
                self._finish(parcel, "sent")
            else:
                self._retry(parcel, result)

    def _next(self) -> QueuedAlert | None:
        with self._change:
            while (now := time.monotonic()) < self._end:
                if not self._queue and self._settling:
                    first = min(self._settling, key=lambda parcel: parcel.due)
                    if self._closing or first.due <= now:
                        self._settling.remove(first)
                        self._queue.append(replace(first, due=0, settled=True))
                if self._queue:
                    due = max(self._queue[0].due, self._not_before)
                    if self._not_before >= self._end:  # it will not fit: the latest news gets one more chance
                        due = self._queue[0].due
                        self._hurry = 0
                    if due <= now:
                        return self._queue[0]
                elif self._closing:
                    break
                else:
                    due = min((parcel.due for parcel in self._settling), default=now + 3600)
                self._change.wait(min(due, self._end) - now)
        return None

    def _try(self, parcel: QueuedAlert) -> Outcome | Hold:
        event = parcel.event
        if self._ledger is None:
            return self.destination.deliver(event, self._deadline(parcel))
        if event.event in STATE_EVENTS:
            with self._change:
                self._settling = [other for other in self._settling if not other.is_about(parcel)]
        turn = time.monotonic() + (0 if event.event in ENDED else self.destination.seconds + 2 * DISK_SECONDS)
        with self._ledger.turn(event.build, lambda: min(turn, self._hurry)) as told:
            if event.event in ("started", "step") and repeats.moved_on(told, event.build):
                self._add_recovery(parcel)
            if event.event not in self.destination.events:
                return Hold("not wanted")
            if held := repeats.hold(told, event, time.time(), parcel.settled):
                return held
            outcome = self.destination.deliver(event, self._deadline(parcel))
            if outcome.sent:
                self._ledger.record(event.build, repeats.after_delivery(told, event, time.time()))
            elif outcome.retry and outcome.status is None and told.belief:
                self._ledger.record(event.build, repeats.after_doubt(told, event))
            return outcome

    def _add_recovery(self, parcel: QueuedAlert) -> None:
        with self._change:
            known = any(other.is_about(parcel) and other.event.event in STATE_EVENTS for other in self._queue)
            known = known or any(other.is_about(parcel) for other in self._settling)
        if not known and "recovered" in self.destination.events:
            event = replace(parcel.event, event="recovered", text=sentence("recovered", parcel.event.build))
            recovery = QueuedAlert(event, self._announce(event), settled=True)
            with self._change:
                self._queue.insert(1, recovery)

    def _deadline(self, parcel: QueuedAlert) -> Deadline:
        start = time.monotonic()

        def deadline() -> float:
            end = start + self.destination.seconds
            if not self._closing:
                return end
            if self._is_outdated(parcel):
                return min(end, self._hurry)
            return min(end, self._end if len(self._queue) == 1 else (start + self._end) / 2)

        return deadline

    def _hold(self, parcel: QueuedAlert, held: Hold) -> None:
        if held.seconds is not None:
            parcel.due = time.monotonic() + held.seconds
            with self._change:
                self._settling = [*self._settling[-MOST_WAITING:], parcel]
        self._finish(parcel, "held", held.reason)

    def _retry(self, parcel: QueuedAlert, outcome: Outcome) -> None:
        now = time.monotonic()
        parcel.tries += 1
        parcel.problem = outcome.detail
        if outcome.retry_after is not None:
            self._not_before = now + min(outcome.retry_after, _LONGEST_RETRY_AFTER)
        last_chance = self._not_before >= self._end
        choking = (outcome.status or 0) >= 500 and parcel.tries >= _MOST_REFUSALS and len(self._queue) > 1
        expired = now - parcel.born > _GIVE_UP_SECONDS
        if not outcome.retry or choking or expired or last_chance or (self._closing and self._is_outdated(parcel)):
            self._finish(parcel, "failed", outcome.detail)
            return
        self._tell(parcel, "retrying", outcome.detail)
        with self._change:
            backoff = min(FIRST_BACKOFF * 2 ** min(parcel.tries - 1, 20), _LONGEST_BACKOFF)
            if outcome.retry_after:
                backoff = min(backoff, max(outcome.retry_after, backoff / 4))
            parcel.due = now + (min(backoff, 2.0, max(0.2, (self._end - now) / 4)) if self._closing else backoff)
            if self._closing and parcel in self._queue:  # the other builds' last alerts get their turn
                self._queue.remove(parcel)
                self._queue.append(parcel)

    def _is_outdated(self, parcel: QueuedAlert) -> bool:
        """Whether newer word of the same build's state is waiting."""
        with self._change:
            return any(
                other.born > parcel.born and other.event.event in STATE_EVENTS and other.is_about(parcel)
                for other in self._queue
            )

    def _dispensability(self, parcel: QueuedAlert) -> tuple[bool, bool, bool]:
        name = parcel.event.event
        return name in ("started", "step"), self._is_outdated(parcel), name not in STATE_EVENTS

    def _finish(self, parcel: QueuedAlert, state: str, detail: str = "") -> None:
        with self._change:
            if parcel in self._queue:
                self._queue.remove(parcel)
        self._tell(parcel, state, detail)

    def _tell(self, parcel: QueuedAlert, state: str, detail: str) -> None:
        if parcel.event.event in self.destination.events:
            self._report(parcel.event, Delivery(self.destination.name, state, detail))
