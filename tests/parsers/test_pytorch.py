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
