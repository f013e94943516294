"""The processes of a scene, and the questions about them that several causes ask."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.samples import Descriptor, ProcessSample, Scene, Thread

_DOING = {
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


class Cast:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.by_pid = {process.pid: process for process in (*scene.others, *scene.processes)}
        self._awake = set(scene.awake)
        depths: dict[int, int] = {}
        for process in scene.processes:
            depths[process.pid] = depths.get(process.ppid, 0) + 1
        living = [process for process in scene.processes if process.state != "Z"]
        # Deepest first: a parent mostly waits for its child.
        self.living = sorted(living, key=lambda process: (process.stray, -depths[process.pid]))
        steady = set(scene.steady)
        self.steady = [process for process in self.living if process.pid in steady]

    def is_awake(self, thread: Thread) -> bool:
        return thread.tid in self._awake

    def waiting(self, *waits: str, lasting: bool = True) -> Iterator[tuple[ProcessSample, Thread]]:
        """With `lasting`, only threads that have not run lately."""
        for process in self.steady if lasting else self.living:
            for thread in process.threads:
                if thread.wait in waits and not (lasting and self.is_awake(thread)):
                    yield process, thread

    def children(self, parent: ProcessSample) -> list[ProcessSample]:
        return [process for process in self.scene.processes if process.ppid == parent.pid]

    def ancestors(self, process: ProcessSample) -> list[ProcessSample]:
        found: list[ProcessSample] = []
        while process.ppid in self.by_pid and len(found) < len(self.by_pid):
            process = self.by_pid[process.ppid]
            found.append(process)
        return found

    def other_end(self, pipe: Descriptor) -> list[ProcessSample]:
        """Who reads a pipe that `pipe` writes to, or the reverse."""
        return [
            process
            for process in self.by_pid.values()
            if any(
                one.target == pipe.target and (one.readable if pipe.writable else one.writable)
                for one in process.descriptors
            )
        ]

    def is_eb(self, process: ProcessSample) -> bool:
        return self.scene.root_is_eb and process.pid == self.scene.root


def doing(process: ProcessSample) -> str:
    """Such as `python t.py (pid 12) waits for a child to exit`."""
    main = process.threads[0] if process.threads else None
    what = _DOING.get(main.wait, f"waits in {main.call or 'the kernel'}") if main else f"is in state {process.state}"
    waited_on = process.waited_on(main) if main and main.wait in ("read", "write") else []
    return f"{process.name} {what}{f' {waited_on[0].target}' if len(waited_on) == 1 else ''}"
