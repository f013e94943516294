"""Waits on a TCP or UDP socket."""

from __future__ import annotations

from ebwatch.model import Diagnosis
from ebwatch.samples import ProcessSample, Socket
from ebwatch.stall.causes.process_graph import ProcessGraph, doing


def _sockets(graph: ProcessGraph) -> dict[str, Socket]:
    return {f"socket:[{one.inode}]": one for one in graph.facts.sockets}


def silent_peer(graph: ProcessGraph) -> Diagnosis | None:
    sockets = _sockets(graph)
    waits = [
        (process, thread, sockets[one.target])
        for process, thread in graph.waiting("connect", "read", "write", "poll", lasting=False)
        for one in process.waited_on(thread)
        if one.target in sockets
        and sockets[one.target].state in ("connecting", "connected")
        # A launcher or a library's helper thread always sits on its sockets.
        and (sockets[one.target].state == "connecting" or thread.wait != "poll" or len(thread.fds) <= 3)
    ]
    listening = {one.local.rpartition(":")[2] for one in sockets.values() if one.state == "listening"}
    waits.sort(key=lambda wait: (wait[2].state != "connecting", wait[2].local.rpartition(":")[2] in listening))
    for process, _, socket in waits:
        if socket.state == "connecting":
            summary = f"{process.name} is trying to connect to {socket.remote}, and gets no answer."
            advice = "Compute nodes often have no route out: set https_proxy, fetch it beforehand, or skip that test."
        else:
            summary = f"{process.name} waits on {socket.remote} ({socket.protocol}), which has gone silent."
            advice = (
                "Check that peer. If it is outside the cluster, set https_proxy, fetch beforehand, or skip that test."
            )
        far_ends = {name for name, one in sockets.items() if socket.remote == one.local}
        peers = [
            one
            for one in graph.by_pid.values()
            if one is not process and any(fd.target in far_ends for fd in one.descriptors)
        ]
        return Diagnosis(
            "network", process.pid, summary, tuple(f"The peer: {doing(one)}." for one in peers[:1]), (advice,)
        )
    return None


def no_caller(graph: ProcessGraph) -> Diagnosis | None:
    """A test's helper server listens for life, so this counts only where all else is waiting for the listener."""
    sockets = _sockets(graph)
    suspects = [one for one in graph.steady if not graph.is_eb(one) and not _waits_for_another(one)]
    if len(suspects) != 1 or not (process := suspects[0]).threads:
        return None
    for one in process.waited_on(process.threads[0]):
        socket = sockets.get(one.target)
        if socket is not None and socket.state in ("listening", "closed"):
            summary = f"{process.name} listens on {socket.local} ({socket.protocol}), and no peer turns up."
            advice = "Find out why its peer did not start, or check the address that the peer was given."
            return Diagnosis("network", process.pid, summary, (), (advice,))
    return None


def _waits_for_another(process: ProcessSample) -> bool:
    main = process.threads[0] if process.threads else None
    awaited = process.waited_on(main) if main else []
    return bool(main and (main.wait == "child" or (awaited and all(one.is_pipe for one in awaited))))
