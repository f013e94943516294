"""Retries, subtests, crashes and times under run_test.py. tests/real_pytorch checks the same against the real one."""

import json

import pytest

from ebwatch.parsers.failures import group
from tests.follow.following import read
from tests.rig.parsing import counts, failures, parse, records

SESSION = "======== test session starts ========\n"


def running(suite, clock="00:00", marker=None):
    at = f"... [2026-01-05 10:{clock}.000000]"
    executing = f"Executing ['python', '{suite}.py', '-m', '{marker}'] {at}\n" if marker else ""
    return f"Running {suite} 1/1 {at}\n{executing}"


def printed(suite, body, heading=True):
    name = f"LOG FILE of {suite} 1/1 (test-reports/{suite}.log)\n"
    return f"{f'PRINTING {name}' if heading else ''}{body}FINISHED PRINTING {name}"


def successful(suite):
    return f"{suite} 1/1 was successful, full logs can be found in artifacts with path test-reports/{suite}.log\n"


def times(text):
    return {one.name: one.seconds for one in parse(text).findings().suites}


def with_subtests(word, verdict, totals):
    return f"""{SESSION}\
test_a.py::T::test_x {word.format(1)} [0.0s] [100%]
test_a.py::T::test_x {word.format(2)} [0.0s] [100%]
{verdict and f"test_a.py::T::test_x {verdict} [0.5s] [100%]"}
======== FAILURES ========
________ T.test_x (n=1) ________
E   AssertionError: the first
________ T.test_x (n=2) ________
E   AssertionError: the second
======== {totals} in 2.00s ========
Got exit code 1
"""


@pytest.mark.parametrize(
    "process",
    [
        with_subtests("(n={}) SUBFAIL", "PASSED", "2 failed, 1 passed"),
        with_subtests("[a message] (n={}) SUBFAIL", "PASSED", "2 failed, 1 passed"),
        with_subtests("SUBFAILED(n={})", "PASSED", "2 failed, 1 passed"),
        with_subtests("SUBFAILED(n={})", "FAILED", "3 failed"),
    ],
)
def test_failed_subtests_are_one_failure_however_often_they_are_retried(process):
    body = "Retrying single test...\n".join([process] * 3)
    findings = parse(running("test_a") + printed("test_a", body) + "test_a 1/1 failed!\n").findings()
    assert counts(findings) == {"failed": 1}
    assert [(one.failure.id, one.failure.message) for one in findings.failures] == [
        ("T.test_x", "AssertionError: the first")
    ]
    assert findings.suites[0].retry_seconds == 4.0


def test_subtests_that_pass_on_a_retry_are_flaky():
    retry = f"Retrying single test...\n{SESSION}test_a.py::T::test_x PASSED [0.5s] [100%]\n==== 1 passed in 1s ====\n"
    body = with_subtests("(n={}) SUBFAIL", "PASSED", "2 failed, 1 passed") + retry
    assert counts(parse(running("test_a") + printed("test_a", body)).findings()) == {"passed": 1, "flaky": 1}


def test_only_later_attempts_are_time_lost_to_retries():
    (suite,) = parse("""
        test_a.py::test_x RERUN [8.0s] [ 50%]
        test_a.py::test_x RERUN [2.0s] [ 50%]
        test_a.py::test_x PASSED [1.0s] [ 50%]
        test_a.py::test_y PASSED [4.0s] [100%]
        ==== 2 passed, 2 rerun in 15.00s ====
    """).findings().suites  # fmt: skip
    assert suite.retry_seconds == 3.0


def test_ctest_loses_time_only_by_repeating_a_test_that_failed():
    findings = parse("""
        Test project /build
            Start 1: shaky
        1/2 Test #1: shaky ............***Failed    8.00 sec
            Start 1: shaky
            Test #1: shaky ............   Passed    2.50 sec
            Start 2: sound
            Test #2: sound ............   Passed    1.00 sec
            Start 2: sound
        2/2 Test #2: sound ............   Passed    1.00 sec
    """).findings()
    assert findings.retry_seconds == 2.5


