import pytest

from tests.rig.parsing import counts, failures, parse, records

VERSION_4 = """\
5 test failures, 1 test error (out of 900):
Failed tests (suites/files):
test_nn (10 total tests, failures=1, errors=1, skipped=2, expected failures=1)
test_ops 1/2 (1 failed, 20 passed, 3 skipped, 2 warnings, 2 rerun)
test_ops 2/2 (1 failed, 20 passed)
distributed/test_c10d_gloo (2 unit test(s) failed)
+ test_fx 1/1
"""
VERSION_5 = """\
Failing because not all failed tests could be determined.Tests failed to start, crashed or the test accounting ...
Missing (2): test_fx, test_jit
2 test failures, 1 test error (out of 900):
Failed tests (suites/files):
\ttest_nn (2 failed, 7 passed, 1 skipped, 1 errors)
Could not count failed tests for the following test suites/files:
\ttest_fx (Terminated with SIGSEGV)
\ttest_jit (Undetected or did not run properly)
"""


@pytest.mark.parametrize("times", [1, 2])
def test_easybuild_4(times):
    findings = parse(f"WARNING: {VERSION_4}" * times).findings()
    assert counts(findings) == {"failed": 5, "errors": 1, "passed": 45, "skipped": 5, "xfailed": 1, "partial": True}
    assert findings.failed_suites == ("test_nn", "test_ops", "distributed/test_c10d_gloo", "test_fx")
    assert findings.ending == "failed"


@pytest.mark.parametrize("text", [VERSION_5, records(f"ERROR EasyBuild encountered an error: {VERSION_5}")])
def test_easybuild_5(text):
    findings = parse(text).findings()
    assert counts(findings) == {"failed": 2, "errors": 1, "passed": 7, "skipped": 1, "partial": True}
    assert set(findings.failed_suites) == {"test_nn", "test_fx", "test_jit"}
    assert failures(findings) == [("test_fx", None, "crash"), ("test_jit", None, "error")]


def test_totals_cover_the_suites_that_were_cut_off():
    findings = parse("9 test failures, 0 test errors (out of 90):\ntest_nn (2 total tests, failures=2)\n").findings()
    assert findings.tests.failed == 9


def test_oldest_form():
    findings = parse("3 tests (out of 900) failed:\n* test_nn\n* distributed/test_store\n").findings()
    assert (findings.tests.failed, findings.failed_suites) == (3, ("test_nn", "distributed/test_store"))


def test_named_tests():
    findings = parse("Found 2 individual tests with failed assertions: test_a, test_b\n").findings()
    assert (findings.tests.failed, [test for _, test, _ in failures(findings)]) == (2, ["test_a", "test_b"])


@pytest.mark.parametrize(("allowed", "ending"), [(2, "succeeded"), (1, "failed")])
def test_allowed_failures(allowed, ending):
    text = f"test_nn (2 total tests, failures=2)\nFor this one, EasyBuild allows up to {allowed} tests to fail.\n"
    assert parse(text).findings().ending == ending


def test_summary_adds_nothing_to_the_output_that_it_sums_up():
    output = "Running test_nn ... [2026-01-05 10:00:00.0]\ntest_a (__main__.T) ... FAIL\ntest_nn failed!\n"
    assert counts(parse(output + VERSION_4).findings()) == {"failed": 1}
