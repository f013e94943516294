"""Whether an event is news to a destination, given what it was last told about the build. Pure."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Optional

from ebwatch.model import ENDED, Build, Event

STATE_EVENTS = ("stalled", "reminder", "recovered", *ENDED)
REMEMBERED_SECONDS = 12 * 3600.0
SHORTEST_SETTLING = 60.0
_LONGEST_SETTLING = 2 * 3600.0
_MOST_NOTICES = 100


@dataclass(frozen=True)
class LastSent:
    serial: int = 0  # which of two copies is newer, without trusting the clocks of two nodes
    belief: str = ""  # stalled, recovered, or nothing
    at: float = 0.0
    stall: str = ""
    rounds: int = 0  # how often this very stall was announced
    silence: float = 0.0
    step: str = ""
    test: Optional[str] = None
    notices: dict[str, float] = field(default_factory=dict)


class Hold(NamedTuple):
    reason: str
    seconds: Optional[float] = None  # after which it goes out, unless the build's state has changed again


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def hold(told: LastSent, event: Event, now: float, settled: bool = False) -> Hold | None:
    """A stall is never kept from someone who believes in a recovery: when a build flaps, the recovery waits."""
    if event.event not in STATE_EVENTS:
        return Hold("already reported") if _recent(told.notices.get(_notice(event), 0), now) else None
    if event.event in ENDED or not _recent(told.at, now):
        return None
    if event.event == "recovered":
        if told.belief == "recovered":
            return Hold("already reported")
        if told.belief != "stalled" or told.rounds < 2 or settled:
            return None
        settling = max(SHORTEST_SETTLING, 2 * told.silence) * 2 ** min(told.rounds - 2, 10)
        return Hold("the build is flapping; it goes out if the recovery lasts", min(settling, _LONGEST_SETTLING))
    if told.belief != "stalled" or told.stall != _stall(event.build):
        return None
    much_longer = (event.build.silent_for or 0) >= min(1.5 * told.silence, told.silence + REMEMBERED_SECONDS)
    return None if event.event == "reminder" and much_longer else Hold("already reported")


def after_delivery(told: LastSent, event: Event, now: float) -> LastSent:
    build, serial = event.build, told.serial + 1
    if event.event in ENDED:
        return LastSent(serial)
    if event.event == "recovered":
        return replace(told, serial=serial, belief="recovered", at=now)
    if event.event in STATE_EVENTS:
        stall = _stall(build)
        rounds = told.rounds + (told.belief == "recovered") if stall == told.stall and _recent(told.at, now) else 1
        return LastSent(serial, "stalled", now, stall, rounds, build.silent_for or 0, *_place(build), told.notices)
    notices = [*told.notices.items(), (_notice(event), now)][-_MOST_NOTICES:]
    return replace(told, serial=serial, notices=dict(notices))


def after_doubt(told: LastSent, event: Event) -> LastSent:
    """A try that got no answer may have arrived, so nothing is known of what its reader believes."""
    return replace(told, serial=told.serial + 1, belief="") if event.event in STATE_EVENTS else told


def moved_on(told: LastSent, build: Build) -> bool:
    """Whether a build that is believed stalled has provably got further, as it may while no watcher runs."""
    step, test = _place(build)
    # Of parallel suites, a new watcher cannot yet tell which has run longest.
    doubt = any(not (one.exact and one.test) or digest(one.suite, one.test) == told.test for one in build.current)
    further = (build.step is not None and step != told.step) or bool(test and told.test and not doubt)
    return told.belief == "stalled" and build.state in ("running", "quiet") and further


def _recent(then: float, now: float) -> bool:
    return abs(now - then) < REMEMBERED_SECONDS


def _place(build: Build) -> tuple[str, str | None]:
    sure = [digest(one.suite, one.test) for one in build.current[:1] if one.exact and one.test]
    return digest(build.easyconfig, build.step), sure[0] if sure else None


def _stall(build: Build) -> str:
    tests = [(one.suite, one.test) for one in build.current[:1]]
    cause = build.diagnosis.cause if build.diagnosis else None
    return digest(build.pid, build.easyconfig, build.step, build.command, build.running_extensions, tests, cause)


def _notice(event: Event) -> str:
    build = event.build
    if event.event == "warning":
        # Its figures change from one look to the next.
        keys = [warning.key for warning in build.warnings if warning.text in event.text]
        return digest(build.pid, "warning", keys or re.sub(r"\d+", "", event.text))
    return digest(build.pid, event.event, (build.easyconfig, build.step) if event.event == "step" else None)
