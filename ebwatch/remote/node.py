"""One other node: keep a connection to it, and say what is known of its builds while there is none."""

from __future__ import annotations

import random
import time
from dataclasses import replace
from typing import Callable

from ebwatch import __version__
from ebwatch.model import Build, Notice, Snapshot
from ebwatch.remote.connection import AgentConnection

_SILENT_SECONDS = 12.0  # after which a node counts as unreachable
_GIVE_UP_SECONDS = 45.0  # and after which a new connection is tried
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 120.0
_STEADY_SECONDS = 60.0  # a connection that lasts this long resets the backoff
_KEPT_ENDED = 100


class Node:
    """The builds that one agent reports, kept across lost connections."""

    def __init__(self, name: str, host: str, connect: Callable[[], AgentConnection | None]) -> None:
        """`name` begins the ids of its builds. `connect` returns None if it is to be asked again later."""
        self.name, self.host = name, host
        self.connection: AgentConnection | None = None
        self.problem: str | None = None
        self._failures = 0
        self.answered = False  # it has sent a whole snapshot, or has failed to
        self.is_idle = False  # its agent has left because there was nothing to watch
        self.connect_at = float("-inf")
        self.notes: tuple[str, ...] = ()
        self.names_a_build = False
        self._connect = connect
        self._builds: dict[str, Build] = {}
        self._snapshot: Snapshot | None = None
        self._snapshot_from: AgentConnection | None = None
        self._stalls: dict[str, tuple[Build, float]] = {}  # as an earlier agent last reported them, and when
        self._connected_at = self._heard_at = time.monotonic()

    def poll(self, now: float, paused: bool) -> None:
        """`paused` tells that ebwatch itself was suspended, so that the silence is not the node's."""
        connection = self.connection
        if connection is None:
            if now >= self.connect_at and (connection := self._connect()) is not None:
                self.connection, self._connected_at = connection, now
            return
        is_closed = connection.is_closed  # read first, so that its last snapshot is not missed
        connection.read_stderr()
        if paused:
            connection.heard_at = now
        self._take_snapshot(connection)
        silence = now - connection.heard_at
        allowed_silence = 2 * _SILENT_SECONDS if connection.snapshot is None else _SILENT_SECONDS
        if is_closed:
            self._disconnect(connection, now)
        elif silence >= allowed_silence:
            self.problem, self.answered = "It does not answer.", True
            if silence >= _GIVE_UP_SECONDS:
                connection.terminate()

    def known_builds(self) -> list[Build]:
        """As last heard of."""
        return list(self._builds.values())

    def builds(self, now: float) -> list[Build]:
        if self.problem is None:
            return self.known_builds()
        lost = [one if one.ended else self._unreachable(one, now - self._heard_at) for one in self._builds.values()]
        if all(build.ended for build in lost):
            age = now - self._heard_at if self._snapshot else None
            lost.append(self._unreachable(Build(self.name, self.host), age))
        return lost

    def _disconnect(self, connection: AgentConnection, now: float) -> None:
        self.connection, self.answered, self.is_idle = None, True, connection.done
        if now - connection.heard_at < _GIVE_UP_SECONDS:  # otherwise `poll` ended it, and has given the reason
            self.problem = connection.problem
        if connection.done:
            self._failures, self.connect_at = 0, float("inf")
            return
        was_steady = self._heard_at - self._connected_at >= _STEADY_SECONDS
        self._failures = 1 if was_steady else self._failures + 1
        pause = min(_LONGEST_RETRY, _FIRST_RETRY * 2 ** min(self._failures, 10))
        self.connect_at = now + pause * random.uniform(0.5, 1)

    def _take_snapshot(self, connection: AgentConnection) -> None:
        snapshot = connection.snapshot
        if snapshot is None or snapshot is self._snapshot:
            return
        self._snapshot = snapshot
        if snapshot.is_loading and self._builds and connection is not self._snapshot_from:
            return  # what is known says more than a log that is half read
        heard_before, self._heard_at = self._heard_at, connection.heard_at
        self.problem = None
        self.answered = True
        self.is_idle = False
        self.names_a_build = connection.names_a_build
        self.notes = tuple(f"{self.host}: {note}" for note in snapshot.notes)
        if connection.version != __version__:
            self.notes += (f"{self.host}: ebwatch is {connection.version} there and {__version__} here.",)
        is_new_agent = connection is not self._snapshot_from
        self._snapshot_from = connection
        if is_new_agent:
            self._stalls = {key: (one, heard_before) for key, one in self._builds.items() if one.state == "stalled"}
        self._take_builds(snapshot, is_new_agent)

    def _take_builds(self, snapshot: Snapshot, is_new_agent: bool) -> None:
        earlier, self._builds = self._builds, {}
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
            or _position(build) != _position(known)
        ):
            self._stalls.pop(build.id, None)
            return build
        silent_for = (known.silent_for or 0) + self._heard_at - since
        return replace(build, state="stalled", diagnosis=known.diagnosis, current=known.current, silent_for=silent_for)

    def _unreachable(self, build: Build, age: float | None) -> Build:
        # One dropped connection that comes straight back is not worth an alert.
        has_gone_silent = self.connection is not None and self.connection.version is not None and self._failures == 0
        lasting = self._failures > 1 or has_gone_silent
        warnings = build.warnings
        if lasting or age is None:
            warnings += (Notice("unreachable", f"The node is unreachable. {self.problem}"),)
        return replace(
            build,
            state="unreachable",
            silent_for=age,
            error=self.problem,
            diagnosis=None,
            estimate=None,
            loading=None,
            warnings=warnings,
        )


def _position(build: Build) -> object:
    return build.easyconfig, build.step, build.command, build.tests.total, build.progress, build.output[-1:]


def ended_unseen(build: Build, reason: str) -> Build:
    notice = Notice("gone", f"{reason} Nothing that ebwatch saw tells how the build went; look at its log.")
    return replace(build, state="unknown", gone=True, silent_for=None, diagnosis=None, processes=(), warnings=(notice,))
