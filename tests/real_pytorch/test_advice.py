"""The rerun commands and the exclusions, pasted as a user would paste them."""

import re
import subprocess

import pytest

from tests.rig.pasting import paste
from tests.rig.real_pytorch import NEW, OLD, TIMEOUT, VERSIONS


def reports(build):
    return sorted(build.source_dir.glob("test/test-reports/**/*.xml"))


@pytest.mark.parametrize("version", [pytest.param(NEW, marks=pytest.mark.pytorch_short), OLD])
def test_one_failure_is_counted_as_the_easyblock_does_and_runs_alone(pytorch, ebwatch, tmp_path, version):
    build = pytorch.start("test_fail", version=version, max_failed_tests=0)
    watcher = ebwatch.start("--pid", build.pid, "--json")
    truth = pytorch.truth(build)
    found = watcher.wait_for_event("failed", timeout=TIMEOUT)["build"]
    assert (truth.status, truth.failed, truth.total) == (1, 1, 3)
    assert (found["tests"]["failed"], found["tests"]["passed"]) == (truth.failed, truth.total - truth.failed)

    (rerun,) = found["reruns"]
    assert f"To run it alone: {rerun['command']}" in found["failure_groups"][0]["advice"]
    before = reports(build)
    result = paste(rerun["command"], tmp_path)
    assert "Tensor-likes are not close" in result.stdout and "Ran 1 test " in result.stdout, result.stdout
    assert result.returncode == 1
    assert reports(build) == before


@pytest.mark.parametrize("version", VERSIONS)
def test_what_only_the_runner_can_start_is_rerun_through_it(pytorch, ebwatch, tmp_path, version):
    expected = {
        "distributed/test_backends": "gloo is not supported",
        "distributed/test_subprocess": "Scalars are not equal",
        "test_import_error": "No module named 'a_missing_module'",
    }
    build = pytorch.start(*expected, version=version, max_failed_tests=0)
    assert pytorch.truth(build).status == 1
    (found,) = ebwatch.status(build.directory)
    assert {rerun["suite"] for rerun in found["reruns"]} == set(expected)
    before = reports(build)
    for rerun in found["reruns"]:
        result = paste(rerun["command"], tmp_path)
        assert result.returncode == 1 and expected[rerun["suite"]] in result.stdout, result.stdout
        assert re.findall(r"^Running (\S+) 1/1", result.stdout, re.MULTILINE)[0] == rerun["suite"]
        assert "test_passes" not in result.stdout
    assert reports(build) == before


def test_a_hung_test_hangs_again_when_it_is_rerun_beside_the_build(pytorch, ebwatch, tmp_path):
    build = pytorch.start("test_hang_lock")
    pytorch.wait_for_hang(build)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "5s")
    stalled = watcher.wait_for_event("stalled", timeout=TIMEOUT)["build"]
    assert "run_test.py --continue-through-error" in ebwatch.run("status", "--pid", build.pid).stdout
    (rerun,) = stalled["reruns"]
    assert rerun["tests"] == ["TestHangLock.test_deadlock"]
    assert f"To run it alone: {rerun['command']}" in ebwatch.run("report", stalled["evidence"]).stdout
    subprocess.Popen(["env", "-i", "PATH=/usr/bin:/bin", "sh", "-c", rerun["command"]], cwd=tmp_path)
    assert pytorch.wait_for_hang(build, 2) != pytorch.wait_for_hang(build, 1)


@pytest.mark.parametrize(("version", "earlier"), [(NEW, ["test_crash"]), (OLD, [])])
def test_the_exclusion_works_with_and_without_earlier_ones(pytorch, ebwatch, version, earlier):
    failed = pytorch.start("test_import_error", version=version)
    assert pytorch.truth(failed).status == 1
    (rerun,) = ebwatch.status(failed.directory)[0]["reruns"]
    excluded = {"": earlier} if earlier else None
    suites = ("test_pass", "test_import_error", *earlier)
    build = pytorch.start(*suites, version=version, excluded_tests=excluded, extra=rerun["excluded_tests"])
    truth = pytorch.truth(build)
    assert truth.status == 0, build.console
    assert set(re.findall(r"^Running (\S+) 1/1", truth.log.read_text(), re.MULTILINE)) == {"test_pass"}
