"""Whether dots, a meter or a trickle of data only hide a process that makes no progress."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence

from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.measurements import TcpSocket
from ebwatch.stall.moving_average import MovingAverage

_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh")
_NEVER_AT_REST = ("connect", "disk", "stopped")  # an idle helper waits in none of these
_FOR_ANOTHER_PROCESS = ("write", "file-lock", "fifo", "accept")  # which may be the one that prints
_WRAPPER_LOAD = 0.03  # cores; tests that pass use more than a loop that sleeps and prints
_WAKING_CPU_SECONDS = 0.1  # is enough to redraw a meter many times


def program(process: ProcessSample) -> str:
    """While a process starts or ends it has no command line, and stands under its name in brackets."""
    return os.path.basename(process.argv[0]).strip("[]") if process.argv else ""


class KeepAlive:
    """Looks in each sample for a stuck process, beside which the others do no more than wake and print."""

    def __init__(self, window: float) -> None:
        self._found = MovingAverage(window)
        self._other_load = MovingAverage(window)
        self._earlier: dict[int, ProcessSample] = {}
        self._writers: set[int] = set()
        self._cpu_when_awaiting: dict[int, float] = {}  # of the processes that were last seen to await a remote peer
        self._found_since: float | None = None
        self._last_missed: float | None = None
        self._stuck_since = float("-inf")

    @property
    def since(self) -> float | None:
        """From when on weak signs of progress mean nothing, or None if they count."""
        return None if self._found_since is None else max(self._found_since, self._stuck_since)

    def pause(self, seconds: float) -> None:
        self._stuck_since += seconds
        if self._found_since is not None:
            self._found_since += seconds

    def observe(
        self,
        now: float,
        seconds: float,
        processes: Sequence[ProcessSample],
        sockets: Sequence[TcpSocket],
        woke: Mapping[int, float],
        busy_waiting: Collection[int],
        moving_data: Collection[int],
        load: float,
    ) -> None:
        """`woke` is when each thread last ran. `load` leaves out the processes that are `busy_waiting`."""
        earlier, self._earlier = self._earlier, {one.pid: one for one in processes}
        lasting = [one for one in processes if one.pid in earlier and one.threads]
        self._writers = {
            one.pid for one in lasting if one.pid in self._writers or one.written > earlier[one.pid].written
        }
        by_target = {one.target: one for one in sockets}
        self._observe_remote_waits(lasting, by_target)
        stuck = self._find_stuck(now, lasting, by_target, woke, busy_waiting)
        stuck.update({pid: now for pid in moving_data if pid in stuck})
        own_cpu = sum(one.cpu_seconds - earlier[one.pid].cpu_seconds for one in lasting if one.pid in stuck)
        self._other_load.add(max(0.0, load - own_cpu / seconds), seconds)
        is_found = bool(stuck) and self._other_load.mean < _WRAPPER_LOAD
        self._found.add(is_found, seconds)
        if not is_found or self._last_missed is None:
            self._last_missed = now
        if stuck:
            self._stuck_since = max(self._stuck_since, *stuck.values())
        if self._found.mean < 0.5:
            self._found_since = None
        elif self._found_since is None:
            self._found_since = self._last_missed

    def _observe_remote_waits(self, lasting: Sequence[ProcessSample], sockets: Mapping[str, TcpSocket]) -> None:
        """On a crowded node, a process that wakes to redraw its meter is mostly seen in the queue for a CPU."""
        earlier, self._cpu_when_awaiting = self._cpu_when_awaiting, {}
        for process in lasting:
            cpu = earlier.get(process.pid)
            is_queued = process.threads[0].wait == "running"
            if _awaits_a_remote_peer(process, sockets):
                self._cpu_when_awaiting[process.pid] = process.cpu_seconds
            elif is_queued and cpu is not None and process.cpu_seconds - cpu < _WAKING_CPU_SECONDS:
                self._cpu_when_awaiting[process.pid] = cpu

    def _find_stuck(
        self,
        now: float,
        lasting: Sequence[ProcessSample],
        sockets: Mapping[str, TcpSocket],
        woke: Mapping[int, float],
        busy_waiting: Collection[int],
    ) -> dict[int, float]:
        """For each such process, since when it has shown nothing."""
        members = [one for one in lasting if program(one) != "sleep"]
        parents = {one.ppid for one in members}
        writers = [one for one in members if one.pid in self._writers and not _reads_a_pipe(one)]
        only_shells_print = bool(writers) and all(program(one) in _SHELLS for one in writers)
        stuck = {}
        for process in members:
            if process.pid in parents or program(process) in _SHELLS or _serves(process, sockets):
                continue
            started = now - process.age
            is_wrapped = only_shells_print and not _may_wait_its_turn(process)
            if is_wrapped or process.pid in busy_waiting or process.pid in self._cpu_when_awaiting:
                stuck[process.pid] = started
            elif _is_blocked(process.threads[0]) and not _reads_a_pipe(process):
                stuck[process.pid] = max(started, *(woke.get(one.tid, started) for one in process.threads))
        return stuck


def _is_blocked(thread: Thread) -> bool:
    return thread.wait in _NEVER_AT_REST or (thread.wait == "lock" and not thread.shared)


def _reads_a_pipe(process: ProcessSample) -> bool:
    return any(one.is_pipe and one.readable for thread in process.threads for one in process.waited_on(thread))


def _may_wait_its_turn(process: ProcessSample) -> bool:
    """Such as an idle worker, a local daemon, or a producer that is ahead of its consumer."""
    main = process.threads[0]
    awaits_a_request = any(one.is_socket for one in process.waited_on(main))
    return main.wait in _FOR_ANOTHER_PROCESS or awaits_a_request or _reads_a_pipe(process)


def _serves(process: ProcessSample, sockets: Mapping[str, TcpSocket]) -> bool:
    """A server rests between its requests. Ranks listen too, but do not rest."""
    listens = any(sockets[one.target].is_listener for one in process.descriptors if one.target in sockets)
    return listens and process.threads[0].wait != "running"


def _awaits_a_remote_peer(process: ProcessSample, sockets: Mapping[str, TcpSocket]) -> bool:
    """A download's meter goes on when the data has stopped."""
    awaited = (sockets.get(one.target) for one in process.waited_on(process.threads[0]))
    return any(one is not None and not one.has_peer_in_build for one in awaited)
