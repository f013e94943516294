"""Which builds the dashboard lists, and in which order."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Callable, NamedTuple

from ebwatch.model import Build
from ebwatch.tui.labels import parse_time
from ebwatch.tui.package_lines import finished_count

_LIVE_FIRST = ("stalled", "unreachable", "quiet", "running", "pending", "failed", "unknown", "cancelled", "succeeded")


class Entry(NamedTuple):
    """One row of the list: a build, or all Slurm jobs of one stack."""

    key: str
    build: Build  # the one that matters most
    members: tuple[Build, ...]

    @property
    def is_over(self) -> bool:
        return all(build.ended or build.leftover for build in self.members)

    @property
    def title(self) -> str:
        """A run of several packages is named by what was asked for."""
        build = self.build
        if not build.builds_several:
            return build.title
        if len(build.requested) == 1 and build.requested[0].endswith((".yaml", ".yml")):
            return os.path.basename(build.requested[0])
        return build.packages[-1].name

    @property
    def share_done(self) -> float | None:
        build = self.build
        if build.builds_several:
            return finished_count(build.packages) / len(build.packages)
        progress = build.progress or build.extensions
        return min(1, progress.done / progress.total) if progress and progress.total else None

    @property
    def seconds(self) -> float | None:
        """For a stack of jobs, from the first one's start to the latest moment of any."""
        build = self.build
        if len(self.members) == 1:
            return build.elapsed if build.run_seconds is None else build.run_seconds
        spans = [(start.timestamp(), one.seconds or 0) for one in build.packages if (start := parse_time(one.started))]
        if not spans:
            return None
        return max(start + seconds for start, seconds in spans) - min(start for start, _ in spans)

    @property
    def ended_at(self) -> str | None:
        return max(self.members, key=_end_time).ended_at if self.is_over else None

    def member(self, build_id: str | None) -> Build | None:
        return next((build for build in self.members if build.id == build_id), None)


def _end_time(build: Build) -> float:
    time = parse_time(build.ended_at)
    return time.timestamp() if time else 0


def _urgency(build: Build) -> tuple[bool, int, float]:
    """Live builds first, and among the failures the newest."""
    state = "failed" if build.state == "died" else build.state
    return build.leftover, _LIVE_FIRST.index(state if state in _LIVE_FIRST else "unknown"), -_end_time(build)


def _main_build(members: Sequence[Build]) -> Build:
    """The job that stands for a stack. If none runs, the first failure explains more than a job that waits."""
    failed = [build for build in members if build.state in ("failed", "died")]
    most_urgent = min(members, key=_urgency)
    if failed and (most_urgent.state == "pending" or most_urgent.ended):
        return min(failed, key=_end_time)
    return most_urgent


_SORT_KEYS: dict[str, Callable[[Entry], Any]] = {
    "STATE": lambda entry: _urgency(entry.build),
    "BUILD": lambda entry: entry.title.lower(),
    "HOST": lambda entry: entry.build.host or "",
    "DONE": lambda entry: -(entry.share_done or 0),
    "TIME": lambda entry: -(entry.seconds or 0),
    "ENDED": lambda entry: -max(map(_end_time, entry.members)),
}


@dataclass(frozen=True)
class ListOptions:
    """How the user has filtered and sorted the list, and what they have dismissed."""

    words: str = ""
    column: str = "STATE"
    is_reversed: bool = False
    dismissed: frozenset[str] = frozenset()

    def with_next_order(self, reverse: bool) -> ListOptions:
        """Sorted by the next column, or with `reverse` in the opposite direction."""
        if reverse:
            return replace(self, is_reversed=not self.is_reversed)
        columns = list(_SORT_KEYS)
        return replace(self, column=columns[(columns.index(self.column) + 1) % len(columns)], is_reversed=False)


def group_builds(builds: Sequence[Build]) -> tuple[Entry, ...]:
    groups: dict[str, list[Build]] = {}
    for build in builds:
        groups.setdefault(f"stack {build.stack}" if build.stack else build.id, []).append(build)
    entries = (Entry(key, _main_build(members), tuple(members)) for key, members in groups.items())
    return tuple(sorted(entries, key=_SORT_KEYS["STATE"]))


def listed(entries: Sequence[Entry], options: ListOptions) -> tuple[Entry, ...]:
    """A dismissed build comes back if it goes on."""
    words = options.words.lower().split()
    kept = [entry for entry in entries if not (entry.key in options.dismissed and entry.is_over)]
    if words:
        kept = [entry for entry in kept if _matches(entry, words)]
    return tuple(sorted(kept, key=_SORT_KEYS[options.column], reverse=options.is_reversed))


def _matches(entry: Entry, words: Sequence[str]) -> bool:
    texts = [entry.title, *(package.name for package in entry.build.packages)]
    for build in entry.members:
        texts += filter(None, (build.title, build.state, build.host, build.user, build.job.id if build.job else None))
    text = " ".join(texts).lower()
    return all(word in text for word in words)
