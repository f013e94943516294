"""Python's frames from py-spy, which does not stop the process, and their place among the native ones."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from typing import NamedTuple

from ebwatch.base.sanitize import safe
from ebwatch.model import Frame
from ebwatch.system import procfs
from ebwatch.system.native import capture
from ebwatch.system.native.copies import ARCHITECTURES, MACHINE
from ebwatch.system.native.programs import output_as

_MAX_FRAMES = 200
_CHILD_STARTS = ("spawn_main", "_launch", "_serve_one")  # of the three start methods
_TORCH_SPAWN = "/torch/multiprocessing/spawn.py"


class PythonThread(NamedTuple):
    """One thread of py-spy's dump."""

    pthread: int
    tid: int | None  # py-spy knows it from Python 3.11 on
    frames: tuple[Frame, ...]


def find_py_spy() -> str | None:
    """pipx and uv install it beside ebwatch, and not on PATH."""
    places = [sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0]), os.environ.get("PATH", "")]
    return shutil.which("py-spy", path=os.pathsep.join(filter(None, places)))


def is_python(pid: int) -> bool:
    """Also a program that embeds it, or that has changed its title."""
    names = (os.path.basename(mapping.path) for mapping in capture.code_mappings(pid, pid))
    return any(name.startswith(("python", "libpython", "platform-python")) for name in names)


def dump(pid: int, deadline: float) -> list[PythonThread]:
    """Nothing if it is no Python, or py-spy may not read it."""
    py_spy = find_py_spy()
    if py_spy is None:
        return []
    try:
        command = [py_spy, "dump", "--nonblocking", "--json", "--pid", str(pid)]
        return [
            PythonThread(
                thread["thread_id"],
                thread["os_thread_id"],
                tuple(
                    Frame(safe(one["name"], 200).rpartition(".")[2], safe(one["filename"], 300), one["line"])
                    for one in thread["frames"][:_MAX_FRAMES]
                ),
            )
            for thread in json.loads(output_as(capture.other_owner(pid), command, deadline))
        ]
    except (ProcessLookupError, ValueError, KeyError, TypeError):
        return []


def rank_argument(pid: int, frames: Sequence[Frame], deadline: float) -> int | None:
    """A rank that `multiprocessing` has started has its number in no variable. No other argument is kept."""
    py_spy = find_py_spy()
    if py_spy is None or not any(frame.function in _CHILD_STARTS for frame in frames):
        return None
    try:
        command = [py_spy, "dump", "--nonblocking", "--json", "--locals", "--pid", str(pid)]
        threads = json.loads(output_as(capture.other_owner(pid), command, deadline))
        numbers = (
            int(one["repr"])
            for thread in threads
            for frame in reversed(thread["frames"])
            for one in frame["locals"] or ()
            if one["arg"] and one["name"] == ("i" if frame["filename"].endswith(_TORCH_SPAWN) else "rank")
        )
        return next(numbers, None)
    except (ProcessLookupError, ValueError, KeyError, TypeError):
        return None


def frames_by_tid(pid: int, deadline: float) -> dict[int, tuple[Frame, ...]]:
    """A thread whose id cannot be found out gets a negative one."""
    threads = dump(pid, deadline) if is_python(pid) else []
    if not threads:
        return {}
    tids = {procfs.own_tid(pid, tid): tid for tid in procfs.numbered_entries(f"/proc/{pid}/task")}
    found: dict[int, tuple[Frame, ...]] = {}
    for number, thread in enumerate(threads, 1):
        tid = tids.get(_tid_of_pthread(pid, thread.pthread)) or tids.get(thread.tid or 0)
        if thread.frames:
            found[tid if tid and tid not in found else -number] = thread.frames
    return found


def _tid_of_pthread(pid: int, pthread: int) -> int:
    if MACHINE not in ARCHITECTURES:
        return 0
    return int.from_bytes(capture.read_memory(pid, pthread + ARCHITECTURES[MACHINE].pthread_tid_offset, 4), "little")


def merge(native: Sequence[Frame], python: Sequence[Frame]) -> tuple[Frame, ...]:
    """The native calls that the innermost Python function made, and then Python's frames for the interpreter's."""
    if not python:
        return tuple(native)
    called = itertools.takewhile(lambda frame: "PyEval_EvalFrame" not in frame.function, native)
    return (*called, *python)
