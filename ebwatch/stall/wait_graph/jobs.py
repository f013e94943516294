"""The ranks of parallel jobs: which wait for the others, and which have not come."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Frame
from ebwatch.samples import ProcessSample, Thread, ThreadStack
from ebwatch.stall.frames import is_runtime
from ebwatch.stall.stacks import place_in
from ebwatch.stall.wait_graph.index import Index

_WAITING_SHARE = 0.8  # of the looks at a rank; one that computes is seldom in MPI
# For a stack that ends before the call of MPI is reached, and for the libraries that PyTorch uses in its place.
_LIBRARY = lazy_regex(r"lib(?:mpi|open-pal|pmix|uc[pt][._]|fabric|psm|nccl|gloo)|mca_")
_FUNCTION = lazy_regex(r"(?:gloo|c10d)::")
_State = Literal["waiting", "absent", "unseen"]


class Job(NamedTuple):
    """The ranks of one launch, each as the process that stands for it."""

    waiting: list[ProcessSample]
    absent: list[ProcessSample]


def find_jobs(index: Index, leads: Mapping[int, Thread]) -> Iterator[Job]:
    """Only those in which a rank waits."""
    for ranks in _groups(index, leads):
        states = [_state_of_rank(index, leads, rank) for rank in ranks]
        absent = [process for state, process in states if state == "absent"]
        waiting = [process for state, process in states if state == "waiting"]
        unseen = [process for state, process in states if state == "unseen"]
        # Without a stack, a rank that runs may compute. But it cannot get far if another one sleeps for ever.
        is_held_up = any(leads[one.pid].is_timed is not True and not index.is_awake(leads[one.pid]) for one in absent)
        if is_held_up or (waiting and index.facts.activity != "busy"):
            waiting += unseen
        else:
            absent += unseen
        if waiting:
            yield Job(waiting, absent)


def _groups(index: Index, leads: Mapping[int, Thread]) -> Iterator[list[list[ProcessSample]]]:
    """Each job's ranks, and each rank's processes. Ranks that no launcher has numbered are known by what they do."""
    numbered: dict[int, dict[int, list[ProcessSample]]] = {}
    alike: dict[tuple[int, str], list[ProcessSample]] = {}
    for process in filter(index.is_steady, index.living):
        if rank := index.facts.ranks.get(process.pid):
            numbered.setdefault(rank.launcher, {}).setdefault(rank.number, []).append(process)
        else:
            alike.setdefault((process.ppid, command_without_numbers(process)), []).append(process)
    for job in numbered.values():
        yield [job[number] for number in sorted(job)]
    for siblings in alike.values():
        pids = {one.pid for one in siblings}
        ranks = [one for one in siblings if communicates(index, leads[one.pid]) or _is_connected(index, one, pids)]
        yield [[one] for one in ranks]


def command_without_numbers(process: ProcessSample) -> str:
    """It is the same for all ranks of a job, and for all workers of a pool."""
    return re.sub(r"\d+", "", " ".join(process.argv))


def _is_connected(index: Index, process: ProcessSample, siblings: set[int]) -> bool:
    sockets = (index.sockets[one.target] for one in process.descriptors if one.target in index.sockets)
    peers = (peer for one in sockets if one.protocol == "TCP" for peer in index.holders(f"socket:[{one.peer}]"))
    return any(peer.pid in siblings and peer is not process for peer in peers)


def _state_of_rank(
    index: Index, leads: Mapping[int, Thread], processes: Sequence[ProcessSample]
) -> tuple[_State, ProcessSample]:
    """A rank may be a script that has started the real program."""
    states = {_state(index, one, leads[one.pid]): one for one in reversed(processes)}
    state = min(states, key=("waiting", "unseen", "absent").index)
    return state, states[state]


def _state(index: Index, process: ProcessSample, lead: Thread) -> _State:
    if lead.owner is not None or lead.wait in ("stopped", "disk", "file-lock", "fifo", "child"):
        return "absent"
    if communicates(index, lead) or _waits_on_rank(index, process, lead):
        return "waiting"
    return "unseen" if index.is_awake(lead) and not index.frames(lead) else "absent"


def _waits_on_rank(index: Index, process: ProcessSample, lead: Thread) -> bool:
    """Over TCP. Libraries such as Gloo leave the sockets to another thread, and wait for it with a timeout."""
    frames = index.frames(lead)
    # PyTorch leaves that wait to yet another thread.
    waiters = [lead] if frames else [one for one in process.threads if one is lead or not index.is_awake(one)]
    has_timeout = any(one.wait == "lock" and one.is_timed for one in waiters)
    is_delegated = lead.wait == "lock" and has_timeout and not any(one.library for one in frames)
    return any(
        peer is not process and peer.ppid == process.ppid
        for thread in (process.threads if is_delegated else [lead])
        for one in process.waited_on(thread)
        if one.target in index.sockets and index.sockets[one.target].protocol == "TCP"
        for peer in index.other_end(thread, one)
    )


def communicates(index: Index, thread: Thread) -> bool:
    """Whether its stacks show it inside MPI or a library like it."""
    stack = index.stacks.get(thread.tid)
    samples = [one for one in stack.samples if one] if stack else []
    return bool(samples) and sum(map(_is_communicating, samples)) >= _WAITING_SHARE * len(samples)


def serves_communication(stack: ThreadStack) -> bool:
    """Whether it is a thread that MPI or a library like it has started for itself, and runs none of the program."""
    frames = max(stack.samples, key=len, default=())
    own = [one for one in frames if one.function != "??" and not is_runtime(one)]
    is_native = all(one.library for one in frames)
    return stack.tid != stack.pid and is_native and _is_communicating(own[-1:] or frames)


def _is_communicating(frames: Sequence[Frame]) -> bool:
    place = place_in(frames)
    if place is not None and (place.call or "").startswith("MPI"):
        return place.call != "MPI_Wtime"
    if any(_LIBRARY.match(one.library or "") or _FUNCTION.match(one.function) for one in frames):
        return True
    return torch_collective(frames) is not None


def torch_collective(frames: Sequence[Frame]) -> str | None:
    """The function of `torch.distributed` that the thread is in, such as `all_reduce`."""
    innermost = next((one for one in frames if one.library is None), None)
    return innermost.function if innermost and "/torch/distributed/" in (innermost.file or "") else None
