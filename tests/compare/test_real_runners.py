"""`compare` on real runs. The truth is in the runners' XML."""

import functools
import gzip
import itertools

import pytest

from tests.compare.runners import lists, run_ctest, run_lit, run_pytest, truth

BEFORE = {"ok": "pass", "broke": "pass", "bad": "fail", "mended": "fail", "skipped": "fail", "removed": "fail"}
AFTER = {"ok": "pass", "broke": "fail", "bad": "fail", "mended": "pass", "skipped": "skip", "added": "fail"}
RUNNERS = {
    "pytest": lambda directory, outcomes: run_pytest(directory, outcomes, "-v"),
    "ctest": run_ctest,
    "lit": run_lit,
}
long = functools.partial(pytest.param, marks=pytest.mark.long)


@pytest.mark.parametrize("runner", ["pytest", "ctest", long("lit")])
def test_logs_and_reports_in_any_mix(compare, tmp_path, runner):
    a, b = RUNNERS[runner](tmp_path / "a", BEFORE), RUNNERS[runner](tmp_path / "b", AFTER)
    expected = truth(a, b)
    assert [len(expected[key]) for key in ("newly_failing", "still_failing", "fixed", "not_run")] == [2, 1, 1, 2]
    packed = tmp_path / "b.log.gz"
    packed.write_bytes(gzip.compress(b.log.read_bytes()))
    for first, second in itertools.product(a, (*b, packed)):
        result = compare(first, second)
        assert lists(result) == expected, (first, second)
        assert (result["schema"], result["status"], result["fixed"][0]["evidence"]) == (1, 1, "test")
        assert not result["a"]["partial"] and not result["b"]["partial"]
    assert compare(b.log, b.reports)["status"] == 0


@pytest.mark.long
@pytest.mark.parametrize(("options", "evidence"), [((), "suite"), (("-q",), "run")])
@pytest.mark.parametrize("outcome", ["pass", "skip", None])
def test_output_that_names_no_pass(compare, tmp_path, options, evidence, outcome):
    others = {"ok": "pass", "bad": "fail", "io/read": "pass"}
    a = run_pytest(tmp_path / "a", {**others, "it": "fail"}, *options)
    b = run_pytest(tmp_path / "b", {**others, **({"it": outcome} if outcome else {})}, *options)
    for first in a:
        result = compare(first, b.log)
        assert lists(result) == truth(a, b)
        assert [test["evidence"] for test in result["fixed"]] == ([evidence] if outcome == "pass" else [])


@pytest.mark.long
@pytest.mark.parametrize(
    ("stop", "options"), [("fail", ()), ("fail", ("-q",)), ("fail", ("-v",)), ("crash", ()), ("crash", ("-v",))]
)
def test_a_run_that_stops_early_fixes_nothing(compare, tmp_path, options, stop):
    before = {"a/first": "pass", "b/ok": "pass", "b/stops": "fail", "b/next": "fail", "z/last": "fail"}
    a = run_pytest(tmp_path / "a", before, *options)
    outcomes = {**before, "b/stops": stop, "b/next": "pass", "z/last": "pass"}
    b = run_pytest(tmp_path / "b", outcomes, "-x", *options)
    result = compare(a.log, b.log)
    assert result["fixed"] == []
    assert {"next", "last"} <= set(lists(result)["not_run"])


def test_a_log_that_is_cut_short_is_partial(compare, tmp_path):
    a = run_ctest(tmp_path / "a", {"first": "fail", "second": "fail"})
    b = run_ctest(tmp_path / "b", {"first": "pass", "second": "pass"})
    b.log.write_text(b.log.read_text().partition("2/2")[0])
    result = compare(a.reports, b.log)
    assert lists(result) == {"fixed": ["first"], "not_run": ["second"]}
    assert (result["status"], result["b"]["finished"], result["b"]["partial"]) == (3, False, True)


def test_a_test_that_passes_on_a_retry_is_flaky(compare, tmp_path):
    a = run_ctest(tmp_path / "a", {"it": "fail", "ok": "pass"})
    b = run_ctest(tmp_path / "b", {"it": "test -e tried || ! touch tried", "ok": "pass"}, "--repeat", "until-pass:2")
    assert b.outcomes()["it"] == "pass"
    assert lists(compare(a.log, b.log)) == {"flaky": ["it"]}
    b.log.write_text("".join(line for line in b.log.read_text().splitlines(keepends=True) if "test_ok" not in line))
    # The retry does not make up for the test whose name is missing, so that is not known to be absent.
    c = run_ctest(tmp_path / "c", {"it": "pass", "ok": "fail"})
    assert [test["evidence"] for test in compare(c.log, b.log)["fixed"]] == ["run"]
    (test,) = compare(b.log, a.log)["newly_failing"]
    assert (test["a"], test["b"]) == ("flaky", "failed")


@pytest.mark.long
def test_a_file_that_cannot_be_imported(compare, tmp_path):
    options = ("-v", "--continue-on-collection-errors")
    a = run_pytest(tmp_path / "a", {"ok": "pass"}, *options, files={"checks/test_io.py": "import missing\n"})
    b = run_pytest(tmp_path / "b", {"ok": "pass", "io/read": "pass"}, *options)
    assert lists(compare(a.log, a.reports)) == {"still_failing": ["io"]}
    for first, second in itertools.product(a, b):
        assert lists(compare(first, second)) == {"fixed": ["io"]}
        assert lists(compare(second, first)) == {"newly_failing": ["io"]}


@pytest.mark.long
def test_a_slower_test_program_and_a_slower_file(compare, tmp_path):
    a = run_ctest(tmp_path / "a", {"slow": "pass", "same": "pass"})
    b = run_ctest(tmp_path / "b", {"slow": "sleep 15", "same": "pass"})
    for first, second in itertools.product(a, b):
        (slower,) = compare(first, second)["slower"]
        assert slower["suite"] == "test_slow" and slower["b"] >= 15
    a = run_pytest(tmp_path / "c", {"io/slow": "pass", "same": "pass"})
    b = run_pytest(tmp_path / "d", {"io/slow": "os.system('sleep 15')", "same": "pass"})
    assert [one["suite"] for one in compare(a.reports, b.reports)["slower"]] == ["checks/test_io"]
    assert compare(b.reports, a.reports)["slower"] == []
