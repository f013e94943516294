"""Recorded runs of Perl, cargo, lit, R, pip, Go and LAPACK, against each tool's own report or summary.

cp2k.log is from the do_regtest.py of CP2K 2026.2, which ran five small inputs with CP2K 2023.1.
"""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from ebwatch.parsers.format import all_formats
from ebwatch.parsers.results import Results
from tests.rig.parsing import SAMPLE_LOGS, counts, parse, running

TOOLS = ("perl", "tap", "cargo", "lit", "r-", "pip", "go-", "lapack")
PASSING = sorted(f"passing/{path.stem}" for path in SAMPLE_LOGS.glob("passing/*.log"))
FAILING = sorted(path.stem for path in SAMPLE_LOGS.glob("failing/*.log"))
CP2K = Path(__file__).with_name("cp2k.log").read_text()
UNITTEST = "test_a (m.T) ... ok\n\nRan 1 test in 0.1s\n\nOK\n"
LAPACK_TABLE = (
    "\t\t\t-->   LAPACK TESTING SUMMARY  <--\n"
    "SUMMARY             \tnb test run \tnumerical error   \tother error  \n"
    "REAL             \t1000\t\t0\t(0.000%)\t0\t(0.000%)\t\n"
    "DOUBLE PRECISION\t2000\t\t31\t(1.550%)\t2\t(0.100%)\t\n\n"
    "--> ALL PRECISIONS\t3000\t\t31\t(1.033%)\t2\t(0.067%)\t\n"
)


def recorded(name, suffix):
    folder = SAMPLE_LOGS if name in PASSING else SAMPLE_LOGS / "failing"
    return (folder / f"{name}{suffix}").read_bytes().decode()


def log(name):
    return recorded(name, ".log")


def read(text, **options):
    return parse(text.encode(), **options).findings()


def messages(findings):
    return {one.failure.test: one.failure.message for one in findings.failures}


def each_log(*starts):
    names = [name for name in (*FAILING, *PASSING) if name.removeprefix("passing/").startswith(starts)]
    return pytest.mark.parametrize("name", names)


def total(pattern, text):
    return sum(map(int, re.findall(pattern, text)))


@each_log(*TOOLS)
def test_the_ending_is_the_tools_own(name):
    findings = read(log(name))
    assert findings.ending == ("succeeded" if name in PASSING else "failed")
    assert not findings.running
    assert read(f"{log(name)}Starting the installer\n").ending != "succeeded"


@each_log(*TOOLS)
def test_counts_add_up_with_the_tools_before_and_after(name):
    alone = Counter(counts(read(log(name))))
    alone.pop("partial", None)
    together = counts(read(UNITTEST + log(name) + UNITTEST))
    together.pop("partial", None)
    assert together == alone + Counter(passed=2)


@each_log(*TOOLS)
def test_a_second_run_counts_too(name):
    once, twice = read(log(name)).tests, read(log(name) * 2).tests
    assert (twice.passed, twice.bad, twice.skipped) == (2 * once.passed, 2 * once.bad, 2 * once.skipped)


@each_log(*TOOLS)
def test_a_log_that_is_cut_never_counts_too_many(name):
    parser, whole = parse(b"", finish=False), read(log(name)).tests
    for line in log(name).splitlines(keepends=True):
        parser.feed(line.encode())
        tests = parser.findings().tests
        assert 0 <= tests.passed <= whole.passed
        assert 0 <= tests.bad <= whole.bad
    assert parser.fault is None


@each_log(*TOOLS)
def test_chunks_and_prefixes_change_nothing(name):
    data, parser, whole = log(name).encode(), parse(b"", finish=False), read(log(name), skim=False)
    for start in range(0, len(data), 37):
        parser.feed(data[start : start + 37])
    parser.finish()
    assert parser.findings() == whole
    stamped = read("".join(f"2026-01-05T10:00:01Z {line}\r\n" for line in log(name).splitlines()))
    assert (counts(stamped), messages(stamped), stamped.ending) == (counts(whole), messages(whole), whole.ending)


@each_log("perl")
def test_perl_counts_files(name):
    text, findings = log(name), read(log(name))
    assert sum(counts(findings).values()) == total(r"Files=(\d+)", text)
    assert findings.tests.skipped == text.count(" skipped: ")
    assert set(messages(findings)) == set(re.findall(r"(\S+) +\(Wstat", text))
    assert findings.tests.bad == len(findings.failures)


