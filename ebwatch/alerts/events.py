"""The events between one snapshot and the next."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from ebwatch.model import ENDED, SCHEMA, Build, Event, Snapshot
from ebwatch.render.phrases import sentence


def make_event(name: str, build: Build, wall_time: float, detail: str | None = None) -> Event:
    time = datetime.fromtimestamp(wall_time).astimezone().isoformat(timespec="seconds")
    return Event(SCHEMA, time, name, sentence(name, build, detail), build)


def events_between(previous: Snapshot, snapshot: Snapshot, wall_time: float) -> list[Event]:
    before = {build.id: build for build in previous.builds if is_announced(build)}
    return [
        make_event(name, build, wall_time, detail)
        for build in snapshot.builds
        if is_announced(build)
        for name, detail in _changes(before.get(build.id), build)
    ]


def is_announced(build: Build) -> bool:
    """An eb that has no easyconfig yet may be only searching, or doing a dry run."""
    if build.leftover or build.loading is not None or build.state == "pending":
        return False
    return build.easybuild is None or build.easyconfig is not None or build.state not in ("running", "quiet")


def _changes(before: Build | None, build: Build) -> Iterator[tuple[str, str | None]]:
    was = before.state if before else None
    if before is None:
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
