"""One other node: keep a link to it, and say what is known of its builds while there is none."""

from __future__ import annotations

import random
import time
from dataclasses import replace
from typing import Callable

from ebwatch import __version__
from ebwatch.model import Build, Notice
from ebwatch.remote.link import AgentConnection

_SILENT_SECONDS = 12.0  # after which a node counts as unreachable
_GIVE_UP_SECONDS = 45.0  # and after which a new link is tried
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 120.0
_STEADY_SECONDS = 60.0  # a link that lasts this long resets the backoff
_KEPT_ENDED = 100
UNREACHABLE = "unreachable"


class Node:
    def __init__(self, name: str, host: str, connect: Callable[[], AgentConnection | None]) -> None:
        """`name` begins the ids of its builds. `connect` returns None if it is to be asked again later."""
        self.name, self.host = name, host
        self.link: AgentConnection | None = None
        self.problem: str | None = None
        self.failures = 0
        self.answered = False  # it has sent a whole snapshot, or has failed to
        self.is_resting = False  # its agent has left because there was nothing to watch
        self.connect_at = float("-inf")
        self.notes: tuple[str, ...] = ()
        self.names_a_build = False
        self._connect = connect
        self._builds: dict[str, Build] = {}
        self._seen: object = None
        self._absorbed_from: AgentConnection | None = None
        self._stalls: dict[str, tuple[Build, float]] = {}  # as an earlier agent last told of them, and when
        self._linked_at = self._heard_at = time.monotonic()

    def poll(self, now: float, paused: bool) -> None:
        """`paused` tells that ebwatch itself was suspended, so that the silence is not the node's."""
        link = self.link
        if link is None:
            if now >= self.connect_at and (link := self._connect()) is not None:
                self.link, self._linked_at = link, now
            return
        over = link.over
        link.collect_complaints()
        if paused:
            link.heard_at = now
        self._absorb(link)
        if over:
            self.link, self.answered, self.is_resting = None, True, link.done
            self.problem = link.problem if now - link.heard_at < _GIVE_UP_SECONDS else self.problem
            self.failures = 0 if link.done else 1 + self.failures * (self._heard_at - self._linked_at < _STEADY_SECONDS)
            pause = min(_LONGEST_RETRY, _FIRST_RETRY * 2 ** min(self.failures, 10))
            self.connect_at = float("inf") if link.done else now + pause * random.uniform(0.5, 1)
        elif now - link.heard_at >= _SILENT_SECONDS + (link.snapshot is None) * _SILENT_SECONDS:
            self.problem, self.answered = "It does not answer.", True
            if now - link.heard_at >= _GIVE_UP_SECONDS:
                link.cut()

    def known_builds(self) -> list[Build]:
        """As last heard of."""
        return list(self._builds.values())

    def builds(self, now: float) -> list[Build]:
        if self.problem is None:
            return self.known_builds()
        lost = [one if one.ended else self._unreachable(one, now - self._heard_at) for one in self._builds.values()]
        if all(build.ended for build in lost):
            lost.append(self._unreachable(Build(self.name, self.host), now - self._heard_at if self._seen else None))
        return lost

    def _absorb(self, link: AgentConnection) -> None:
        snapshot = link.snapshot
        if snapshot is None or snapshot is self._seen:
            return
        self._seen = snapshot
        if snapshot.is_loading and self._builds and link is not self._absorbed_from:
            return  # what is known says more than a log that is half read
        heard_before, self._heard_at = self._heard_at, link.heard_at
        self.problem, self.answered, self.is_resting, self.names_a_build = None, True, False, link.names_a_build
        other_version = [f"ebwatch is {link.version} there and {__version__} here."] * (link.version != __version__)
        self.notes = tuple(f"{self.host}: {note}" for note in (*snapshot.notes, *other_version))
        earlier, self._builds = self._builds, {}
        is_new_agent, self._absorbed_from = link is not self._absorbed_from, link
        if is_new_agent:
            self._stalls = {key: (one, heard_before) for key, one in earlier.items() if one.state == "stalled"}
        for build in snapshot.builds:
            key = f"{self.name}:{build.id}"
            known = earlier.pop(key, None)
            leftover = build.leftover and (known is None or known.leftover)
            self._builds[key] = self._still_stalled(
                replace(build, id=key, host=build.host or self.host, leftover=leftover)
            )
        # A new agent knows nothing of the builds that ended before it came.
        for key, build in list(earlier.items())[:_KEPT_ENDED]:
            if not build.leftover and (build.ended or is_new_agent):
                self._builds[key] = build if build.ended else ended_unseen(build, "It ended while it was out of reach.")

    def _still_stalled(self, build: Build) -> Build:
        """A new agent needs time to see a stall for itself, and until then there is no recovery without progress."""
        known, since = self._stalls.get(build.id, (None, 0.0))
        if (
            known is None
            or build.state not in ("running", "quiet")
            or build.activity == "working"
            or _place(build) != _place(known)
        ):
            self._stalls.pop(build.id, None)
            return build
        silent_for = (known.silent_for or 0) + self._heard_at - since
        return replace(build, state="stalled", diagnosis=known.diagnosis, current=known.current, silent_for=silent_for)

    def _unreachable(self, build: Build, age: float | None) -> Build:
        # One dropped connection that comes straight back is not worth an alert.
        lasting = self.failures > 1 or (self.link is not None and self.link.version is not None and self.failures == 0)
        notices = [Notice(UNREACHABLE, f"The node is unreachable. {self.problem}")] * (lasting or age is None)
        return replace(
            build,
            state=UNREACHABLE,
            silent_for=age,
            error=self.problem,
            diagnosis=None,
            estimate=None,
            loading=None,
            warnings=(*build.warnings, *notices),
        )


def _place(build: Build) -> object:
    return build.easyconfig, build.step, build.command, build.tests.total, build.progress, build.output[-1:]


def ended_unseen(build: Build, why: str) -> Build:
    notice = Notice("gone", f"{why} Nothing that ebwatch saw tells how the build went; look at its log.")
    return replace(build, state="unknown", gone=True, silent_for=None, diagnosis=None, processes=(), warnings=(notice,))
