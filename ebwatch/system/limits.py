"""A process's resource limits beside what it uses. prlimit(2) would need the same group; /proc does not."""

from __future__ import annotations

from ebwatch.model import Limit
from ebwatch.system import processes, procfs

_NAMES = {
    "Max open files": "nofile",
    "Max processes": "nproc",
    "Max locked memory": "memlock",
    "Max stack size": "stack",
    "Max core file size": "core",
    "Max address space": "as",
    "Max data size": "data",
    "Max file size": "fsize",
    "Max cpu time": "cpu",
}
_STATUS_FIELDS = {"memlock": "VmLck", "stack": "VmStk", "as": "VmSize", "data": "VmData"}
_NAME_WIDTH = 26


def read_limits(pid: int, threads_of_user: int | None) -> dict[str, Limit]:
    status = procfs.counters(f"/proc/{pid}/status")
    used: dict[str, int | None] = {name: status[key] * 1024 for name, key in _STATUS_FIELDS.items() if key in status}
    used["nofile"] = processes.open_file_count(pid) or None
    used["nproc"] = threads_of_user
    lines = procfs.read_text(f"/proc/{pid}/limits").splitlines()
    rows = {line[:_NAME_WIDTH].strip(): line[_NAME_WIDTH:].split() for line in lines}
    limits = {}
    for label, name in _NAMES.items():
        if len(rows.get(label, ())) >= 2:
            soft, hard = map(_value, rows[label][:2])
            limits[name] = Limit(soft, hard, used.get(name))
    return limits


def _value(text: str) -> int | str:
    return int(text) if text.isdigit() else "unlimited"
