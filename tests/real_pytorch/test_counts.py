"""What ebwatch counts, explains and foretells while real PyTorch runs, against what the easyblock makes of it."""

import re
import tempfile
from datetime import datetime
from typing import NamedTuple

import pytest

from ebwatch.outlook.summary import make_outlook
from tests.follow.following import read
from tests.rig.command import Ebwatch
from tests.rig.real_pytorch import OLD, SUITES, TIMEOUT, Truth

RAISE_THE_LIMIT = """
def pre_test_hook(self, *args, **kwargs):
    self.cfg["max_failed_tests"] = 4
"""
# run_test.py 2.1 raises an exception when it comes to print this suite's log.
REMOVES_ITS_LOG = """
import glob, os
for path in glob.glob("test-reports/*test_removes_log*"):
    os.remove(path)
"""


class Watched(NamedTuple):
    """A build that ebwatch has watched from its start to its end."""

    truth: Truth
    events: list
    events_without_memory: list

    @property
    def build(self):
        return self.events[-1]["build"]

    @property
    def warnings(self):
        return warnings_among(self.events)

    @property
    def warnings_without_memory(self):
        return warnings_among(self.events_without_memory)

    @property
    def own_count(self):
        """ebwatch takes the easyblock's count once that is logged, so this is from the log up to there."""
        text, _ = re.split(r" INFO Detected | \d+ test failures?, ", self.truth.log.read_text(), maxsplit=1)
        with tempfile.NamedTemporaryFile("w") as log:
            print(text.rpartition("\n")[0], file=log, flush=True)
            state = read(log.name)
        assert all(bool(one.in_reports) == bool(self.truth.results) for one in state.findings.suite_failures.values())
        return make_outlook(state.session, state.findings, 0.0, {}).allowance.used

    def suite(self, name):
        return next(one for one in self.build["suites"] if one["name"] == name)

    def group(self, test):
        (failure,) = [one for one in self.build["failures"] if one["test"] == test]
        return next(one for one in self.build["failure_groups"] if one["example"]["message"] == failure["message"])


def watch(pytorch, *suites, **options):
    build = pytorch.start(*suites, **options)
    ebwatch, arguments = Ebwatch(build.root), ("--pid", build.pid, "--json", "--stall-after", "1h")
    watchers = [ebwatch.start(*arguments), ebwatch.start(*arguments, "--no-read-memory")]
    build.wait(2 * TIMEOUT)  # these builds retry many tests
    truth = pytorch.truth(build)
    for watcher in watchers:
        watcher.wait(TIMEOUT)
        assert watcher.events[-1]["event"] == ("failed" if truth.status else "succeeded")
        assert truth.status or not any("no longer pass" in one["text"] for one in watcher.events)
    return Watched(truth, *(watcher.events for watcher in watchers))


def warnings_among(events):
    return [one for one in events if one["event"] == "warning" and re.search("longer pass|limit is", one["text"])]


def failed_in_reports(truth):
    return {
        (re.sub(r"^dist-[\w-]+/", "", suite), test)
        for suite, tests in truth.results.items()
        for test, state in tests.items()
        if state in ("failure", "error")
    }


@pytest.fixture(scope="module")
def at_the_limit(module_pytorch):
    suites = ("test_subtests", "test_cpp_error", "test_crash_and_fail", "test_flaky", "test_pass")
    return watch(module_pytorch, *suites, max_failed_tests=3)


def test_a_build_at_its_limit_gets_no_warning(at_the_limit):
    truth, build = at_the_limit.truth, at_the_limit.build
    assert (truth.status, truth.failed) == (0, 3)
    assert at_the_limit.warnings == []
    assert (at_the_limit.own_count, build["allowance"]["uncounted"]) == (truth.failed, [])
    assert (build["tests"]["failed"], build["tests"]["crashed"], build["tests"]["flaky"]) == (truth.failed, 1, 1)
    listed = {(one["suite"], one["id"]) for one in build["failures"] if one["cause"] != "crash"}
    assert listed == failed_in_reports(truth)


def test_failed_subtests_are_one_failure_and_no_pass(at_the_limit):
    assert at_the_limit.truth.results["test_subtests"] == {"TestSubtests.test_sizes": "failure"}
    assert {name: n for name, n in at_the_limit.suite("test_subtests")["tests"].items() if n} == {"failed": 1}


def test_success_names_what_was_tolerated_and_what_was_never_counted(at_the_limit):
    assert "TestCrashAndFail.test_then_aborts" not in at_the_limit.truth.results["test_crash_and_fail"]
    text = at_the_limit.events[-1]["text"]
    assert f"tolerated {at_the_limit.truth.failed} failed tests" in text
    assert re.search("never counted .* test_crash_and_fail test_then_aborts .*SIGABRT", text)


def test_an_error_from_cpp_shows_its_message_and_the_tests_own_frame(at_the_limit):
    group = at_the_limit.group("test_multiply")
    assert group["example"]["message"] == "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x5 and 6x7)"
    excerpt = "\n".join(group["excerpt"])
    assert "torch.mm(torch.zeros(4, 5), torch.zeros(6, 7))" in excerpt
    assert "unittest/case.py" not in excerpt and "_pytest" not in excerpt and "[...]" not in excerpt


