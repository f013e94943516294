"""The helper process. It reads copies of stacks on stdin, and prints a line of JSON for each process."""

from __future__ import annotations

import json
import os
import pickle
import resource
import signal
import sys

from ebwatch.system.native import libdw
from ebwatch.system.native.code import AddressSpace, CodeFile
from ebwatch.system.native.unwind import Unwinder


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    seconds, owner, processes = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_REAL, seconds)  # ends the helper even if ebwatch has gone
    libdw.load()
    # Only now, because that user may have no right to read this Python.
    if owner is not None:
        os.setgroups(owner.groups)
        os.setgid(owner.gid)
        os.setuid(owner.uid)
    print("ready", flush=True)
    files: dict[tuple[str, str], CodeFile | None] = {}
    for process in processes:
        # A thread's id leads to the files even if the main thread has ended.
        space = AddressSpace(next(iter(process.threads)), process.mappings, files)
        threads = [
            (tid, [list(map(space.symbol, Unwinder(space, copy).addresses())) for copy in copies])
            for tid, copies in process.threads.items()
        ]
        print(json.dumps(threads), flush=True)
