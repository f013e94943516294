"""The wait-for graph: an edge leads from a process to one that could end its wait."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ebwatch.samples import Descriptor, ProcessSample, Rank, StallFacts, Thread
from ebwatch.stall.wait_graph.components import strongly_connected
from ebwatch.stall.wait_graph.index import Index
from ebwatch.stall.wait_graph.jobs import Job, find_jobs
from ebwatch.stall.wait_graph.within_process import thread_path, waits_for_own_threads

# `presumed`: a process that polls, or waits for a signal, is taken to wait for its children.
EdgeKind = Literal["child", "pipe", "socket", "file-lock", "mutex", "semaphore", "rank", "presumed"]
_MAX_EDGES_OF_A_WAIT = 64  # the workers of a pool all share one pipe and one semaphore


class Edge(NamedTuple):
    """One thread's wait for another process."""

    kind: EdgeKind
    thread: Thread
    target: ProcessSample
    through: Descriptor | None = None


@dataclass(eq=False)
class Node:
    """A process of the stall."""

    process: ProcessSample
    path: list[Thread]  # from its main thread to its lead
    helpers: list[Thread]  # the other threads, if one of them could wake the lead
    edges: list[Edge] = field(default_factory=list)
    job: Job | None = None
    group: int = 0  # the same for processes that wait for each other

    @property
    def lead(self) -> Thread:
        """The thread on which the process's progress depends."""
        return self.path[-1]

    @property
    def lead_edges(self) -> list[Edge]:
        return [edge for edge in self.edges if edge.thread is self.lead and edge.kind != "presumed"]


