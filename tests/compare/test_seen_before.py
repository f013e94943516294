"""The history's failed tests, and the marks that they give to a later build."""

import json
from dataclasses import replace

import pytest

from ebwatch import model
from ebwatch.outlook.estimate import Record
from ebwatch.outlook.known_failures import MAX_NAMES, KnownFailures, PastTests, past_tests
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.session import Installation
from ebwatch.store import history
from tests.compare.runners import PYTEST, lists, python_files, short

FAILED = Installation(verdict="failed")


def findings_of(lines):
    parser = LogParser()
    parser.feed("".join(f"{line}\n" for line in lines).encode())
    return parser.findings()


def seen_before(past, suite, test):
    return KnownFailures([past]).seen_before(model.Failure(suite, test, "error", "", test))


def test_a_build_that_was_cancelled_tells_only_of_the_suites_that_ended():
    findings = findings_of(["a.py::test_x FAILED", "a.py::test_y PASSED", "b.py::test_x FAILED"])
    past = past_tests(Installation(verdict="cancelled"), findings)
    answers = [seen_before(past, suite, test) for suite in "abc" for test in ("test_x", "test_y")]
    assert answers == [True, False, True, None, None, None]


def test_a_build_without_tests_tells_nothing():
    assert past_tests(FAILED, findings_of(["gcc -c a.c"])) is None


@pytest.mark.parametrize("parameter", ["x", "😀" * 250])
@pytest.mark.long
def test_the_names_are_bounded_and_the_record_still_opens(parameter):
    names = [f"test_{number}[{parameter}]" for number in range(MAX_NAMES + 1)]
    past = past_tests(FAILED, findings_of(["a.py::test_ok PASSED", *(f"b.py::{name} FAILED" for name in names)]))
    history.save(Record("big/1", 1.0, False, (), {}, tests=past))
    (record,) = history.load("big/1")
    assert record.tests == past and 0 < len(past.failed["b"]) <= MAX_NAMES
    assert len(json.dumps(past.failed)) <= 100_000
    assert [seen_before(past, "b", names[0]), seen_before(past, "b", names[-1])] == [True, None]
    assert seen_before(past, "a", "test_ok") is False


def test_a_watcher_that_saw_less_does_not_erase_the_names():
    whole = Record("it/1", 1.0, False, (), {}, tests=PastTests({"a": ("test_x",)}, is_whole=True))
    for record in (whole, replace(whole, tests=None), replace(whole, tests=PastTests())):
        history.save(record)
        assert history.load("it/1") == [whole]


def marks(build):
    return {short(failure["test"]): failure["seen_before"] for failure in build["failures"]}


@pytest.mark.long
@pytest.mark.parametrize("version", ["4", "5"])
def test_real_builds_in_a_row(easybuild, ebwatch, compare, version):
    def run(outcomes, after=""):
        build = easybuild.prepare(version, f"{' '.join(PYTEST)} -v{after}", python_files(outcomes))
        result = ebwatch.run("run", "--json", "--", *build.argv, env={**build.env, **state}, cwd=build.cwd)
        return build, json.loads(result.stdout.splitlines()[-1])["build"]

    state = {"XDG_STATE_HOME": history.state_path().removesuffix("/ebwatch")}
    first, seen = run({"old": "fail", "new": "pass", "gone": "fail"}, after=" || true")
    assert (seen["state"], marks(seen)) == ("succeeded", {"old": None, "gone": None})
    second, seen = run({"old": "fail", "new": "fail", "gone": "pass"})
    assert (seen["state"], marks(seen)) == ("failed", {"old": True, "new": False})

    # Afterwards its own record is in the history, and must not count.
    (directory,) = second.tmp.glob("eb-*")
    for target in (directory, *directory.glob("easybuild-minitorch-*.log")):
        assert marks(*ebwatch.status(target)) == {"old": True, "new": False}
    assert "TestAll.test_new  (new)\n  TestAll.test_old\n" in ebwatch.run("report", directory).stdout
    for later in (directory, "minitorch/1.0"):
        result = compare(first.install_dir, later)
        assert lists(result) == {"newly_failing": ["new"], "still_failing": ["old"], "fixed": ["gone"]}
        assert result["fixed"][0]["evidence"] == "test"


@pytest.mark.long
def test_a_running_build_is_marked_by_the_installed_log_of_an_earlier_one(easybuild, ebwatch, compare):
    command = f"{' '.join(PYTEST)} -v || true"
    first = easybuild.start("4", command, python_files({"old": "fail", "new": "pass", "last": "fail"}))
    assert first.wait() == 0
    outcomes = {"old": "fail", "new": "fail", "last": "os.system('touch waits; sleep 600')"}
    second = easybuild.start("4", command, python_files(outcomes), args=[f"--installpath={first.prefix}", "--force"])
    second.wait_for_file("waits")

    def is_marked():
        return marks(*ebwatch.status(second.directory)) == {"old": True, "new": False}

    second.wait_until(is_marked, "the marks")
    result = compare(first.install_dir, second.directory)
    assert lists(result) == {"newly_failing": ["new"], "still_failing": ["old"], "not_run": ["last"]}
    assert result["b"]["partial"]
