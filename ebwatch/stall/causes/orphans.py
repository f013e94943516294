"""A process that should have gone: one that outlives its command, or a zombie."""

from __future__ import annotations

import os
import signal

from ebwatch.model import Certainty
from ebwatch.samples import ProcessSample
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.wording import doing, name

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGSYS)
_SIGNAL_NAMES = {one.value: one.name for one in signal.Signals}


def left_behind(graph: WaitGraph) -> dict[int, Finding]:
    """By pid, the processes that alone keep open the output of a command that has ended."""
    found: dict[int, Finding] = {}
    if not any(one.stray for one in graph.living):
        return found
    # While the command itself lives, eb would wait for it even without the orphan.
    command_lives = any(not one.stray and not graph.is_eb(one) for one in graph.living)
    for reader in graph.by_pid.values():
        is_waiting = not command_lives if graph.is_eb(reader) else graph.is_steady(reader)
        if reader.stray or not is_waiting:
            continue
        for thread in reader.threads:
            for pipe in reader.waited_on(thread):
                writers = graph.other_end(thread, pipe) if pipe.is_pipe and not pipe.writable else []
                if writers and all(one.stray for one in writers):
                    holder = min(writers, key=lambda one: (one.start_ticks, one.pid))
                    found.setdefault(holder.pid, _holds_output(graph, holder, reader, pipe.target))
    return found


def _holds_output(graph: WaitGraph, holder: ProcessSample, reader: ProcessSample, pipe: str) -> Finding:
    waiter = "eb" if graph.is_eb(reader) else reader.name
    summary = f"The command has ended, but it left {holder.name} behind, which holds its output open."
    evidence = f"{waiter} reads {pipe} until every holder has closed it. {doing(graph, holder)}."
    advice = f"End it with `kill {holder.pid}`, and the build goes on. A daemon's output belongs in a file."
    return Finding(Weight.SEEN, "orphan", summary, (advice,), (evidence,))


def dead_child(graph: WaitGraph, node: Node, wait: Finding) -> Finding | None:
    """It explains a vague wait of its parent. The worse the child's end, the more it explains."""
    process, zombies = node.process, graph.zombies(node.process)
    if not zombies or graph.is_eb(process) or wait.weight >= Weight.CRASH:
        return None
    zombie = max(zombies, key=lambda one: (_has_crashed(one), _has_failed(one)))
    weight = _weight_of_zombie(graph, node, zombie, wait)
    if weight is None:
        return None
    certainty: Certainty = "unclear" if graph.is_pausing(node) else "likely"
    if _has_failed(zombie) and node.lead.wait in ("read", "poll") and graph.is_proven_stuck(node):
        certainty = "proven"
    summary = (
        f"{name(graph, process)} has not noticed that its child {zombie.name} {_how_it_ended(zombie)}: "
        "the child is a zombie."
    )
    advice = "Look above in the output for why the child ended. If the parent waits for its result, end the parent."
    return Finding(weight, "orphan", summary, (advice,), (f"{doing(graph, process)}.",), certainty)


def _weight_of_zombie(graph: WaitGraph, node: Node, zombie: ProcessSample, wait: Finding) -> Weight | None:
    """None if the zombie does not explain its parent's wait."""
    if graph.is_pausing(node):
        return wait.weight if _has_failed(zombie) else None
    if _has_crashed(zombie) and wait.weight != Weight.NAMED:
        return Weight.CRASH
    if wait.cause not in ("unknown", "polling", "deadlock") and wait.weight != Weight.BLOCKED:
        return None
    if _has_failed(zombie):
        return Weight.NAMED
    may_wait_for_own_threads = wait.cause == "deadlock" and len(node.process.threads) != 1
    return None if may_wait_for_own_threads else wait.weight


def _exit_code(zombie: ProcessSample) -> int:
    status = zombie.exit_status
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _has_crashed(zombie: ProcessSample) -> bool:
    return -_exit_code(zombie) in _CRASHES


def _has_failed(zombie: ProcessSample) -> bool:
    """SIGTERM is how a parent ends a helper that it has finished with."""
    return _exit_code(zombie) not in (0, -signal.SIGTERM)


def _how_it_ended(zombie: ProcessSample) -> str:
    code = _exit_code(zombie)
    if code < 0:
        return f"was killed by signal {-code} ({_SIGNAL_NAMES.get(-code, 'real-time')})"
    return f"exited with status {code}" if code else "has exited"
