"""Follow the waiting to its ends, and choose among the processes there the one at fault."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ebwatch.base.units import plural
from ebwatch.render.advice import END_PROCESS
from ebwatch.stall.causes import blocked, held_up, locks, loops, network, orphans, pipes, questions, ranks
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.wording import doing

_OF_ANY_PROCESS = (questions.terminal, blocked.stopped, blocked.disk_wait, locks.cycle, locks.lost_owner, loops.spin)
_OF_ANY_THREAD = (locks.file_lock, pipes.full_pipe, pipes.fifo, pipes.lost_token, network.silent_peer)
_OF_THE_LEAD = (
    questions.standard_input,
    network.no_caller,
    pipes.empty_pipe,
    locks.retried_lock,
    locks.unowned_lock,
    loops.polling,
)


def find_culprit(graph: WaitGraph) -> tuple[Node, Finding] | None:
    findings = _findings(graph)
    ends = _ends(graph, findings)
    if not ends:
        return None
    awaited = graph.awaited()

    def suspicion(node: Node) -> tuple[float, ...]:
        """The first item that differs decides between two processes."""
        process, weight = node.process, findings[node.process.pid].weight
        is_stuck = weight in (Weight.WAKEABLE, Weight.BLOCKED)
        return (
            weight >= Weight.NAMED or (process.pid in awaited and weight > Weight.IDLE),
            # Of workers that look alike, the idle ones run no test and have the shortest stacks.
            Weight.BLOCKED if is_stuck else weight,
            graph.runs_test(node.lead) and not graph.children(process),
            weight,
            findings[process.pid].cause == "orphan",
            process.pid in awaited,
            process.cpu_seconds if weight == Weight.COMPUTING else 0,
            len(graph.ancestors(process)),
            graph.facts.stack_depths.get(process.pid, 0),
            -process.pid,
        )

    culprit = max(ends, key=suspicion)
    finding = findings[culprit.process.pid]
    if finding.weight == Weight.COMPUTING and (oversubscribed := loops.oversubscribed(graph)):
        process, finding = oversubscribed
        return graph.nodes[process.pid], finding
    if finding.cause in ("polling", "spin"):
        finding = questions.repeated_question(graph, culprit) or finding
    return culprit, finding


def _findings(graph: WaitGraph) -> dict[int, Finding]:
    findings = {}
    for pid, node in graph.nodes.items():
        finding = _passive(graph, node) if pid in graph.waiting_ranks else _own_finding(graph, node)
        finding = orphans.dead_child(graph, node, finding) or finding
        findings[pid] = held_up.holds_up_another(graph, node, finding)
    for job in graph.jobs:
        if job.absent:
            findings |= ranks.with_absent_ranks(graph, job, findings)
        else:
            process, finding = ranks.all_waiting(graph, job)
            findings[process.pid] = finding
    return findings | orphans.left_behind(graph)


def _own_finding(graph: WaitGraph, node: Node) -> Finding:
    is_steady = graph.is_steady(node.process)
    if is_steady and (found := _first_finding(_OF_ANY_PROCESS, graph, node)):
        return found
    # Each try of a loop may be a new process, and yet wait for the same lock or peer.
    for cause in _OF_ANY_THREAD if is_steady else (locks.file_lock, network.silent_peer):
        for thread in (node.lead, *node.helpers):
            if found := cause(graph, node, thread):
                return found
    if not is_steady or (graph.is_eb(node.process) and len(graph.nodes) > 1):
        return _passive(graph, node)
    if found := _first_finding(_OF_THE_LEAD, graph, node):
        return found
    if node.lead_edges or node.lead.wait == "child" or loops.is_part_of_loop(graph, node):
        return _passive(graph, node)
    return _unexplained(graph, node, Weight.ASLEEP if not node.edges or node.lead.wait == "lock" else Weight.PASSIVE)


def _first_finding(
    causes: Iterable[Callable[[WaitGraph, Node], Finding | None]], graph: WaitGraph, node: Node
) -> Finding | None:
    return next(filter(None, (cause(graph, node) for cause in causes)), None)


def _passive(graph: WaitGraph, node: Node) -> Finding:
    return _unexplained(graph, node, Weight.PASSIVE)


def _unexplained(graph: WaitGraph, node: Node, weight: Weight) -> Finding:
    process, lead = node.process, node.lead
    evidence = (f"It is in {lead.call}, with {plural(process.thread_count, 'thread')}.",) if lead.call else ()
    advice = ("Look at its stack and its last output.", END_PROCESS)
    if lead.is_timed and lead.wait in ("sleep", "lock"):
        summary = f"{doing(graph, process)}. That wait ends by itself, so it may be healthy."
    else:
        summary = f"{doing(graph, process)}, and nothing that can be seen from outside says why."
    is_for_ever = weight == Weight.ASLEEP and all(one.is_timed is False for one in (lead, *process.threads))
    return Finding(weight, "unknown", summary, advice, evidence, "likely" if is_for_ever else "unclear")


def _ends(graph: WaitGraph, findings: dict[int, Finding]) -> list[Node]:
    """The processes that wait for no other one with a finding of its own."""
    heaviest: list[Weight] = []  # of each group, with all that it waits for
    ends = []
    for group in graph.groups:
        weights = []
        for node in group:
            own = findings[node.process.pid].weight
            beyond = _heaviest_awaited(graph, node, findings, heaviest)
            harmless = Weight.LISTENER if own > Weight.POLLING else Weight.SERVER
            if beyond <= harmless or own >= Weight.CRASH:
                ends.append(node)
                weights.append(own)
            weights.append(beyond)
        heaviest.append(max(weights))
    return ends


def _heaviest_awaited(graph: WaitGraph, node: Node, findings: dict[int, Finding], by_group: list[Weight]) -> Weight:
    """Of the findings outside its own group that the process waits for, directly or not."""
    weights = [Weight.PASSIVE]
    for edge in node.edges:
        if graph.is_mutual(node, edge):
            continue
        # A parent waits for its child in more ways than can be seen, so only a stuck one is blamed.
        if not graph.is_upward(node, edge):
            weights.append(by_group[graph.nodes[edge.target.pid].group])
        elif edge.kind != "pipe" and findings[edge.target.pid].weight == Weight.BLOCKED:
            weights.append(Weight.BLOCKED)
    return max(weights)
