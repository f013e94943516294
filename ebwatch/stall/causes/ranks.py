"""Ranks that wait for each other, or for one that has not come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ebwatch.base.units import plural
from ebwatch.model import Certainty
from ebwatch.samples import ProcessSample
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.jobs import Job
from ebwatch.stall.wait_graph.wording import doing, listed, name, what, where

FABRIC_ADVICE = "If MPI is stuck in its start-up on one node, try PSM3_DEVICES=self,shm or I_MPI_FABRICS=shm."
_ORDER_ADVICE = "Check that all ranks make the same calls in the same order. End the job to let the build go on."
_MAX_NAMED = 4


def all_waiting(graph: WaitGraph, job: Job) -> tuple[ProcessSample, Finding]:
    """The rank that is where the fewest others are stands for the job."""
    by_place = _by_place(graph, job.waiting)
    odd = min(by_place.values(), key=len)[0]
    who = f"{name(graph, odd)} and the other ranks on this node all wait"
    certainty: Certainty = "likely"
    if len(job.waiting) == 1:
        certainty = "unclear"
        who = f"{name(graph, odd)} waits for other ranks, and is the only one on this node"
    evidence = []
    for words, ranks in list(by_place.items())[:_MAX_NAMED]:
        within = where(graph, graph.nodes[ranks[0].pid].lead)
        if within and within not in words:
            evidence.append(f"{_label(graph, ranks[:1]).capitalize()} made that call{within}.")
    is_starting = any("MPI_Init" in words for words in by_place)
    advice = (FABRIC_ADVICE if is_starting else _ORDER_ADVICE,)
    summary = f"{who}: {_places(graph, job.waiting)}."
    return odd, Finding(Weight.ALL_RANKS, "deadlock", summary, advice, tuple(evidence), certainty)


def with_absent_ranks(graph: WaitGraph, job: Job, findings: Mapping[int, Finding]) -> dict[int, Finding]:
    """The findings of the ranks that have not come and of their children, with the ranks that they hold up."""
    absent, places = {one.pid: one for one in job.absent}, _places(graph, job.waiting)
    found = {}
    for pid, node in graph.nodes.items():
        rank = next((absent[one] for one in (pid, *graph.ancestors(node.process)) if one in absent), None)
        if rank is not None and findings[pid].weight > (Weight.PASSIVE if pid in absent else Weight.IDLE):
            found[pid] = _holds_up_ranks(graph, node, findings[pid], rank, places)
    return found


def _holds_up_ranks(graph: WaitGraph, node: Node, finding: Finding, rank: ProcessSample, places: str) -> Finding:
    if rank is node.process:
        places += f"; {_label(graph, [rank])} {what(graph, rank, node.lead)}"
    places = f"{places[0].upper()}{places[1:]}."
    if finding.weight >= Weight.WAKEABLE or finding.cause != "unknown":
        absent = f"{_label(graph, [rank]).capitalize()} has not reached the call in which the others wait."
        summary = f"{places} {absent} {finding.summary}"
        return replace(finding, weight=max(finding.weight, Weight.BLOCKED), summary=summary)
    summary = f"{places} The rank that has not joined the others is {name(graph, rank)}."
    if rank is not node.process:
        summary += f" Below it, {doing(graph, node.process)}."
    advice: tuple[str, ...] = ("Look at that rank's stack and last output, to learn why it does not join the others.",)
    if "MPI_Init" in places:
        advice += (FABRIC_ADVICE,)
    if node.lead.is_timed is False:
        return Finding(Weight.BLOCKED, "deadlock", summary, advice)
    return Finding(Weight.BLOCKED, "polling", summary, advice, certainty="unclear")


def _by_place(graph: WaitGraph, ranks: Sequence[ProcessSample]) -> dict[str, list[ProcessSample]]:
    places: dict[str, list[ProcessSample]] = {}
    for one in ranks:
        places.setdefault(what(graph, one, graph.nodes[one.pid].lead), []).append(one)
    return places


def _places(graph: WaitGraph, ranks: Sequence[ProcessSample]) -> str:
    """Such as `rank 0 waits in MPI_Recv; each of ranks 1 and 2 waits in MPI_Barrier`."""
    places = list(_by_place(graph, ranks).items())[:_MAX_NAMED]
    return "; ".join(f"{_label(graph, there)} {words}" for words, there in places)


def _label(graph: WaitGraph, ranks: Sequence[ProcessSample]) -> str:
    numbers = graph.ranks
    noun = "rank" if all(one.pid in numbers for one in ranks) else "pid"
    words = [str(numbers[one.pid].number if noun == "rank" else one.pid) for one in ranks]
    if len(words) > _MAX_NAMED:
        return f"each of {plural(len(words), 'rank')}"
    return f"{noun} {words[0]}" if len(words) == 1 else f"each of {noun}s {listed(words)}"
