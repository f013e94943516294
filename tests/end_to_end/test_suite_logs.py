"""PyTorch from 1.13 on runs suites side by side, each into a file of its own."""

import pytest

from tests.rig import wait_for
from tests.rig.users import without_ptrace
from tests.rig.watching import positions

RUN_TEST = r"""
import datetime, os, subprocess, sys
os.makedirs("test-reports")
names = sys.argv[1:]
def start(suite, name):
    print("Running %s 1/1 ... [%s]" % (suite, datetime.datetime.now()), flush=True)
    log = open("test-reports/" + name, "w")
    return subprocess.Popen([sys.executable, "-u", suite + ".py"], stdout=log, stderr=log)
start("test_done", "test_done_1.1_aaaaaaaa_toprint.log").wait()
final = "test-reports/test_done_1.1_0123456789abcdef_.log"
os.rename("test-reports/test_done_1.1_aaaaaaaa_toprint.log", final)
print("test_done 1/1 was successful, full logs can be found in artifacts with path " + final, flush=True)
for process in [start("test_talks", names[0]), start("nn/test_hangs", names[1])]:
    process.wait()
"""
FILES = {
    "test/run_test.py": RUN_TEST,
    "test/test_done.py": "for i in range(1000): print('test_done.py::T::test_%d PASSED [0.1s] [ 1%%]' % i)",
    "test/test_talks.py": "import time\nfor i in range(900):\n"
    "    print('test_talks.py::T::test_%d ' % i, end=''); time.sleep(0.3); print('SKIPPED [0.3s] [ 1%]')",
    "test/nn/test_hangs.py": "import threading\nprint('nn/test_hangs.py::T::test_stuck ', end='')\n"
    "open('../began', 'w').close(); threading.Event().wait()",
}
NAMES = {
    "1.13": "test_talks_ab_d1234 nn-test_hangs_ljyw51xi",
    "2.1": "test_talks_ab_d1234.log nn-test_hangs_8tc48b0_.log",
    "2.6": "test_talks_1.1_z1alwv3__toprint.log nn.test_hangs_1.1_8klq3btc_toprint.log",
}


@pytest.mark.parametrize(
    ("pytorch", "version", "ptrace"), [("1.13", "4", True), ("2.1", "5", True), ("2.6", "5", False)]
)
def test_a_hung_suite_stalls_while_another_prints(easybuild, ebwatch, tmp_path, pytorch, version, ptrace):
    build = easybuild.start(version=version, files=FILES, test=f"cd test && python run_test.py {NAMES[pytorch]}")
    build.wait_for_file("began")
    prefix = [] if ptrace else without_ptrace(build.pid, tmp_path)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "4s", prefix=prefix)
    stalled = watcher.wait_for_event("stalled")["build"]
    hung, talking = positions(stalled)
    assert hung == ("nn/test_hangs", "test_stuck", "suite-log", True)
    assert (talking[0], talking[2]) == ("test_talks", "suite-log")
    assert (stalled["tests"]["passed"], stalled["tests"]["partial"]) == (1000, not ptrace)
    assert stalled["silent_for"] >= 4
    assert stalled["output"] == ["nn/test_hangs.py::T::test_stuck "]


@pytest.mark.parametrize("run", ["1.13.1", "2.1.2", "2.6.0-pipe-logs", "2.6.0-timeout"])
def test_copies_taken_in_real_hangs(ebwatch, shared_logs, run):
    (build,) = ebwatch.status(shared_logs / f"tools/pytorch-{run}/mid_hang/main.log")
    assert ("test_ebw_hang", "test_b_hang", "suite-log", True) in positions(build)


def test_each_stuck_suite_has_its_own_diagnosis_and_alert(easybuild, ebwatch, webhook):
    later = "import os, time\nwhile not os.path.exists('../go'):\n"
    later += "    print('test_talks.py::T::test_%d PASSED' % time.time_ns())\n"
    later += "    time.sleep(0.3)\nprint('test_talks.py::T::test_piped ', end=''); os.read(os.pipe()[0], 1)"
    test = f"cd test && python run_test.py {NAMES['2.6']}"
    build = easybuild.start(version="5", files={**FILES, "test/test_talks.py": later}, test=test)
    build.wait_for_file("began")
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "4s", "--webhook", webhook.url)
    first = watcher.wait_for_event("stalled")
    (build.source_dir / "go").touch()
    second = watcher.wait_for_event("stalled", count=2)
    stalls = second["build"]["stalls"]
    assert [(one["task"], one["cause"]) for one in stalls] == [("nn/test_hangs", "deadlock"), ("test_talks", "pipe")]
    assert (second["build"]["diagnosis"]["pid"], second["stall"]) == (first["build"]["diagnosis"]["pid"], stalls[1])
    assert "test_talks test_piped" in second["text"] and "Cause: pipe" in second["text"]
    wait_for(lambda: [request.json["event"] for request in webhook.requests].count("stalled") == 2)