def test_a_retry_that_meets_the_time_limit_has_lost_all_of_it():
    attempt = f"{SESSION}test_a.py::T::test_x \nCommand took >30min, returning 124\nGot exit code 124\n"
    findings = parse(running("test_a") + printed("test_a", "Retrying single test...\n".join([attempt] * 3))).findings()
    assert (counts(findings), findings.suites[0].retry_seconds) == ({"timed_out": 1}, 3600)


@pytest.mark.parametrize("verdict_comes_late", [False, True])
def test_a_crash_stays_with_its_suite_and_keeps_its_stack(verdict_comes_late):
    crash = (
        "test_a.py::A::test_x Fatal Python error: Segmentation fault\n"
        '  File "/src/test_a.py", line 3 in test_x\n'
        '  File "/lib/python3.11/site-packages/_pytest/runner.py", line 9 in call\n'
    )
    other = printed("test_b", f"{SESSION}test_b.py::B::test_y PASSED [100%]\n==== 1 passed in 1s ====\n", False)
    ends = ["test_a 1/1 failed! Received signal: SIGSEGV\n", other]
    log = running("test_b") + running("test_a") + printed("test_a", SESSION + crash, heading=False)
    findings = parse(log + "".join(reversed(ends) if verdict_comes_late else ends)).findings()
    assert {one.name: counts(one) for one in findings.suites} == {"test_a": {"crashed": 1}, "test_b": {"passed": 1}}
    (one,) = findings.failures
    assert (one.failure.suite, one.failure.test, one.failure.signal) == ("test_a", "test_x", "SIGSEGV")
    assert one.excerpt[-1] == '  File "/src/test_a.py", line 3 in test_x'


def test_an_abort_has_its_usual_name():
    assert (
        parse(running("test_a") + "test_a 1/1 failed! Received signal: SIGIOT\n").findings().suites[0].signal
        == "SIGABRT"
    )


RUNNER_RAISES = 'Traceback (most recent call last):\n  File "/src/test/run_test.py", line 9, in <module>\n    main()\n'


@pytest.mark.parametrize(
    ("code", "last_words", "cause"),
    [(1, f"{RUNNER_RAISES}OSError: it broke\n", "OSError: it broke"), (-9, "", "ended with exit code -9")],
)
def test_a_suite_has_not_passed_if_the_runner_dies_in_it(code, last_words, cause):
    output = running("test_a") + successful("test_a") + running("test_b") + last_words
    log = records(
        "building and installing PyTorch/2.1.2...",
        "Starting test step",
        "running cmd: python run_test.py ",
        f"cmd 'python run_test.py' exited with exit code {code} and output:\n{output}",
        f"ERROR Test command had non-zero exit code ({code}), but no failed tests found?!",
    )
    findings = parse(log).findings()
    assert {one.name: one.state for one in findings.suites} == {"test_a": "passed", "test_b": "failed"}
    assert findings.error.startswith("test_b: ") and cause in findings.error


def test_stopping_at_the_first_failure_is_not_the_runners_death():
    log = running("test_a") + running("test_b") + f"{RUNNER_RAISES}RuntimeError: test_a 1/1 failed!\n"
    assert parse(log).findings().failed_suites == ("test_a",)


def test_a_suite_takes_until_the_next_begins_in_its_place():
    log = running("test_a") + running("test_b", "00:01") + successful("test_b") + running("test_c", "00:31")
    log += printed("test_a", "==== 1 passed in 40.00s ====\n") + successful("test_c")
    # test_a ended some time before test_c, for which the serial suite had to wait.
    log += running("test_d", "09:31") + successful("test_d") + "Running test batch 'tests to run' cost 600.0 seconds\n"
    assert times(log) == {"test_a": 40, "test_b": 30, "test_c": 540, "test_d": 29}


def test_both_passes_and_all_backends_add_up():
    log = running("test_a", marker="serial") + successful("test_a") + running("test_b", "00:10")
    log += (running("test_b", marker="x").partition("\n")[2] + successful("test_b")) * 3
    log += running("test_a", "02:10", "not serial") + successful("test_a") + "Finished test_a 1/1 in 7 minutes\n"
    assert times(log) == {"test_a": 10 + 420, "test_b": 120}


