import pytest

from tests.compare.runners import run_pytest
from tests.rig.parsing import counts, failures, parse, running

START = "=== test session starts ===\ncollected 2 items\n"


def only_failure(text):
    (one,) = parse(START + text).findings().failures
    return one.failure.cause, one.failure.message


def section(title, *lines, part="FAILURES"):
    return "\n".join([f"=== {part} ===", f"___ {title} ___", *lines, "- generated xml file: /x.xml -", ""])


def test_a_bare_assert_gives_its_comparison():
    text = section("test_a", ">   assert x == 2", "E   assert 1 == 2", "a.py:3: AssertionError")
    assert only_failure(text) == ("assertion", "assert 1 == 2")


def test_a_missing_fixture():
    text = section("ERROR at setup of test_a", "E       fixture 'db' not found", "/src/a.py:9", part="ERRORS")
    assert only_failure(text) == ("error", "fixture 'db' not found")


def test_a_dead_worker():
    said = "worker 'gw1' crashed while running 'a.py::test_a'"
    assert only_failure("[gw1] [100%] FAILED a.py::test_a \n" + section("a.py", said)) == ("crash", said)


def test_long_captured_output_does_not_hide_the_exception():
    frames, chatter = ["  frame"] * 50, ["ValueError: caught and logged"] * 100
    text = section("test_a", *frames, "KeyError: 'k'", "--- Captured stderr call ---", *chatter)
    assert only_failure(text) == ("error", "KeyError: 'k'")


def test_captured_output_can_hold_the_cause():
    said = "libgomp: Thread creation failed: Resource temporarily unavailable"
    text = section("test_a", "E   assert 1 == 0", "--- Captured stderr call ---", said)
    assert only_failure(text) == ("limit", said)


def test_a_crash_among_the_dots_ends_the_log():
    findings = parse(START + 'a.py .Fatal Python error: Segmentation fault\n\n  File "a.py", line 1 in f\n').findings()
    assert findings.ending == "failed"
    assert "Segmentation fault" in findings.error


def test_the_open_test_is_running_and_no_failure():
    findings = parse(START + "a.py::test_a PASSED [ 50%]\na.py::test_b ").findings()
    assert (counts(findings), running(findings), failures(findings)) == ({"passed": 1}, [("a", "test_b")], [])
    assert findings.ending is None


@pytest.mark.parametrize(
    "options", ["-v", *(pytest.param(more, marks=pytest.mark.long) for more in ("", "-q", "--tb=no", "--tb=no -rN"))]
)
def test_a_collection_error_is_not_counted_in_another_file(tmp_path, options):
    files = {"checks/test_io.py": "import missing\n"}
    outcomes = {"bad/sum": "fail", "last/ok": "pass"}
    run = run_pytest(tmp_path, outcomes, "--continue-on-collection-errors", *options.split(), files=files)
    assert run.outcomes() == {"io": "fail", "sum": "fail", "ok": "pass"}
    findings = parse(run.log.read_bytes()).findings()
    assert counts(findings) == {"passed": 1, "failed": 1, "errors": 1}
    named = [] if "-rN" in options else ["checks/test_io"]
    assert [suite.name for suite in findings.suites if suite.tests.errors] == named
    assert {suite.name for suite in findings.suites if suite.state == "failed"} == {"checks/test_bad", *named}
