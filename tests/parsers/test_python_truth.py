"""`ebwatch status` against what PyTorch, pytest and unittest themselves recorded of their runs."""

import json
import re

import pytest

PYTORCH = ["1.10.2", "1.10.2-plain", "1.13.1", "2.1.2", "2.6.0-pipe-logs", "2.6.0-timeout"]
PYTEST = ["default", "numpy-q", "q", "v", "v-reruns", "v-s", "xdist-v", "xdist-worker-dies"]
CAUSES = {
    "test_b_numeric_fail": "tolerance",
    "test_c_runtime_error": "error",
    "test_b_segv": "crash",
    "test_b_timeout": "distributed-timeout",
    "test_b_hang": "timeout",
    None: "import-error",
}


@pytest.fixture
def look(ebwatch, shared_logs):
    def look(run):
        folder = shared_logs / "tools" / run
        (build,) = ebwatch.status(folder / "main.log")
        return build, json.loads((folder / "truth.json").read_text())

    return look


def counted(build):
    return {outcome: number for outcome, number in build["tests"].items() if number}


@pytest.mark.parametrize("run", PYTORCH)
def test_pytorch(look, run):
    build, truth = look(f"pytorch-{run}")
    suites = truth["suites_from_xml"]
    expected = {"errors" if key == "error" else key: n for key, n in truth["totals_xml_plus_design"].items()}
    if flaky := sum(len(suite["flaky"]) for suite in suites.values()):
        expected["flaky"] = flaky
    assert (build["state"], counted(build)) == ("failed", expected)
    assert sorted(build["failed_suites"]) == truth["failed_suites_in_closing_list"]
    listed = {(one["suite"], one["id"]) for one in build["failures"] if one["test"]}
    in_xml = {(name, test) for name, suite in suites.items() for test in suite["bad"]}
    assert in_xml <= listed and len(listed - in_xml) == 1  # no XML has the test that crashed or timed out
    for one in build["failures"]:
        assert one["cause"] == CAUSES.get(one["test"], "assertion")


def test_pytorch_dry_run(look):
    build, truth = look("pytorch-2.6.0-dry-run")
    assert build["progress"]["total"] == truth["serial_suites"] + truth["parallel_suites"]


@pytest.mark.parametrize("run", PYTEST)
def test_pytest_follows_the_console(look, run):
    build, truth = look(f"pytest-{run}")
    summary = re.findall(r"(\d+) (x?passed|x?failed|skipped|errors)", truth["tool_summary"])
    assert counted(build) == {outcome: int(number) for number, outcome in summary}
    bad = {name.split("::", 1)[1] for name, outcome in truth["not_passed"] if outcome in ("failed", "error")}
    assert {one["test"] for one in build["failures"]} == bad
    assert build["state"] == ("failed" if bad else "succeeded")
    messages = {one["test"]: one["message"] for one in build["failures"]}
    assert not [message for message in messages.values() if "generated xml" in message]
    if "test_missing_fixture" in bad:
        assert messages["test_missing_fixture"] == "fixture 'nope' not found"
    if "test_dies" in bad:
        assert "crashed while running" in messages["test_dies"]


def test_pytest_abort(look):
    build, truth = look("pytest-abort")
    assert (build["state"], counted(build)) == ("failed", {"passed": len(truth["passed"]), "crashed": 1})
    assert [(one["test"], one["signal"]) for one in build["failures"]] == [(truth["died_in"], truth["signal"])]


@pytest.mark.parametrize("run", ["py3.8", "py3.11", "py3.11-dots"])
def test_unittest(look, run):
    build, truth = look(f"unittest-{run}")
    keys = {
        "failed": "failures",
        "errors": "errors",
        "skipped": "skipped",
        "xfailed": "expected_failures",
        "xpassed": "unexpected_successes",
    }
    not_passed = {name.partition(" ")[0] for key in keys.values() for name in truth[key]} - {"setUpClass"}
    expected = {outcome: len(truth[key]) for outcome, key in keys.items()}
    assert counted(build) == {"passed": truth["tests_run"] - len(not_passed), **expected}
    names = [name.partition(" ")[0].rpartition(".")[2] for name in truth["failures"] + truth["errors"]]
    assert sorted(one["test"] for one in build["failures"]) == sorted(names)
