"""The reasoning on its own: who is at fault, how sure that is, and the way there."""

import random
from dataclasses import replace

import pytest

from ebwatch.model import Frame
from ebwatch.samples import Descriptor, FileLock, LockOwner, ProcessSample, Rank, StallFacts, Thread, ThreadStack
from ebwatch.stall.diagnosis import diagnose
from ebwatch.stall.wait_graph.components import strongly_connected


def thread(tid, wait, *fds, is_timed=False, **more):
    return Thread(tid, wait, fds, is_timed=is_timed, **more)


def process(pid, ppid, *threads, files=()):
    return ProcessSample(pid, ppid, pid, "S", 999, 0, 0, 0, len(threads), ("p",), threads=threads, descriptors=files)


def reads(fd, pipe):
    return Descriptor(fd, f"pipe:[{pipe}]", readable=True)


def writes(fd, pipe):
    return Descriptor(fd, f"pipe:[{pipe}]", writable=True)


def facts_of(*processes, **more):
    processes = (process(1, 0, thread(1, "child")), *processes)
    return StallFacts(1, True, processes, steady=tuple(one.pid for one in processes), **more)


def verdict(*processes, **more):
    found = diagnose(facts_of(*processes, **more))
    return found.cause, found.pid, found.certainty


def mutex(tid, owner, **more):
    return thread(tid, "lock", owner=LockOwner("mutex", owner), **more)


def stack(pid, *calls):
    return ThreadStack(pid, pid, (tuple(Frame(function, None, None, library) for function, library in calls),))


def pool(main):
    """A parent and three idle workers, as of Python's multiprocessing."""
    ends = (reads(3, 7), writes(4, 7), reads(5, 8), writes(6, 8))
    return (
        process(2, 1, main, thread(20, "read", 5), files=ends),
        process(3, 2, thread(3, "read", 3), files=ends),
        *(process(pid, 2, thread(pid, "lock", shared=True, address=8), files=ends) for pid in (4, 5)),
    )


POOL_LOCK = {"lock_users": dict.fromkeys((4, 5), (2, 3, 4, 5))}
RANKS = {"ranks": {3: Rank(0, 2), 4: Rank(1, 2)}}
LAUNCHER = process(2, 1, thread(2, "poll"))
BARRIER = stack(3, ("PMPI_Barrier", "libmpi.so.40"), ("main", "solver"))


@pytest.mark.parametrize(("is_timed", "certainty"), [(False, "proven"), (True, "likely"), (None, "likely")])
def test_only_a_cycle_without_timeouts_is_proven(is_timed, certainty):
    assert verdict(process(2, 1, mutex(2, 20), mutex(20, 2, is_timed=is_timed))) == ("deadlock", 2, certainty)


def test_the_chain_leads_through_threads_to_the_cycle():
    joining = thread(3, "lock", owner=LockOwner("join", 30))
    found = diagnose(facts_of(process(2, 1, thread(2, "signal")), process(3, 2, joining, mutex(30, 31), mutex(31, 30))))
    assert [(link.tid, link.waits_for) for link in found.chain] == [(1, 2), (2, 3), (3, 3), (30, 3), (31, None)]
    assert found.chain[-1].what == "waits for a mutex that thread 30 holds"


@pytest.mark.parametrize("wait", ["sleep", "lock"])
def test_a_timed_wait_beside_an_idle_pool_is_no_deadlock(wait):
    assert verdict(*pool(thread(2, wait, is_timed=True)), **POOL_LOCK) == ("unknown", 2, "unclear")


def test_the_parent_of_an_idle_pool_is_at_fault():
    assert verdict(*pool(thread(2, "lock")), **POOL_LOCK) == ("deadlock", 2, "likely")


def test_a_parent_that_polls_is_not_at_fault():
    wrapper, test = process(2, 1, thread(2, "sleep", is_timed=True)), process(3, 2, thread(3, "lock"))
    assert verdict(wrapper, test, awake=(2,), activity="polling") == ("deadlock", 3, "likely")


@pytest.mark.parametrize(("others", "certainty"), [((), "proven"), ((thread(20, "sleep", is_timed=True),), "likely")])
def test_a_cycle_through_a_pipe_is_proven_only_if_no_thread_can_break_it(others, certainty):
    parent = process(2, 1, thread(2, "child"), *others, files=(reads(3, 7),))
    assert verdict(parent, process(3, 2, thread(3, "write", 1), files=(writes(1, 7),))) == ("pipe", 3, certainty)


