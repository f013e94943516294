"""Which processes make up the test that a stall is in."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ebwatch.model import Frame
from ebwatch.parsers.runners import suites_in_command_lines
from ebwatch.samples import ProcessSample, StallFacts
from ebwatch.stall.running_test import find_test_frame, is_within_test
from ebwatch.stall.wait_graph.graph import WaitGraph
from ebwatch.stall.wait_graph.jobs import command_without_numbers

_PROCESS_FOR_EACH_TEST = ("ctest", "meson", "prove")
_RUNNERS = (*_PROCESS_FOR_EACH_TEST, "run_test.py", "bazel", "make", "gmake", "ninja")


@dataclass(frozen=True)
class StuckTest:
    """Each list of processes has the parents first."""

    processes: tuple[ProcessSample, ...]
    # The process that runs this test and others, with all below it. Empty if it is among `processes`, or is not known.
    with_host: tuple[ProcessSample, ...] = ()
    suite: str | None = None
    frame: Frame | None = None  # of the test function
    place: tuple[object, ...] = ()  # where and how the process at fault waits


def find_stuck_test(facts: StallFacts, culprit_pid: int | None) -> StuckTest | None:
    """None if the process at fault is eb or a runner of suites.

    Where only ranks or workers hang, the process that runs the test is left out: it can then report a failure, and go
    on with its other tests.
    """
    graph = WaitGraph(facts)
    if culprit_pid not in graph.nodes or culprit_pid == facts.root:
        return None
    culprit = graph.by_pid[culprit_pid]
    lineage = [*reversed(graph.ancestors(culprit).values()), culprit]
    host_index = _index_of_host(graph, lineage)
    with_host: tuple[ProcessSample, ...] = ()
    if host_index is None:
        started = [child for parent, child in zip(lineage, lineage[1:]) if _is_program(parent, _PROCESS_FOR_EACH_TEST)]
        first = started[-1:] or [culprit]
        if _is_part_of_runner(graph, culprit) and (not started or _is_program(culprit, _PROCESS_FOR_EACH_TEST)):
            return None
    elif lineage[host_index] is culprit:
        first = [culprit]
    else:
        host, worker = lineage[host_index : host_index + 2]
        first = _alike(graph, host, worker)
        with_host = _with_descendants(graph, [host])
    suites = suites_in_command_lines(lineage)
    processes = _with_descendants(graph, [*first, *_ranks_of_its_job(graph, lineage)])
    if not processes:
        return None
    if with_host and with_host[0] in processes:  # it is a rank itself
        with_host = ()
    suite = suites[-1].suite if suites else None
    return StuckTest(processes, with_host, suite, _test_frame(graph, lineage), _place(graph, culprit))


def _stacks_of(graph: WaitGraph, process: ProcessSample) -> list[tuple[Frame, ...]]:
    return [max(stack.samples, key=len) for stack in graph.stacks.values() if stack.pid == process.pid]


def _index_of_host(graph: WaitGraph, lineage: Sequence[ProcessSample]) -> int | None:
    """The outermost process that is within a test. Its command counts only where Python's stack cannot be seen."""
    within, suites = [], []
    for at, process in enumerate(lineage):
        stacks = _stacks_of(graph, process)
        is_new_suite = len(suites_in_command_lines(lineage[: at + 1])) > len(suites_in_command_lines(lineage[:at]))
        if any(map(is_within_test, stacks)):
            within.append(at)
        elif is_new_suite and all(frame.library for frames in stacks for frame in frames):
            within.append(at)
            suites.append(at)
    # A script that only has the name of a test, and starts suites, is their runner.
    return next((at for at in within if at not in suites[:-1]), None)


def _is_part_of_runner(graph: WaitGraph, process: ProcessSample) -> bool:
    """About a process that is in no test. It may be a shell above a runner, or in its pool."""
    below = _with_descendants(graph, [process])
    parent = graph.by_pid.get(process.ppid, process)
    is_in_pool = "multiprocessing" in " ".join(process.argv) and _is_program(parent, _RUNNERS)
    return is_in_pool or any(_is_program(one, _RUNNERS) for one in below) or bool(suites_in_command_lines(below[1:]))


def _is_program(process: ProcessSample, names: Sequence[str]) -> bool:
    """A script is the first argument of its interpreter that is no option."""
    words = [os.path.basename(word) for word in process.argv if not word.startswith("-")]
    return any(word in names for word in words[:2])


def _alike(graph: WaitGraph, host: ProcessSample, worker: ProcessSample) -> list[ProcessSample]:
    """Another child, such as a server, may be needed by the tests that follow."""
    return [one for one in graph.children(host) if command_without_numbers(one) == command_without_numbers(worker)]


def _ranks_of_its_job(graph: WaitGraph, lineage: Sequence[ProcessSample]) -> list[ProcessSample]:
    """Not their launcher, which reports their end."""
    numbered = graph.facts.ranks
    if rank := numbered.get(lineage[-1].pid):
        ranks = [one for one in graph.living if one.pid in numbered and numbered[one.pid].launcher == rank.launcher]
        if len({numbered[one.pid].number for one in ranks}) > 1:
            return ranks
    for process in reversed(lineage):
        node = graph.nodes.get(process.pid)
        if node is not None and node.job is not None:
            return [*node.job.waiting, *node.job.absent]
    return []


def _with_descendants(graph: WaitGraph, first: Sequence[ProcessSample]) -> tuple[ProcessSample, ...]:
    pids = {one.pid for one in first}
    if graph.facts.root in pids:
        return ()
    return tuple(one for one in graph.living if one.pid in pids or not pids.isdisjoint(graph.ancestors(one)))


def _test_frame(graph: WaitGraph, lineage: Sequence[ProcessSample]) -> Frame | None:
    return next(filter(None, (find_test_frame(frames) for one in lineage for frames in _stacks_of(graph, one))), None)


def _place(graph: WaitGraph, culprit: ProcessSample) -> tuple[object, ...]:
    """A loop is on another line, and in another call, at each look."""
    lead = graph.nodes[culprit.pid].lead
    place = graph.place(lead)
    if graph.is_awake(lead):
        return (place and place.function,)
    return place and place.frame, lead.wait, lead.is_timed
