"""What `compare` accepts and prints, and how it matches names."""

import dataclasses
import json
import re
from pathlib import Path

import pytest

from ebwatch import model
from ebwatch.base.errors import UsageError
from ebwatch.compare import result as result_module
from ebwatch.store import evidence
from tests.compare.runners import lists

ROOT = Path(__file__).parents[2]
_DETAILS = {"pass": "", "fail": '<failure message="AssertionError: no"/>', "skip": "<skipped/>"}


def reports(path, *cases):
    """Each case is a class, a name, an outcome and, if it matters, its seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(
        f'<testcase classname="{owner}" name="{name}" time="{(seconds or [0])[0]}">{_DETAILS[outcome]}</testcase>'
        for owner, name, outcome, *seconds in cases
    )
    path.write_text(f'<testsuite name="pytest">{text}</testsuite>')
    return path


def test_a_suite_of_the_same_name_in_another_directory_is_another(compare, tmp_path):
    a = reports(tmp_path / "a.xml", ("test_nn", "test_it", "fail"), ("dynamo.test_nn", "test_ok", "pass"))
    b = reports(tmp_path / "b.xml", ("dynamo.test_nn", "test_it", "pass"))
    assert lists(compare(a, b)) == {"not_run": ["it"]}


def test_the_temporary_installation_is_no_part_of_a_name(compare, tmp_path):
    for side, word in (("a", "FAILED"), ("b", "PASSED")):
        line = f"../../eb-{side * 8}/lib/python3.11/site-packages/numpy/test_x.py::test_it[a.b/c] {word} [100%]"
        (tmp_path / side).write_text(f"{line}\n=== 1 {word.lower()} in 0.1s ===\n")
    assert lists(compare(tmp_path / "a", tmp_path / "b")) == {"fixed": ["it[a.b/c]"]}


def test_a_backend_that_did_not_run_is_not_fixed_by_another(compare, tmp_path):
    reports(tmp_path / "a/dist-nccl/distributed.test_x/1.xml", ("T", "test_it", "fail"))
    reports(tmp_path / "b/dist-gloo/distributed.test_x/1.xml", ("T", "test_it", "pass"))
    assert lists(compare(tmp_path / "a", tmp_path / "b")) == {"not_run": ["it"]}


@pytest.mark.parametrize(("before", "now", "is_slower"), [(10, 21, 1), (1, 9, 0), (100, 190, 0), (3600, 5500, 1)])
def test_much_slower(compare, tmp_path, before, now, is_slower):
    a = reports(tmp_path / "a.xml", ("test_x", "test_it", "pass", before))
    b = reports(tmp_path / "b.xml", ("test_x", "test_it", "pass", now), ("test_y", "test_it", "pass", "nan"))
    assert compare(a, b)["slower"] == [{"suite": "test_x", "a": before, "b": now}] * is_slower


def test_a_damaged_report_makes_its_side_partial(compare, tmp_path):
    a = reports(tmp_path / "a.xml", ("test_x", "test_it", "fail"))
    reports(tmp_path / "b/1.xml", ("test_y", "test_ok", "pass"))
    cut = reports(tmp_path / "b/2.xml", ("test_x", "test_it", "pass"))
    cut.write_text(cut.read_text()[:40])
    result = compare(a, tmp_path / "b")
    assert (lists(result), result["status"], result["b"]["partial"]) == ({"not_run": ["it"]}, 3, True)
    assert any("2.xml is cut short" in note for note in result["b"]["notes"])


@pytest.mark.long
def test_failures_beyond_the_list_are_neither_new_nor_fixed(compare, tmp_path):
    cases = [("test_x", f"test_{number}", "fail") for number in range(2010)]
    result = compare(reports(tmp_path / "a.xml", *cases), reports(tmp_path / "b.xml", *reversed(cases)))
    assert (list(lists(result)), len(result["still_failing"])) == (["still_failing"], 2010)
    assert result["a"]["partial"]


def test_in_evidence_only_a_suite_that_has_ended_fixes_a_test(compare, tmp_path):
    names = ("done", "hangs", "later")
    a = reports(tmp_path / "a.xml", *((f"test_{name}", f"test_{name}", "fail") for name in names))
    one = model.Tests(passed=1)
    build = model.Build(
        "eb-1",
        state="stalled",
        tests=model.Tests(passed=2),
        current=(model.Current("test_hangs", "test_other"),),
        suites=(model.Suite("test_done", "passed", one), model.Suite("test_hangs", "running", one)),
    )
    result = compare(a, evidence.save(build, b"", 0))
    assert lists(result) == {"fixed": ["done"], "not_run": ["hangs", "later"]}
    assert (result["status"], result["b"]["kind"]) == (3, "evidence")


def test_bad_input(compare, tmp_path):
    good = reports(tmp_path / "good.xml", ("test_x", "test_it", "pass"))
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.xml").write_text("<html/>")
    (tmp_path / "notes.txt").write_text("Nothing of tests.\n")
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/snapshot.json").write_text("{")
    for bad, words in (
        (tmp_path / "missing", "No such file"),
        (tmp_path / "empty", "holds no EasyBuild logs"),
        (tmp_path / "other.xml", "not a JUnit report"),
        (tmp_path / "notes.txt", "shows no test results"),
        (tmp_path / "saved", "is damaged"),
        (tmp_path / "none-*", "matches no build"),
        (ROOT / "sample_logs/eb*-success.log", "holds 2 builds"),
        (ROOT / "sample_logs/eb5-compile-error.log", "in the build step"),
        ("", "is empty"),
    ):
        for pair in ((good, bad), (bad, good)):
            with pytest.raises(UsageError, match=words):
                compare(*pair)


def test_the_text_is_harmless_and_a_side_can_be_piped_in(ebwatch, tmp_path):
    a = reports(tmp_path / "a.xml", ("test_x", "test_it", "fail"))
    log = "test_x.py::test_it PASSED\ntest_x.py::test_url[https://me:hunter2@example.org/\x07] FAILED\n"
    result = ebwatch.run("compare", a, "-", input=f"{log}=== 1 failed, 1 passed in 0.1s ===\n")
    assert (result.returncode, result.stderr) == (1, "")
    assert "Newly failing (1)\n  test_x test_url[" in result.stdout
    assert "Fixed (1)\n  test_x test_it" in result.stdout
    assert "hunter2" not in result.stdout and "\x07" not in result.stdout
    result = ebwatch.run("compare", a)
    assert (result.returncode, result.stdout) == (2, "")
    assert "takes two builds" in result.stderr


def test_the_manual_names_every_json_field():
    words = set(re.findall(r"\w+", (ROOT / "docs/compare.md").read_text().partition("## JSON")[2]))
    kinds = (result_module.Comparison, result_module.SideSummary, result_module.ComparedTest, result_module.SlowerSuite)
    assert {field.name for kind in kinds for field in dataclasses.fields(kind)} <= words


def test_pytorchs_log_and_reports_agree_with_the_easyblock(compare, shared_logs):
    directory = shared_logs / "pytorch-live/2.8.0-mixed"
    suites = json.loads((directory / "truth.json").read_text())["suites"]
    failed = sorted(name for tests in suites.values() for name, outcome in tests.items() if outcome == "failure")
    for a, b in (("easybuild.log", "test-reports"), ("test-reports", "easybuild.log")):
        result = compare(directory / a, directory / b)
        assert sorted(test["id"] for test in result["still_failing"]) == failed
        assert lists(result).keys() == {"still_failing", "flaky"}
        assert lists(result)["flaky"] == ["d_flaky"]


@pytest.mark.parametrize("later", ["2.1.2-runner-dies", "2.8.0-easyblock-raises"])
def test_a_pytorch_run_that_broke_down_fixes_nothing(compare, shared_logs, later):
    logs = shared_logs / "pytorch-live"
    result = compare(logs / "2.1.2-parallel-crash/easybuild.log", logs / later / "easybuild.log")
    assert result["fixed"] == [] and result["status"] != 0
    assert result["b"]["finished"] == (later != "2.1.2-runner-dies")
    assert "b_tolerance" in lists(result)["not_run"]


def test_a_file_that_no_longer_imports_is_new_although_its_tests_failed_before(compare, tmp_path):
    a = reports(tmp_path / "a.xml", ("test_x", "test_it", "fail"))
    b = tmp_path / "b.xml"
    b.write_text(
        '<testsuite name="pytest"><testcase name="test_x"><error message="collection failure"/></testcase></testsuite>'
    )
    assert lists(compare(a, b)) == {"newly_failing": ["x"], "not_run": ["it"]}


def test_a_large_run_of_unnamed_tests_fixes_no_test_of_a_small_one(compare, tmp_path):
    a = reports(tmp_path / "a.xml", ("test_x", "test_it", "fail"), ("test_x", "test_ok", "pass"))
    for passed, expected in ((2, "fixed"), (60, "not_run")):
        (tmp_path / "b.log").write_text(f"{'.' * passed} [100%]\n{passed} passed in 0.1s\n")
        assert lists(compare(a, tmp_path / "b.log")) == {expected: ["it"]}
