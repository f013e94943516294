"""Waits on pipes, FIFOs, socket pairs and make's jobserver."""

from __future__ import annotations

from ebwatch.samples import Descriptor, Thread
from ebwatch.stall.causes.finding import Finding, Weight, certainty_of_cycle
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.wording import doing, name, names, what

DRAIN_ADVICE = "Make the reader drain it before waiting, as `communicate()` does, or send that output to a file."
_FLUSH_ADVICE = "Flush or close the pipe to the child before waiting for it, as `communicate()` does."


def full_pipe(graph: WaitGraph, node: Node, thread: Thread) -> Finding | None:
    process = node.process
    if thread.wait not in ("write", "poll") or graph.is_awake(thread):
        return None
    pipes = [one for one in process.waited_on(thread) if _may_be_full(graph, thread, one)]
    if not pipes or (thread.wait == "poll" and len(thread.fds) > 1):
        return None
    # Without the system call, any of its pipes may be the one, but not one that eb is draining.
    pipe = min(pipes, key=lambda one: any(map(graph.is_eb, graph.other_end(thread, one))))
    readers = graph.other_end(thread, pipe)
    others = [one for one in readers if one is not process] or readers
    who = f"Its other end is held by {names(graph, others)}." if others else "Its reader cannot be seen."
    kind = "terminal" if pipe.is_terminal else "pipe"
    summary = f"{name(graph, process)} is blocked writing to a full {kind} that nobody reads. {who}"
    evidence = (
        f"It writes to {pipe.target} on descriptor {pipe.fd}.",
        *(f"Instead of reading it, {doing(graph, one)}." for one in others[:1]),
    )
    return Finding(Weight.NAMED, "pipe", summary, (DRAIN_ADVICE,), evidence, certainty_of_cycle(graph, node), (thread,))


def _may_be_full(graph: WaitGraph, thread: Thread, awaited: Descriptor) -> bool:
    if thread.wait == "poll":
        return awaited.is_pipe and not awaited.readable
    return awaited.is_pipe or awaited.is_terminal or _is_socket_pair(graph, awaited.target)


def _is_socket_pair(graph: WaitGraph, target: str) -> bool:
    socket = graph.sockets.get(target)
    return socket is not None and socket.protocol == "Unix" and not (socket.local or socket.remote)


def fifo(graph: WaitGraph, node: Node, thread: Thread) -> Finding | None:
    if thread.wait != "fifo" or graph.is_awake(thread):
        return None
    path = graph.facts.opened_paths.get(thread.tid)
    which = f"the FIFO {path}," if path else "a FIFO"
    summary = f"{name(graph, node.process)} waits to open {which} whose other end nobody has opened."
    advice = "Find out why the process for the other end did not start."
    return Finding(Weight.NAMED, "pipe", summary, (advice,), threads=(thread,))


def lost_token(graph: WaitGraph, node: Node, thread: Thread) -> Finding | None:
    if thread.wait not in ("read", "poll"):
        return None
    if not any(one.target in graph.facts.jobservers for one in node.process.waited_on(thread)):
        return None
    # While it has jobs, make waits for those too.
    if graph.children(node.process):
        return None
    summary = (
        f"{name(graph, node.process)} waits for a token from make's jobserver, and no job is at work that could "
        "give one back. A job may have ended without returning its token."
    )
    advice = "Look above in the output for a job that was killed. Building with --parallel=1 needs no tokens."
    return Finding(Weight.NAMED, "pipe", summary, (advice,), threads=(thread,))


def empty_pipe(graph: WaitGraph, node: Node) -> Finding | None:
    """It waits to read from a process that waits for it, or from one outside the stall."""
    process, lead = node.process, node.lead
    pipes = [one for one in process.waited_on(lead) if one.is_pipe or _is_socket_pair(graph, one.target)]
    if lead.wait not in ("read", "poll") or not pipes:
        return None
    writers = [one for pipe in pipes for one in graph.other_end(lead, pipe)]
    others = [one for one in writers if one is not process]
    if any(one.pid in graph.ancestors(process) for one in others):
        return _waits_for_parent(graph, node)
    if graph.is_awake(lead) or not writers:
        return None
    if not others:
        if lead.wait == "poll" or len(process.threads) > 1:
            return None
        summary = f"{name(graph, process)} waits to read {pipes[0].target}, whose other end only it holds itself."
        advice = "Close the unused end of the pipe after the fork."
        return Finding(Weight.BLOCKED, "pipe", summary, (advice,), (), certainty_of_cycle(graph, node))
    summary = f"{doing(graph, process)}. Only {names(graph, others)} can write to it."
    evidence = tuple(f"{doing(graph, one)}." for one in others[:2])
    if any(graph.is_mutual(node, edge) for edge in node.lead_edges):
        summary = f"{doing(graph, process)}, but those that can write to it wait for it: {names(graph, others)}."
        weight = Weight.BLOCKED if graph.is_in_closed_cycle(node) else Weight.WAKEABLE
        return Finding(weight, "pipe", summary, (_FLUSH_ADVICE,), evidence, certainty_of_cycle(graph, node))
    if not node.lead_edges and lead.wait == "read":
        return Finding(Weight.ASLEEP, "pipe", summary, ("Find out why the writer is silent.",), evidence, "unclear")
    return None


def _waits_for_parent(graph: WaitGraph, node: Node) -> Finding:
    process = node.process
    family = {process.pid, *graph.ancestors(process)}
    above = [graph.nodes[edge.target.pid] for edge in node.lead_edges if graph.is_upward(node, edge)]
    all_wait = graph.is_in_closed_cycle(node) and all(one.lead.wait == "child" for one in above)
    for parent in above:
        awaited = {edge.target.pid for edge in parent.lead_edges}
        is_only_one = bool(awaited) and awaited <= family and not graph.is_awake(parent.lead)
        if parent.group == node.group and (is_only_one or all_wait) and not graph.is_awake(node.lead):
            summary = (
                f"{name(graph, process)} and {name(graph, parent.process)} wait for each other. The first "
                f"{what(graph, process, node.lead)} that the second holds open, and the second "
                f"{what(graph, parent.process, parent.lead)}."
            )
            return Finding(Weight.BLOCKED, "pipe", summary, (_FLUSH_ADVICE,), (), certainty_of_cycle(graph, node))
    summary = f"{doing(graph, process)}, to which its parent writes nothing."
    return Finding(Weight.IDLE, "pipe", summary, (_FLUSH_ADVICE,), certainty="unclear")
