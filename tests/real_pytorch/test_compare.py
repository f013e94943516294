"""Two real PyTorch builds in a row. The truth is what the easyblock read from the XML."""

import itertools
import json

from tests.rig.real_pytorch import TIMEOUT

_BODIES = {"pass": "pass", "fail": "self.assertEqual(1, 2)", "skip": "self.skipTest('not here')"}


def suite(**outcomes):
    tests = "".join(f"    def test_{name}(self): {_BODIES[outcome]}\n" for name, outcome in outcomes.items())
    head = "from torch.testing._internal.common_utils import TestCase, run_tests\nclass T(TestCase):\n"
    return f"{head}{tests}if __name__ == '__main__':\n    run_tests()\n"


def test_two_builds(pytorch, ebwatch):
    def build_of(one, two):
        build = pytorch.start(max_failed_tests=0, files={"test/test_one.py": one, "test/test_two.py": two})
        watcher = ebwatch.start("--json", "--pid", build.pid)
        results = pytorch.truth(build).results
        failures = watcher.wait_for_event("failed", timeout=TIMEOUT)["build"]["failures"]
        watcher.wait()
        (reports,) = build.prefix.glob("build/PyTorch/*/*/*/test/test-reports")
        outcomes = {test: outcome for tests in results.values() for test, outcome in tests.items()}
        return (build.directory, reports), outcomes, {one["id"]: one["seen_before"] for one in failures}

    a, before, marks = build_of(suite(known="fail", new="pass", skipped="fail"), suite(mended="fail"))
    assert marks == dict.fromkeys(test for test, outcome in before.items() if outcome == "failure")
    b, now, marks = build_of(suite(known="fail", new="fail", skipped="skip"), suite(mended="pass"))
    assert marks == {test: before[test] == "failure" for test, outcome in now.items() if outcome == "failure"}

    changes = {
        "newly_failing": ("success", "failure"),
        "still_failing": ("failure", "failure"),
        "fixed": ("failure", "success"),
        "not_run": ("failure", "skipped"),
    }
    for first, second in itertools.product(a, b):
        result = json.loads(ebwatch.run("compare", "--json", first, second).stdout)
        for key, change in changes.items():
            (expected,) = (test for test in now if (before[test], now[test]) == change)
            assert [test["id"] for test in result[key]] == [expected], (first, second)
