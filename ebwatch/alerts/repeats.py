"""Whether an event is news on a channel, given what was last sent there about the build. No I/O.

The fields of `LastSent` and the arguments of each `digest` are a stored format.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Optional

from ebwatch.alerts.events import WarningEvent, build_in_question, event_time
from ebwatch.model import ENDED, Build, Event, EventName, PackageEvent
from ebwatch.render.phrases import sentence

PROGRESS_EVENTS: tuple[EventName, ...] = ("started", "step")
STATE_EVENTS: tuple[EventName, ...] = ("stalled", "reminder", "recovered", *ENDED)
REMEMBERED_SECONDS = 12 * 3600.0
SHORTEST_DELAY, LONGEST_DELAY = 60.0, 2 * 3600.0  # of the recovery of a build that flaps
_MOST_NOTICES = 100
_MOST_PAST = 300
_SAME_ENDING_SECONDS = 600.0  # how far apart two watchers may see it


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
    # The rest is for watchers that lag behind each other. Its times are those of events, not of deliveries.
    state_time: float = 0.0  # of the newest state that was sent
    stalls: tuple[str, ...] = ()  # all that were announced since the last recovery
    past: dict[str, float] = field(default_factory=dict)  # announced stalls and notices, and when each was over
    ending: str = ""
    ending_pid: Optional[int] = None
    ending_time: float = 0.0


class Hold(NamedTuple):
    """Why an event is not sent now."""

    reason: str
    delay: Optional[float] = None  # after which it goes out, unless the build's state has changed again


ALREADY_REPORTED = Hold("already reported")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def reason_to_hold(last: LastSent, event: Event, now: float, may_delay: bool, is_late: bool = False) -> Hold | None:
    """None means that the event is to be sent."""
    if (event.event in ENDED or event.build.gone) and _has_reported_ending(last, event, is_late):
        return ALREADY_REPORTED
    if event.event in ENDED:
        return None
    happened = event_time(event)
    if event.event not in STATE_EVENTS:
        is_repeat = _is_repeated_notice(last, event, now)
    elif happened < last.state_time:  # another watcher has sent a newer state
        is_repeat = not _is_unreported_stall(last, event)
    elif not _is_recent(last.at, happened, now):
        is_repeat = False
    elif event.event == "recovered":
        return _reason_to_hold_recovery(last, may_delay)
    else:
        is_repeat = _is_repeated_stall(last, event)
    return ALREADY_REPORTED if is_repeat else None


def _is_repeated_notice(last: LastSent, event: Event, now: float) -> bool:
    key, happened = _notice_digest(event), event_time(event)
    return _is_recent(last.notices.get(key, 0), happened, now) or happened < last.past.get(key, 0)


def _is_unreported_stall(last: LastSent, event: Event) -> bool:
    stall = _stall_digest(build_in_question(event))
    return event.event == "stalled" and stall not in last.stalls and event_time(event) >= last.past.get(stall, 0)


def _is_repeated_stall(last: LastSent, event: Event) -> bool:
    """The event is `stalled` or `reminder`."""
    if last.belief != "stalled":
        return False
    stall = _stall_digest(build_in_question(event))
    if stall != last.stall:
        return event.event == "stalled" and stall in last.stalls
    is_much_longer = (event.build.silent_for or 0) >= min(1.5 * last.silence, last.silence + REMEMBERED_SECONDS)
    return not (event.event == "reminder" and is_much_longer)


def _reason_to_hold_recovery(last: LastSent, may_delay: bool) -> Hold | None:
    """A stall after a delivered recovery always goes out. So when a build flaps, it is the recovery that waits."""
    if last.belief == "recovered":
        return ALREADY_REPORTED
    is_flapping = last.belief == "stalled" and last.rounds >= 2
    if not (is_flapping and may_delay):
        return None
    delay = max(SHORTEST_DELAY, 2 * last.silence) * 2 ** min(last.rounds - 2, 10)
    return Hold("the build is flapping; it goes out if the recovery lasts", min(delay, LONGEST_DELAY))


def after_delivery(last: LastSent, event: Event, now: float) -> LastSent:
    last = replace(last, serial=last.serial + 1)
    if event.event in ENDED:
        return _after_ending(last, event)
    if event.event not in STATE_EVENTS:
        notices = [*last.notices.items(), (_notice_digest(event), now)][-_MOST_NOTICES:]
        return replace(last, notices=dict(notices))
    if event.event == "recovered":
        return replace(_with_stalls_over(last, event_time(event)), belief="recovered", at=now)
    return _after_stall(last, event, now)


def _after_ending(last: LastSent, event: Event) -> LastSent:
    build, happened = event.build, event_time(event)
    # Without a pid, a later run in the same log has the same digests, and its alerts are news.
    over_at = happened + (_SAME_ENDING_SECONDS if build.pid else 1)
    return LastSent(
        last.serial,
        state_time=max(happened, last.state_time),
        past=_with_past(last, (*last.stalls, *last.notices), over_at),
        ending=digest(event.event, build.ended_at),
        ending_pid=build.pid,
        ending_time=happened,
    )


def _after_stall(last: LastSent, event: Event, now: float) -> LastSent:
    build, happened = build_in_question(event), event_time(event)
    stall = _stall_digest(build)
    if happened < last.state_time:  # the channel has got a newer state, which stays in force
        if last.belief == "stalled":
            return replace(last, stalls=(*last.stalls, stall)[-_MOST_NOTICES:])
        return replace(last, past=_with_past(last, (stall,), last.state_time))
    if stall != last.stall or not _is_recent(last.at, happened, now):
        rounds = 1
    elif last.belief == "recovered":
        rounds = last.rounds + 1
    else:
        rounds = last.rounds
    step, test = _position_digests(build)
    last = replace(last, belief="stalled", at=now, stall=stall, rounds=rounds, silence=build.silent_for or 0)
    stalls = tuple(dict.fromkeys((*last.stalls, stall)))[-_MOST_NOTICES:]
    return replace(last, step=step, test=test, state_time=happened, stalls=stalls)


def after_no_answer(last: LastSent, event: Event) -> LastSent:
    """An attempt that got no answer may have arrived, so the state that the channel last got is not known."""
    happened = event_time(event)
    is_change = (last.belief, event.event) in (("stalled", "recovered"), ("recovered", "stalled"))
    if not is_change or happened < last.state_time:
        return last
    return replace(_with_stalls_over(last, happened), serial=last.serial + 1, belief="")


def missed_recovery(last: LastSent, event: Event) -> Event | None:
    """The `recovered` event that a channel is owed if the build got past its stall while no watcher ran."""
    build = event.build
    if event.event not in PROGRESS_EVENTS or last.belief != "stalled" or build.state not in ("running", "quiet"):
        return None
    if event_time(event) < last.state_time:  # this is from before the stall
        return None
    step, test = _position_digests(build)
    is_past_step = build.step is not None and step != last.step
    # Of parallel suites, a new watcher cannot yet tell which has run longest. So all must be at other tests.
    all_differ = all(one.exact and one.test and digest(one.suite, one.test) != last.test for one in build.current)
    if is_past_step or (test and last.test and all_differ):
        return replace(event, event="recovered", text=sentence("recovered", build))
    return None


def _has_reported_ending(last: LastSent, event: Event, is_late: bool) -> bool:
    """Two watchers may name one ending differently, and one of them may not see the process."""
    build = event.build
    if not last.ending:
        return False
    if build.pid is None and last.ending_pid is None and build.ended_at is not None:
        return last.ending == digest(event.event, build.ended_at)
    if build.pid and last.ending_pid and build.pid != last.ending_pid:
        return False
    return is_late or abs(event_time(event) - last.ending_time) < _SAME_ENDING_SECONDS


def _with_stalls_over(last: LastSent, over_at: float) -> LastSent:
    return replace(last, state_time=over_at, stalls=(), past=_with_past(last, last.stalls, over_at))


def _with_past(last: LastSent, keys: tuple[str, ...], over_at: float) -> dict[str, float]:
    return dict([*last.past.items(), *((key, over_at) for key in keys)][-_MOST_PAST:])


def _is_recent(sent_at: float, happened: float, now: float) -> bool:
    """For an alert that is late, it is the time of its event that counts."""
    return max(0.0, min(happened, now) - REMEMBERED_SECONDS) < sent_at < now + REMEMBERED_SECONDS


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
