"""A process that is stopped, or blocked on something with a name: a disk, a file lock, a pipe or a person."""

from __future__ import annotations

import os
import re

from ebwatch.base.sanitize import shorten
from ebwatch.model import Diagnosis
from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.causes.process_graph import ProcessGraph, doing

_QUESTION = re.compile(
    r"\?|\[[yY]\w*/[nN]\w*|\([yY]\w*/[nN]\w*|\b(?:[Ee]nter|[Pp]ress|[Cc]hoose|[Ss]elect|[Pp]assword)\b"
)
_PROMPT_END = re.compile(r"[?:>\])] *$")
_FILE_SYSTEMS = {
    "fuse": "fuse|request_wait",
    "lustre": "ptlrpc|^ll_|osc_|ldlm",
    "nfs": "nfs|^rpc_",
    "gpfs": "^cxi",
    "ceph": "ceph",
}
_ANSWER_ADVICE = "Give the answer in advance: pass the tool's non-interactive option, or answer it in the easyblock."


def stopped(graph: ProcessGraph) -> Diagnosis | None:
    for process in graph.steady:
        if process.state in "Tt":
            by = "a debugger" if process.state == "t" else "a signal"
            advice = (
                "Detach the debugger." if process.state == "t" else f"Let it go on with `kill -CONT {process.pid}`."
            )
            return Diagnosis("stopped", process.pid, f"{process.name} has been stopped by {by}.", (), (advice,))
    return None


def disk_wait(graph: ProcessGraph) -> Diagnosis | None:
    for process, thread in graph.waiting("disk"):
        summary = f"{process.name} is stuck in the kernel (state D{f', in {thread.call}' if thread.call else ''})."
        child = next((one for one in graph.children(process) if one.state != "Z"), None)
        if child is not None and re.search("clone|fork", thread.call):
            if child.threads and child.threads[0].wait not in ("sleep", "signal"):
                continue  # then the child's own wait is the cause
            summary += f" It waits for the child of its vfork to start a program, but {doing(child)}."
            advice = f"End the child, pid {child.pid}."
        else:
            advice = "Check that file system's server, and `dmesg` on the node."
        return Diagnosis("disk-wait", process.pid, summary, (_mount_waited_on(graph, process, thread),), (advice,))
    return None


def _mount_waited_on(graph: ProcessGraph, process: ProcessSample, thread: Thread) -> str:
    mounts = graph.facts.mounts

    def mount_of(path: str) -> str | None:
        return max((point for point in mounts if f"{path}/".startswith(f"{point.rstrip('/')}/")), key=len, default=None)

    for one in process.waited_on(thread):
        if one.is_file and (mount := mount_of(one.target)):
            return f"It waits on {one.target}, on {mount} ({mounts[mount]})."
    # A lookup has no descriptor yet, but the kernel function tells the kind of file system.
    kind = next((kind for kind, pattern in _FILE_SYSTEMS.items() if re.search(pattern, thread.call)), None)
    fitting = [point for point, mounted in mounts.items() if kind and mounted.startswith(kind) and mounted != "fusectl"]
    paths = (os.path.join(process.cwd or "/", word) for word in (*process.argv[1:], ""))
    named = [point for point in map(mount_of, paths) if point in fitting][:1] or fitting[:3]
    if named:
        return f"It waits for the mount {' or '.join(f'{point} ({mounts[point]})' for point in named if point)}."
    mount = mount_of(process.cwd or "")
    return (
        f"The mount is not known. Its working directory is on {mount} ({mounts[mount]})."
        if mount
        else "The mount is not known."
    )


def file_lock(graph: ProcessGraph) -> Diagnosis | None:
    advice = ("End the holder if it is stale, or give this build a cache or lock directory of its own.",)
    locks = graph.facts.locks
    for process, thread in graph.waiting("file-lock", lasting=False):
        awaited = {lock.inode for lock in locks if lock.waiting}
        files = process.waited_on(thread) or [one for one in process.descriptors if one.inode in awaited]
        path = files[0].target if files else "a file"
        held = next((lock for lock in locks if files and lock.inode == files[0].inode and not lock.waiting), None)
        kind = f"the {held.kind} lock" if held else "a lock"
        holder = (
            _holder(graph, process, path, held.pid)
            if held
            else "No process on this node holds it, so the holder may be on another."
        )
        return Diagnosis("file-lock", process.pid, f"{process.name} waits for {kind} on {path}. {holder}", (), advice)
    if graph.facts.activity != "polling":
        return None
    for process in graph.steady:
        if not any(map(graph.is_awake, process.threads)):
            continue
        family = {process.pid, *(one.pid for one in graph.ancestors(process))}
        for one in process.descriptors:
            held = next((lock for lock in locks if one.is_file and lock.inode == one.inode and not lock.waiting), None)
            holder_process = graph.by_pid.get(held.pid or 0) if held else None
            if held and holder_process and holder_process.pid not in family:
                summary = f"{process.name} keeps waking up with {one.target} open, which is locked."
                return Diagnosis(
                    "file-lock", process.pid, f"{summary} {_holder(graph, process, one.target, held.pid)}", (), advice
                )
    return None


def _holder(graph: ProcessGraph, waiter: ProcessSample, path: str, pid: int | None) -> str:
    # The process that took a flock can be gone, while one that inherited the file keeps it.
    sharing = (
        one for one in graph.by_pid.values() if one is not waiter and any(fd.target == path for fd in one.descriptors)
    )
    holder = graph.by_pid.get(pid or 0) or next(sharing, None)
    if holder is waiter:
        return f"It holds that lock itself (pid {waiter.pid}), through another descriptor."
    if holder is not None:
        return f"The holder: {doing(holder)}."
    return f"It is held by pid {pid}." if pid else "Its holder is not known."


