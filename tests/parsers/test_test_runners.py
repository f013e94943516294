"""ctest, meson, automake, GoogleTest and Bazel."""

import time

import pytest

from tests.rig.parsing import SAMPLE_LOGS, counts, failures, parse, running

# What the projects in scripts/record_tool_logs.py were written to do.
RECORDED = {
    "ctest-verbose": {"passed": 1, "failed": 2, "crashed": 1, "timed_out": 1, "skipped": 1},
    "ctest-repeat": {"passed": 2, "flaky": 1, "failed": 1, "crashed": 1, "timed_out": 1, "skipped": 1},
    "meson-errorlogs": {"passed": 1, "failed": 2, "timed_out": 1, "skipped": 1},
    "meson-verbose": {"passed": 1, "failed": 2, "timed_out": 1, "skipped": 1},
    "automake-verbose": {"passed": 1, "failed": 2, "skipped": 1},
    "bazel-test": {"passed": 2, "flaky": 1, "failed": 2, "timed_out": 1},
    "gtest": {"passed": 3, "failed": 2, "skipped": 2},
}


def sample(name):
    return (SAMPLE_LOGS / f"{name}.log").read_bytes()


def cut(name, after):
    head, found, _ = sample(name).partition(after.encode())
    assert found
    return parse(head + found).findings()


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_run(name):
    findings = parse(sample(name)).findings()
    assert counts(findings) == RECORDED[name]
    assert (findings.ending, findings.running) == ("failed", ())
    assert findings.progress.done == findings.progress.total


@pytest.mark.parametrize("name", RECORDED)
def test_runs_add_up_and_leave_the_log_to_the_next_runner(name):
    findings = parse(sample(name) * 2 + b"test_z (m.T.test_z) ... ERROR\n").findings()
    assert counts(findings) == {"errors": 1, **{outcome: 2 * n for outcome, n in RECORDED[name].items()}}


@pytest.mark.parametrize("name", [name for name in RECORDED if name != "gtest"])
def test_output_explains_the_test_that_printed_it(name):
    causes = [(test, cause) for _, test, cause in failures(parse(sample(name)).findings())]
    assert ["nested" in test for test, cause in causes if cause == "import-error"] == [True]


@pytest.mark.parametrize(
    ("name", "after", "tests"),
    [
        ("ctest-verbose", "Start 4: slow\n", ["nested", "segv", "slow"]),
        ("ctest-verbose", "2: OK\n", ["good", "nested", "segv"]),
        ("meson-verbose", "/slow.sh\n", ["slow"]),
        ("gtest-crash", "[ RUN      ] Memory.Crashes\n", ["Memory.Crashes"]),
        ("gtest", "no newline[       OK ] Sums.Talks (0 ms)\n", []),
        ("automake-verbose", "PASS: good.sh\n", []),
    ],
)
def test_cut_log_names_the_running_tests(name, after, tests):
    findings = cut(name, after)
    assert ([test for _, test in running(findings)], findings.ending) == (tests, None)


def test_ctest_verdicts_with_odd_names():
    findings = parse("""
        1/3 Test #1: adds ... two numbers ....   Passed    0.01 sec
        2/3 Test #2: b (x) ...................Subprocess aborted***Exception:   0.10 sec
        3/3 Test #3: c .......................***Failed  Required regular expression not found. Regex=[done
        ]  0.00 sec
    """).findings()
    assert counts(findings) == {"passed": 1, "crashed": 1, "failed": 1}
    assert [(one.failure.test, one.failure.signal) for one in findings.failures] == [("b (x)", "SIGABRT"), ("c", None)]
    assert findings.failures[1].failure.message.startswith("Required regular expression not found")


def test_ctest_until_fail_counts_a_test_once():
    attempt = "    Start 1: a\n    Test #1: a ....   Passed    0.00 sec\n"
    findings = parse(f"{attempt * 2}    Start 1: a\n1/1 Test #1: a ....***Failed    0.00 sec\n".encode()).findings()
    assert counts(findings) == {"failed": 1}


def test_ctest_within_ctest_does_not_count():
    inner = b"".join(b"1: " + line for line in sample("ctest-repeat").splitlines(keepends=True))
    end = b"1/1 Test #1: outer ....   Passed    2.00 sec\n100% tests passed, 0 tests failed out of 1\n"
    findings = parse(b"Test project /outer\n    Start 1: outer\n" + inner + end).findings()
    assert (counts(findings), findings.ending) == ({"passed": 1}, "succeeded")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("ctest-verbose", b"33% tests"),
        ("meson-errorlogs", b"Summary of F"),
        ("gtest", b"[----------] Global test environment t"),
    ],
)
def test_the_closing_summary_alone_gives_the_same_counts(name, start):
    text = sample(name)
    assert counts(parse(text[text.index(start) :]).findings()) == RECORDED[name]


def test_old_meson_and_an_unexpected_pass():
    findings = parse("""
        1/2 lib:unit / a b      OK              0.01 s
        2/2 lib:unit / c        UNEXPECTEDPASS  0.02 s (exit status 0)
        Ok:                 1
        Unexpected Pass:    1
    """).findings()
    assert (counts(findings), findings.ending) == ({"passed": 1, "xpassed": 1}, "failed")


def test_automake_serial_harness_and_tap():
    findings = parse("""
        make  check-TESTS
        [ RUN      ] A.b
        [       OK ] A.b (0 ms)
        PASS: unit
        ERROR: could not open the file
        SKIP: io.test 2 - large files # SKIP no space
        All 1 test passed
    """).findings()
    assert (counts(findings), findings.ending) == ({"passed": 1, "skipped": 1}, "succeeded")


def test_other_tools_errors_are_no_automake_tests():
    assert counts(parse("ERROR: failed\nFAIL: something\n").findings()) == {}


def test_gtest_crash():
    findings = parse(sample("gtest-crash")).findings()
    assert (failures(findings)[-1], findings.ending) == ((None, "Memory.Crashes", "crash"), "failed")


def test_bazel_repeating_its_progress_line_is_no_progress():
    line = "[1,020 / 1,021] 4 / 5 tests; Testing //a:slow; {}s local\n"
    once, twice = parse(line.format(2)).findings(), parse(line.format(2) + line.format(60)).findings()
    assert once.advances == twice.advances
    assert (running(twice), twice.progress.done) == ([(None, "//a:slow")], 1020)


def test_bazel_build_error():
    findings = parse(sample("bazel-build-error")).findings()
    assert findings.ending == "failed"
    assert "'x' undeclared" in findings.error


@pytest.mark.parametrize(
    "start",
    ["1/2 Test #1: ", "1/2 ", "\t1 - ", "PASS: ", "FAIL: //a ", "//a", "make ", "[ RUN      ] ", "test_a (1 failed"],
)
@pytest.mark.parametrize("filler", [" ", ".", " .", " (", "1", " OK ", "/"])
def test_long_lines_are_not_slow(start, filler):
    began = time.process_time()
    parse(f"100% tests passed out of 1\n{start}{filler * (60_000 // len(filler))}\n".encode())
    assert time.process_time() - began < 1
