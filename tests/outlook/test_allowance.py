import subprocess

import pytest

from ebwatch import model
from ebwatch.model import Suite
from ebwatch.outlook.allowance import allowance, cannot_pass_warning
from ebwatch.parsers.easyconfig import read_parameters
from ebwatch.parsers.session import Installation, Session
from tests.rig.installations import easybuild_bin_directory

RUN_TEST = r"""
import datetime, os, subprocess, sys, time
for suite in ("test_one", "test_two", "test_last"):
    print("Running %s ... [%s]" % (suite, datetime.datetime.now()), flush=True)
    open("../%s-began" % suite, "w").close()
    while not os.path.exists("../%s-go" % suite):
        time.sleep(0.05)
    if subprocess.call([sys.executable, "suite.py", "-v"]):
        print("%s failed!" % suite, flush=True)
"""
SUITE = """
import unittest
class T(unittest.TestCase):
    def test_fails(self): self.fail()
    def test_raises(self): raise KeyError
    def test_passes(self): pass
unittest.main()
"""


def session(version="5.4.1", options=""):
    return Session(version=version, options=options, package=Installation(name="PyTorch/2.1.2", easyblock="EB_PyTorch"))


def with_suites(*suites, partial=False):
    counts = {name: sum(getattr(one.tests, name) for one in suites) for name in ("failed", "errors", "crashed")}
    return model.Tests(**counts, partial=partial), suites


def warning(results, parameters):
    return cannot_pass_warning(allowance(*results, session(), parameters), session(), parameters)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("max_failed_tests = 7", 7),
        ("\ufeffmax_failed_tests=7  # flaky\r\n", 7),
        ("local_most = 4\nmax_failed_tests = local_most", 4),
        ("max_failed_tests = 1\nmax_failed_tests = 2\n# max_failed_tests = 3", 2),
        ("max_failed_tests = 1\nif ARCH == 'aarch64':\n    max_failed_tests = 9", None),
        ("max_failed_tests = 1\nmax_failed_tests += 1", None),
        ("max_failed_tests = exit(1)", None),
    ],
)
def test_reads_what_needs_no_running(text, value):
    assert read_parameters(text.encode())["max_failed_tests"] == value


@pytest.mark.parametrize("source", [b"a = (", b"\0", b"a = " + b"(" * 5000, b"\xff\xfe"])
def test_a_broken_easyconfig_says_nothing(source):
    assert read_parameters(source) == {}


@pytest.mark.parametrize("major", ["4", "5"])
def test_the_default_is_the_real_easyblocks(major):
    program = (
        "from easybuild.easyblocks import VERSION; from easybuild.easyblocks.pytorch import EB_PyTorch as P;"
        "print(VERSION, P.extra_options()['max_failed_tests'][0])"
    )
    python = easybuild_bin_directory(major, None) / "python"
    version, default = subprocess.check_output([python, "-c", program], text=True).split()
    assert allowance(model.Tests(), (), session(version), {"name": "PyTorch"}).allowed == int(default)


def test_no_allowance_is_guessed():
    assert allowance(model.Tests(), (), session(), None) is None
    assert allowance(model.Tests(), (), session(), {"max_failed_tests": None}) is None
    assert allowance(model.Tests(), (), session(options="--ignore-test-failure"), {"max_failed_tests": 3}) is None


def test_failures_that_may_be_retried_are_not_counted_yet():
    results = with_suites(
        Suite("a", "failed", model.Tests(failed=2, errors=1)), Suite("b", "running", model.Tests(failed=9))
    )
    assert allowance(*results, session(), {"max_failed_tests": 3}).used == 3
    assert warning(results, {"max_failed_tests": 3}) is None
    assert "3 tests failed, and EasyBuild allows 2" in warning(results, {"max_failed_tests": 2}).text


def test_a_crashed_suite_dooms_the_build_unless_that_is_allowed():
    results = with_suites(Suite("test_linalg", "failed", model.Tests(crashed=1), signal="SIGSEGV"))
    assert "test_linalg crashed" in warning(results, {"name": "PyTorch"}).text
    assert warning(results, {"allow_missing_failures": True}) is None
    assert warning(results, {"allow_missing_failures": 1}) is None


def test_a_failed_suite_whose_results_are_unseen_is_not_taken_for_uncountable():
    assert warning(with_suites(Suite("a", "failed"), partial=True), {"name": "PyTorch"}) is None


@pytest.mark.parametrize(("version", "args"), [("4", []), ("5", []), ("5", ["--ignore-test-failure"])])
def test_one_warning_while_the_build_still_runs(easybuild, ebwatch, version, args):
    files = {"test/run_test.py": RUN_TEST, "test/suite.py": SUITE, "test_one-go": ""}
    test = "cd test && python run_test.py"
    build = easybuild.start(version, test, files, args, build="true", extra="max_failed_tests = 3")
    build.wait_for_file("test_two-began")
    watcher = ebwatch.start("--pid", build.pid, "--json")
    started = watcher.wait_for_event("started")["build"]
    expected = {"used": 2, "allowed": 3, "source": "easyconfig", "uncounted": [], "per_backend": [], "has_hooks": False}
    assert started["allowance"] == (None if args else expected)
    assert started["reruns"][0]["excluded_tests"].endswith(".append('test_one')")
    (build.source_dir / "test_two-go").touch()
    if not args:
        assert "can no longer pass: 4 tests failed" in watcher.wait_for_event("warning")["text"]
    (build.source_dir / "test_last-go").touch()
    watcher.wait_for_event("succeeded")
    assert sum("no longer pass" in event["text"] for event in watcher.events) == (0 if args else 1)
