"""CPU time of one sample of 1,000 processes, beside psutil's for the same fields: `python -m benchmarks.sampling`."""

from __future__ import annotations

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import psutil

from ebwatch.system import procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import ProcessTree

_FIELDS = ["pid", "ppid", "status", "cpu_times", "memory_info", "num_threads", "cmdline"]
_PROCESSES, _ROUNDS, _TARGET = 1000, 15, 0.3


@contextlib.contextmanager
def sleepers(number: int) -> Iterator[None]:
    """They wait on a pipe, so they end even if this process is killed."""
    reading, writing = os.pipe()
    children = []
    try:
        for _ in range(number):
            children.append(subprocess.Popen(["cat"], stdin=reading, stdout=subprocess.DEVNULL))
        time.sleep(1.5)  # the command line of a younger process is read each time
        yield
    finally:
        os.close(reading)
        os.close(writing)
        for child in children:
            child.wait()


def milliseconds(*tasks: Callable[[], object]) -> list[float]:
    """The median of each. They take turns, so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(_ROUNDS):
        for task, taken in zip(tasks, times):
            began = time.process_time()
            task()
            taken.append(1000 * (time.process_time() - began))
    return [statistics.median(taken) for taken in times]


def main() -> int:
    root = procfs.stat(os.getpid())
    assert root is not None
    table, tree = ProcessTable(), ProcessTree(root)

    def sample(tree: ProcessTree = tree, table: ProcessTable = table) -> None:
        table.refresh()
        assert len(tree.sample(table)) > _PROCESSES

    with sleepers(_PROCESSES // 2):
        idle, listing = milliseconds(table.refresh, psutil.pids)
        with sleepers(_PROCESSES // 2):
            peers = psutil.Process().children()
            ours, first, theirs = milliseconds(
                sample,
                lambda: sample(ProcessTree(root), ProcessTable()),
                lambda: [one.as_dict(_FIELDS) for one in peers],
            )
    met = ours <= _TARGET * theirs
    print("| Task | ebwatch | psutil | Ratio | Target |\n|---|---|---|---|---|")
    for task, mine, peer, target in (
        (f"One sample of {_PROCESSES:,} processes", ours, theirs, f"{_TARGET}: {'ok' if met else 'missed'}"),
        ("The first sample of them", first, theirs, "none"),
        (f"Looking for new processes among {_PROCESSES // 2}", idle, listing, "none"),
    ):
        print(f"| {task} | {mine:.2f} ms | {peer:.2f} ms | {mine / peer:.2f} | {target} |")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
