"""One action gets past a hung test. The truth is that later suites ran, and eb's exit status."""

import psutil
import pytest

from tests.rig.processes import read_text
from tests.rig.real_pytorch import NEW, OLD, TIMEOUT, VERSIONS

LOCK, LOADER, GLOO = "test_hang_lock", "test_hang_loader", "distributed/test_hang_gloo"
HUNG_TESTS = {LOCK: "test_deadlock", LOADER: "test_load", GLOO: "test_all_reduce"}
# Longer than PyTorch takes to start on a busy machine, so that only a hang is a stall.
STALL_AFTER = "20s"
# Its name puts it after the others.
LATER = "test_zz_later"
LATER_SUITE = """\
import os
from torch.testing._internal.common_utils import TestCase, run_tests


class TestLater(TestCase):
    def test_later(self):
        open(os.environ["HANGS_FILE"] + ".later", "w").close()


run_tests()
"""
HANGS_ONCE_WITH_GLOO = """\
import multiprocessing, os, threading
from hangs import note_hang
from torch.testing._internal.common_utils import TestCase, run_tests


class TestBackend(TestCase):
    def test_worker(self):
        if os.environ["BACKEND"] == "gloo" and not os.path.exists(os.environ["HANGS_FILE"]):
            worker = multiprocessing.Process(target=lambda: (note_hang(), threading.Event().wait()))
            worker.start()
            worker.join()
        self.assertNotEqual(os.environ["BACKEND"], "gloo")


run_tests()
"""


def start(pytorch, suite, version, allowed):
    """The runner takes one suite at a time, so the later one can run only once the hang is over."""
    build = pytorch.prepare(
        suite,
        version=version,
        max_failed_tests=allowed,
        files={f"test/{LATER}.py": LATER_SUITE},
        runtest="cd test && PYTHONUNBUFFERED=1 %(python)s run_test.py --continue-through-error --verbose"
        f"{' --pipe-logs' if version == NEW else ''}",
        env={"PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL": "1"},
    ).start()
    return build, pytorch.wait_for_hang(build)


def hangs(build):
    return [int(pid) for pid in read_text(build.root / "hangs").split()]


def stall_at(watcher, pid):
    def found():
        builds = (event["build"] for event in watcher.events if event["event"] == "stalled")
        return next((build["diagnosis"] for build in builds if build["diagnosis"]["pid"] == pid), None)

    return watcher.wait_until(found, f"a stall of pid {pid}", TIMEOUT)


def check_ending(pytorch, build, watcher, diagnosis, suite, can_pass):
    hung = diagnosis["hung_test"]
    assert (hung["suite"], hung["test"], hung["can_pass"]) == (suite, HUNG_TESTS[suite], can_pass)
    assert len(hung["pids"]) == (1 if suite == LOCK else 2)
    assert (pytorch.truth(build).status == 0) == can_pass
    assert (build.root / "hangs.later").exists()
    assert not any(map(psutil.pid_exists, hung["pids"]))
    watcher.wait(TIMEOUT)
    return watcher.events[-1]["build"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("suite", "allowed", "can_pass"), [(LOCK, 1, False), (LOADER, 1, True), (GLOO, 1, True)])
def test_unattended(pytorch, ebwatch, version, suite, allowed, can_pass):
    build, pid = start(pytorch, suite, version, allowed)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", STALL_AFTER, "--kill-stalled-after", "22s")
    diagnosis = stall_at(watcher, pid)
    if suite == GLOO:
        assert "Rank 0 waits in all_reduce" in diagnosis["summary"] and "Rank 1 has not reached" in diagnosis["summary"]
        assert diagnosis["chain"][-1]["rank"] == 1 and "proxy" not in str(diagnosis)
    ended = check_ending(pytorch, build, watcher, diagnosis, suite, can_pass)
    assert [event["event"] for event in watcher.events].count("stalled") == 1
    (told,) = [warning["text"] for warning in ended["warnings"] if "ebwatch ended" in warning["text"]]
    assert len(hangs(build)) == 1 or f"{len(hangs(build))} times" in told
    assert {failure["cause"] for failure in ended["failures"]} == {"ended"}
    assert "memory" not in str((ended["advice"], [group["advice"] for group in ended["failure_groups"]]))


@pytest.mark.parametrize(("version", "suite"), [(NEW, LOCK), (OLD, LOADER)])
def test_one_key_in_the_dashboard(pytorch, ebwatch, terminal, version, suite):
    build, pid = start(pytorch, suite, version, allowed=0)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", STALL_AFTER)
    screen = terminal.start(ebwatch.argv("--pid", build.pid, "--stall-after", STALL_AFTER))
    diagnosis = stall_at(watcher, pid)
    screen.wait_for_text(f"· pid {pid}", timeout=TIMEOUT)
    screen.keys("x")
    screen.wait_for_text("expect the build to fail")
    screen.keys("y")
    check_ending(pytorch, build, watcher, diagnosis, suite, can_pass=False)
    assert len(hangs(build)) == 3


def test_two_suites_that_hang_side_by_side_and_print_into_one_stream(pytorch, ebwatch):
    runtest = "cd test && PYTHONUNBUFFERED=1 %(python)s run_test.py --continue-through-error --verbose"
    build = pytorch.start(LOCK, LOADER, "test_pass", runtest=runtest, args=["--ignore-test-failure"])
    pytorch.wait_for_hang(build)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", STALL_AFTER, "--kill-stalled-after", "22s")
    assert watcher.wait_for_event("stalled", timeout=TIMEOUT)["build"]["diagnosis"]["hung_test"]["can_pass"]
    truth = pytorch.truth(build)
    assert (truth.status, truth.failed, len(hangs(build))) == (0, 1, 3 + 9)
    assert set(truth.results["test_pass"].values()) <= {"success", "skipped"}
    assert (
        truth.results[LOCK]["TestHangLock.test_then"] == truth.results[LOADER]["TestHangLoader.test_then"] == "success"
    )


def test_a_hang_in_a_suite_for_one_backend_loses_the_build(pytorch, ebwatch):
    """Though its failures are within the allowance."""
    suite = "distributed/test_backends"
    build = pytorch.start(suite, max_failed_tests=10, files={f"test/{suite}.py": HANGS_ONCE_WITH_GLOO})
    pid = pytorch.wait_for_hang(build)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", STALL_AFTER, "--kill-stalled-after", "22s")
    hung = stall_at(watcher, pid)["hung_test"]
    truth = pytorch.truth(build)
    assert (hung["can_pass"], truth.status) == (False, 1) and hung["spared"] and 0 < truth.failed <= 10
