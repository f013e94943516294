"""Waits on mutexes, semaphores, condition variables and file locks."""

from __future__ import annotations

from ebwatch.base.regex import lazy_regex
from ebwatch.base.units import plural
from ebwatch.model import Certainty
from ebwatch.render.advice import END_PROCESS
from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.causes.finding import Finding, Weight, certainty_of_cycle
from ebwatch.stall.frames import is_runtime
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.within_process import lock_cycle, waits_for_own_threads
from ebwatch.stall.wait_graph.wording import doing, listed, name, names, what, where

FILE_LOCK_ADVICE = "End the holder if it is stale, or give this build a cache or lock directory of its own."
_FORK_ADVICE = "With Intel OpenMP, try KMP_INIT_AT_FORK=FALSE; in Python, use the spawn start method."
_RETRIES_LOCK = lazy_regex(r"ObjectMonitor::[eE]nter|take_gil|PyGILState_Ensure|PyEval_(?:Restore|Acquire)Thread")
_MAX_DESCRIBED = 4


def cycle(graph: WaitGraph, node: Node) -> Finding | None:
    threads = lock_cycle(graph, node.process)
    if not threads:
        return None
    parts = [f"thread {one.tid} {what(graph, graph.process_of[one.tid], one)}" for one in threads[:_MAX_DESCRIBED]]
    if len(threads) > _MAX_DESCRIBED:
        more = len(threads) - _MAX_DESCRIBED
        parts.append(f"{plural(more, 'more thread')} {'closes' if more == 1 else 'close'} the cycle")
    is_untimed = all(one.is_timed is False for one in threads)
    state = "is deadlocked" if is_untimed else "is deadlocked until a timeout runs out"
    summary = f"{name(graph, node.process)} {state}: {'; '.join(parts)}."
    own = tuple(one for one in threads if graph.process_of[one.tid] is node.process)
    return Finding(Weight.SEEN, "deadlock", summary, (END_PROCESS,), (), "proven" if is_untimed else "likely", own)


def lost_owner(graph: WaitGraph, node: Node) -> Finding | None:
    process = node.process
    for thread in (node.lead, *node.helpers):
        if thread.owner is None or not thread.owner.is_gone or graph.is_awake(thread):
            continue
        certainty: Certainty = "proven" if thread.is_timed is False else "likely"
        summary = f"{name(graph, process)} {what(graph, process, thread)}."
        holder = graph.process_of.get(thread.owner.tid)
        if holder is not None and holder.pid in graph.ancestors(process):
            summary += f" That thread of {holder.name} held the mutex at the fork, and was not copied."
            return Finding(Weight.SEEN, "deadlock", summary, (END_PROCESS, _FORK_ADVICE), (), certainty, (thread,))
        parent = graph.by_pid.get(process.ppid)
        if parent is not None and parent.argv == process.argv:
            evidence = f"It is a fork of pid {parent.pid}, so that thread may have held the mutex at the fork."
            return Finding(
                Weight.SEEN, "deadlock", summary, (END_PROCESS, _FORK_ADVICE), (evidence,), certainty, (thread,)
            )
        return Finding(Weight.SEEN, "deadlock", summary, (END_PROCESS,), (), certainty, (thread,))
    return None


def file_lock(graph: WaitGraph, node: Node, thread: Thread) -> Finding | None:
    process, file = node.process, graph.file_to_lock(node.process, thread)
    if file is None and thread.wait != "file-lock":
        return None
    lock = graph.lock_on(file) if file else None
    holder = graph.lock_holder(process, file) if file else None
    path = file.target if file else "a file"
    if thread.wait == "file-lock":
        which = f"the {lock.kind} lock" if lock else "a lock"
        summary = f"{name(graph, process)} waits for {which} on {path}."
    else:
        summary = f"{name(graph, process)} keeps waking up with {path} open, which is locked."
    if lock is None:
        summary += " No process on this node holds it, so the holder may be on another."
    elif holder is process:
        summary += f" It holds that lock itself (pid {process.pid}), through another descriptor."
    elif holder is not None:
        summary += f" The holder: {doing(graph, holder)}."
    else:
        summary += f" It is held by pid {lock.pid}." if lock.pid else " Its holder is not known."
    certainty = certainty_of_cycle(graph, node)
    return Finding(Weight.NAMED, "file-lock", summary, (FILE_LOCK_ADVICE,), (), certainty, (thread,))


def retried_lock(graph: WaitGraph, node: Node) -> Finding | None:
    """The JVM's monitors and Python's GIL wake their waiters now and then, only to let them wait again."""
    process = node.process
    waiting = [
        thread
        for thread in process.threads
        if any(_RETRIES_LOCK.match(frame.function) for frame in graph.frames(thread)) and thread.owner is None
    ]
    if node.lead not in waiting:
        return None
    threads = listed([str(one.tid) for one in waiting[:_MAX_DESCRIBED]])
    who = f"Thread {threads} waits" if len(waiting) == 1 else f"Threads {threads} wait"
    summary = f"{name(graph, process)} seems to be deadlocked. {who} for a lock of its runtime that is not released."
    owned = [one for one in process.threads if one.owner is not None and one.owner.kind != "join"]
    evidence = tuple(f"Thread {one.tid} {what(graph, process, one)}." for one in owned[:2])
    certainty: Certainty = "likely" if len(waiting) > 1 or owned else "unclear"
    return Finding(Weight.WAKEABLE, "deadlock", summary, (END_PROCESS,), evidence, certainty)


