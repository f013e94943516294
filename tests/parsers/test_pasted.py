"""Logs from bug reports, from PyTorch's CI and from real runs of EasyBuild. The expectations are model-labelled."""

import os
import shutil

import pytest

from tests.rig.parsing import counts, failures, parse

CI = "public/pytorch-test-infra"
FAILED = {
    "pasted/console-failed": ("run_test.py", []),
    "pasted/gloo-timeouts": ("timed out after", ["distributed-timeout"] * 4 + ["assertion"]),
    "pasted/linalg-segfault": ("SIGSEGV", ["crash"]),
    "pasted/rocm-memory-fault": ("Memory access fault", ["gpu-fault"]),
    f"{CI}/collection_assertionerror": ("AssertionError", ["assertion"]),
    f"{CI}/collection_syntaxerror": ("SyntaxError", ["error"]),
    f"{CI}/compile_error": ("error: no matching function", []),
    f"{CI}/distributed_test_wrapper": ("should extend from", ["error"]),
    f"{CI}/ninja_build_failed": ("NOTFOUND: not found", []),
    f"{CI}/pip_wheel_build_failure": ("No GPU arch specified", []),
    f"{CI}/pytest_failures_section": ("TorchDynamoException", ["error"]),
    f"{CI}/python_importerror_missing_so": ("cannot open shared object", []),
    f"{CI}/python_importerror_name": ("cannot import name", []),
    f"{CI}/python_runtimeerror": ("RuntimeError", []),
    f"{CI}/test_file_failed_wrapper": ("AttributeError", ["error"]),
    f"{CI}/test_file_signal_crash": ("SIGBUS", ["crash"]),
    f"{CI}/test_file_timeout": (">30min", ["timeout"]),
    f"{CI}/unittest_failed_consistently": ("NameError", ["error"]),
}


@pytest.fixture
def status_of_old(ebwatch, shared_logs, tmp_path):
    def status(name):
        copy = shutil.copy(shared_logs / f"{name}.log", tmp_path)
        os.utime(copy, (1e9, 1e9))
        (build,) = ebwatch.status(copy)
        return build

    return status


@pytest.mark.parametrize("name", FAILED)
def test_a_log_that_ends_in_failure(status_of_old, name):
    build, (error, causes) = status_of_old(name), FAILED[name]
    assert build["state"] == "failed"
    assert error in build["error"]
    assert [one["cause"] for one in build["failures"]] == causes


def test_a_console_without_its_start_names_the_easyconfig(status_of_old):
    build = status_of_old("pasted/console-failed")
    assert (build["easyconfig"], build["step"]) == ("PyTorch/1.10.0-foss-2021a-CUDA-11.3.1", "test")


def test_four_timeouts_are_one_problem(status_of_old):
    assert [one["count"] for one in status_of_old("pasted/gloo-timeouts")["failure_groups"]] == [4, 1]


def test_the_hang_is_still_a_hang(status_of_old):
    assert status_of_old("pasted/tensorexpr-hang")["state"] == "stalled"


def test_excerpts_of_runs_that_go_on(shared_logs):
    memory, timeout, retried = (
        parse((shared_logs / CI / f"{name}.log").read_bytes()).findings()
        for name in ("cuda_oom_class", "pytest_failure", "python_test_keyboardinterrupt")
    )
    assert (memory.ending, timeout.ending, retried.ending) == (None, None, None)
    assert "CUDA out of memory" in memory.error
    assert [failure[1:] for failure in failures(timeout)] == [("test_all_gather", "distributed-timeout")]
    assert (counts(retried)["flaky"], failures(retried)) == (1, [])


def test_every_run_of_easybuild(shared_logs):
    notes = sorted((shared_logs / "easybuild").glob("*/meta.txt"))
    assert notes
    for note in notes:
        run, meta = note.parent, note.read_text()
        verdict = "succeeded" if "exit code 0" in meta else "failed" if "fail" in run.name else "cancelled"
        verdict = None if "SIGKILL" in meta else verdict
        logs = [log for log in run.glob("final/**/easybuild-*.log") if "run_cmd" not in log.name]
        for log in [run / "console.txt", *logs]:
            parser = parse(log.read_bytes())
            error = parser.findings().error
            assert parser.session.verdict == verdict, log
            if "checksumfail" in run.name:
                assert error.startswith("Checksum verification") and error.endswith("failed."), log
            elif "compilefail" in run.name:  # 5.x keeps a command's output off the console
                unseen = run.name.startswith("5") and log.name == "console.txt"
                assert error.startswith("shell command 'make" if unseen else "hello.c:2:25: error:"), log
            else:
                assert error is None, log
        for log in run.glob("during/console.txt"):
            assert parse(log.read_bytes()).session.verdict is None, log
