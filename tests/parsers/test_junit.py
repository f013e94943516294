import pytest

from ebwatch.parsers.junit import CUT_SHORT, HAS_DTD, NOT_A_REPORT, Attempts, ReportParser
from ebwatch.parsers.rules import load_rules
from tests.rig.parsing import counts, failures

FAILURE = '<failure message="no">Traceback:\n  x()\nAssertionError: 1 != 2</failure>'
SKIP = '<skipped type="pytest.skip"/>'


def case(name, body=""):
    return f'<testcase classname="T" name="{name}">{body}</testcase>'


def report(*cases):
    return f'<testsuites><testsuite name="pytest">{"".join(cases)}</testsuite></testsuites>'.encode()


def parse(data, chunk=1 << 20):
    parser = ReportParser()
    for start in range(0, len(data), chunk):
        parser.feed(data[start : start + chunk])
    parser.finish()
    return parser


def total(*reports):
    attempts = Attempts()
    for data in reports:
        attempts.add("test_x", parse(data).cases)
    return attempts.findings(load_rules())


@pytest.mark.parametrize(
    ("bodies", "expected"),
    [
        ([""], {"passed": 1}),
        (["<rerun/>"], {"passed": 1, "flaky": 1}),
        ([FAILURE, FAILURE, ""], {"passed": 1, "flaky": 1}),
        ([f"<rerun/><rerun/>{FAILURE}"] * 3, {"failed": 1}),
        ([SKIP, FAILURE], {"failed": 1}),
        ([SKIP, ""], {"passed": 1}),
        ([f"<rerun/>{SKIP}"], {"skipped": 1}),
        (["<error/>"], {"errors": 1}),
        (['<skipped type="pytest.xfail"/>'], {"xfailed": 1}),
        (['<skipped type="XFAIL"/>'], {"xfailed": 1}),
    ],
)
def test_attempts_merge_in_any_order(bodies, expected):
    for order in (bodies, bodies[::-1]):
        findings = total(*(report(case("test_a", body)) for body in order))
        assert counts(findings) == expected
        assert len(findings.failures) == findings.tests.bad


def test_within_one_report_an_empty_case_does_not_hide_a_failure():
    assert counts(total(report(case("a"), case("a", FAILURE), case("a", "<error/>")))) == {"failed": 1}


def test_each_backend_counts():
    attempts = Attempts()
    attempts.add("test_x", parse(report(case("a"))).cases, "dist-gloo")
    attempts.add("test_x", parse(report(case("a", FAILURE))).cases, "dist-nccl")
    assert counts(attempts.findings(load_rules())) == {"passed": 1, "failed": 1}


def test_a_failure_is_explained_by_the_end_of_a_huge_traceback():
    body = "<failure>" + "  frame\n" * 100_000 + "E   #x1B[31mModuleNotFoundError: No module named 'yaml'</failure>"
    findings = total(report(case("test_a", body), case("test_b", FAILURE)))
    assert [one[:2] for one in failures(findings)] == [("test_x", "test_a"), ("test_x", "test_b")]
    assert [one.failure.message for one in findings.failures] == [
        "ModuleNotFoundError: No module named 'yaml'",
        "AssertionError: 1 != 2",
    ]


def test_cuts_between_chunks_do_not_matter():
    data = report(case("tést", FAILURE), case("b"))
    assert parse(data, chunk=1).cases == parse(data).cases != []


def test_a_cut_report_keeps_only_whole_cases():
    data = report(case("a"), case("b", FAILURE))
    for end in range(data.index(b"<failure") - 1, len(data)):
        parser = parse(data[:end])
        assert parser.problem == CUT_SHORT
        assert [one.outcome for one in parser.cases] in (["passed"], ["passed", "failed"])


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b'<!DOCTYPE t [<!ENTITY a "aa">]>' + report(case("&a;")), HAS_DTD),
        (b'<!DOCTYPE t SYSTEM "t.dtd">' + report(case("a")), HAS_DTD),
        (report(case("&a;")), "is not valid XML at line 1 (undefined entity)"),
        (b"<project/>", NOT_A_REPORT),
        (b'<?xml version="1.0" encoding="nonsense"?><testsuite/>', "declares an encoding that cannot be read"),
        (b"", CUT_SHORT),
        (b"<!-- nothing ran -->", None),
        (report('<testcase time="1"/>'), None),
    ],
)
def test_what_holds_no_results(data, problem):
    parser = parse(data)
    assert (parser.problem, parser.cases) == (problem, [])
