"""A process that should have gone: one that outlives its command, or a zombie."""

from __future__ import annotations

import os

from ebwatch.model import Diagnosis
from ebwatch.samples import ProcessSample
from ebwatch.stall.causes.process_graph import ProcessGraph, doing


def orphan(graph: ProcessGraph) -> Diagnosis | None:
    readers = [one for one in graph.by_pid.values() if not one.stray and (graph.is_eb(one) or graph.is_steady(one))]
    for reader in readers:
        pipes = [
            one for thread in reader.threads if thread.wait in ("read", "poll") for one in reader.waited_on(thread)
        ]
        for pipe in (one for one in pipes if one.is_pipe and not one.writable):
            writers = graph.other_end(pipe)
            # While the command itself lives, eb would wait for it even without the leftover.
            command_lives = graph.is_eb(reader) and any(not one.stray and one is not reader for one in graph.living)
            if writers and all(one.stray for one in writers) and not command_lives:
                holder = min(writers, key=lambda one: (one.start_ticks, one.pid))
                waiter = "eb" if graph.is_eb(reader) else reader.name
                summary = f"The command has ended, but it left {holder.name} behind, which holds its output open."
                evidence = f"{waiter} reads {pipe.target} until every holder has closed it. {doing(holder)}."
                advice = f"End it with `kill {holder.pid}`, and the build goes on. A daemon's output belongs in a file."
                return Diagnosis("orphan", holder.pid, summary, (evidence,), (advice,))
    return None


def zombie_of(graph: ProcessGraph, parent: ProcessSample) -> ProcessSample | None:
    return next((one for one in graph.children(parent) if one.state == "Z" and graph.is_steady(one)), None)


def how_it_ended(zombie: ProcessSample) -> str:
    code = os.waitstatus_to_exitcode(zombie.exit_status)
    if code < 0:
        return f"was killed by signal {-code}"
    return f"exited with status {code}" if code else "has exited"


def uncollected(graph: ProcessGraph, parent: ProcessSample) -> Diagnosis | None:
    zombie = zombie_of(graph, parent)
    if zombie is None or graph.is_eb(parent):
        return None
    summary = (
        f"{parent.name} has not noticed that its child {zombie.name} {how_it_ended(zombie)}: the child is a zombie."
    )
    advice = "Look above in the output for why the child ended. The parent will not go on by itself, so end it."
    return Diagnosis("orphan", parent.pid, summary, (f"{doing(parent)}.",), (advice,))
