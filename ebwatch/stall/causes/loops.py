"""A process that runs, or wakes up again and again, and gets nowhere."""

from __future__ import annotations

from collections import Counter

from ebwatch.base.sanitize import safe, shorten
from ebwatch.base.units import duration, plural
from ebwatch.parsers.repetition import shape
from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.causes.ranks import FABRIC_ADVICE
from ebwatch.stall.stacks import place_in
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.wording import listed, name, where

_OVERSUBSCRIBED = 4  # runnable threads for each CPU
_SPINNING_LOAD = 0.2  # cores


def _runnable(*processes: ProcessSample) -> int:
    return sum(thread.wait == "running" for process in processes for thread in process.threads)


def oversubscribed(graph: WaitGraph) -> tuple[ProcessSample, Finding] | None:
    cpus, runnable = graph.facts.cpus, _runnable(*graph.living)
    if not cpus or runnable <= _OVERSUBSCRIBED * max(1.0, cpus):
        return None
    process = max(graph.living, key=_runnable)
    share = f"{process.name} has {_runnable(process)} of them"
    if _runnable(process) == 1:
        process = max(graph.living, key=lambda one: _runnable(*graph.children(one)))
        share = f"{process.name} has started {_runnable(*graph.children(process))} of them"
    allowed = "1 CPU" if cpus == 1 else f"{cpus:g} CPUs"
    summary = f"{runnable} threads compete for {allowed}; {share}."
    advice = "Set OMP_NUM_THREADS=1, lower eb's --parallel, or ask for more CPUs."
    return process, Finding(Weight.COMPUTING, "oversubscribed", summary, (advice,))


def spin(graph: WaitGraph, node: Node) -> Finding | None:
    process = node.process
    if process.pid not in graph.computing:
        return None
    thread = next(one for one in (node.lead, *process.threads) if one.wait == "running")
    summary = f"{name(graph, process)} burns CPU{where(graph, thread)} with no new output, process or file."
    if len(graph.computing) > 1:
        others = len(graph.computing) - 1
        summary += f" So {'does' if others == 1 else 'do'} {plural(others, 'other process')}."
    summary += " It may be healthy: from outside, a long computation looks the same as an endless loop."
    advice = ["Look at its stack. If this is a long computation, raise --busy-stall-after; otherwise end it."]
    if process.pid in graph.ranks and not graph.frames(thread):
        advice.append(f"MPI ranks also spin while they wait. {FABRIC_ADVICE}")
    used = f"It has used {duration(process.cpu_seconds)} of CPU in {duration(process.age)}."
    evidence = f"{used} The build uses {graph.facts.cpu:.0%} of a core."
    return Finding(Weight.COMPUTING, "spin", summary, tuple(advice), (evidence,), "unclear", (thread,))


def polling(graph: WaitGraph, node: Node) -> Finding | None:
    process, lead = node.process, node.lead
    if not graph.is_awake(lead) or graph.facts.activity == "idle" or is_part_of_loop(graph, node):
        return None
    advice = ("Provide what it is waiting for, or end it.",)
    evidence = [f"It now runs `{safe(' '.join(one.argv), 80)}`." for one in graph.children(process)[:1]]
    lines = [line for line in graph.facts.last_lines[-6:] if line.strip()]
    if len(lines) > 2 and shape(lines[-1]) in map(shape, lines[:-1]):
        evidence.insert(0, f'This line repeats: "{shorten(lines[-1].strip(), 160)}".')
    within = where(graph, lead)
    if calls := _calls_seen(graph, lead):
        evidence.append(f"It was seen in {listed(calls)}.")
    if lead.wait == "running" and graph.facts.cpu >= _SPINNING_LOAD:
        summary = f"{name(graph, process)} burns CPU{within} while it waits for something, without getting anywhere."
        return Finding(Weight.POLLING, "spin", summary, advice, tuple(evidence))
    summary = f"{name(graph, process)} wakes up{within}, checks something and waits again, without getting anywhere."
    return Finding(Weight.POLLING, "polling", summary, advice, tuple(evidence))


def _calls_seen(graph: WaitGraph, thread: Thread) -> list[str]:
    """The calls out of the program's own code, the most frequent first."""
    stack = graph.stacks.get(thread.tid)
    places = map(place_in, stack.samples if stack else ())
    return [call for call, _ in Counter(one.call for one in places if one and one.call).most_common(2)]


def is_part_of_loop(graph: WaitGraph, node: Node) -> bool:
    """`sleep`, or whatever else a loop starts anew each time, is not the loop."""
    parent = graph.nodes.get(node.process.ppid)
    if parent is None or graph.is_eb(parent.process) or node.process.age >= 0.9 * graph.facts.silent_for:
        return False
    # A parent that waits for its child wakes up only to start the next one.
    return parent.lead.wait == "child" and graph.is_awake(parent.lead)
