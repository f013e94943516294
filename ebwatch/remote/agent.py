"""`ebwatch agent`: watch this node with the options on stdin, and print what changes, until stdin closes."""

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
from ebwatch.model import Build, Package, Process, Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.source import snapshot_once
from ebwatch.monitor.stall_modules import import_stall_modules
from ebwatch.remote.delta import difference
from ebwatch.remote.messages import KEEPALIVE_SECONDS, PROTOCOL, AgentOptions, Request
from ebwatch.remote.settings import decode_settings
from ebwatch.service.log_requests import LogPageServer
from ebwatch.store import evidence

_IDLE_SECONDS = 2.0  # between snapshots in which only clocks and gauges have moved
_TICKING_AGES = 20  # processes of a build whose age, in their first minute, is kept right to the second


class Agent:
    """Sends snapshots and answers requests. It sends no alerts."""

    def __init__(self, requests: BinaryIO, write: Callable[[str], bool]) -> None:
        self._requests, self._write = requests, write
        self._write_lock = threading.Lock()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._got_sigterm = False
        self._actions: deque[Action] = deque(maxlen=10)
        self._sent: Snapshot | None = None
        self._sent_at = time.monotonic()

    def run(self) -> None:
        self._write("")  # a banner may lack its newline
        self._send(ebwatch=__version__, protocol=PROTOCOL)
        try:
            options = from_plain(AgentOptions, json.loads(self._requests.readline()))
        except ValueError:
            raise UsageError("`agent` is what --host and --slurm start on a node. Use those instead") from None
        threading.Thread(target=self._keep_alive, name="agent-keepalive", daemon=True).start()
        try:
            targets = Targets(options.targets)
            config = replace(decode_settings(options.settings), asks_slurm=options.job is None)
            saved = [evidence.load(path) for path in targets.evidence]
            monitor = NodeMonitor(Finder(targets, options.pids, options.job), config, saved=saved)
        except UsageError as error:
            self._send(refusal=str(error))
            return
        threading.Thread(
            target=self._read_requests, args=(LogPageServer(monitor.read_log),), name="agent-requests", daemon=True
        ).start()
        if options.once:
            self._publish(snapshot_once(monitor, self._closed.is_set), monitor, urgent=True)
        else:
            self._watch(monitor, options)
        self._send(done=True)

    def _watch(self, monitor: NodeMonitor, options: AgentOptions) -> None:
        # Slurm sends this to every step when the job ends, and waits for them.
        signal.signal(signal.SIGTERM, self._on_sigterm)
        import_stall_modules()
        needed_at = time.monotonic()
        while not self._closed.is_set():
            is_last, acted = self._got_sigterm, bool(self._actions)
            self._wake.clear()
            while self._actions:
                monitor.act(self._actions.popleft())
            snapshot = monitor.poll(sample_now=is_last, cannot_wait=is_last)
            self._publish(snapshot, monitor, urgent=acted or is_last)
            if any(not build.ended for build in snapshot.builds):
                needed_at = time.monotonic()
            elif options.job is not None and time.monotonic() - needed_at >= options.linger:
                return
            if is_last:
                return
            if not monitor.behind:
                self._pause(monitor.interval)

    def _on_sigterm(self, number: int, frame: object) -> None:
        self._got_sigterm = True

    def _pause(self, seconds: float) -> None:
        """In parts, since a signal handler cannot safely set an Event."""
        for _ in range(4):
            if self._got_sigterm or self._wake.wait(seconds / 4):
                return

    def _publish(self, snapshot: Snapshot, monitor: NodeMonitor, urgent: bool) -> None:
        sent = self._sent
        has_news = sent is None or list(map(_change_key, sent.builds)) != list(map(_change_key, snapshot.builds))
        if urgent or has_news or time.monotonic() - self._sent_at >= _IDLE_SECONDS:
            builds = tuple(round_ages(build, sent.find(build.id) if sent else None) for build in snapshot.builds)
            self._sent, self._sent_at = replace(snapshot, builds=builds), time.monotonic()
            self._send(snapshot=difference(sent, self._sent), named=monitor.names_a_build)

    def _read_requests(self, pages: LogPageServer) -> None:
        def reply_to(number: int) -> Callable[[LogPage], None]:
            return lambda page: self._send(page=to_plain(page), number=number)

        with contextlib.suppress(OSError):
            for line in self._requests:
                with contextlib.suppress(ValueError):
                    request = from_plain(Request, json.loads(line))
                    if request.log is not None:
                        pages.read_log(request.log, reply_to(request.number))
                    if request.action is not None:
                        self._actions.append(request.action)
                        self._wake.set()
        self._close()

    def _keep_alive(self) -> None:
        """Only until the first snapshot: after that, silence tells that the watching itself is stuck."""
        while not self._closed.wait(KEEPALIVE_SECONDS) and self._sent is None:
            self._send()

    def _send(self, **message: Any) -> None:
        with self._write_lock:
            if not self._write(json.dumps(message, separators=(",", ":"))):
                self._close()

    def _close(self) -> None:
        self._closed.set()
        self._wake.set()


def _change_key(build: Build) -> object:
    return build.id, build.state, build.step, build.output[-1:], len(build.warnings), build.loading is None


def round_ages(build: Build, sent: Build | None) -> Build:
    """The age of every process would otherwise be news every time."""
    sent_ages = {(one.pid, one.start_ticks): one.age for one in sent.processes[_TICKING_AGES:]} if sent else {}

    def rounded(process: Process) -> float:
        if process.age >= 60:
            return process.age // 60 * 60
        return sent_ages.get((process.pid, process.start_ticks), int(process.age))

    estimate = build.run_estimate
    return replace(
        build,
        processes=tuple(replace(one, age=rounded(one)) for one in build.processes),
        packages=tuple(_round_package(one) if one.state == "running" else one for one in build.packages),
        run_seconds=_whole(build.run_seconds),
        run_estimate=estimate and replace(estimate, seconds_left=round(estimate.seconds_left)),
    )


def _round_package(package: Package) -> Package:
    steps = tuple(replace(step, seconds=_whole(step.seconds)) for step in package.steps)
    return replace(package, seconds=_whole(package.seconds), cpu_seconds=_whole(package.cpu_seconds), steps=steps)


def _whole(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds)