def test_the_runners_own_figure_wins():
    finished = "Finished test_a 1/1 ... [2026-01-05 10:01:31.000000][5.0], took 1.50min\n"
    assert times(running("test_a") + finished + running("test_b", "05:00")) == {"test_a": 90, "test_b": None}


def frame(path, line, *message):
    source = "".join(f"    source_{number}()\n" for number in range(70))
    return (
        f"self = <object>\n{source}>   {line}\n{''.join(f'E   {one}{chr(10)}' for one in message)}{path}:7: \n_ _ _ _\n"
    )


def explained(*tracebacks):
    sections = (f"____ T.test_{number} ____\n{text}" for number, text in enumerate(tracebacks))
    return parse(f"{SESSION}==== FAILURES ====\n{''.join(sections)}").findings().failures


def test_a_full_trace_is_cut_to_the_tests_frames_and_the_message():
    native = [f"#{number} _PyObject_Call from /usr/bin/python3:{number}" for number in range(4, 90)]
    (one,) = explained(
        frame("/lib/python3.11/site-packages/_pytest/runner.py", "runner()") * 5
        + frame("/lib/python3.11/unittest/case.py", "method()")
        + frame("test_a.py", "torch.mm(a, b)")
        + frame("/lib/python3.11/site-packages/torch/ops.py", "op()", "RuntimeError: shapes differ", *native)
    )
    assert (one.failure.cause, one.failure.message) == ("error", "RuntimeError: shapes differ")
    assert [line for line in one.excerpt if line.startswith(">")] == [">   torch.mm(a, b)", ">   op()"]
    assert len(one.excerpt) < 30


def test_a_long_message_keeps_its_first_line():
    (one,) = explained(frame("test_a.py", "f()") * 3 + frame("test_a.py", "g()", "KeyError: 'k'", *map(str, range(99))))
    assert one.failure.message == "KeyError: 'k'"


def test_the_prefix_of_a_rank_does_not_split_a_group():
    prefixes = [
        "",
        "[rank0]: ",
        "[rank1]:E0105 10:00:01.203000 4242 torch/testing/_internal/common_distributed.py:814] ",
        "E0105 10:00:02.000000 4243 torch/testing/_internal/common_distributed.py:814] ",
        "[rank1]:[2026-01-05 10:00:03,456] torch.testing._internal.common_distributed: [ERROR] ",
    ]
    lines = ("  assert_close(out_of_memory)", "AssertionError: Tensor-likes are not close!")
    (only,) = group(explained(*("".join(f"{prefix}{line}\n" for line in lines) for prefix in prefixes)))
    assert (only.count, only.example.message) == (len(prefixes), lines[-1])


def test_the_recorded_run_of_pytorch_2_8(shared_logs):
    run = shared_logs / "pytorch-live/2.8.0-mixed"
    truth, findings = json.loads((run / "truth.json").read_text()), read(run / "easybuild.log").findings
    assert (findings.tests.failed, findings.tests.total) == (truth["failures"], truth["tests"])
    failed = {test for tests in truth["suites"].values() for test, state in tests.items() if state == "failure"}
    assert {one.failure.id for one in findings.failures} == failed
    assert sum(sum(one.in_reports.values()) for one in findings.suite_failures.values()) == truth["failures"]
    assert read(run / "test-reports", is_reports=True).findings.tests.total == truth["tests"]


def test_the_recorded_runs_of_pytorch_2_1(shared_logs):
    run = shared_logs / "pytorch-live/2.1.2-parallel-crash"
    crashes = (one.failure for one in read(run / "easybuild.log").findings.failures if one.failure.cause == "crash")
    truth = json.loads((run / "truth.json").read_text())["crashes"]
    assert {one.suite: f"{one.id} {one.signal}" for one in crashes} == {
        suite: text.partition(" (")[0] for suite, text in truth.items()
    }
    findings = read(shared_logs / "pytorch-live/2.1.2-runner-dies/easybuild.log").findings
    assert failures(findings) == [("doctests", None, "import-error")]
    assert findings.error == "doctests: ModuleNotFoundError: No module named 'xdoctest'"
