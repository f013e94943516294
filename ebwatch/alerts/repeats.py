"""Whether an event is news on a channel, given what was last sent there about the build. No I/O.

The fields of `LastSent` and the arguments of each `digest` are a stored format.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Optional

from ebwatch.alerts.events import WarningEvent, build_in_question
from ebwatch.model import ENDED, Build, Event, EventName, PackageEvent
from ebwatch.render.phrases import sentence

PROGRESS_EVENTS: tuple[EventName, ...] = ("started", "step")
STATE_EVENTS: tuple[EventName, ...] = ("stalled", "reminder", "recovered", *ENDED)
REMEMBERED_SECONDS = 12 * 3600.0
SHORTEST_DELAY, LONGEST_DELAY = 60.0, 2 * 3600.0  # of the recovery of a build that flaps
_MOST_NOTICES = 100


@dataclass(frozen=True)
class LastSent:
    """What one channel has been sent about one build."""

    serial: int = 0  # which of two copies is newer, without trusting the clocks of two nodes
    belief: Literal["stalled", "recovered", ""] = ""  # the state that the channel last got; empty if not known
    at: float = 0.0
    stall: str = ""  # a digest, like `step`, `test` and the keys of `notices`
    rounds: int = 0  # how often this same stall was announced
    silence: float = 0.0
    step: str = ""
    test: Optional[str] = None
    notices: dict[str, float] = field(default_factory=dict)  # when each event that is not a state was sent


class Hold(NamedTuple):
    """Why an event is not sent now."""

    reason: str
    delay: Optional[float] = None  # after which it goes out, unless the build's state has changed again


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def reason_to_hold(last: LastSent, event: Event, now: float, may_delay: bool) -> Hold | None:
    """A stall after a delivered recovery always goes out. So when a build flaps, it is the recovery that waits."""
    if event.event not in STATE_EVENTS:
        return Hold("already reported") if _is_recent(last.notices.get(_notice_digest(event), 0), now) else None
    if event.event in ENDED or not _is_recent(last.at, now):
        return None
    if event.event == "recovered":
        if last.belief == "recovered":
            return Hold("already reported")
        if last.belief != "stalled" or last.rounds < 2 or not may_delay:
            return None
        delay = max(SHORTEST_DELAY, 2 * last.silence) * 2 ** min(last.rounds - 2, 10)
        return Hold("the build is flapping; it goes out if the recovery lasts", min(delay, LONGEST_DELAY))
    if last.belief != "stalled" or last.stall != _stall_digest(build_in_question(event)):
        return None
    much_longer = (event.build.silent_for or 0) >= min(1.5 * last.silence, last.silence + REMEMBERED_SECONDS)
    return None if event.event == "reminder" and much_longer else Hold("already reported")


def after_delivery(last: LastSent, event: Event, now: float) -> LastSent:
    build, serial = build_in_question(event), last.serial + 1
    if event.event in ENDED:
        return LastSent(serial)
    if event.event == "recovered":
        return replace(last, serial=serial, belief="recovered", at=now)
    if event.event in STATE_EVENTS:
        stall = _stall_digest(build)
        if stall != last.stall or not _is_recent(last.at, now):
            rounds = 1
        elif last.belief == "recovered":
            rounds = last.rounds + 1
        else:
            rounds = last.rounds
        return LastSent(
            serial, "stalled", now, stall, rounds, build.silent_for or 0, *_position_digests(build), last.notices
        )
    notices = [*last.notices.items(), (_notice_digest(event), now)][-_MOST_NOTICES:]
    return replace(last, serial=serial, notices=dict(notices))


def after_no_answer(last: LastSent, event: Event) -> LastSent:
    """An attempt that got no answer may have arrived, so the state that the channel last got is not known."""
    return replace(last, serial=last.serial + 1, belief="") if event.event in STATE_EVENTS else last


def missed_recovery(last: LastSent, event: Event) -> Event | None:
    """The `recovered` event that a channel is owed if the build got past its stall while no watcher ran."""
    build = event.build
    if event.event not in PROGRESS_EVENTS or last.belief != "stalled" or build.state not in ("running", "quiet"):
        return None
    step, test = _position_digests(build)
    is_past_step = build.step is not None and step != last.step
    # Of parallel suites, a new watcher cannot yet tell which has run longest. So all must be at other tests.
    all_differ = all(one.exact and one.test and digest(one.suite, one.test) != last.test for one in build.current)
    if is_past_step or (test and last.test and all_differ):
        return replace(event, event="recovered", text=sentence("recovered", build))
    return None


def _is_recent(then: float, now: float) -> bool:
    return abs(now - then) < REMEMBERED_SECONDS


def _position_digests(build: Build) -> tuple[str, str | None]:
    tests = (digest(one.suite, one.test) for one in build.current[:1] if one.exact and one.test)
    return digest(build.easyconfig, build.step), next(tests, None)


def _stall_digest(build: Build) -> str:
    tests = [(one.suite, one.test) for one in build.current[:1]]
    cause = build.diagnosis.cause if build.diagnosis else None
    return digest(build.pid, build.easyconfig, build.step, build.command, build.running_extensions, tests, cause)


def _notice_digest(event: Event) -> str:
    build = event.build
    if isinstance(event, WarningEvent):
        return digest(build.pid, "warning", list(event.warning_keys))
    if isinstance(event, PackageEvent):
        return digest(build.pid, event.event, event.package.name)
    if event.event == "warning":  # about ebwatch itself: it has no key, and its figures may change
        return digest(build.pid, "warning", re.sub(r"\d+", "", event.text))
    return digest(build.pid, event.event, (build.easyconfig, build.step) if event.event == "step" else None)
