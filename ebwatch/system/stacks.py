"""Stacks of running processes: Python's through py-spy, which does not stop them, and native ones through gdb."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence

from ebwatch.base.sanitize import safe
from ebwatch.model import Frame

Frames = tuple[Frame, ...]
_MAX_FRAMES = 100
_GDB_FRAME = re.compile(r"#\d+ +(?:0x[0-9a-f]+ in )?(.{1,300}?) \(.*?\)(?: (?:at|from) (\S+?)(?::(\d+))?)?$")


def find_py_spy() -> str | None:
    """pipx and uv install it beside ebwatch, and not on PATH."""
    places = [sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0]), os.environ.get("PATH", "")]
    return shutil.which("py-spy", path=os.pathsep.join(filter(None, places)))


def _run(command: Sequence[str], deadline: float) -> str:
    try:
        timeout = max(0.1, deadline - time.monotonic())
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout).stdout.decode(
            "utf-8", "replace"
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""


def python_stacks(pid: int, deadline: float) -> list[Frames]:
    """One for each thread; none if it is no Python, or py-spy may not read it."""
    py_spy = find_py_spy()
    output = _run([py_spy, "dump", "--nonblocking", "--json", "--pid", str(pid)], deadline) if py_spy else ""
    try:
        return [
            tuple(
                Frame(safe(one["name"], 200).rpartition(".")[2], safe(one["filename"], 300), one["line"])
                for one in thread["frames"][:_MAX_FRAMES]
            )
            for thread in json.loads(output)
        ]
    except (ValueError, KeyError, TypeError):
        return []


def native_stacks(pid: int, deadline: float) -> list[Frames]:
    """This stops the process while gdb is attached. Arguments are left out, since they can hold secrets."""
    settings = ("set debuginfod enabled off", "set auto-load off", "set print frame-arguments none", "set width 0")
    command = ["gdb", "-nx", "-batch", *(word for setting in settings for word in ("-iex", setting))]
    output = _run([*command, "-p", str(pid), "-ex", f"thread apply all bt {_MAX_FRAMES}"], deadline)
    threads = (map(_GDB_FRAME.match, section.splitlines()) for section in output.split("\nThread ")[1:])
    return [
        tuple(Frame(safe(one[1]), one[2] and safe(one[2]), int(one[3]) if one[3] else None) for one in frames if one)
        for frames in threads
    ]
