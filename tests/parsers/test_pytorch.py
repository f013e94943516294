import pytest

from ebwatch.model import Progress
from tests.rig.parsing import SAMPLE_LOGS, counts, failures, parse, running

AT = "... [2026-01-05 10:00:00.000001]"


def test_the_recorded_hang():
    findings = parse((SAMPLE_LOGS / "tensorexpr-hang.log").read_bytes()).findings()
    assert counts(findings) == {"passed": 796, "skipped": 7}
    assert running(findings) == [("test_tensorexpr", "test_log")]
    assert findings.ending is None


def test_serial_suites_with_a_crash_and_the_closing_list():
    findings = parse(f"""
        Selected tests: test_a, test_b, test_c
        Running test_a {AT}
        test_one (__main__.A) ... ok
        test_two (__main__.A) ... test_a failed! Received signal: SIGSEGV
        Running test_b {AT}
        ModuleNotFoundError: No module named 'scipy'
        test_b failed!
        Running test_c {AT}
        test_one (__main__.C) ... ok
        Ran 1 test in 0.1s
        OK
        test_a failed! Received signal: SIGSEGV
        test_b failed!
    """).findings()
    assert counts(findings) == {"passed": 2, "crashed": 1}
    assert failures(findings) == [("test_a", "test_two", "crash"), ("test_b", None, "import-error")]
    assert findings.failures[0].failure.signal == "SIGSEGV"
    assert findings.failed_suites == ("test_a", "test_b")
    assert (findings.progress, findings.ending) == (Progress(3, 3, "suites"), "failed")


def test_one_suite_that_passed_is_not_the_end():
    log = f"Selected tests: test_a, test_b\nRunning test_a {AT}\nRan 1 test in 0.1s\nOK\n"
    assert parse(log).findings().ending is None


def test_parallel_suites_stay_open_until_they_are_reported():
    findings = parse(f"""
        Running test_a 1/2 {AT}
        Running test_b 1/1 {AT}
        test_b 1/1 was successful, full logs can be found in artifacts with path test/test-reports/b.log
        Running test_c 1/1 {AT}
    """).findings()
    assert running(findings) == [("test_a", None), ("test_c", None)]


CRASH = 'Fatal Python error: Segmentation fault\n  File "test_a.py", line 1 in <module>\n'


@pytest.mark.parametrize("before", ["", "test_x (m.T) ... ok\n", "test_x (m.T) ... ok\nRan 1 test in 0.1s\nOK\n"])
def test_a_log_that_ends_with_a_crash_outside_any_test(before):
    findings = parse(f"Selected tests: test_a, test_b\nRunning test_a {AT}\n{before}{CRASH}").findings()
    assert (findings.ending, findings.failed_suites, running(findings)) == ("failed", ("test_a",), [])
    assert (failures(findings), findings.failures[0].failure.signal) == ([("test_a", None, "crash")], "SIGSEGV")


def test_a_crash_after_the_summary_is_no_success():
    assert parse(f"test_x (m.T) ... ok\nRan 1 test in 0.1s\nOK\n{CRASH}").findings().ending == "failed"


@pytest.mark.parametrize(
    "log",
    [
        f"Running test_a 1/1 {AT}\nRunning test_b 1/1 {AT}\n{CRASH}",
        f"Running test_a {AT}\n{CRASH}test_x (m.T) ... ok\n",
        f"Running test_a {AT}\nModuleNotFoundError: No module named 'optional'\n",
    ],
)
def test_what_a_run_may_survive_is_no_ending(log):
    assert parse(log).findings().ending is None
