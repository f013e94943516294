"""The headless command and the dashboard, in real time, on one real EasyBuild 5 build."""

import contextlib
import math
import time
from collections import Counter

from benchmarks.soak_gauge import Gauge
from tests.rig import wait_for
from tests.rig.command import Ebwatch
from tests.rig.easybuild import EasyBuild
from tests.rig.processes import read_text
from tests.rig.terminal import Terminals
from tests.rig.webhook import Webhook

TESTS_PER_SUITE = 100
TEST_SECONDS = 0.1
STALL_AFTER = 6
STALL_SECONDS = 15
SUITES_PER_STALL = 3

_RUN_TEST = """\
import glob, os, subprocess, sys
from datetime import datetime

suites = sorted(name[:-3] for name in glob.glob("test_*.py"))
print("Selected tests: " + ", ".join(suites), flush=True)
for suite in suites:
    if os.path.exists({stop!r}):
        break
    command = [sys.executable, suite + ".py", "-v"]
    print("Running %s ... [%s]" % (suite, datetime.now()))
    print("Executing %s ... [%s]" % (command, datetime.now()), flush=True)
    subprocess.check_call(command)
"""

_SUITE = """\
import time, unittest

class TestPart(unittest.TestCase):
    pass

for number, seconds in enumerate({durations!r}):
    setattr(TestPart, "test_operator_{index}_%03d" % number, lambda self, seconds=seconds: time.sleep(seconds))
unittest.main()
"""


def build_files(seconds, stop):
    """More suites than fit into the time: the runner ends once `stop` exists."""
    files = {"test/run_test.py": _RUN_TEST.format(stop=str(stop))}
    for index in range(math.ceil(seconds / (TESTS_PER_SUITE * TEST_SECONDS)) + 3):
        durations = [TEST_SECONDS] * TESTS_PER_SUITE
        if index % SUITES_PER_STALL == 0:
            durations[TESTS_PER_SUITE // 2] = STALL_SECONDS
        files[f"test/test_part_{index:05}.py"] = _SUITE.format(durations=durations, index=index)
    return files


def run(root, seconds):
    """Return what was wrong."""
    stop, pid_file, ebwatch = root / "stop", root / "dashboard.pid", Ebwatch(root)
    with contextlib.closing(Webhook()) as webhook, contextlib.closing(Terminals(root)) as terminals:
        build = EasyBuild(root).start("5", "cd test && python run_test.py --verbose", build_files(seconds, stop))
        build.wait_for_step("test")
        options = [build.directory, "--stall-after", f"{STALL_AFTER}s"]
        headless = ebwatch.start(*options, "--headless", "--json", "--webhook", webhook.url)
        dashboard = terminals.start(ebwatch.argv(*options, prefix=["sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file]))
        headless.wait_for_event("started")
        dashboard.wait_for_text(build.name)
        gauges = [Gauge("headless", headless.pid), Gauge("dashboard", int(wait_for(lambda: read_text(pid_file))))]

        began, share_done = time.monotonic(), 0
        while share_done < 1:
            time.sleep(min(0.5, seconds / 100))
            if not (build.running and headless.running and dashboard.exit_status is None):
                return [f"a process ended early\n{build.describe()}\n{headless.describe()}\n{dashboard.screen()}"]
            share_done = (time.monotonic() - began) / seconds
            for gauge in gauges:
                gauge.sample(share_done)

        stop.touch()
        statuses = {"eb": build.wait(), "the headless ebwatch": headless.wait()}
        wait_for(lambda: "succeeded" in dashboard.screen().lower(), message=dashboard.screen)
        dashboard.keys("q")
        statuses["the dashboard"] = dashboard.wait()

    events = Counter(event["event"] for event in headless.events)
    delivered = Counter(request.json["event"] for request in webhook.requests)
    suites = read_text(build.installed_log).count(f"Ran {TESTS_PER_SUITE} tests")
    passed = headless.events[-1]["build"]["tests"]["passed"]
    print(f"{passed} tests passed\nevents: {dict(events)}\ndelivered: {dict(delivered)}")
    # A watcher that has stopped watching is flat too.
    comparisons = {
        "passed tests": (passed, suites * TESTS_PER_SUITE),
        "stalls": (events["stalled"], math.ceil(suites / SUITES_PER_STALL)),
        "recoveries": (events["recovered"], math.ceil(suites / SUITES_PER_STALL)),
        "endings delivered": (delivered["succeeded"], 1),
    }
    faults = [f"{seen} {what}, not {true}" for what, (seen, true) in comparisons.items() if seen != true]
    faults += [f"{name} exited with {status}" for name, status in statuses.items() if status]
    return [*(fault for gauge in gauges for fault in gauge.faults()), *faults]
