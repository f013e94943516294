"""The kernel's counts of what a process reads, and of how a thread uses its CPU."""

from __future__ import annotations

from ebwatch.system import procfs


def bytes_read(pid: int) -> int:
    return procfs.counters(f"/proc/{pid}/io").get("rchar", 0)


def seconds_queued(tid: int) -> float:
    """How long one of ebwatch's own threads has waited for a CPU in all."""
    schedule = (procfs.read(f"/proc/self/task/{tid}/schedstat") or b"").split()
    return int(schedule[1]) / 1e9 if len(schedule) > 1 else 0.0


def thread_totals(pid: int, tid: int) -> tuple[float, int, int, int, int] | None:
    """Its seconds of CPU, turns on a CPU, sleeps, reads and bytes read."""
    task = f"/proc/{pid}/task/{tid}"
    status, io = procfs.counters(f"{task}/status"), procfs.counters(f"{task}/io")
    schedule = (procfs.read(f"{task}/schedstat") or b"").split()
    sleeps = status.get("voluntary_ctxt_switches")
    if sleeps is None or not schedule or schedule[0] == b"0":
        return None
    turns = sleeps + status.get("nonvoluntary_ctxt_switches", 0)
    return int(schedule[0]) / 1e9, turns, sleeps, io.get("syscr", 0), io.get("rchar", 0)
