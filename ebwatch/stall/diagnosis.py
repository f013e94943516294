"""Why the build is stuck: what has run out, or else what is at the end of the waiting."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import mask_secrets, safe
from ebwatch.model import Diagnosis
from ebwatch.samples import StallFacts
from ebwatch.stall.causes import resources
from ebwatch.stall.culprit import find_culprit
from ebwatch.stall.wait_graph.chain import chain_to
from ebwatch.stall.wait_graph.graph import WaitGraph

_NO_PROCESS = Diagnosis("unknown", None, "No process of the build does anything.", (), ("Look at its last output.",))


def diagnose(facts: StallFacts) -> Diagnosis:
    # The causes quote parts of lines, and a part no longer has the shape of a secret.
    graph = WaitGraph(replace(facts, last_lines=tuple(map(mask_secrets, facts.last_lines))))
    wait = _end_of_the_waiting(graph)
    found = (
        resources.eb_lock(graph)
        or resources.limit(graph, wait)
        or resources.memory(graph, wait)
        or resources.disk_full(graph, wait)
        or wait
    )
    chain = wait.chain
    if found.pid != wait.pid:
        chain = chain_to(graph, graph.nodes[found.pid], ()) if found.pid in graph.nodes else ()
    evidence = found.evidence
    if found.cause not in ("limit", "memory", "eb-lock") and (figures := resources.limits_in_figures(graph, found.pid)):
        evidence += (figures,)
    return replace(
        found,
        summary=safe(found.summary, 700),
        evidence=tuple(map(safe, evidence)),
        advice=tuple(map(safe, found.advice)),
        chain=chain,
    )


def _end_of_the_waiting(graph: WaitGraph) -> Diagnosis:
    culprit = find_culprit(graph)
    if culprit is None:
        return _NO_PROCESS
    node, found = culprit
    chain = chain_to(graph, node, found.threads)
    return Diagnosis(found.cause, node.process.pid, found.summary, found.evidence, found.advice, found.certainty, chain)