def test_the_holder_of_a_file_lock_is_at_fault_and_the_waiter_is_on_the_chain():
    file = (Descriptor(3, "/cache/lock", inode=9),)
    waiter = process(3, 2, thread(3, "file-lock", 3), files=file)
    holder = process(4, 2, thread(4, "lock"), files=file)
    found = diagnose(
        facts_of(process(2, 1, thread(2, "child")), waiter, holder, locks=(FileLock("flock", 4, 9, False),))
    )
    assert [link.pid for link in found.chain] == [1, 2, 3, 4]
    assert found.pid == 4


@pytest.mark.parametrize("activity", ["busy", "polling"])
def test_ranks_that_all_spin_in_mpi_are_deadlocked(activity):
    ranks = [process(pid, 2, thread(pid, "running")) for pid in (3, 4)]
    stacks = (BARRIER, stack(4, ("PMPI_Recv", "libmpi.so.40"), ("main", "solver")))
    assert verdict(LAUNCHER, *ranks, stacks=stacks, activity=activity, **RANKS) == ("deadlock", 3, "likely")


@pytest.mark.parametrize("stacks", [(), (BARRIER,)])
def test_the_rank_that_never_came_is_at_fault_with_or_without_stacks(stacks):
    ranks = process(3, 2, thread(3, "running")), process(4, 2, thread(4, "signal"))
    assert verdict(LAUNCHER, *ranks, stacks=stacks, activity="busy", **RANKS) == ("deadlock", 4, "likely")


def test_a_rank_that_computes_may_be_healthy():
    ranks = [process(pid, 2, thread(pid, "running")) for pid in (3, 4)]
    stacks = (BARRIER, stack(4, ("solve", "solver")))
    found = diagnose(facts_of(LAUNCHER, *ranks, stacks=stacks, activity="busy", **RANKS))
    assert (found.cause, found.pid, found.certainty) == ("spin", 4, "unclear")
    assert "Rank 0 waits in MPI_Barrier" in found.summary and "may be healthy" in found.summary


def random_process(rng, pid):
    waits = ["running", "child", "lock", "sleep", "read", "write", "poll", "file-lock", "fifo", "signal", "disk"]
    threads = []
    for tid in (pid, pid + 100, pid + 200)[: rng.randrange(4)]:
        one = thread(tid, rng.choice(waits), rng.randrange(3), is_timed=rng.choice([None, False, True]))
        if one.wait == "lock":
            owner = LockOwner("mutex", rng.randrange(2, 8) + rng.choice([0, 100]), rng.random() < 0.1)
            one = replace(one, owner=rng.choice([None, owner]), shared=rng.random() < 0.3)
        threads.append(one)
    files = tuple(rng.choice([reads, writes])(fd, rng.randrange(3)) for fd in range(3))
    sample = process(pid, rng.randrange(pid), *threads, files=files)
    return sample._replace(state=rng.choice("SSSSSSZT"), stray=rng.random() < 0.1, exit_status=rng.choice([0, 11]))


def test_any_tangle_has_a_culprit_at_the_end_of_its_chain_and_timeouts_prove_nothing():
    rng = random.Random(14)
    for _ in range(1500):
        processes = [random_process(rng, pid) for pid in range(2, rng.randrange(3, 9))]
        more = {
            "activity": rng.choice(["idle", "polling", "busy"]),
            "awake": tuple(rng.sample(range(1, 9), 2)),
            "ranks": {one.pid: Rank(one.pid, 1) for one in processes if rng.random() < 0.3},
            "stacks": rng.choice([(), (BARRIER,)]),
        }
        found = diagnose(facts_of(*processes, **more))
        assert (found.chain[-1].pid, found.chain[-1].waits_for) == (found.pid, None)
        timed = [one._replace(threads=tuple(replace(each, is_timed=True) for each in one.threads)) for one in processes]
        assert diagnose(facts_of(*timed, **more)).certainty != "proven"


def test_groups_are_those_that_reach_each_other():
    rng = random.Random(14)
    for _ in range(200):
        edges = {node: rng.sample(range(8), rng.randrange(3)) for node in range(8)}
        reached = {node: {node, *targets} for node, targets in edges.items()}
        for _ in edges:
            reached = {node: set().union(*(reached[one] for one in found)) for node, found in reached.items()}
        number = {node: at for at, group in enumerate(strongly_connected(edges)) for node in group}
        for node in edges:
            assert {one for one in edges if number[one] == number[node]} == {
                one for one in reached[node] if node in reached[one]
            }
            assert all(number[one] <= number[node] for one in reached[node])
