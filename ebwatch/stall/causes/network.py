"""Waits on a socket that has an address."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.samples import Descriptor, Socket, Thread
from ebwatch.stall.causes.finding import Finding, Weight, certainty_of_cycle
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.jobs import serves_communication
from ebwatch.stall.wait_graph.wording import doing, name

PEER_ADVICE = "The peer is on this node. Look at its output and its stack to learn why it does not answer."
_LOOPBACK = ("127.", "[::1]", "[::ffff:127.")


class Connection(NamedTuple):
    """A socket, and the descriptor by which a process has it open."""

    descriptor: Descriptor
    socket: Socket


def awaited_connection(graph: WaitGraph, node: Node, thread: Thread) -> Connection | None:
    """The one that the thread needs an answer on. A server or a launcher always waits on sockets, and needs none."""
    if thread.wait not in ("connect", "read", "write", "poll"):
        return None
    if thread is not node.lead and thread.tid in graph.stacks and serves_communication(graph.stacks[thread.tid]):
        return None
    awaited = node.process.waited_on(thread)
    connections = [Connection(one, graph.sockets[one.target]) for one in awaited if one.target in graph.sockets]
    for connection in connections:
        if connection.socket.state == "connecting":
            return connection
    if thread.wait == "poll" and any(one.socket.state == "listening" for one in connections):
        return None
    return next((one for one in connections if _expects_answer(node, thread, one.socket)), None)


def _expects_answer(node: Node, thread: Thread, socket: Socket) -> bool:
    if socket.state != "connected" or not socket.remote or socket.is_accepted:
        return False
    # Libraries keep helper threads that always listen to a service on this node.
    is_local_service = socket.protocol == "Unix" or (thread.wait == "poll" and socket.peer is not None)
    return thread is node.lead or not is_local_service


def silent_peer(graph: WaitGraph, node: Node, thread: Thread) -> Finding | None:
    connection = awaited_connection(graph, node, thread)
    if connection is None:
        return None
    descriptor, socket = connection
    process, peers = node.process, graph.other_end(thread, descriptor)
    is_own_address = socket.remote.startswith((*_LOOPBACK, f"{socket.local.rpartition(':')[0]}:"))
    is_local = socket.peer is not None or socket.protocol == "Unix" or is_own_address
    if socket.state == "connecting":
        summary = f"{name(graph, process)} is trying to connect to {socket.remote}, and gets no answer."
        advice = "Compute nodes often have no route out: set https_proxy, fetch it beforehand, or skip that test."
    else:
        summary = f"{name(graph, process)} waits on {socket.remote} ({socket.protocol}), which has gone silent."
        advice = "Check that peer. If it is outside the cluster, set https_proxy, fetch beforehand, or skip that test."
    evidence = tuple(
        "The peer is the same process." if one is process else f"The peer: {doing(graph, one)}." for one in peers[:1]
    )
    advice = PEER_ADVICE if is_local else advice
    return Finding(Weight.NAMED, "network", summary, (advice,), evidence, certainty_of_cycle(graph, node), (thread,))


def no_caller(graph: WaitGraph, node: Node) -> Finding | None:
    """A test's helper server listens all the time, so this weighs little."""
    process, lead = node.process, node.lead
    awaited = process.waited_on(lead) or (process.descriptors if lead.wait == "accept" else ())
    for socket in (graph.sockets[one.target] for one in awaited if one.target in graph.sockets):
        if socket.local and (socket.state in ("listening", "closed") or socket.is_accepted):
            if socket.is_accepted:
                summary = f"{name(graph, process)} serves {socket.local} ({socket.protocol}), and its client is silent."
            else:
                summary = f"{name(graph, process)} listens on {socket.local} ({socket.protocol}), and no peer turns up."
            advice = "Find out why its peer did not start, or check the address that the peer was given."
            if graph.is_awake(lead):
                return Finding(Weight.SERVER, "network", summary, (advice,), certainty="unclear")
            return Finding(Weight.LISTENER, "network", summary, (advice,))
    return None
