"""The processes of a stall, and the questions about them that several causes ask."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.samples import Descriptor, ProcessSample, StallFacts, Thread, Wait

_DOING: dict[Wait, str] = {
    "running": "is running",
    "child": "waits for a child to exit",
    "lock": "waits on a lock",
    "sleep": "sleeps",
    "read": "waits to read",
    "write": "waits to write",
    "poll": "waits for input",
    "connect": "is connecting",
    "accept": "waits for a connection",
    "file-lock": "waits for a file lock",
    "fifo": "waits to open a FIFO",
    "signal": "waits for a signal",
    "disk": "waits in the kernel",
    "stopped": "is stopped",
}


class ProcessGraph:
    """The processes of a stall, by parent and by the files that they share."""

    def __init__(self, facts: StallFacts) -> None:
        self.facts = facts
        self.by_pid = {process.pid: process for process in (*facts.others, *facts.processes)}
        self._awake = set(facts.awake)
        self._children: dict[int, list[ProcessSample]] = {}
        self._holders: dict[str, list[tuple[ProcessSample, Descriptor]]] = {}
        for process in self.by_pid.values():
            for one in process.descriptors:
                self._holders.setdefault(one.target, []).append((process, one))
        depths: dict[int, int] = {}
        for process in facts.processes:
            self._children.setdefault(process.ppid, []).append(process)
            depths[process.pid] = depths.get(process.ppid, 0) + 1
        living = [process for process in facts.processes if process.state != "Z"]
        # Deepest first: a parent mostly waits for its child.
        self.living = sorted(living, key=lambda process: (process.stray, -depths[process.pid]))
        self._steady = set(facts.steady)
        self.steady = list(filter(self.is_steady, self.living))

    def is_steady(self, process: ProcessSample) -> bool:
        return process.pid in self._steady

    def is_awake(self, thread: Thread) -> bool:
        return thread.tid in self._awake

    def waiting(self, *waits: Wait, lasting: bool = True) -> Iterator[tuple[ProcessSample, Thread]]:
        """With `lasting`, only threads that have not run lately."""
        for process in self.steady if lasting else self.living:
            for thread in process.threads:
                if thread.wait in waits and not (lasting and self.is_awake(thread)):
                    yield process, thread

    def children(self, parent: ProcessSample) -> list[ProcessSample]:
        return self._children.get(parent.pid, [])

    def ancestors(self, process: ProcessSample) -> list[ProcessSample]:
        found: list[ProcessSample] = []
        while process.ppid in self.by_pid and len(found) < len(self.by_pid):
            process = self.by_pid[process.ppid]
            found.append(process)
        return found

    def other_end(self, pipe: Descriptor) -> list[ProcessSample]:
        """Who reads a pipe that `pipe` writes to, or the reverse."""
        holders = self._holders.get(pipe.target, ())
        ends = {process.pid: process for process, one in holders if (one.readable if pipe.writable else one.writable)}
        return list(ends.values())

    def is_eb(self, process: ProcessSample) -> bool:
        return self.facts.root_is_eb and process.pid == self.facts.root


def doing(process: ProcessSample) -> str:
    """Such as `python t.py (pid 12) waits for a child to exit`."""
    if not process.threads:
        return f"{process.name} is in state {process.state}"
    main = process.threads[0]
    what = _DOING.get(main.wait, f"waits in {main.call or 'the kernel'}")
    waited_on = process.waited_on(main) if main.wait in ("read", "write") else []
    return f"{process.name} {what} {waited_on[0].target}" if len(waited_on) == 1 else f"{process.name} {what}"
