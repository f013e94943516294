"""The way from eb down to the process at fault."""

from __future__ import annotations

from collections.abc import Sequence

from ebwatch.base.sanitize import safe
from ebwatch.model import Link
from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.wait_graph.graph import Edge, Node, WaitGraph
from ebwatch.stall.wait_graph.wording import what

_MAX_LINKS = 40


def chain_to(graph: WaitGraph, culprit: Node, last_threads: Sequence[Thread]) -> tuple[Link, ...]:
    own_threads = {one.tid: one for one in (*culprit.path, *last_threads)}
    steps = [(culprit.process, list(own_threads.values()))]  # from the culprit upwards
    node, seen = culprit, {culprit.process.pid}
    while found := _waiter(graph, node, seen):
        node, edge = found
        seen.add(node.process.pid)
        steps.append((node.process, node.path if edge.thread is node.lead else [*node.path, edge.thread]))
    above = [one for pid, one in graph.ancestors(node.process).items() if pid not in seen]
    if node.process.stray and graph.facts.root in graph.by_pid.keys() - seen:
        above.append(graph.by_pid[graph.facts.root])
    steps += [(one, graph.nodes[one.pid].path if one.pid in graph.nodes else list(one.threads[:1])) for one in above]
    threads = [(process, thread) for process, its_threads in reversed(steps) for thread in its_threads]
    if len(threads) > _MAX_LINKS:
        del threads[_MAX_LINKS // 2 : -_MAX_LINKS // 2]
    following = [*(process.pid for process, _ in threads[1:]), None]
    return tuple(_link(graph, process, thread, pid) for (process, thread), pid in zip(threads, following))


def _waiter(graph: WaitGraph, node: Node, seen: set[int]) -> tuple[Node, Edge] | None:
    """Who waits for it. That its parent waits is usual, so another process that it holds up comes first."""
    beside, parents = [], []
    for waiter, edge in graph.waiters[node.process.pid]:
        if waiter.process.pid in seen or graph.is_upward(waiter, edge):
            continue
        is_specific = node.process.stray or (edge.thread is waiter.lead and edge.kind not in ("pipe", "semaphore"))
        if waiter.process.pid == node.process.ppid:
            parents.append((waiter, edge))
        elif is_specific and waiter.process.pid not in graph.ancestors(node.process):
            beside.append((waiter, edge))
    if beside or parents:
        return (beside or parents)[0]
    parent = graph.nodes.get(node.process.ppid)
    if parent is None or parent.process.pid in seen:
        return None
    return parent, Edge("presumed", parent.lead, node.process)


def _link(graph: WaitGraph, process: ProcessSample, thread: Thread, waits_for: int | None) -> Link:
    rank = graph.ranks.get(process.pid)
    words = what(graph, process, thread)
    waits_for_another = waits_for not in (None, process.pid)
    if waits_for_another and graph.is_eb(process):
        words = "waits for its command"
    elif waits_for_another and thread.wait == "running" and process.pid not in graph.waiting_ranks:
        words = "polls"
    return Link(process.pid, thread.tid, rank.number if rank else None, waits_for, safe(words, 200))
