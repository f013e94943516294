import json
import os
import shutil

import pytest

from ebwatch.model import Frame, Stack
from ebwatch.render.status import stack_lines
from tests.rig.parsing import SAMPLE_LOGS


def test_the_hang_that_nobody_noticed(ebwatch, shared_logs, tmp_path):
    log = shutil.copy(shared_logs / "pasted/tensorexpr-hang.log", tmp_path)
    os.utime(log, (1e9, 1e9))
    result = ebwatch.run("status", "--json", log)
    (build,) = json.loads(result.stdout)["builds"]
    assert (result.returncode, build["state"], build["log_only"]) == (3, "stalled", True)
    assert [(one["suite"], one["test"], one["exact"]) for one in build["current"]] == [
        ("test_tensorexpr", "test_multioutput", False)
    ]
    assert (build["tests"]["passed"], build["tests"]["skipped"]) == (39, 9)


@pytest.mark.parametrize(
    ("name", "status", "text"), [("eb5-success", 0, "SUCCEEDED  hello/1.0"), ("eb4-compile-error", 1, ": error: ")]
)
@pytest.mark.parametrize("command", [["status"], ["--headless"]])
def test_a_build_that_has_ended_is_printed_and_not_waited_for(ebwatch, webhook, name, status, text, command):
    result = ebwatch.run(*command, SAMPLE_LOGS / f"{name}.log", "--webhook", webhook.url)
    assert result.returncode == status
    assert " ".join(text.split()) in " ".join(result.stdout.split())
    assert webhook.requests == []


def test_libraries_of_loaded_modules_do_not_get_in_the_way(ebwatch, tmp_path):
    for name in ("psutil", "yaml", "watchdog", "textual"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('built for another Python')")
    result = ebwatch.run("status", SAMPLE_LOGS / "eb4-success.log", env={"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, result.stderr) == (0, "")


def test_a_short_stack_leaves_out_the_interpreter():
    native = [Frame("??", None, None, "/lib/libc.so.6"), Frame("wait4", None, None, "/lib/libc.so.6")]
    interpreter = [Frame("PyObject_Call", None, None, "/bin/python3.11")] * 6
    lines = stack_lines(Stack((7,), 1, (*native, *interpreter, Frame("run_suite", "run_test.py", 9))), 2)
    assert list(lines)[1:] == ["  wait4 (libc.so.6)", "  run_suite (run_test.py:9)"]
