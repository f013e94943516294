"""A read of smaps keeps a killed process's pages in use, and the kernel then kills a second process."""

import subprocess
import sys

import pytest

from ebwatch.system import procfs
from ebwatch.system.memory_use import memory_in_use
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import ProcessTree
from tests.rig.cgroups import memory_cgroup

MIB = 1 << 20
FOUR_SHARE_100_MIB = """
import os, sys
heap = b"x" * (100 << 20)
if not any(os.fork() == 0 for _ in range(3)):
    print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(("limit", "visits_pages"), [(256 * MIB, False), (2048 * MIB, True)])
def test_pages_are_visited_only_far_from_the_limit(process_owner, monkeypatch, limit, visits_pages):
    paths, read = [], procfs.read

    def noting_read(path, *arguments):
        paths.append(path)
        return read(path, *arguments)

    with memory_cgroup(limit) as prefix:
        command = [*prefix, sys.executable, "-c", FOUR_SHARE_100_MIB]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
            parent.stdout.readline()
            table = ProcessTable()
            table.refresh()
            processes = ProcessTree(procfs.stat(parent.pid)).sample(table)
            monkeypatch.setattr(procfs, "read", noting_read)
            used = memory_in_use(processes)

    assert len(processes) == 4
    assert any("smaps" in path for path in paths) == visits_pages
    assert 100 * MIB < used < 130 * MIB
