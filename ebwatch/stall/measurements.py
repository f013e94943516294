"""What is read of silent processes beside their samples. Plain data, so that it can be recorded."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ebwatch.samples import ThreadStack


class RunningThread(NamedTuple):
    """The totals of a thread that wants a CPU."""

    tid: int
    cpu_seconds: float
    turns: int  # on a CPU
    sleeps: int
    reads: int
    bytes_read: int


class BytesRead(NamedTuple):
    """What a process has read from anything, with the children that it has collected."""

    pid: int
    total: int


class TcpSocket(NamedTuple):
    """A connection or a listener of the processes."""

    target: str  # as a descriptor names it
    is_listener: bool
    transferred: int  # bytes, both ways
    has_peer_in_build: bool = False
    quiet_for: float | None = None
    callers: frozenset[int] = frozenset()  # of a listener: their ports, which the kernel keeps for a minute


class WaitingThread(NamedTuple):
    """A thread that used its CPU only to wait."""

    pid: int
    tid: int
    places: frozenset[str]  # empty if it got too little CPU to tell
    is_in_mpi: bool = False


class MemoryChange(NamedTuple):
    """The pages of one process that differ from the look before. None if not all could be compared."""

    pid: int
    shared: int | None
    private: int | None


class Look(NamedTuple):
    """One look at where the running threads are."""

    waiting: tuple[WaitingThread, ...] = ()
    computing: tuple[int, ...] = ()
    memory: tuple[MemoryChange, ...] = ()  # of the waiting threads' processes
    stacks: tuple[ThreadStack, ...] = ()  # of the waiting threads


class Counters(NamedTuple):
    """What the kernel counts of the processes."""

    bytes_read: tuple[BytesRead, ...] = ()
    running: tuple[RunningThread, ...] = ()
    sockets: tuple[TcpSocket, ...] = ()
    looks: tuple[Look, ...] = ()  # that have just ended
    is_looking: bool = False  # the first looks are under way


class FileActivity(NamedTuple):
    """What is known of the processes' effects, apart from the samples themselves."""

    output_bytes: int = 0  # of the build's own output so far, which is judged as text and not as work
    output_files: Collection[str] = ()
    newest_file: float | None = None  # the latest modification time among the files that they may be writing
    wall_time: float = 0.0
    newest_directory: float | None = None  # the same, of the directories that they may be emptying
    has_retry_log: bool = False  # they write a log that only repeats itself; it is among the `output_files`
    counters: Counters = Counters()