class WaitGraph(Index):
    """The stalled processes, and what each of them waits for."""

    def __init__(self, facts: StallFacts) -> None:
        super().__init__(facts)
        self.nodes = {process.pid: self._node(process) for process in self.living}
        self.computing = {process.pid for process in self.living if self._computes(process)}
        self.waiting_ranks: set[int] = set()
        for node in self.nodes.values():
            node.edges = [edge for edge in self._edges(node) if edge.target.pid in self.nodes]
        self.jobs = list(find_jobs(self, {pid: node.lead for pid, node in self.nodes.items()}))
        for job in self.jobs:
            self._add_job(job)
        self.computing -= self.waiting_ranks
        self.waiters: dict[int, list[tuple[Node, Edge]]] = {pid: [] for pid in self.nodes}
        for node in self.nodes.values():
            for edge in node.edges:
                self.waiters[edge.target.pid].append((node, edge))
        targets = {pid: [edge.target.pid for edge in node.edges] for pid, node in self.nodes.items()}
        self.groups = [[self.nodes[pid] for pid in group] for group in strongly_connected(targets)]
        for number, group in enumerate(self.groups):
            for node in group:
                node.group = number
        self._open_groups = {
            node.group for node in self.nodes.values() for edge in node.edges if not self.is_mutual(node, edge)
        }
        self._proven: dict[int, bool] = {}

    def is_mutual(self, node: Node, edge: Edge) -> bool:
        return self.nodes[edge.target.pid].group == node.group

    def is_upward(self, node: Node, edge: Edge) -> bool:
        return edge.target.pid in self.ancestors(node.process)

    def is_in_closed_cycle(self, node: Node) -> bool:
        """Whether it is one of several processes that wait for each other, and for no other."""
        return len(self.groups[node.group]) > 1 and node.group not in self._open_groups

    def is_proven_stuck(self, node: Node) -> bool:
        """Whether every thread that could wake it is seen to wait, with no timeout, for another of them."""
        if node.group not in self._proven:
            self._proven[node.group] = self._is_proven_stuck(node.process)
        return self._proven[node.group]

    def _is_proven_stuck(self, start: ProcessSample) -> bool:
        seen, pending = {start.pid}, [start]
        while pending:
            process = pending.pop()
            if not process.threads or len(process.threads) < process.thread_count or not self.is_steady(process):
                return False
            for thread in process.threads:
                if thread.is_timed is not False or self.is_awake(thread) or not self._is_explained(process, thread):
                    return False
                for edge in self._edges_of_thread(process, thread):
                    if edge.target.pid not in seen:
                        seen.add(edge.target.pid)
                        pending.append(edge.target)
        return True

    def _is_explained(self, process: ProcessSample, thread: Thread) -> bool:
        """Whether all who could end the wait are known. Anybody may open a named semaphore or a FIFO."""
        if thread.wait == "lock":
            return not thread.shared or thread.owner is not None
        if thread.wait in ("child", "file-lock"):
            return any(self._edges_of_thread(process, thread))
        awaited = process.waited_on(thread)
        if thread.wait not in ("read", "write", "poll") or not awaited or len(awaited) < len(set(thread.fds)):
            return False
        guessed = any(one.target in self.sockets and self.sockets[one.target].is_peer_guessed for one in awaited)
        are_known = all(0 < len(self.other_end(thread, one)) <= _MAX_EDGES_OF_A_WAIT for one in awaited)
        return are_known and not guessed and not any(one.is_fifo for one in awaited)

    def _computes(self, process: ProcessSample) -> bool:
        runs = any(thread.wait == "running" for thread in process.threads)
        is_own_work = process.cpu_seconds >= process.reaped_cpu_seconds
        return runs and is_own_work and self.facts.activity == "busy" and self.is_steady(process)

    def is_pausing(self, node: Node) -> bool:
        """Whether it is in one long wait that ends by itself, and so waits for none of its children."""
        if self.is_awake(node.lead) or node.lead.is_timed is False:
            return False
        return node.lead.wait == "sleep" or (node.lead.wait == "lock" and bool(node.lead.is_timed))

    def awaited(self) -> set[int]:
        """The processes that the top of the stalled tree may be waiting for, directly or not."""
        pending = [node for node in self.nodes.values() if node.process.ppid not in self.nodes]
        pending = [node for node in pending if not node.process.stray] or pending
        found = {node.process.pid for node in pending}
        while pending:
            node = pending.pop()
            targets = [edge.target for edge in node.edges]
            if not self.is_pausing(node) and node.lead.child is None:
                targets += self.children(node.process)
            fresh = {one.pid for one in targets} - found
            found |= fresh
            pending += [self.nodes[pid] for pid in fresh]
        return found

    def _node(self, process: ProcessSample) -> Node:
        path = thread_path(self, process)
        on_path = {thread.tid for thread in path}
        has_helpers = waits_for_own_threads(self, process, path[-1])
        return Node(process, path, [one for one in process.threads if has_helpers and one.tid not in on_path])

    def _add_job(self, job: Job) -> None:
        for process in (*job.waiting, *job.absent):
            self.nodes[process.pid].job = job
            stack = self.stacks.get(process.pid)
            if stack is not None and stack.rank is not None:
                self.ranks.setdefault(process.pid, Rank(stack.rank, process.ppid))
        waiting = {process.pid for process in job.waiting}
        for node in (self.nodes[process.pid] for process in job.absent):
            # Its library's own thread always listens to the other ranks.
            node.edges = [edge for edge in node.edges if edge.thread is node.lead or edge.target.pid not in waiting]
        for process in job.waiting:
            node = self.nodes[process.pid]
            self.waiting_ranks.add(process.pid)
            node.edges = [Edge("rank", node.lead, one) for one in job.absent[:_MAX_EDGES_OF_A_WAIT]]

    def _edges(self, node: Node) -> Iterator[Edge]:
        process, lead = node.process, node.lead
        if process.pid in self.computing:
            return
        yield from self._edges_to_others(process, lead)
        for helper in node.helpers:
            # A worker always has a thread that listens to its parent. That does not mean that it waits for it.
            yield from (edge for edge in self._edges_to_others(process, helper) if not self.is_upward(node, edge))
        is_vague = lead.wait in ("poll", "signal", "other", "disk") or (lead.wait == "sleep" and lead.is_timed is False)
        reads_terminal = any(one.target == "/dev/ptmx" for one in process.waited_on(lead))
        if is_vague or reads_terminal or self.is_awake(lead):
            yield from (Edge("presumed", lead, child) for child in self.children(process))

    def _edges_to_others(self, process: ProcessSample, thread: Thread) -> Iterator[Edge]:
        return (edge for edge in self._edges_of_thread(process, thread) if edge.target is not process)

    def _edges_of_thread(self, process: ProcessSample, thread: Thread) -> Iterator[Edge]:
        if thread.wait == "child":
            children = self.children(process)
            chosen = [one for one in children if one.pid == thread.child] or children
            yield from (Edge("child", thread, one) for one in chosen)
        elif thread.owner is not None:
            if not thread.owner.is_gone and thread.owner.tid in self.by_tid:
                yield Edge("mutex", thread, self.process_of[thread.owner.tid])
        elif thread.wait == "lock" and thread.shared:
            users = self.facts.lock_users.get(thread.tid, ())
            if thread.address is None:  # a System V semaphore, which is not in any process's memory
                users = (process.ppid, *(one.pid for one in self.children(process)))
            sharers = [self.by_pid[pid] for pid in users if pid in self.by_pid]
            yield from (Edge("semaphore", thread, one) for one in _without_pool_siblings(process, sharers))
        if thread.wait in ("read", "write", "poll"):
            for one in process.waited_on(thread):
                kind: EdgeKind = "socket" if one.is_socket else "pipe"
                yield from (
                    Edge(kind, thread, other, one)
                    for other in _without_pool_siblings(process, self.other_end(thread, one))
                )
        if (file := self.file_to_lock(process, thread)) and (holder := self.lock_holder(process, file)):
            yield Edge("file-lock", thread, holder, file)


def _without_pool_siblings(process: ProcessSample, others: list[ProcessSample]) -> list[ProcessSample]:
    """In a large pool, the way from one worker to the others leads through their parent."""
    if len(others) <= _MAX_EDGES_OF_A_WAIT:
        return others
    return [one for one in others if one.ppid != process.ppid] or others[:_MAX_EDGES_OF_A_WAIT]
