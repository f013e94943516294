"""The events between one snapshot and the next."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ebwatch.alerts.reminders import Reminders
from ebwatch.model import ENDED, SCHEMA, Build, Event, Snapshot
from ebwatch.render.phrases import sentence


def make_event(name: str, build: Build, wall_time: float, detail: str | None = None) -> Event:
    time = datetime.fromtimestamp(wall_time).astimezone().isoformat(timespec="seconds")
    return Event(SCHEMA, time, name, sentence(name, build, detail), build)


class EventDetector:
    """Compares each build with how it was when last announced: between two easyconfigs, it has no name to announce."""

    def __init__(self) -> None:
        self._known: dict[str, Build] = {}
        self._reminders = Reminders()

    def events(self, snapshot: Snapshot, wall_time: float) -> list[Event]:
        earlier = self._known
        self._known = {build.id: earlier[build.id] for build in snapshot.builds if build.id in earlier}
        events = []
        for build in filter(is_announced, snapshot.builds):
            events += [
                make_event(name, build, wall_time, text) for name, text in _changes(earlier.get(build.id), build)
            ]
            # While its state cannot be told, what was last announced stands.
            untold = build.state in ("unreachable", "unknown") and not build.gone and build.id in earlier
            self._known[build.id] = replace(build, state=earlier[build.id].state) if untold else build
        return events + [make_event("reminder", build, wall_time) for build in self._reminders.due(snapshot)]


def is_announced(build: Build) -> bool:
    """An eb that has no easyconfig yet may be only searching, or doing a dry run."""
    if build.leftover or build.loading is not None or build.state == "pending":
        return False
    return build.easybuild is None or build.easyconfig is not None or build.state not in ("running", "quiet")


def _changes(before: Build | None, build: Build) -> Iterator[tuple[str, str | None]]:
    was = before.state if before else None
    if before is None and build.state != "unreachable":
        yield "started", None
    if was == "stalled" and build.state in ("running", "quiet", "succeeded"):
        yield "recovered", None
    if before and build.step and not build.ended and (before.easyconfig, before.step) != (build.easyconfig, build.step):
        yield "step", None
    known = {warning.key for warning in before.warnings} if before else set()
    for warning in build.warnings:
        if warning.key not in known:
            yield "warning", warning.text
    if build.state != was and build.state in ("stalled", *ENDED):
        yield build.state, None