@each_log("cargo-test", "pip-cargo")
def test_cargo_against_its_summaries(name):
    text, tests = log(name), read(log(name)).tests
    crashes = text.count("SIGABRT")  # that program prints no summary, and one of its tests has passed
    assert tests.passed == total(r"(\d+) passed;", text) + crashes
    assert (tests.failed, tests.skipped) == (total(r"(\d+) failed;", text), total(r"(\d+) ignored;", text))
    assert tests.crashed == crashes


@each_log("lit")
def test_lit_against_its_json(name):
    tests = json.loads(recorded(name, ".report"))["tests"]
    outcomes = {"PASS": "passed", "FAIL": "failed", "XFAIL": "xfailed", "UNSUPPORTED": "skipped"}
    findings = read(log(name))
    assert counts(findings) == Counter(outcomes[test["code"]] for test in tests)
    assert set(messages(findings)) == {test["name"] for test in tests if test["code"] == "FAIL"}


@each_log("go-test-verbose")
def test_go_against_its_json(name):
    events = [json.loads(line) for line in recorded(name, ".report").splitlines()]
    outcomes = {"pass": "passed", "fail": "failed", "skip": "skipped"}
    ends = [event for event in events if "Test" in event and event["Action"] in outcomes]
    findings = read(log(name))
    assert counts(findings) == Counter(outcomes[event["Action"]] for event in ends)
    failed = {(event["Package"], event["Test"]) for event in ends if event["Action"] == "fail"}
    assert {(one.failure.suite, one.failure.test) for one in findings.failures} == failed


@each_log("r-testthat")
def test_testthat_against_its_summary(name):
    failed, skipped, passed = re.findall(r"FAIL (\d+) .* SKIP (\d+) \| PASS (\d+)", log(name))[-1]
    assert counts(read(log(name))) == +Counter(failed=int(failed), skipped=int(skipped), passed=int(passed))


@each_log("r-check")
def test_r_check_counts_its_checks_and_not_the_tests_within(name):
    text, findings = log(name), read(log(name))
    assert sum(counts(findings).values()) == text.count("* checking ")
    assert findings.tests.failed == total(r"Status: (\d+) ERROR", text)


def test_a_googletest_test_that_runs_cargo_is_one_test():
    text = log("passing/gtest-cargo")
    assert "(line 1) ... ok" in text  # a doctest, whose line looks much like unittest's
    assert counts(read(text)) == {"passed": total(r"\[  PASSED  \] (\d+) test", text)}


@pytest.mark.parametrize("skim", [False, True])
def test_rusts_doctest_is_not_counted_among_unittests(skim):
    passes = "".join(f"test_{number} (m.T) ... ok\n" for number in range(200))
    (doctest,) = re.findall(r"test src/.*\n", log("passing/cargo-test"))
    assert counts(read(passes + doctest + passes, skim=skim)) == {"passed": 400}


@each_log("r-")
def test_r_without_the_characters_that_easybuild_4_drops(name):
    whole, plain = read(log(name)), read(log(name).encode("ascii", "ignore").decode())
    assert (counts(plain), messages(plain), plain.ending) == (counts(whole), messages(whole), whole.ending)


@each_log("lapack")
def test_lapack_against_its_lines(name):
    text, tests = log(name), read(log(name)).tests
    assert tests.failed == total(r"(\d+) out of", text)
    assert tests.passed + tests.failed == total(r"(\d+) tests (?:run|failed)", text)


@pytest.mark.parametrize(("has_lines", "listed"), [(False, "DOUBLE PRECISION"), (True, "DGT drivers")])
def test_lapacks_table_replaces_the_counts_before_it(has_lines, listed):
    findings = read((log("lapack") if has_lines else "") + LAPACK_TABLE)
    assert counts(findings) == {"passed": 2969, "failed": 31, "errors": 2}
    assert listed in messages(findings)


def test_cp2k_whole_and_as_a_summary():
    findings = read(CP2K)
    assert (findings.ending, counts(findings)) == ("failed", {"passed": 2, "failed": 2, "timed_out": 1})
    assert messages(findings)["Fist/a/wrong.inp"].startswith("Difference too large")
    assert messages(findings)["Fist/b/broken.inp"].endswith(
        "code 1: found an unknown keyword NO_SUCH_KEYWORD in section LENNARD-JONES"
    )
    with_two_checks = read(CP2K.replace("wrong.inp        ", "wrong.inp:E_total"))
    assert messages(with_two_checks)["Fist/a/wrong.inp:E_total"].startswith("Difference too large")
    assert counts(read(CP2K[CP2K.index("Number of") :])) == {"passed": 2, "failed": 3}