def full_pipe(graph: ProcessGraph) -> Diagnosis | None:
    for process, thread in graph.waiting("write"):
        pipes = [(one, graph.other_end(one)) for one in process.waited_on(thread) if one.is_pipe or one.is_terminal]
        # Without the system call, any of its pipes may be the one, but not one that eb is draining.
        pipes.sort(key=lambda pair: any(map(graph.is_eb, pair[1])))
        for pipe, readers in pipes[:1]:
            kind = "pipe" if pipe.is_pipe else "terminal"
            others = [one for one in readers if one is not process] or readers
            who = (
                f"Its other end is held by {', '.join(one.name for one in others[:3])}."
                if others
                else "Its reader cannot be seen."
            )
            summary = f"{process.name} is blocked writing to a full {kind} that nobody reads. {who}"
            advice = "Make the reader drain it before waiting, as `communicate()` does, or send that output to a file."
            return Diagnosis(
                "pipe",
                process.pid,
                summary,
                (
                    f"It writes to {pipe.target} on descriptor {pipe.fd}.",
                    *(f"Instead of reading it, {doing(one)}." for one in others[:1]),
                ),
                (advice,),
            )
    return None


def empty_pipe(graph: ProcessGraph) -> Diagnosis | None:
    for process, _ in graph.waiting("fifo"):
        summary = f"{process.name} waits to open a FIFO whose other end nobody has opened."
        return Diagnosis(
            "pipe", process.pid, summary, (), ("Find out why the process for the other end did not start.",)
        )
    feeders: dict[int, set[int]] = {}  # of each process that does nothing but read a pipe
    for process, thread in graph.waiting("read"):
        pipes = [one for one in process.waited_on(thread) if one.is_pipe]
        if len(process.threads) == 1 and len(pipes) == 1:
            feeders[process.pid] = {one.pid for one in graph.other_end(pipes[0])}
            if feeders[process.pid] == {process.pid}:
                summary = f"{process.name} waits to read {pipes[0].target}, whose other end only it holds itself."
                advice = "Close the unused end of the pipe after the fork."
                return Diagnosis("pipe", process.pid, summary, (), (advice,))
    for pid, writers in feeders.items():
        for other in writers - {pid}:
            if pid in feeders.get(other, ()) and writers | feeders[other] == {pid, other}:
                names = f"{graph.by_pid[pid].name} and {graph.by_pid[other].name}"
                summary = f"{names} each wait to read a pipe that only the other can write to."
                advice = "Flush or close the pipe to the child before reading its answer, as `communicate()` does."
                return Diagnosis("pipe", pid, summary, (), (advice,))
    return None


def _prompt(graph: ProcessGraph) -> str | None:
    facts = graph.facts
    last = facts.last_lines[-1].strip() if facts.last_lines else ""
    return (
        last[-160:]
        if _QUESTION.search(last[-160:]) or (facts.unfinished_line and _PROMPT_END.search(last[-160:]))
        else None
    )


def _asks(graph: ProcessGraph, process: ProcessSample, how: str) -> Diagnosis:
    prompt, lines = _prompt(graph), graph.facts.last_lines
    quoted = ""
    if prompt:
        quoted = f' The prompt is "{prompt}".'
    elif lines:
        quoted = f' The last line is "{shorten(lines[-1], 160)}".'
    return Diagnosis("input", process.pid, f"{process.name} {how}.{quoted}", (), (_ANSWER_ADVICE,))


def terminal_input(graph: ProcessGraph) -> Diagnosis | None:
    """A background process that reads the terminal is stopped for it."""
    for process, thread in graph.waiting("read", "poll", "stopped"):
        for one in process.waited_on(thread):
            if one.is_terminal and one.target != "/dev/ptmx" and (thread.wait != "poll" or len(thread.fds) == 1):
                return _asks(graph, process, f"waits for an answer on the terminal {one.target}")
    return None


def standard_input(graph: ProcessGraph) -> Diagnosis | None:
    for process, thread in graph.waiting("read", "poll", lasting=graph.facts.activity == "idle"):
        stdin = next((one for one in process.waited_on(thread) if one.fd == 0), None)
        if stdin is None or (thread.wait == "poll" and len(thread.fds) > 1):
            continue
        # The end of a pipeline reads its input too, but nobody is asking it anything.
        feeders = graph.other_end(stdin) if stdin.is_pipe else []
        ancestors = [one for one in feeders if one in graph.ancestors(process)]
        forgotten = any(graph.is_eb(one) or (one.threads and one.threads[0].wait == "child") for one in ancestors)
        if forgotten or _prompt(graph):
            return _asks(graph, process, "waits for an answer on its standard input")
    return None


def repeated_question(graph: ProcessGraph) -> Diagnosis | None:
    """EasyBuild gives commands no input, so a program that insists on an answer asks for ever."""
    lines, prompt = graph.facts.last_lines, _prompt(graph)
    question = next((line for line in reversed(lines[-3:]) if _QUESTION.search(line[-160:])), prompt)
    if not question or graph.facts.activity == "idle" or not graph.steady:
        return None
    stem = re.sub(r"\d+", "#", question.strip()[-160:])[-12:]
    if re.sub(r"\d+", "#", "\n".join(lines[-20:])).count(stem) < 3 or re.search(r"retry|waiting", question, re.I):
        return None
    process = next((one for one in graph.steady if any(map(graph.is_awake, one.threads))), graph.steady[0])
    summary = f'{process.name} asks the same question again and again: "{question.strip()[-160:]}".'
    return Diagnosis("input", process.pid, summary, (), (_ANSWER_ADVICE,))
