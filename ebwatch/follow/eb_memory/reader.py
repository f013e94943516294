"""Read a running command's output from eb's memory, and hand out only bytes that are certain."""

from __future__ import annotations

import time
from typing import NamedTuple

from ebwatch.follow.eb_memory.layouts import Chunked, Layout, Located, Polling, ReadAll
from ebwatch.follow.eb_memory.objects import Objects
from ebwatch.follow.unrecognised import ChildCommand
from ebwatch.parsers.session import Command
from ebwatch.system import procfs, syscalls
from ebwatch.system.memory import open_memory
from ebwatch.system.procfs import Stat

_PIECE = 1 << 20  # small enough to be read between two writes of a talkative command
_ATTEMPTS = 4
_PAUSE_AFTER_MISS = 20  # times as long as the search took, which bounds the cost of a layout that is not known
_THREAD_STACK = 1 << 20
_LARGEST_TID = 1 << 32


class Recovered(NamedTuple):
    """Output that was read from eb's memory."""

    data: bytes
    complete: bool  # nothing more had been printed


def _layouts(command: Command) -> list[Layout]:
    if isinstance(command, ChildCommand):
        # ReadAll comes after Chunked, since it would take one chunk for the whole output.
        return [Chunked(None), ReadAll(), Polling()]
    if command.output_file or command.directory:  # only 5.x logs these
        return [ReadAll(), Polling()]
    return [Chunked(command.text)]


class EbMemoryReader:
    """Reads the output of one command, while the thread of eb that runs it sleeps."""

    def __init__(self, eb: Stat, command: Command) -> None:
        self._eb = eb
        self._thread = command.thread
        self._thread_is_logged = not isinstance(command, ChildCommand)
        self._layouts = _layouts(command)
        self._last_layout = self._layouts[0]
        self._next_search = 0.0
        self._last_complete: tuple[int, bytes] | None = None  # the position and the thread's state at that read

    @property
    def tid(self) -> int | None:
        pid = self._eb.pid
        if self._thread is None or not self._thread_is_logged:
            return self._thread or pid
        tids = procfs.numbered_entries(f"/proc/{pid}/task")
        return next((tid for tid in tids if self._has_logged_id(tid, self._thread)), None)

    def _has_logged_id(self, tid: int, logged: int) -> bool:
        if logged <= _LARGEST_TID:
            return procfs.own_tid(self._eb.pid, tid) == logged
        # Before Python 3.8 EasyBuild logs a pthread id, which is the top of that thread's stack.
        call = syscalls.current(self._eb.pid, tid)
        return call is not None and 0 < logged - call.stack_pointer < _THREAD_STACK

    def read(self, position: int) -> Recovered | None:
        """What follows the first `position` bytes of the output, or None if that cannot be told now."""
        started, tid = time.monotonic(), self.tid
        if tid is None or started < self._next_search:
            return None
        used = time.thread_time()  # on a crowded node, the time that passes says little of the cost
        for _ in range(_ATTEMPTS):
            before = self._state(tid)
            if self._last_complete == (position, before):
                return Recovered(b"", True)
            call = syscalls.parse(before.partition(b"\n")[0])
            if call is None:
                time.sleep(0.001)
                continue
            recovered = self._recover(call, position)
            # With the same call and the same counts of reads, the thread has not touched the output meanwhile.
            if self._state(tid) != before:
                continue
            if recovered is None:
                self._next_search = started + (time.thread_time() - used) * _PAUSE_AFTER_MISS
                return None
            # eb does not change between the ways of 4.x and 5.x during a command, and a search in vain is costly.
            is_chunked = isinstance(self._last_layout, Chunked)
            self._layouts = [layout for layout in self._layouts if isinstance(layout, Chunked) == is_chunked]
            if recovered.complete:
                self._last_complete = (position + len(recovered.data), before)
            return recovered
        return None

    def _state(self, tid: int) -> bytes:
        """The thread's system call and its counts of reads. Empty if they cannot be read as of one moment."""
        task = f"/proc/{self._eb.pid}/task/{tid}"
        counts, call = procfs.read(f"{task}/io"), procfs.read(f"{task}/syscall")
        stat = procfs.stat(self._eb.pid)
        if not (call and counts and stat and stat.start_ticks == self._eb.start_ticks):
            return b""
        return call + counts if procfs.read(f"{task}/io") == counts else b""

    def _locate(self, objects: Objects, call: syscalls.Syscall) -> Located | None:
        for layout in self._layouts:
            if located := layout.locate(objects, call):
                self._last_layout = layout
                return located
        return None

    def _recover(self, call: syscalls.Syscall, position: int) -> Recovered | None:
        if call.name == "read":
            source = procfs.link(f"/proc/{self._eb.pid}/fd/{call.arguments[0]}") or ""
            if not source.startswith("pipe:"):
                return None
        with open_memory(self._eb.pid) as memory:
            located = self._locate(Objects(memory), call)
            if located is None:
                return None
            span, rest, complete = located
            if position >= span.length:
                return Recovered(rest[position - span.length :], complete and position <= span.length + len(rest))
            length = min(_PIECE, span.length - position)
            data = memory.read(span.address + position, length)
        if len(data) < length:
            return None
        return Recovered(data + rest, complete) if position + length == span.length else Recovered(data, False)
