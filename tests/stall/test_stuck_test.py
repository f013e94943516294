"""Which processes are ended with a hung test, and which never are."""

from dataclasses import replace

import pytest

from ebwatch.model import Frame
from ebwatch.samples import Descriptor, Rank, Socket, ThreadStack
from ebwatch.stall.diagnosis import diagnose
from ebwatch.stall.stuck_test import find_stuck_test
from tests.stall.test_wait_graph import facts_of, process, thread

UNITTEST = Frame("_callTestMethod", "/lib/python3.11/unittest/case.py", 579)
TEST = Frame("test_sum", "/src/test/test_a.py", 7)
ALL_REDUCE = Frame("all_reduce", "/site-packages/torch/distributed/distributed_c10d.py", 2000)


def program(pid, ppid, command, wait="child", *more, **others):
    return process(pid, ppid, thread(pid, wait), *more, **others)._replace(argv=tuple(command.split()))


def stack(pid, *frames, rank=None):
    return ThreadStack(pid, pid, (frames,), rank)


def ended_and_spared(culprit, *processes, **more):
    found = find_stuck_test(facts_of(*processes, **more), culprit)
    return found and ([one.pid for one in found.processes], [one.pid for one in found.with_host[:1]])


SUITES = (
    program(2, 1, "python run_test.py"),
    program(3, 2, "python test_a.py"),
    program(4, 3, "python -c resource_tracker", "read"),
    program(5, 3, "python -c spawn_main(7)", "lock"),
    program(6, 3, "python -c spawn_main(9)"),
    program(7, 6, "helper", "read"),
    program(8, 2, "python test_b.py", "lock"),
)


@pytest.mark.parametrize("stacks", [(), (stack(3, UNITTEST), stack(5, TEST), stack(8, TEST, UNITTEST))])
@pytest.mark.parametrize(
    ("culprit", "expected"),
    [(5, ([5, 6, 7], [3])), (7, ([5, 6, 7], [3])), (3, ([3, 4, 5, 6, 7], [])), (8, ([8], [])), (2, None), (1, None)],
)
def test_only_the_test_is_ended_and_never_its_runner_or_another_suite(stacks, culprit, expected):
    assert ended_and_spared(culprit, *SUITES, stacks=stacks) == expected


def test_a_worker_that_runs_the_test_itself_is_ended_alone():
    """The parent's name is that of a suite, but its stack shows that it only hands out tests."""
    workers = program(3, 2, "python -c worker", "lock"), program(4, 2, "python -c worker", "read")
    stacks = stack(2, Frame("loop_once", "/site-packages/xdist/dsession.py", 1)), stack(3, TEST, UNITTEST)
    assert ended_and_spared(3, program(2, 1, "python test_all.py"), *workers, stacks=stacks) == ([3], [])


def test_what_only_starts_suites_is_not_ended():
    pool = program(3, 2, "python -c multiprocessing.spawn_main", "read")
    assert ended_and_spared(3, program(2, 1, "python run_test.py"), pool) is None
    assert ended_and_spared(2, program(2, 1, "sh all.sh"), program(3, 2, "python test_a.py")) is None
    suites = program(3, 2, "python test_1.py", "lock"), program(4, 2, "python test_2.py", "lock")
    assert ended_and_spared(3, program(2, 1, "python test_all.py"), *suites) == ([3], [])


def test_a_test_of_ctest_is_ended_whole_and_its_neighbour_is_not():
    tests = program(3, 2, "sh case1"), program(4, 3, "solver", "lock"), program(5, 2, "sh case2", "lock")
    assert ended_and_spared(4, program(2, 1, "ctest -j2"), *tests) == ([3, 4], [])


def test_all_ranks_of_a_job_are_ended_and_not_their_launcher_or_another_job():
    launchers = program(2, 1, "sh"), program(3, 2, "mpirun"), program(4, 2, "mpirun")
    ranks = {5: Rank(0, 3), 6: Rank(1, 3), 7: Rank(0, 4)}
    started = [program(pid, rank.launcher, "solver", "lock") for pid, rank in ranks.items()]
    assert ended_and_spared(6, *launchers, *started, ranks=ranks) == ([5, 6], [])


def gloo(absent, with_stacks):
    """As seen in PyTorch 2.8: a thread of each rank polls the sockets, and another waits for the collective."""
    ranks, stacks, sockets = [], [], []
    for number, (pid, peer) in enumerate([(3, 4), (4, 3)]):
        waits = [] if number == absent else [thread(pid + 20, "lock", is_timed=True)]
        listens = thread(pid + 10, "poll", 9, is_timed=True)
        files = (Descriptor(9, f"socket:[{pid}]"),)
        ranks.append(program(pid, 2, "python -c spawn_main", "lock", listens, *waits, files=files))
        stacks.append(stack(pid, *([TEST] if number == absent else [ALL_REDUCE, TEST]), rank=number))
        sockets.append(Socket(pid, "TCP", "connected", f"10.0.0.5:{pid}", f"10.0.0.5:{peer}", peer))
    facts = facts_of(program(2, 1, "python test_a.py"), *ranks, sockets=tuple(sockets), awake=(13, 14))
    return replace(facts, stacks=tuple(stacks) if with_stacks else (), activity="polling")


@pytest.mark.parametrize("absent", [0, 1])
@pytest.mark.parametrize("with_stacks", [True, False])
def test_the_rank_that_never_reached_the_collective_is_named(absent, with_stacks):
    found = diagnose(gloo(absent, with_stacks))
    assert (found.cause, found.pid) == ("deadlock", 3 + absent)
    assert f"{f'Rank {absent}' if with_stacks else f'Pid {3 + absent}'} has not reached" in found.summary
    assert ("waits in all_reduce" in found.summary) == with_stacks
    assert "workers" not in found.summary and "proxy" not in str(found.advice)
