"""Record what real agents send about real EasyBuild builds."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers_programs import Unmeasured, private_environment
from ebwatch.codec import to_json
from ebwatch.model import Snapshot
from ebwatch.remote.delta import patched
from ebwatch.remote.messages import AgentOptions
from tests.rig.easybuild import EasyBuild
from tests.rig.processes import OWNER_VARIABLE, kill_owned

SLEEPERS = 500
TESTS_PER_SECOND = 10
_SETTLING_SECONDS = 40
_PRINTING = f"""\
import time, unittest

class TestBusy(unittest.TestCase):
    pass

for number in range(10000):
    setattr(TestBusy, f"test_case_{{number:05}}", lambda self: time.sleep(1 / {TESTS_PER_SECOND}))
open("ready", "w").close()
unittest.main()
"""
_SILENT = """\
import os, subprocess, time, unittest

class TestIdle(unittest.TestCase):
    def test_waits(self):
        children = [subprocess.Popen(["sleep", "600"]) for _ in range(int(os.environ["SLEEPERS"]))]
        open("ready", "w").close()
        time.sleep(600)

unittest.main()
"""


class Message(NamedTuple):
    time: float
    line: str
    snapshot: Snapshot | None  # all that the receiver knows after it


class Recording:
    """One agent's lines. From `steady` on, the node is in the state that is wanted."""

    def __init__(self, root: Path, target: Path, states: tuple[str, ...], processes: int, stall_after: str) -> None:
        self.messages: list[Message] = []
        self.steady: int | None = None
        self._states, self._processes = states, processes
        command, pipe = [sys.executable, "-m", "ebwatch", "agent"], subprocess.PIPE
        self._agent = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=private_environment(root))
        # The target is named so that other builds on the machine do not count.
        options = AgentOptions((str(target),), settings=json.dumps({"stall_after": stall_after}))
        print(to_json(options), file=self._agent.stdin, flush=True)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._agent.kill()
        self._agent.wait()
        self._reader.join()

    def bytes_per_second(self) -> float:
        """Without the first snapshot, which is sent once."""
        first, *later = self.messages[self.steady :]
        return sum(len(message.line.encode()) for message in later) / (later[-1].time - first.time)

    def is_as_wanted(self, snapshot: Snapshot | None) -> bool:
        if snapshot is None or snapshot.is_loading or len(snapshot.builds) != bool(self._states):
            return False
        return all(one.state in self._states and len(one.processes) >= self._processes for one in snapshot.builds)

    def _read(self) -> None:
        snapshot = None
        for line in self._agent.stdout or ():
            if line.endswith("}\n"):
                if "snapshot" in (message := json.loads(line)):
                    snapshot = patched(Snapshot, snapshot, message["snapshot"])
                self.messages.append(Message(time.monotonic(), line, snapshot))
                if self.steady is None and self.is_as_wanted(snapshot):
                    self.steady = len(self.messages) - 1


class Recordings(NamedTuple):
    printing: Recording
    no_build: Recording
    silent: Recording
    stalled: Recording
    crowded: Recording


def record(root: Path, seconds: float) -> Recordings:
    owner, easybuild = uuid.uuid4().hex, EasyBuild(root)
    with contextlib.ExitStack() as stack:
        stack.callback(kill_owned, owner)
        printing, silent, crowded = builds = [
            easybuild.start(
                "5", "python -u test_it.py -v", {"test_it.py": suite}, env={OWNER_VARIABLE: owner, "SLEEPERS": sleepers}
            )
            for suite, sleepers in ((_PRINTING, 0), (_SILENT, 0), (_SILENT, SLEEPERS))
        ]
        for build in builds:
            build.wait_for_file("ready")

        def watch(target: Path, states: tuple[str, ...], processes: int = 1, stall_after: str = "15m") -> Recording:
            return stack.enter_context(contextlib.closing(Recording(root, target, states, processes, stall_after)))

        recordings = Recordings(
            printing=watch(printing.directory, ("running",)),
            no_build=watch(root / "nothing" / "eb-*", ()),
            silent=watch(silent.directory, ("running", "quiet")),
            stalled=watch(silent.directory, ("stalled",), stall_after="3s"),
            crowded=watch(crowded.directory, ("running", "quiet"), SLEEPERS),
        )
        deadline = time.monotonic() + _SETTLING_SECONDS
        while any(one.steady is None for one in recordings) and time.monotonic() < deadline:
            time.sleep(0.2)
        time.sleep(seconds)
    for name, one in recordings._asdict().items():
        if one.steady is None or one.steady == len(one.messages) - 1 or not one.is_as_wanted(one.messages[-1].snapshot):
            raise Unmeasured(f"the {name} node was not as wanted: {[last.line[:500] for last in one.messages[-2:]]}")
    return recordings