@pytest.mark.parametrize(
    ("name", "test", "words"),
    [
        ("tap", "rounds", "got: '3' expected: '2'"),
        ("perl-make-test", "t/sums.t", "Failed test 'rounds' at t/sums.t line 3. got: '3' expected: '2'"),
        ("perl-prove-verbose", "t/crash.t", "SIGSEGV"),
        ("perl-prove-parallel", "t/missing.t", "Can't locate No/Such.pm"),
        ("cargo-test", "crashes", "SIGABRT"),
        ("cargo-test-quiet", "sums::rounds", "rounding is wrong"),
        ("cargo-test-nocapture", "sums::rounds", "rounding is wrong"),
        ("pip-cargo-error", "sums::rounds", "rounding is wrong"),
        ("lit-succinct", "Demo :: nested.test", "No module named 'yaml'"),
        ("r-check", "checking tests", "not equal to 2"),
        ("r-testthat", "reads", "no data file"),
        ("r-testthat-check", "rounds", "not equal to 2"),
        ("go-test", "TestSizes/large", "too large"),
        ("go-test-verbose", "TestPanics", "nil map"),
        ("go-test-verbose", "TestRounds", "got 3, want 2"),
    ],
)
def test_a_failed_test_has_its_message(name, test, words):
    assert words in messages(read(log(name)))[test]


def test_a_missing_perl_module_is_no_assertion():
    causes = {one.failure.test: one.failure.cause for one in read(log("perl-prove-parallel")).failures}
    assert (causes["t/missing.t"], causes["t/sums.t"]) == ("import-error", "assertion")


@pytest.mark.parametrize(
    ("name", "last_words", "test"),
    [
        ("perl-prove-verbose", "ok 1 - adds\n", "t/sums.t"),
        ("perl-make-test", "t/good.t ..... ", "t/good.t"),
        ("cargo-test", "test sums::rounds ... ", "sums::rounds"),
        ("cargo-test-nocapture", "a remark\n", "sums::talks"),
        ("go-test-verbose", "=== RUN   TestRounds\n", "TestRounds"),
        ("r-check", "Running ‘testthat.R’\n", "checking tests"),
        ("r-check", "* checking top-level files ...", "checking top-level files"),
        ("r-testthat", f"| sums{' ' * 60}\n", "sums"),
    ],
)
def test_the_running_test(name, last_words, test):
    findings = read(log(name).partition(last_words)[0] + last_words, finish=False)
    assert (running(findings), findings.ending) == ([(None, test)], None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Test project /b\n    Start 1: a\n", "1/1 Test #1: a ....   Passed    0.01 sec\n"),
        ("1/1 a RUNNING\n", "1/1 a OK   0.01s\n"),
        ("make  check-TESTS\n", "PASS: a\n"),
    ],
    ids=["ctest", "meson", "automake"],
)
def test_only_the_outer_test_counts(before, after):
    for name in (*FAILING, *PASSING):
        assert counts(read(before + log(name) + after)) == {"passed": 1}, name


def test_ctests_prefix_hides_the_inner_tests():
    inner = "".join(f"1: {line}\n" for name in FAILING for line in log(name).splitlines())
    assert counts(read(f"    Start 1: a\n{inner}1/1 Test #1: a ....   Passed    0.01 sec\n")) == {"passed": 1}


def test_ctests_list_of_failures_alone():
    findings = read("The following tests FAILED:\n\t  3 - a (Failed)    unit\n\t  7 - b (Timeout)\n")
    assert (findings.ending, counts(findings)) == ("failed", {"failed": 1, "timed_out": 1, "partial": True})


@pytest.mark.parametrize(
    "text",
    [
        "ok 200 records were read",
        "ok then",
        "running 3 jobs",
        "test network ... ok",
        "Status: OK",
        "Result: PASS",
        ">>> /usr/bin/env\nStatus: OK",
        "** Release notes **",
        "  Passed: 3",
        "Finished release [optimized] target(s) in 1s",
        "  Successfully installed wheel-0.40",
        "      Finished release [optimized] target(s) in 1s",
    ],
)
def test_lines_that_only_look_alike(text):
    findings = read(f"{text}\n")
    assert (findings.ending, counts(findings)) == (None, {})


def test_an_idle_format_changes_nothing_for_a_line_that_it_does_not_heed():
    texts = [CP2K, *map(log, (*FAILING, *PASSING))]
    lines = {line for text in texts for line in text.splitlines() if line}
    modules = ("tap", "perl_harness", "cargo", "lit", "r_cmd", "r_testthat", "pip", "go", "lapack", "cp2k")
    for kind in all_formats():
        if kind.__module__.rpartition(".")[2] in modules:
            one = kind(Results())
            assert all(one.line(line) == line for line in lines if not one.heeds(line))
            assert (one.results.advances, one.results.ending, one.heeds_anything()) == (0, None, False)
