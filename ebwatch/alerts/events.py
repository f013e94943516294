"""The events between one snapshot and the next."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from ebwatch.alerts.reminders import Reminders
from ebwatch.base.units import iso_time
from ebwatch.codec import to_json
from ebwatch.model import (
    ENDED,
    SCHEMA,
    Build,
    Current,
    Diagnosis,
    Event,
    EventName,
    Notice,
    Package,
    PackageEvent,
    PackageEventName,
    Snapshot,
    StallEvent,
)
from ebwatch.render.phrases import package_sentence, sentence

_ANNOUNCED_STATES: tuple[EventName, ...] = ("stalled", *ENDED)  # each has an event of the same name
_PACKAGE_EVENTS: dict[str, PackageEventName] = {"succeeded": "package-succeeded", "failed": "package-failed"}


@dataclass(frozen=True)
class WarningEvent(Event):
    """A `warning` event that knows which of its build's warnings it is about."""

    __slots__ = ("warning_keys",)  # a slot is not in `vars()`, so it stays out of the event's JSON
    warning_keys: tuple[str, ...]


def make_event(name: EventName, build: Build, wall_time: float, detail: str | None = None) -> Event:
    return Event(SCHEMA, iso_time(wall_time) or "", name, sentence(name, build, detail), build)


def warning_event(warning: Notice, build: Build, wall_time: float) -> WarningEvent:
    keys = tuple(one.key for one in build.warnings if one.text == warning.text)  # duplicates make one alert
    return WarningEvent(**vars(make_event("warning", build, wall_time, warning.text)), warning_keys=keys)


def package_event(package: Package, build: Build, wall_time: float) -> PackageEvent:
    event = make_event(_PACKAGE_EVENTS[package.state], build, wall_time)
    return PackageEvent(**vars(replace(event, text=package_sentence(package, build))), package=package)


def stall_event(stall: Diagnosis, build: Build, wall_time: float) -> StallEvent:
    event = make_event("stalled", _with_only(stall, build), wall_time)
    return StallEvent(**vars(replace(event, build=build)), stall=stall)


def build_in_question(event: Event) -> Build:
    """The event's build. For a further stall, it is as if that were the only one."""
    return _with_only(event.stall, event.build) if isinstance(event, StallEvent) else event.build


def _with_only(stall: Diagnosis, build: Build) -> Build:
    current = tuple(one for one in build.current if one.suite == stall.task) or (Current(stall.task, exact=True),)
    return replace(build, diagnosis=stall, current=current, silent_for=stall.silent_for)


def event_json(event: Event, is_late: bool = False) -> str:
    return to_json({**vars(event), "late": True} if is_late else event)


def event_time(event: Event) -> float:
    try:
        return datetime.fromisoformat(event.time).timestamp()
    except ValueError:
        return 0.0


def own_event(name: EventName, text: str) -> Event:
    """An event about ebwatch itself."""
    return replace(make_event(name, Build("ebwatch", host=os.uname().nodename), time.time()), text=text)


class EventDetector:
    """Compares each build with how it was when last announced: between two easyconfigs, it has no name to announce."""

    def __init__(self) -> None:
        self._announced: dict[str, Build] = {}
        self._reminders = Reminders()
        self._watching_since: float | None = None

    def events(self, snapshot: Snapshot, wall_time: float) -> list[Event]:
        earlier = self._announced
        since = self._watching_since = self._watching_since or wall_time
        self._announced = {build.id: earlier[build.id] for build in snapshot.builds if build.id in earlier}
        events: list[Event] = []
        for build in filter(is_announced, snapshot.builds):
            before = earlier.get(build.id)
            events += _changes(before, build, wall_time, since)
            if before and build.state in ("unreachable", "unknown") and not build.gone:
                self._announced[build.id] = replace(build, state=before.state)  # the last known state stands
            else:
                self._announced[build.id] = build
        return events + [make_event("reminder", build, wall_time) for build in self._reminders.due(snapshot)]


def is_announced(build: Build) -> bool:
    """An eb that has no easyconfig yet may be only searching, or doing a dry run."""
    if build.leftover or build.loading is not None or build.state == "pending":
        return False
    return build.easybuild is None or build.easyconfig is not None or build.state not in ("running", "quiet")


def _changes(before: Build | None, build: Build, wall_time: float, watching_since: float) -> Iterator[Event]:
    old_state = before.state if before else None
    if before is None and build.state != "unreachable":
        yield make_event("started", build, wall_time)
    if old_state == "stalled" and build.state in ("running", "quiet", "succeeded"):
        yield make_event("recovered", build, wall_time)
    for package in _newly_ended(before, build, watching_since):
        yield package_event(package, build, wall_time)
    if before and build.step and not build.ended and (before.easyconfig, before.step) != (build.easyconfig, build.step):
        yield make_event("step", build, wall_time)
    old_keys = {warning.key for warning in before.warnings} if before else set()
    for warning in build.warnings:
        if warning.key not in old_keys:
            yield warning_event(warning, build, wall_time)
    for name in _ANNOUNCED_STATES:
        if build.state == name and old_state != name:
            yield make_event(name, build, wall_time)
    for stall in _further_stalls(before, build):
        yield stall_event(stall, build, wall_time)


def _further_stalls(before: Build | None, build: Build) -> list[Diagnosis]:
    """The parallel tasks that are newly stuck. The build's own `stalled` event covers the first of them."""
    announced = {one.task for one in before.stalls} if before and before.state == "stalled" else set()
    stalls = build.stalls if announced else build.stalls[1:]
    return [stall for stall in stalls if stall.task is not None and stall.task not in announced]


def _newly_ended(before: Build | None, build: Build, watching_since: float) -> list[Package]:
    """Each job of a stack builds one package, whose ending is that of the job."""
    if build.stack is not None or not build.builds_several:
        return []
    ended = [one for one in build.packages if one.state in _PACKAGE_EVENTS]
    if before is None or not before.packages:
        return [one for one in ended if _end_time(one) >= watching_since]
    known = {one.name for one in before.packages if one.state in _PACKAGE_EVENTS}
    return [one for one in ended if one.name not in known]


def _end_time(package: Package) -> float:
    try:
        return datetime.fromisoformat(package.started or "").timestamp() + (package.seconds or 0)
    except ValueError:
        return 0.0
