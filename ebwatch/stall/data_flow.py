"""Whether data moves through the processes' sockets and pipes, where the build's output does not show it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.measurements import Counters, TcpSocket
from ebwatch.stall.moving_average import MovingAverage

_BULK_RATE = 2048.0  # bytes a second, which no heartbeat reaches
_HELPER_THREAD_RATE = 64.0
_REQUEST_BYTES = 4096  # a request and its refusal take less
_LOCAL_SOCKETS = "local sockets"  # which of them are a pair is not read


class Flow(NamedTuple):
    """What has moved since the last sample."""

    pids: set[int]  # that took part
    is_bulk: bool


class _Ends(NamedTuple):
    """The pipes and local sockets of one process."""

    reads: set[str]
    writes: set[str]


class DataFlow:
    """Compares the counts of bytes from sample to sample."""

    def __init__(self, window: float) -> None:
        self._window = window
        self._rate = MovingAverage(window)
        self._ages: dict[str, float] | None = None  # of the sockets
        self._sockets: dict[str, TcpSocket] = {}
        self._read: dict[int, int] = {}
        self._written: dict[int, int] = {}
        self._most_kept: dict[int, int] = {}  # by pid, the bytes that were read and not written on
        self._writers: set[int] = set()
        self._receivers: dict[int, int] = {}

    def observe(
        self, processes: Sequence[ProcessSample], counters: Counters, woken: Collection[int], seconds: float
    ) -> Flow:
        """`woken` are the threads that have run since the last sample."""
        tcp = {one.target for one in counters.sockets}
        moved, was_called = self._observe_tcp(counters.sockets)
        self._rate.add(sum(moved.values()) / seconds, seconds)
        lasting = moved.keys() - self._observe_attempts(counters.sockets, seconds)
        # A library's own thread keeps up its heartbeat however stuck the program is.
        talkers = {
            process.pid
            for process in (processes if moved else ())
            if process.pid in woken or self._rate.mean >= _HELPER_THREAD_RATE
            if any(one.target in lasting for one in process.descriptors)
        }
        if was_called:  # by whom is not known, since the connection is closed by now
            talkers |= {one.pid for one in processes if any(thread.tid in woken for thread in one.threads)}
        read = dict(counters.bytes_read)
        # What was taken with `read` is counted, and is judged with the pipes.
        receivers = self._observe_receivers(processes, tcp, woken)
        talkers |= {pid for pid in receivers if read.get(pid) == self._read.get(pid)}
        talkers |= self._observe_pipes(processes, read, tcp)
        return Flow(talkers, bool(moved) and self._rate.mean >= _BULK_RATE)

    def _observe_tcp(self, sockets: Sequence[TcpSocket]) -> tuple[dict[str, int], bool]:
        """The new bytes of each connection, and whether a listener has had new callers."""
        earlier, self._sockets = self._sockets, {one.target: one for one in sockets}
        pairs = [(earlier[one.target], one) for one in sockets if one.target in earlier]
        moved = {
            now.target: now.transferred - was.transferred for was, now in pairs if now.transferred > was.transferred
        }
        return moved, any(now.callers - was.callers for was, now in pairs)

    def _observe_attempts(self, sockets: Sequence[TcpSocket], seconds: float) -> set[str]:
        """New connections to the outside that have carried little. Samples catch one of a retry loop by chance."""
        if self._ages is None:
            self._ages = {one.target: self._window for one in sockets}
        self._ages = {one.target: self._ages.get(one.target, -seconds) + seconds for one in sockets}
        small = (one.target for one in sockets if one.transferred < _REQUEST_BYTES and not one.has_peer_in_build)
        return {target for target in small if self._ages[target] < self._window}

    def _observe_receivers(self, processes: Sequence[ProcessSample], tcp: set[str], woken: Collection[int]) -> set[int]:
        """Unix and UDP sockets count no bytes, but only a message wakes a thread that waits for one with no timeout."""
        earlier = self._receivers
        self._receivers = {
            thread.tid: process.pid
            for process in processes
            for thread in process.threads
            if _awaits_a_message(process, thread, tcp)
        }
        return {pid for tid, pid in self._receivers.items() if tid in earlier and tid in woken}

    def _observe_pipes(self, processes: Sequence[ProcessSample], read: dict[int, int], tcp: set[str]) -> set[int]:
        """The pairs of which one keeps what the other sends, or answers it. What is passed on is judged at its end."""
        written = {one.pid: one.written for one in processes}
        readers = {pid for pid, total in read.items() if total > self._read.get(pid, total)}
        writers = {pid for pid, total in written.items() if total > self._written.get(pid, total)}
        kept = {pid: total - written.get(pid, 0) for pid, total in read.items()}
        keepers = {pid for pid in readers if kept[pid] > self._most_kept[pid]}
        self._most_kept = {pid: max(total, self._most_kept.get(pid, total)) for pid, total in kept.items()}
        senders = writers | self._writers  # the two ends are not read at the same instant
        self._read, self._written, self._writers = read, written, writers
        ends = {one.pid: _ends(one, tcp) for one in processes if one.pid in readers or one.pid in senders}
        links = {
            (sender, reader)
            for sender in senders & ends.keys()
            for reader in readers & ends.keys()
            if sender != reader and ends[sender].writes & ends[reader].reads
        }
        active = [(sender, reader) for sender, reader in links if reader in keepers or (reader, sender) in links]
        return {pid for pair in active for pid in pair}


def past_flows(
    now: float, processes: Sequence[ProcessSample], sockets: Sequence[TcpSocket], woke: Mapping[int, float]
) -> Iterator[float]:
    """Times at which data may have moved before the watching began. A few samples can miss a slow flow."""
    last_data = {one.target: now - one.quiet_for for one in sockets if one.transferred and one.quiet_for is not None}
    readers = {
        one.target: process for process in processes for one in process.descriptors if one.is_pipe and one.readable
    }
    for process in processes:
        if process.pid not in woke:
            continue
        yield from (
            min(woke[process.pid], last_data[one.target]) for one in process.descriptors if one.target in last_data
        )
        reader = readers.get(process.stdout or "")
        if reader is not None and reader.written < process.written / 2:  # so it hides what this one prints
            yield min(woke[process.pid], max((woke.get(one.tid, now) for one in reader.threads), default=now))


def _awaits_a_message(process: ProcessSample, thread: Thread, tcp: set[str]) -> bool:
    if thread.wait not in ("read", "accept", "poll") or thread.is_timed is not False:
        return False
    sockets = {one.target for one in process.waited_on(thread) if one.is_socket}
    return bool(sockets) and sockets.isdisjoint(tcp)


def _ends(process: ProcessSample, tcp: set[str]) -> _Ends:
    reads = {one.target for one in process.descriptors if one.is_pipe and one.readable}
    writes = {one.target for one in process.descriptors if one.is_pipe and one.writable}
    both = reads & writes  # make's jobserver, or a pipe by which a process wakes itself
    local = {_LOCAL_SOCKETS for one in process.descriptors if one.is_socket and one.target not in tcp}
    return _Ends((reads - both) | local, writes | local)