def test_every_suite_has_a_time_and_only_retried_ones_lose_some(at_the_limit):
    suites = at_the_limit.build["suites"]
    assert all(one["seconds"] > (one["retry_seconds"] or 0) for one in suites)
    retried = {one["name"] for one in suites if one["retry_seconds"] is not None}
    assert retried == {"test_subtests", "test_cpp_error", "test_crash_and_fail", "test_flaky"}


@pytest.fixture(scope="module")
def per_backend(module_pytorch):
    suites = ("distributed/test_backends", "distributed/test_rank_fails", "test_pass")
    return watch(module_pytorch, *suites, max_failed_tests=10)


def test_a_failure_on_one_backend_dooms_the_build_below_its_limit(per_backend):
    truth, (warning,) = per_backend.truth, per_backend.warnings
    assert truth.status and truth.failed == 2 and "Missing (1): distributed/test_backends" in truth.log.read_text()
    assert "can no longer pass: distributed/test_backends failed on a distributed backend" in warning["text"]
    assert warning["build"]["allowance"]["used"] == 1
    assert [one["text"] for one in per_backend.warnings_without_memory] == [warning["text"]]
    assert per_backend.build["tests"]["failed"] == per_backend.own_count == truth.failed
    assert {(one["suite"], one["id"]) for one in per_backend.build["failures"]} == failed_in_reports(truth)


def test_a_ranks_message_has_no_prefix(per_backend):
    assert per_backend.group("test_sum")["example"]["message"] == "AssertionError: Scalars are not close!"


def test_a_serial_suite_takes_until_the_next_begins(per_backend):
    begun = re.findall(r"^Running (\S+) 1/1 \.\.\. \[(.{26})\]", per_backend.truth.log.read_text(), re.MULTILINE)
    for (name, start), (_, end) in zip(begun[:2], begun[1:]):
        seconds = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
        assert per_backend.suite(name)["seconds"] == pytest.approx(seconds, abs=2)


def test_a_hook_raises_the_limit(pytorch):
    watched = watch(pytorch, "distributed/test_subprocess", "test_pass", max_failed_tests=0, hooks=RAISE_THE_LIMIT)
    assert (watched.truth.status, watched.truth.failed) == (0, 1)
    (warning,) = watched.warnings
    assert "The easyconfig's limit is passed: 1 test failed" in warning["text"]
    assert "no longer pass" not in warning["text"]
    assert "tolerated 1 failed test," in watched.events[-1]["text"]


def test_without_xml_a_crash_loses_the_failures_beside_it(pytorch):
    suites = ("test_crash", "test_crash_and_fail", "test_fail", "test_subtests", "distributed/test_subprocess")
    watched = watch(pytorch, *suites, version=OLD, max_failed_tests=10)
    truth, build = watched.truth, watched.build
    uncounted = set(re.findall(r"^\+ (\S+) 1/1", truth.log.read_text(), re.MULTILINE))
    assert truth.status and uncounted == {"test_crash", "test_crash_and_fail"}
    assert (watched.own_count, set(build["allowance"]["uncounted"])) == (truth.failed, uncounted)
    (warning,) = watched.warnings
    assert "can no longer pass: test_crash" in warning["text"]
    crashes = {(one["suite"], one["test"], one["signal"]) for one in build["failures"] if one["cause"] == "crash"}
    assert crashes == {
        ("test_crash", "test_null_pointer", "SIGSEGV"),
        ("test_crash_and_fail", "test_then_aborts", "SIGABRT"),
    }
    excerpt = "\n".join(watched.group("test_null_pointer")["excerpt"])
    assert "in test_null_pointer" in excerpt and "_pytest" not in excerpt


def test_without_xml_a_crash_in_a_process_of_its_own_is_counted(pytorch):
    name = "distributed/test_subprocess"
    crashes = (SUITES / f"{name}.py").read_text().replace("self.assertEqual(torch.zeros(2).numel(), 3)", "os.abort()")
    files = {f"test/{name}.py": f"import os\n{crashes}"}
    watched = watch(pytorch, name, "distributed/test_rank_fails", version=OLD, max_failed_tests=2, files=files)
    assert (watched.truth.status, watched.truth.failed) == (0, 2)
    assert (watched.warnings, watched.own_count) == ([], 2)
    assert watched.group("test_sum")["example"]["message"] == "AssertionError: Scalars are not close!"
    assert "never counted" not in watched.events[-1]["text"]


def test_the_runner_dies(pytorch):
    watched = watch(pytorch, version=OLD, files={"test/distributed/test_removes_log.py": REMOVES_ITS_LOG})
    assert watched.truth.status and "no failed tests found" in watched.truth.log.read_text()
    assert watched.build["failed_suites"] == ["distributed/test_removes_log"]
    assert watched.build["error"].startswith("distributed/test_removes_log: FileNotFoundError: ")
