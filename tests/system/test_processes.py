import mmap
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ebwatch.follow.eb_memory.reader import EbMemoryReader
from ebwatch.parsers.session import Command
from ebwatch.system import page_checksums, procfs, scheduler, syscalls
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import ProcessTree
from tests.rig import unavailable, wait_for
from tests.rig.watching import wait_until_older

HEADERS = {
    "x86_64": "/usr/x86_64-linux-gnu/include/asm/unistd_64.h",
    "aarch64": "/usr/aarch64-linux-gnu/include/asm-generic/unistd.h",
    "ppc64le": "/usr/powerpc64le-linux-gnu/include/asm/unistd_64.h",
}


@pytest.fixture
def reader(process_owner):
    """It collects a pipe's output as EasyBuild 5 does."""
    process = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.buffer.read()"], stdin=subprocess.PIPE)
    wait_for(
        lambda: (call := syscalls.current(process.pid, process.pid)) and call.name == "read" and not call.arguments[0]
    )
    yield process
    process.communicate()


@pytest.mark.parametrize("machine", HEADERS)
def test_system_call_numbers_are_the_kernels(machine):
    if not Path(HEADERS[machine]).exists():
        unavailable("Debian's linux-libc-dev-*-cross packages are not installed")
    defined = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", Path(HEADERS[machine]).read_text()))
    defined["select"] = defined.get("_newselect", defined.get("select"))
    assert {name: int(defined[name]) for name in syscalls.NAMES[machine].values()} == {
        name: number for number, name in syscalls.NAMES[machine].items()
    }
    line = f"{defined['read']} 0x7 0x1000 0x2000 0x0 0x0 0x0 0xff00 0xee00".encode()
    assert syscalls.parse(line, machine) == ("read", (7, 0x1000, 0x2000, 0, 0, 0), 0xFF00)


def test_only_what_is_new_is_read_from_memory(reader):
    withheld = EbMemoryReader(procfs.stat(reader.pid), Command("x", output_file="out.txt"))
    os.write(reader.stdin.fileno(), b"old and new")
    wait_for(lambda: withheld.read(len(b"old and ")) == (b"new", True))


def test_a_reused_pid_is_not_taken_for_the_build(reader):
    earlier = procfs.stat(reader.pid)._replace(start_ticks=1)
    table, tree = ProcessTable(), ProcessTree(earlier)
    table.refresh()
    assert (tree.sample(table), tree.root_alive) == ([], False)
    assert EbMemoryReader(earlier, Command("x", output_file="out.txt")).read(0) is None


def refuse(*arguments):
    raise OSError("that CPU is outside the cpuset")


@pytest.mark.parametrize("may_visit_the_cpu", [True, False])
def test_the_scheduler_tells_how_long_a_thread_has_slept(reader, tmp_path, monkeypatch, may_visit_the_cpu):
    if not scheduler.is_available():
        unavailable("this kernel has no /proc/PID/sched")
    if not may_visit_the_cpu:
        monkeypatch.setattr(os, "sched_setaffinity", refuse)
    (tmp_path / "asleep").touch()
    wait_until_older(tmp_path / "asleep", 2)
    asleep = wait_for(lambda: (age := scheduler.SchedulerClock().asleep_for(reader.pid, reader.pid)) > 1.5 and age)
    assert asleep <= procfs.uptime() - procfs.stat(reader.pid).start_ticks / procfs.TICKS_PER_SECOND


def test_a_table_is_made_anew_only_when_processes_come_or_go(monkeypatch):
    table, names = ProcessTable(), ["self", str(os.getpid())]
    monkeypatch.setattr(procfs, "entries", lambda _: list(names))
    table.refresh()
    known = table.known
    table.refresh()
    assert table.known is known
    names[1] = str(os.getppid())
    table.refresh()
    assert list(table.known) == [os.getppid()]


def test_a_change_is_seen_in_a_mapped_file_whose_name_looks_like_two_lines(tmp_path):
    path = tmp_path / "shared\fdata"
    path.write_bytes(bytes(mmap.PAGESIZE))
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        page_sums = []
        for value in (1, 2):
            memory[0] = value
            page_sums.append(page_checksums.checksums(os.getpid(), shared=True, most_bytes=1 << 30))
    assert page_checksums.changed_pages(*page_sums) >= 1
