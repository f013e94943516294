"""Measurements with live processes: an idle EasyBuild build on a crowded node, many logs, and `status`."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from benchmarks.peers_logs import LINE, RATE
from benchmarks.peers_programs import Unmeasured, private_environment, start, status, wait_for
from tests.rig.easybuild import EasyBuild
from tests.rig.processes import OWNER_VARIABLE, kill_owned

BYSTANDERS = 500
LOGS = 50
_WAITING_SUITE = """\
import time, unittest

class TestIdle(unittest.TestCase):
    def test_waits(self):
        open("waiting", "w").close()
        time.sleep(600)

unittest.main()
"""


@contextlib.contextmanager
def _process(argv, **streams):
    with subprocess.Popen(argv, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def idle(program, root, seconds):
    root, owner = Path(tempfile.mkdtemp(dir=root)), uuid.uuid4().hex
    with contextlib.ExitStack() as stack:
        stack.callback(kill_owned, owner)
        files = {"test_idle.py": _WAITING_SUITE}
        build = EasyBuild(root).start("5", "python test_idle.py -v", files, env={OWNER_VARIABLE: owner})
        for _ in range(BYSTANDERS):
            stack.enter_context(_process(["sleep", "600"]))
        build.wait_for_file("waiting")
        # The build is named so that other builds on the node do not count.
        arguments, sign = ([build.directory], build.name) if program == "ebwatch" else ([], "Load average")
        session = stack.enter_context(start(program, root, *arguments))
        wait_for(session, sign)
        session.settle(5)
        figures = session.during("idle", lambda: time.sleep(seconds))
        if not build.running:
            raise Unmeasured("the build ended early")
        return figures


def many_logs(program, root, seconds):
    """Each log has a writer of its own, and together they grow as fast as the single log does."""
    root = Path(tempfile.mkdtemp(dir=root))
    paths = [root / f"live{number:02}.log" for number in range(LOGS)]
    lines = int(RATE * seconds)
    with contextlib.ExitStack() as stack:
        writers = []
        for path in paths:
            path.write_text(LINE.format(n="first") + "\n")
            with open(path, "ab") as file:
                writers.append(stack.enter_context(_process(["cat"], stdin=subprocess.PIPE, stdout=file, bufsize=0)))

        def write():
            began = time.monotonic()
            for n in range(lines):
                writers[n % LOGS].stdin.write(LINE.format(n=n).encode() + b"\n")
                time.sleep(max(0, began + (n + 1) / RATE - time.monotonic()))

        with start(program, root, *paths) as session:
            wait_for(session, "live" if program == "lnav" else "test_added_first")
            session.settle(5)
            figures = {**session.during("grow", write), "peak_mb": session.peak_rss_mb()}
        if program == "ebwatch":
            passed = [build["tests"]["passed"] for build in status(root, *paths, timeout=60)]
            if (len(passed), sum(passed)) != (LOGS, LOGS + lines):
                raise Unmeasured(f"counted {sum(passed)} tests in {len(passed)} builds")
        return figures


def start_up(program, root, starts):
    """`status` on a tiny finished log, or else a Python that does nothing."""
    log = root / "finished.log"
    log.write_text(LINE.format(n=1) + "\n\nRan 1 test in 0.001s\n\nOK\n")

    def once():
        began = time.perf_counter()
        if program == "ebwatch":
            status(root, log, timeout=30)
        else:
            subprocess.run([sys.executable, "-c", "pass"], env=private_environment(root), check=True)
        return 1000 * (time.perf_counter() - began)

    return {"wall_ms": statistics.median(once() for _ in range(starts))}
