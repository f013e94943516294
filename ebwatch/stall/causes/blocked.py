"""A process that is stopped, or stuck in the kernel."""

from __future__ import annotations

import os
import re

from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.wording import doing, name

_FILE_SYSTEMS = {
    "fuse": "fuse|request_wait",
    "lustre": "ptlrpc|^ll_|osc_|ldlm",
    "nfs": "nfs|^rpc_",
    "gpfs": "^cxi",
    "ceph": "ceph",
}


def stopped(graph: WaitGraph, node: Node) -> Finding | None:
    process = node.process
    if process.state not in "Tt":
        return None
    by, advice = "a signal", f"Let it go on with `kill -CONT {process.pid}`."
    if process.state == "t":
        by, advice = "a debugger", "Detach the debugger."
    return Finding(Weight.SEEN, "stopped", f"{name(graph, process)} has been stopped by {by}.", (advice,))


def disk_wait(graph: WaitGraph, node: Node) -> Finding | None:
    process = node.process
    thread = next((one for one in process.threads if one.wait == "disk" and not graph.is_awake(one)), None)
    if thread is None:
        return None
    call = f", in {thread.call}" if thread.call else ""
    summary = f"{name(graph, process)} is stuck in the kernel (state D{call})."
    child = next(iter(graph.children(process)), None)
    if child is not None and re.search("clone|fork", thread.call):
        if child.threads and child.threads[0].wait not in ("sleep", "signal"):
            return None  # then the child's own wait is the cause
        summary += f" It waits for the child of its vfork to start a program, but {doing(graph, child)}."
        advice = f"End the child, pid {child.pid}."
    else:
        advice = "Check that file system's server, and `dmesg` on the node."
    evidence = (_mount_waited_on(graph, process, thread),)
    return Finding(Weight.SEEN, "disk-wait", summary, (advice,), evidence, threads=(thread,))


def _mount_waited_on(graph: WaitGraph, process: ProcessSample, thread: Thread) -> str:
    mounts = graph.facts.mounts

    def mount_of(path: str) -> str | None:
        return max((point for point in mounts if f"{path}/".startswith(f"{point.rstrip('/')}/")), key=len, default=None)

    for one in process.waited_on(thread):
        if one.is_file and (mount := mount_of(one.target)):
            return f"It waits on {one.target}, on {mount} ({mounts[mount]})."
    # A lookup has no descriptor yet, but the kernel function tells the kind of file system.
    kind = next((kind for kind, pattern in _FILE_SYSTEMS.items() if re.search(pattern, thread.call)), None)
    fitting = [point for point, mounted in mounts.items() if kind and mounted.startswith(kind) and mounted != "fusectl"]
    cwd = process.cwd or "/"
    in_use = [mount_of(os.path.join(cwd, word)) for word in (*process.argv[1:], "")]
    suspects = [point for point in in_use if point and point in fitting][:1] or fitting[:3]
    if suspects:
        described = " or ".join(f"{point} ({mounts[point]})" for point in suspects)
        return f"It waits for the mount {described}."
    if process.cwd and (mount := mount_of(process.cwd)):
        return f"The mount is not known. Its working directory is on {mount} ({mounts[mount]})."
    return "The mount is not known."
