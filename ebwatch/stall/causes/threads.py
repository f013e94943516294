"""What the threads themselves show: locks, loops, or too many of them."""

from __future__ import annotations

from ebwatch.base.sanitize import safe, shorten
from ebwatch.base.units import duration, plural
from ebwatch.model import Diagnosis
from ebwatch.parsers.repetition import shape
from ebwatch.samples import ProcessSample
from ebwatch.stall.causes.process_graph import ProcessGraph, doing

_OVERSUBSCRIBED = 4  # runnable threads for each CPU
_LAUNCHERS = ("mpirun", "mpiexec", "prterun", "orterun", "hydra", "srun")
_RERUN = "End that process to let the build go on; rerun the test alone, or exclude it."


def deadlock(graph: ProcessGraph) -> Diagnosis | None:
    """A library's helper threads sit in poll or accept for life, and say nothing against a deadlock."""
    found = []
    for process in graph.steady:
        locked = [one for one in process.threads if one.wait == "lock" and not graph.is_awake(one)]
        rest = [one for one in process.threads if one.wait != "lock" or graph.is_awake(one)]
        if not locked or locked[0] is not process.threads[0]:
            continue
        children = [one for one in graph.children(process) if one.state != "Z"]
        helpers_only = all(one.wait in ("poll", "accept", "signal") for one in rest) and not children
        helpers_only = helpers_only or (len(locked) > 1 and len(rest) < len(locked) and not children)
        waits_for_child = any(one.shared for one in locked) and any(
            map(graph.is_awake, (t for c in children for t in c.threads))
        )
        if (not rest or helpers_only) and not waits_for_child:
            # An idle worker of a pool waits on a lock between processes.
            found.append(((bool(rest), process.threads[0].shared), process, len(locked), len(rest)))
    if not found:
        return None
    _, process, count, others = min(found, key=lambda one: one[0])
    which = "Its only thread waits on a lock" if count + others == 1 else f"All {count} of its threads wait on locks"
    if count == 2:
        which = "Both of its threads wait on locks"
    if others:
        which = f"{count} of its {count + others} threads wait on locks, the main one among them,"
    advice = [_RERUN]
    evidence = []
    if len(found) > 1:
        evidence.append(f"{len(found) - 1} more of the processes wait on locks too.")
    parent = graph.by_pid.get(process.ppid)
    if parent is not None and parent.argv == process.argv:
        evidence.append(
            f"It is a fork of pid {parent.pid}. A lock that another thread held at the fork is never released."
        )
        advice.append("With Intel OpenMP, try KMP_INIT_AT_FORK=FALSE; in Python, use the spawn start method.")
    summary = f"{process.name} is deadlocked. {which} and nothing wakes {'it' if count == 1 else 'them'}."
    return Diagnosis("deadlock", process.pid, summary, tuple(evidence), tuple(advice))


def _runnable(process: ProcessSample) -> int:
    return sum(thread.wait == "running" for thread in process.threads)


def oversubscribed(graph: ProcessGraph) -> Diagnosis | None:
    cpus, runnable = graph.facts.cpus, sum(map(_runnable, graph.living))
    if not cpus or runnable <= _OVERSUBSCRIBED * max(1.0, cpus):
        return None
    process = max(graph.living, key=_runnable)
    share = f"{process.name} has {_runnable(process)} of them"
    if _runnable(process) == 1:
        process = max(graph.living, key=lambda one: sum(map(_runnable, graph.children(one))))
        share = f"{process.name} has started {sum(map(_runnable, graph.children(process)))} of them"
    allowed = "1 CPU" if cpus == 1 else f"{cpus:g} CPUs"
    summary = f"{runnable} threads compete for {allowed}; {share}."
    advice = "Set OMP_NUM_THREADS=1, lower eb's --parallel, or ask for more CPUs."
    return Diagnosis("oversubscribed", process.pid, summary, (), (advice,))


def spin(graph: ProcessGraph) -> Diagnosis | None:
    facts = graph.facts
    spinning = [one for one in graph.steady if _runnable(one) and one.cpu_seconds >= one.reaped_cpu_seconds]
    if not spinning:
        return None
    process = max(spinning, key=lambda one: one.cpu_seconds)
    who = process.name if len(spinning) == 1 else f"{process.name} and {plural(len(spinning) - 1, 'other process')}"
    summary = (
        f"{who} {'burns' if len(spinning) == 1 else 'burn'} CPU ({facts.cpu:.0%}) with no new output, process or file."
    )
    advice = ["Look at its stack. If this is a long computation, raise --busy-stall-after; otherwise end it."]
    if any(name in one.argv[0] for one in graph.living for name in _LAUNCHERS):
        advice.insert(0, "MPI ranks spin while they wait. On one node, try PSM3_DEVICES=self,shm or I_MPI_FABRICS=shm.")
    evidence = f"It has used {duration(process.cpu_seconds)} of CPU in {duration(process.age)}."
    return Diagnosis("spin", process.pid, summary, (evidence,), tuple(advice))


def polling(graph: ProcessGraph) -> Diagnosis | None:
    waking = [one for one in graph.steady if any(map(graph.is_awake, one.threads))]
    if graph.facts.activity == "idle" or not waking:
        return None
    # `sleep` itself, or whatever else the loop starts anew each time, is not the loop.
    lasting = [one for one in waking if one.age >= 0.9 * graph.facts.silent_for]
    process = (lasting or sorted(waking, key=lambda one: -one.age))[0]
    children = [one for one in graph.children(process) if one.state != "Z"]
    evidence = [f"It now runs `{safe(' '.join(one.argv), 80)}`." for one in children[:1]]
    lines = [line for line in graph.facts.last_lines[-6:] if line.strip()]
    if len(lines) > 2 and shape(lines[-1]) in map(shape, lines[:-1]):
        evidence.insert(0, f'This line repeats: "{shorten(lines[-1].strip(), 160)}".')
    summary = f"{process.name} wakes up, checks something and waits again, without getting anywhere."
    return Diagnosis("polling", process.pid, summary, tuple(evidence), ("Provide what it is waiting for, or end it.",))


def unknown(graph: ProcessGraph) -> Diagnosis:
    candidates = graph.steady or graph.living
    # A process that waits for a child or reads from a pipe waits for another one.
    passive = ("child", "read", "poll")
    process = next((one for one in candidates if one.threads and one.threads[0].wait not in passive), None)
    process = process or next(iter(candidates), None)
    if process is None:
        return Diagnosis("unknown", None, "No process of the build does anything.", (), ("Look at its last output.",))
    main = process.threads[0] if process.threads else None
    evidence = [f"It is in {main.call}, with {plural(process.thread_count, 'thread')}."] if main and main.call else []
    summary = f"{doing(process)}, and nothing that can be seen from outside says why."
    return Diagnosis(
        "unknown", process.pid, summary, tuple(evidence), ("Look at its stack and its last output.", _RERUN)
    )
