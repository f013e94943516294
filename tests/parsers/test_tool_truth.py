"""Real runs, against what each tool wrote in its own machine-readable report. They are kept outside the project."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.rig.parsing import SAMPLE_LOGS

TOOLS = Path(os.environ.get("TOOL_LOGS", SAMPLE_LOGS.parents[1] / "shared/logs/tools"))
OUTCOMES = {
    "passed": ("OK", "PASS"),
    "failed": ("FAIL",),
    "errors": ("ERROR",),
    "skipped": ("SKIP",),
    "xfailed": ("EXPECTEDFAIL", "XFAIL"),
    "xpassed": ("UNEXPECTEDPASS", "XPASS"),
    "timed_out": ("TIMEOUT",),
}

pytestmark = pytest.mark.skipif(not TOOLS.is_dir(), reason="set TOOL_LOGS to the folder of recorded runs")


def folders(*patterns):
    return pytest.mark.parametrize("name", sorted(path.name for one in patterns for path in TOOLS.glob(one)))


def look(name):
    command = [sys.executable, "-m", "ebwatch", "status", "--json", str(TOOLS / name / "main.log")]
    (build,) = json.loads(subprocess.run(command, capture_output=True, timeout=60).stdout)["builds"]
    return build, json.loads((TOOLS / name / "truth.json").read_text())


@folders("meson-*", "automake-check-*")
def test_counts(name):
    build, truth = look(name)
    expected = {outcome: sum(truth["counts"].get(word, 0) for word in words) for outcome, words in OUTCOMES.items()}
    assert +Counter(build["tests"]) == +Counter(expected)
    assert build["state"] == ("failed" if expected["failed"] else "succeeded")


@folders("ctest-*")
def test_ctest(name):
    build, truth = look(name)
    tests, xml = build["tests"], truth["counts"]
    assert tests["passed"] == xml["passed"]
    assert tests["failed"] + tests["crashed"] + tests["timed_out"] == xml["failed"]
    assert tests["skipped"] + tests["errors"] == xml["skipped"] + xml["disabled"]  # the XML calls `Not Run` skipped
    assert f" {len(build['failures'])} tests failed " in truth["tool_summary"]
    assert build["state"] == "failed"


@folders("ninja-*", "make-*", "*-make", "*-configure")
def test_builds(name):
    build, truth = look(name)
    assert build["state"] == ("failed" if truth["build_failed"] else "succeeded")
    assert build["progress"]["done"] > 0
    if "edges" in truth:
        assert build["progress"]["done"] == build["progress"]["total"] == truth["edges"]
    if "root_cause" in truth:
        assert truth["root_cause"].partition(":")[0] in build["error"]