def unowned_lock(graph: WaitGraph, node: Node) -> Finding | None:
    """A semaphore, a condition variable or an idle event loop. None of them says who should end the wait."""
    process, lead = node.process, node.lead
    if graph.is_awake(lead) or lead.is_timed or not waits_for_own_threads(graph, process, lead):
        return None
    sharers = [edge.target for edge in node.lead_edges]
    if sharers:
        return _shared_semaphore(graph, node, sharers)
    wakers = [one for one in node.helpers if one.wait != "lock" or one.is_timed or graph.is_awake(one)]
    state, evidence = _describe_wait(graph, node, has_wakers=bool(wakers))
    advice = [END_PROCESS]
    if lead.is_timed is None:
        evidence.append("Whether that wait has a timeout cannot be read.")
    parent = graph.by_pid.get(process.ppid)
    if parent is not None and parent.argv == process.argv and parent.thread_count > 1 and process.thread_count == 1:
        evidence.append(f"It is a fork of pid {parent.pid}, which has other threads.")
        advice.append(_FORK_ADVICE)
    # A thread that sleeps or works may end the wait. One that listens needs somebody else to act first.
    may_end = lead.is_timed is None or any(one.wait in ("sleep", "running") for one in wakers)
    summary = f"{name(graph, process)} {'seems to be' if may_end else 'is'} deadlocked. {state}"
    weight = Weight.WAKEABLE if wakers else Weight.BLOCKED
    return Finding(weight, "deadlock", summary, tuple(advice), tuple(evidence), "unclear" if may_end else "likely")


def _describe_wait(graph: WaitGraph, node: Node, has_wakers: bool) -> tuple[str, list[str]]:
    """A sentence for the summary, and the evidence that goes with it."""
    process, lead, within = node.process, node.lead, where(graph, node.lead)
    workers = [edge.target for edge in node.edges if graph.is_mutual(node, edge)]
    if workers:
        state = f"It waits{within} for a result, but its workers wait too: {names(graph, workers)}."
        return state, _replaced_worker(process, workers)
    if lead.wait != "lock":
        return f"Its event loop waits{within} with no timer, and for nothing outside the process.", []
    waits = what(graph, process, lead)
    if has_wakers:
        return f"Thread {lead.tid} {waits}, and none of its other threads has woken it.", []
    if len(process.threads) == 1:
        return f"Its only thread {waits} and nothing wakes it.", []
    return f"{_count_locked(process)} and nothing wakes them.", [f"Thread {lead.tid} {waits}."] if within else []


def _count_locked(process: ProcessSample) -> str:
    locked, total = sum(one.wait == "lock" for one in process.threads), len(process.threads)
    if locked < total:
        return f"{locked} of its {total} threads wait on locks"
    return "Both of its threads wait on locks" if total == 2 else f"All {total} of its threads wait on locks"


def _replaced_worker(parent: ProcessSample, workers: list[ProcessSample]) -> list[str]:
    """A pool starts its workers before its own threads, so a worker with a higher id came later."""
    newest = max(workers, key=lambda one: (one.start_ticks, one.pid))
    if len(parent.threads) == 1 or newest.pid < max(one.tid for one in parent.threads):
        return []
    return [f"Worker {newest.pid} was started after the pool, so it may have replaced one that died with its task."]


def _shared_semaphore(graph: WaitGraph, node: Node, sharers: list[ProcessSample]) -> Finding:
    process = node.process
    summary = f"{doing(graph, process)}. No other process that has it releases it: {names(graph, sharers)}."
    evidence = tuple(f"{doing(graph, one)}." for one in sharers[:2])
    above = [graph.nodes[one.pid] for one in sharers if one.pid in graph.ancestors(process)]
    is_stuck = graph.is_in_closed_cycle(node) and all(one.lead.wait == "child" for one in above)
    if is_stuck:
        return Finding(Weight.BLOCKED, "deadlock", summary, (END_PROCESS,), evidence)
    is_idle = bool(above) and not _takes_own_lock(graph, node.lead)
    return Finding(
        Weight.IDLE if is_idle else Weight.WAKEABLE, "deadlock", summary, (END_PROCESS,), evidence, "unclear"
    )


def _takes_own_lock(graph: WaitGraph, thread: Thread) -> bool:
    """An idle Python worker waits in a queue of the standard library, or for an event."""
    python = (frame for frame in graph.frames(thread) if frame.library is None)
    caller = next((frame for frame in python if frame.function != "__enter__"), None)
    return caller is not None and not is_runtime(caller)
