"""A process that does nothing remarkable is at fault when another one needs its lock, its answer or its reading."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.model import Cause
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.causes.locks import FILE_LOCK_ADVICE
from ebwatch.stall.causes.network import PEER_ADVICE, awaited_connection
from ebwatch.stall.causes.pipes import DRAIN_ADVICE
from ebwatch.stall.wait_graph.graph import Edge, Node, WaitGraph
from ebwatch.stall.wait_graph.wording import doing, name


def holds_up_another(graph: WaitGraph, node: Node, finding: Finding) -> Finding:
    for waiter, edge in graph.waiters[node.process.pid]:
        if graph.is_mutual(waiter, edge) or graph.is_upward(waiter, edge):
            continue
        if need := _need(graph, waiter, edge):
            cause, words, advice = need
            sentence = f"{name(graph, waiter.process)} {words} {name(graph, node.process)}."
            if finding.weight >= Weight.WAKEABLE:
                return replace(finding, evidence=(*finding.evidence, sentence))
            if finding.weight >= Weight.SERVER:
                summary = f"{sentence} Meanwhile, {doing(graph, node.process)}."
                return Finding(Weight.NAMED, cause, summary, (advice,))
    return finding


def _need(graph: WaitGraph, waiter: Node, edge: Edge) -> tuple[Cause, str, str] | None:
    """The cause, the words that stand between the two processes' names, and the advice."""
    if edge.through is None:
        return None
    if edge.kind == "file-lock":
        return "file-lock", f"waits for the lock on {edge.through.target}, which is held by", FILE_LOCK_ADVICE
    if edge.kind == "pipe" and edge.thread.wait == "write" and not graph.is_awake(edge.thread):
        return "pipe", "is blocked writing to a full pipe, which should be read by", DRAIN_ADVICE
    connection = awaited_connection(graph, waiter, edge.thread)
    if connection is not None and connection.descriptor is edge.through and not edge.target.stray:
        return "network", f"waits on {connection.socket.remote} for an answer from", PEER_ADVICE
    return None
