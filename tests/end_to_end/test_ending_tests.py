"""Ending a hung test, and its retries, under runners other than PyTorch's."""

import sys

import psutil
import pytest

from ebwatch.interface import Action
from ebwatch.system import procfs
from tests.rig import wait_for
from tests.rig.processes import read_text
from tests.rig.requirements import require_program
from tests.rig.watching import Watching

pytestmark = pytest.mark.long

STALL_AFTER = 40
PRELUDE = """\
import multiprocessing, os, threading, time, unittest

def note():
    with open("hangs", "a") as file:
        print(os.getpid(), file=file)
    return len(open("hangs").readlines())

def hang(*_):
    note()
    threading.Event().wait()

def wait_for_go():
    while not os.path.exists("go"):
        time.sleep(0.05)
"""
THREE_TRIES = "for try in 1 2 3; do echo try $try; python -m unittest -v test_a && break; done; touch later"


def start(easybuild, body, command=THREE_TRIES):
    files = {"test_a.py": f"{PRELUDE}\nclass A(unittest.TestCase):\n{body}"}
    build = easybuild.start(version="5", python="3.11", test=command, files=files, args=["--disable-cleanup-builddir"])
    build.wait_for_file("hangs")
    return build


def hangs(build):
    return [int(pid) for pid in read_text(build.source_dir / "hangs").split()]


def pass_time_until(watching, condition):
    """On a clock that runs faster than the build's, but not while a process starts."""

    def is_done():
        watching.poll()
        if all(one.state != "R" for one in watching.build.processes):
            watching.pass_time(1)
        return condition()

    wait_for(is_done, 180, lambda: f"the condition; {watching.build.diagnosis} {watching.build.warnings}")


def end_the_test(build):
    watching = Watching(pids=[build.pid], stall_after=STALL_AFTER)
    pass_time_until(watching, lambda: watching.build.diagnosis)
    test = watching.build.diagnosis.hung_test
    watching.monitor.act(Action("end-test", watching.build.id, test.pids[0], procfs.stat(test.pids[0]).start_ticks))
    return watching, test


def test_each_retry_that_hangs_is_ended_before_it_is_a_stall(easybuild):
    build = start(easybuild, "    def test_hang(self): hang()")
    watching, test = end_the_test(build)
    assert (test.test, test.pids, test.can_pass) == ("test_hang", tuple(hangs(build)), None)
    assert watching.build.diagnosis.advice[0].startswith("End that process")
    pass_time_until(watching, lambda: watching.build.ended)
    assert (build.wait(), len(hangs(build)), watching.names.count("stalled")) == (0, 3, 1)
    assert watching.names.count("warning") == 1 and "3 times" in watching.build.warnings[-1].text


def test_a_retry_that_waits_elsewhere_is_left_to_pass(easybuild):
    build = start(
        easybuild, "    def test_a(self):\n        if note() == 1: threading.Event().wait()\n        wait_for_go()"
    )
    watching, _ = end_the_test(build)
    pass_time_until(watching, lambda: len(hangs(build)) == 2 and watching.build.state == "running")
    pass_time_until(watching, lambda: watching.build.silent_for > STALL_AFTER * 0.8)
    (build.source_dir / "go").touch()
    assert (build.wait(), len(hangs(build))) == (0, 2)


def test_another_test_that_hangs_in_the_same_place_is_not_ended(easybuild):
    command = "python -m unittest -v test_a.A.test_a; python -m unittest -v test_a.A.test_b; true"
    build = start(easybuild, "    def test_a(self): hang()\n    def test_b(self): hang()", command)
    watching, _ = end_the_test(build)
    pass_time_until(
        watching, lambda: watching.names.count("stalled") == 2 and watching.build.silent_for > 2 * STALL_AFTER
    )
    assert psutil.pid_exists(hangs(build)[1]) and watching.build.diagnosis.hung_test.test == "test_b"


def test_a_test_that_outlives_its_workers_is_ended_too(easybuild):
    body = "    def test_pool(self): multiprocessing.Pool(2).map(hang, [1])"
    build = start(easybuild, body, "python -m unittest -v test_a; true")
    watching, test = end_the_test(build)
    assert len(test.pids) == 2 and test.spared
    assert watching.build.diagnosis.advice[0].startswith("End the test with all its processes")
    pass_time_until(watching, lambda: watching.build.ended)
    assert build.wait() == 0 and not psutil.pid_exists(test.spared)


def test_a_test_that_has_gone_on_is_not_ended(easybuild):
    body = "    def test_a(self): note(); wait_for_go()\n    def test_b(self): hang()"
    build = start(easybuild, body)
    watching = Watching(pids=[build.pid], stall_after=STALL_AFTER)
    pass_time_until(watching, lambda: watching.build.diagnosis)
    (pid,) = watching.build.diagnosis.hung_test.pids
    (build.source_dir / "go").touch()
    pass_time_until(watching, lambda: watching.build.state == "running")
    watching.monitor.act(Action("end-test", watching.build.id, pid, procfs.stat(pid).start_ticks))
    pass_time_until(watching, lambda: watching.build.warnings)
    assert "ended nothing" in watching.build.warnings[0].text and psutil.pid_exists(pid)


def test_ctest_repeats_and_goes_on(easybuild):
    ctest = require_program("ctest")
    files = {
        "hang.py": f"{PRELUDE}\nmultiprocessing.get_context('fork').Process(target=hang).start()",
        "CTestTestfile.cmake": f"add_test(Hangs {sys.executable} hang.py)\nadd_test(Later touch later)\n",
    }
    build = easybuild.start(version="5", test=f"{ctest} --repeat until-pass:2", files=files)
    build.wait_for_file("hangs")
    watching, test = end_the_test(build)
    assert len(test.pids) == 2
    pass_time_until(watching, lambda: watching.build.ended)
    assert build.wait() != 0 and (build.source_dir / "later").exists()
    assert len(hangs(build)) == 2 and watching.names.count("stalled") == 1
    assert [(one.test, one.cause) for one in watching.build.failures] == [("Hangs", "ended")]
