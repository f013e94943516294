"""Why the build is stuck. The order of the causes is the order from root cause to symptom."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import mask_secrets, safe
from ebwatch.model import Diagnosis
from ebwatch.samples import StallFacts
from ebwatch.stall.causes import blocked, network, orphans, resources, threads
from ebwatch.stall.causes.process_graph import ProcessGraph

_FIRST = (orphans.orphan, blocked.terminal_input, blocked.stopped, blocked.disk_wait, blocked.repeated_question)
# While something burns CPU, whatever waits is most likely waiting for that.
_IF_BUSY = (threads.oversubscribed, threads.spin)
_WAITS = (
    blocked.file_lock,
    blocked.full_pipe,
    blocked.standard_input,
    network.silent_peer,
    threads.deadlock,
    blocked.empty_pipe,
    threads.polling,
)

LOG_ALONE = Diagnosis(
    "unknown",
    None,
    "This is judged from the log alone: it has stopped growing, and no process of the build can be seen.",
    (),
    ("Run ebwatch on the build's node, as its user, to learn whether it hangs and why.",),
)


def diagnose(facts: StallFacts) -> Diagnosis:
    # The causes quote parts of lines, and a part no longer has the shape of a secret.
    graph = ProcessGraph(replace(facts, last_lines=tuple(map(mask_secrets, facts.last_lines))))
    found = resources.eb_lock(graph)
    if found is None:
        wait = _wait(graph)
        found = (
            resources.limit(graph, wait) or resources.memory(graph, wait) or resources.disk_full(graph, wait) or wait
        )
    figures = (
        resources.limits_in_figures(graph, found.pid) if found.cause not in ("limit", "memory", "eb-lock") else None
    )
    return replace(
        found,
        summary=safe(found.summary, 700),
        evidence=tuple(map(safe, (*found.evidence, *filter(None, [figures])))),
        advice=tuple(map(safe, found.advice)),
    )


def _wait(graph: ProcessGraph) -> Diagnosis:
    causes = (*_FIRST, *(_IF_BUSY if graph.facts.activity == "busy" else ()), *_WAITS)
    found = next((one for cause in causes if (one := cause(graph))), None) or threads.unknown(graph)
    process = graph.by_pid.get(found.pid or 0)
    # A dead child explains a vague wait of its parent, but not threads that block each other.
    is_alone = process is not None and len(process.threads) == 1
    suspects = []
    if found.cause == "unknown":
        suspects = graph.steady
    elif process is not None and (found.cause == "polling" or (found.cause == "deadlock" and is_alone)):
        suspects = [process]
    found = next((one for parent in suspects if (one := orphans.uncollected(graph, parent))), found)
    if found.cause == "unknown":
        return network.no_caller(graph) or found
    return found
