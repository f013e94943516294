"""Look-ups in the facts of a stall."""

from __future__ import annotations

from ebwatch.model import Frame
from ebwatch.samples import Descriptor, FileLock, ProcessSample, StallFacts, Thread
from ebwatch.stall.running_test import find_test_frame
from ebwatch.stall.stacks import Place, place_of


class Index:
    """The processes of a stall, by parent and by the files that they share."""

    def __init__(self, facts: StallFacts) -> None:
        self.facts = facts
        self.by_pid = {process.pid: process for process in (*facts.others, *facts.processes)}
        self.by_tid = {thread.tid: thread for one in self.by_pid.values() for thread in one.threads}
        self.process_of = {thread.tid: one for one in self.by_pid.values() for thread in one.threads}  # by tid
        self.sockets = {one.target: one for one in facts.sockets}
        self.stacks = {stack.tid: stack for stack in facts.stacks if any(stack.samples)}
        self.ranks = dict(facts.ranks)
        self.living = [process for process in facts.processes if process.state != "Z"]
        self._awake, self._steady = set(facts.awake), set(facts.steady)
        self._held = {lock.inode: lock for lock in facts.locks if not lock.waiting}
        self._children: dict[int, list[ProcessSample]] = {}
        self._holders: dict[str, list[tuple[ProcessSample, Descriptor]]] = {}
        self._ends: dict[tuple[str, bool], list[ProcessSample]] = {}
        self._ancestors: dict[int, dict[int, ProcessSample]] = {}
        for process in self.by_pid.values():
            for one in process.descriptors:
                self._holders.setdefault(one.target, []).append((process, one))
        for process in facts.processes:
            self._children.setdefault(process.ppid, []).append(process)

    def is_steady(self, process: ProcessSample) -> bool:
        return process.pid in self._steady

    def is_awake(self, thread: Thread) -> bool:
        return thread.tid in self._awake or thread.wait == "running"

    def is_eb(self, process: ProcessSample) -> bool:
        return self.facts.root_is_eb and process.pid == self.facts.root

    def children(self, parent: ProcessSample) -> list[ProcessSample]:
        return [one for one in self._children.get(parent.pid, ()) if one.state != "Z"]

    def zombies(self, parent: ProcessSample) -> list[ProcessSample]:
        return [one for one in self._children.get(parent.pid, ()) if one.state == "Z" and self.is_steady(one)]

    def ancestors(self, process: ProcessSample) -> dict[int, ProcessSample]:
        """By pid, the parent first."""
        if process.pid not in self._ancestors:
            found: dict[int, ProcessSample] = {}
            parent = self.by_pid.get(process.ppid)
            while parent is not None and parent.pid not in found:
                found[parent.pid] = parent
                parent = self.by_pid.get(parent.ppid)
            self._ancestors[process.pid] = found
        return self._ancestors[process.pid]

    def holders(self, target: str) -> list[ProcessSample]:
        return list({process.pid: process for process, _ in self._holders.get(target, ())}.values())

    def other_end(self, thread: Thread, awaited: Descriptor) -> list[ProcessSample]:
        """Who could end the thread's wait on this pipe or socket."""
        if awaited.is_socket:
            socket = self.sockets.get(awaited.target)
            return self.holders(f"socket:[{socket.peer}]") if socket and socket.peer else []
        if not awaited.is_pipe:
            return []
        writes = thread.wait == "write" or not awaited.readable
        if (awaited.target, writes) not in self._ends:
            holders = self._holders.get(awaited.target, ())
            ends = {process.pid: process for process, one in holders if (one.readable if writes else one.writable)}
            self._ends[awaited.target, writes] = list(ends.values())
        return self._ends[awaited.target, writes]

    def lock_on(self, file: Descriptor) -> FileLock | None:
        return self._held.get(file.inode or 0) if file.is_file else None

    def lock_holder(self, waiter: ProcessSample, file: Descriptor) -> ProcessSample | None:
        lock = self.lock_on(file)
        if lock is None:
            return None
        # The process that took a flock can be gone, while one that inherited the file keeps it.
        heirs = (one for one in self.holders(file.target) if one is not waiter and not self._waits_for_lock(one))
        taker = self.by_pid.get(lock.pid or 0)
        return taker if taker is not None and taker.state != "Z" else next(heirs, None)

    def _waits_for_lock(self, process: ProcessSample) -> bool:
        return any(thread.wait == "file-lock" for thread in process.threads)

    def file_to_lock(self, process: ProcessSample, thread: Thread) -> Descriptor | None:
        """The file whose lock the thread waits for, or seems to try again and again."""
        if thread.wait == "file-lock":
            awaited = {lock.inode for lock in self.facts.locks if lock.waiting}
            files = process.waited_on(thread) or [one for one in process.descriptors if one.inode in awaited]
            return next(iter(files), None)
        if not self._held or not self.is_awake(thread) or self.facts.activity == "busy":
            return None
        family = {process.pid, *self.ancestors(process)}
        for one in process.descriptors:
            lock = self.lock_on(one)
            if lock is not None and lock.pid in self.by_pid and lock.pid not in family:
                return one
        return None

    def frames(self, thread: Thread) -> tuple[Frame, ...]:
        stack = self.stacks.get(thread.tid)
        return max(stack.samples, key=len) if stack else ()

    def place(self, thread: Thread) -> Place | None:
        stack = self.stacks.get(thread.tid)
        return place_of(stack) if stack else None

    def runs_test(self, thread: Thread) -> bool:
        return find_test_frame(self.frames(thread)) is not None
