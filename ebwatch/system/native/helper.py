"""The helper process. It reads copies of stacks on stdin, and prints a line of JSON for each thread."""

from __future__ import annotations

import json
import os
import pickle
import resource
import signal
import sys
import time

from ebwatch.system.native import libdw
from ebwatch.system.native.code import AddressSpace, CodeFiles
from ebwatch.system.native.unwind import Unwinder


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    seconds, owner, processes = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_REAL, seconds + 1)  # ends the helper even if ebwatch has gone
    lines_until = time.monotonic() + seconds / 2  # when time gets short, the names matter more
    libdw.load()
    # Only now, because that user may have no right to read this Python.
    if owner is not None:
        os.setgroups(owner.groups)
        os.setgid(owner.gid)
        os.setuid(owner.uid)
    print("ready", flush=True)
    files: CodeFiles = {}
    for process in processes:
        space = AddressSpace(process.living_tid, process.mappings, files)
        for copies in process.threads.values():
            samples = [
                [
                    symbol
                    for address in Unwinder(space, copy).addresses()
                    for symbol in space.symbols(address, time.monotonic() < lines_until)
                ]
                for copy in copies
            ]
            print(json.dumps(samples), flush=True)
