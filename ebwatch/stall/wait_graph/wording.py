"""What a thread does, in plain words."""

from __future__ import annotations

from collections.abc import Sequence

from ebwatch.samples import Descriptor, ProcessSample, Thread, Wait
from ebwatch.stall.wait_graph.graph import WaitGraph
from ebwatch.stall.wait_graph.jobs import communicates, torch_collective

_AWAITED: dict[Wait, str] = {
    "child": "for a child to exit",
    "read": "to read",
    "write": "to write",
    "poll": "for input",
    "connect": "to connect",
    "accept": "for a connection",
    "file-lock": "for a file lock",
    "fifo": "to open a FIFO",
    "signal": "for a signal",
    "disk": "in the kernel",
}
_LOCKS = {"mutex": "a mutex", "rwlock": "a read-write lock"}
_BY_CALL = {"pthread_cond_": "a condition variable", "pthread_barrier_": "a barrier"}
_MAX_NAMED = 3


def name(graph: WaitGraph, process: ProcessSample) -> str:
    rank = graph.ranks.get(process.pid)
    return process.name if rank is None else f"{process.name[:-1]}, rank {rank.number})"


def names(graph: WaitGraph, processes: Sequence[ProcessSample]) -> str:
    distinct = list({one.pid: one for one in processes}.values())
    named = [name(graph, one) for one in distinct[:_MAX_NAMED]]
    if len(distinct) > _MAX_NAMED:
        named.append(f"{len(distinct) - _MAX_NAMED} more")
    return listed(named)


def listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def doing(graph: WaitGraph, process: ProcessSample) -> str:
    """Such as `python t.py (pid 12) waits for a child to exit`."""
    if not process.threads:
        return f"{name(graph, process)} is in state {process.state}"
    lead = graph.nodes[process.pid].lead if process.pid in graph.nodes else process.threads[0]
    return f"{name(graph, process)} {what(graph, process, lead)}"


def where(graph: WaitGraph, thread: Thread) -> str:
    """Such as ` in load_plugin`, or nothing."""
    place = graph.place(thread)
    return f" in {place.function[:100]}" if place and place.function and place.function != "<module>" else ""


def what(graph: WaitGraph, process: ProcessSample, thread: Thread) -> str:
    """Such as `waits in load_plugin for a mutex that it holds itself`."""
    within, place = where(graph, thread), graph.place(thread)
    if thread.wait == "stopped":
        return "is stopped"
    if thread.owner is None and communicates(graph, thread):
        call = place.call if place and (place.call or "").startswith("MPI") else torch_collective(graph.frames(thread))
        return f"waits in {call}" if call else f"waits{within or ' in MPI'}"
    if thread.wait == "running":
        return f"is running{within}"
    if thread.wait == "sleep":
        return f"sleeps and wakes up again{within}" if graph.is_awake(thread) else f"sleeps{within}"
    timeout = ", with a timeout" if thread.is_timed and thread.wait == "lock" else ""
    return f"waits{within} {_awaited(graph, process, thread)}{timeout}"


def _awaited(graph: WaitGraph, process: ProcessSample, thread: Thread) -> str:
    if thread.owner is not None:
        if thread.owner.kind == "join":
            return f"for thread {thread.owner.tid} to end"
        lock = _LOCKS[thread.owner.kind]
        if thread.owner.is_gone:
            return f"for {lock} whose owner, thread {thread.owner.tid}, is gone"
        holder = "it holds itself" if thread.owner.tid == thread.tid else f"thread {thread.owner.tid} holds"
        return f"for {lock} that {holder}"
    if thread.wait == "lock":
        return f"on {_kind_of_lock(graph, process, thread)}"
    if thread.wait == "file-lock" and (file := graph.file_to_lock(process, thread)):
        return f"for the lock on {file.target}"
    words = _AWAITED.get(thread.wait, f"in {thread.call or 'the kernel'}")
    awaited = process.waited_on(thread)
    if len(awaited) == 1 and thread.wait in ("read", "write", "poll"):
        return f"{words} {'to' if thread.wait == 'write' else 'from'} {_described(graph, awaited[0])}"
    return words


def _kind_of_lock(graph: WaitGraph, process: ProcessSample, thread: Thread) -> str:
    if thread.shared:
        return f"a {'semaphore' if thread.is_semaphore else 'lock'} that processes share"
    # Python makes its locks of semaphores, which its programmer need not know.
    if "python" in process.argv[0] or not all(one.library for one in graph.frames(thread)):
        return "a lock"
    if thread.is_semaphore:
        return "a semaphore"
    place = graph.place(thread)
    return next((words for prefix, words in _BY_CALL.items() if place and prefix in (place.call or "")), "a lock")


def _described(graph: WaitGraph, descriptor: Descriptor) -> str:
    if descriptor.target in graph.facts.jobservers:
        return "make's jobserver"
    if descriptor.is_fifo:
        return f"the FIFO {descriptor.target}"
    if descriptor.is_pipe:
        return "a pipe"
    if descriptor.is_socket:
        socket = graph.sockets.get(descriptor.target)
        return socket.remote if socket and socket.state == "connected" and socket.remote else "a socket"
    return descriptor.target
