"""The far end: watch this node as ordered on stdin, and print what changes, until stdin closes. It sends no alerts."""

from __future__ import annotations

import contextlib
import json
import signal
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Any, BinaryIO, Callable

from ebwatch import __version__
from ebwatch.base.errors import UsageError
from ebwatch.codec import from_plain, to_plain
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.interface import Action, LogPage
from ebwatch.model import Build, Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.source import snapshot_once
from ebwatch.remote.delta import difference
from ebwatch.remote.messages import HEARTBEAT_SECONDS, PROTOCOL, AgentOptions, Request
from ebwatch.remote.settings import decode_settings
from ebwatch.service.log_requests import LogPageServer
from ebwatch.store import evidence

_CALM_SECONDS = 2.0  # between snapshots in which only clocks and gauges have moved
_TICKING_AGES = 20  # processes of a build whose age, in their first minute, is kept right to the second


class Agent:
    def __init__(self, requests: BinaryIO, write: Callable[[str], bool]) -> None:
        self._requests, self._write = requests, write
        self._writing = threading.Lock()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._told_to_end = False
        self._actions: deque[Action] = deque(maxlen=10)
        self._sent: Snapshot | None = None
        self._sent_at = time.monotonic()

    def run(self) -> None:
        self._write("")  # a banner may lack its newline
        self._send(ebwatch=__version__, protocol=PROTOCOL)
        try:
            order = from_plain(AgentOptions, json.loads(self._requests.readline()))
        except ValueError:
            raise UsageError("`agent` is what --host and --slurm start on a node. Use those instead") from None
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            targets = Targets(order.targets)
            config = replace(decode_settings(order.settings), asks_slurm=order.job is None)
            saved = [evidence.load(path) for path in targets.evidence]
            monitor = NodeMonitor(Finder(targets, order.pids, order.job), config, saved=saved)
        except UsageError as error:
            self._send(refusal=str(error))
            return
        threading.Thread(target=self._listen, args=(LogPageServer(monitor.read_log),), daemon=True).start()
        if order.once:
            self._publish(snapshot_once(monitor, self._closed.is_set), monitor, urgent=True)
        else:
            self._watch(monitor, order)
        self._send(done=True)

    def _watch(self, monitor: NodeMonitor, order: AgentOptions) -> None:
        # Slurm sends this to every step when the job ends, and waits for them.
        signal.signal(signal.SIGTERM, lambda number, frame: setattr(self, "_told_to_end", True))
        needed_at = time.monotonic()
        while not self._closed.is_set():
            last_look, acted = self._told_to_end, bool(self._actions)
            self._wake.clear()
            while self._actions:
                monitor.act(self._actions.popleft())
            snapshot = monitor.poll(sample_now=last_look, cannot_wait=last_look)
            self._publish(snapshot, monitor, urgent=acted or last_look)
            if any(not build.ended for build in snapshot.builds):
                needed_at = time.monotonic()
            elif order.job is not None and time.monotonic() - needed_at >= order.linger:
                return
            if last_look:
                return
            for _ in range(0 if monitor.behind else 4):
                if self._told_to_end or self._wake.wait(monitor.interval / 4):
                    break

    def _publish(self, snapshot: Snapshot, monitor: NodeMonitor, urgent: bool) -> None:
        sent = self._sent
        has_news = sent is None or list(map(_change_key, sent.builds)) != list(map(_change_key, snapshot.builds))
        if urgent or has_news or time.monotonic() - self._sent_at >= _CALM_SECONDS:
            builds = tuple(_round_ages(build, sent.find(build.id) if sent else None) for build in snapshot.builds)
            self._sent, self._sent_at = replace(snapshot, builds=builds), time.monotonic()
            self._send(snapshot=difference(sent, self._sent), named=monitor.names_a_build)

    def _listen(self, desk: LogPageServer) -> None:
        def reply_to(number: int) -> Callable[[LogPage], None]:
            return lambda page: self._send(page=to_plain(page), number=number)

        with contextlib.suppress(OSError):
            for line in self._requests:
                with contextlib.suppress(ValueError):
                    request = from_plain(Request, json.loads(line))
                    if request.log is not None:
                        desk.read_log(request.log, reply_to(request.number))
                    if request.action is not None:
                        self._actions.append(request.action)
                        self._wake.set()
        self._close()

    def _beat(self) -> None:
        """Only until the first snapshot: after that, silence tells that the watching itself is stuck."""
        while not self._closed.wait(HEARTBEAT_SECONDS) and self._sent is None:
            self._send()

    def _send(self, **message: Any) -> None:
        with self._writing:
            if not self._write(json.dumps(message, separators=(",", ":"))):
                self._close()

    def _close(self) -> None:
        self._closed.set()
        self._wake.set()


def _change_key(build: Build) -> object:
    return build.id, build.state, build.step, build.output[-1:], len(build.warnings), build.loading is None


def _round_ages(build: Build, sent: Build | None) -> Build:
    """The age of every process would otherwise be news every time."""
    held = {(one.pid, one.start_ticks): one.age for one in sent.processes[_TICKING_AGES:]} if sent else {}
    processes = tuple(
        replace(one, age=one.age // 60 * 60 or held.get((one.pid, one.start_ticks), int(one.age)))
        for one in build.processes
    )
    return replace(build, processes=processes)
