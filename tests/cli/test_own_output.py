"""ebwatch's own lines, in a file that the build shares and before a reader that pauses."""

import json
import subprocess
import sys
import threading

import pytest

from ebwatch.alerts.events import make_event
from ebwatch.base import own_lines
from ebwatch.cli.headless import print_event
from ebwatch.cli.printer import Printer
from ebwatch.follow.tail import FileTail
from ebwatch.model import ENDED, Build
from tests.rig import wait_for


@pytest.mark.parametrize(
    ("options", "redirection"),
    [
        ("--json", ">out"),
        pytest.param("--headless", ">>out 2>&1", marks=pytest.mark.long),
        pytest.param("--no-steps", ">out 2>&1", marks=pytest.mark.long),
        pytest.param("--no-steps", ">other 2>out", marks=pytest.mark.long),
    ],
)
def test_its_own_events_are_no_progress_of_the_command(ebwatch, tmp_path, options, redirection):
    out = tmp_path / "out"
    out.touch()
    argv = ebwatch.argv("run", options, "--stall-after", "2s", "--", "sh", "-c", "echo began; cat; true")
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh", *argv]
    with subprocess.Popen(shell, stdin=subprocess.PIPE, cwd=tmp_path) as run:
        wait_for(lambda: "still stalled" in out.read_text() or "progress again" in out.read_text())
        assert "progress again" not in out.read_text()
    assert run.returncode == 0


@pytest.mark.parametrize("chunk", [1, 7, 4096])
def test_a_log_is_read_without_them_wherever_a_read_ends(tmp_path, chunk):
    with open(tmp_path / "log", "wb", buffering=0) as file:
        file.write(b"first\ntest_a ... ")
        for line in (b"12:00 STALLED in test_a\n", b"12:01 REMINDER\n"):
            with own_lines.printing(line, file.fileno()):
                file.write(line)
        file.write(b"ok\n12:0")
    tail = FileTail(file.name)
    data = tail.read(chunk)
    while not tail.at_end:
        data += tail.read(chunk)
    assert data == b"first\ntest_a ... ok\n12:0"


@pytest.mark.parametrize("catches_up", [True, False])
def test_a_slow_reader_loses_no_stall_or_ending_and_is_told_of_the_rest(catches_up):
    reads, lines, complaints = threading.Event(), [], []
    errors = Printer(complaints.append, "stderr")
    output = Printer(lambda line: reads.wait() and lines.append(line), "stdout", errors)
    important = ["stalled", "recovered", "package-failed", *ENDED]
    for name in ["step"] * 700 + important:
        print_event(output, make_event(name, Build("b"), 0), as_json=True)
    if catches_up:
        reads.set()
    else:
        output.close(0)
    wait_for(lambda: complaints)
    reads.set()
    output.close(None)
    errors.close(None)
    names = [json.loads(line)["event"] for line in lines]
    assert [name for name in names if name != "step"] == important
    (complaint,) = complaints
    assert complaint.startswith(f"dropped {700 - names.count('step')} lines of stdout")


@pytest.mark.long
def test_the_commands_own_stderr_is_still_progress(ebwatch, tmp_path):
    script = "import sys, time\ninput()\nfor _ in range(600): print(time.time(), file=sys.stderr); time.sleep(0.1)"
    argv = ebwatch.argv("run", "--stall-after", "2s", "--", sys.executable, "-c", script)
    out, errors = tmp_path / "out", tmp_path / "errors"
    with open(out, "w") as stdout, open(errors, "w") as stderr:
        run = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr)
    try:
        wait_for(lambda: "STALLED" in errors.read_text())
        run.stdin.write(b"\n")
        run.stdin.flush()
        wait_for(lambda: "RECOVERED" in errors.read_text(), timeout=50)
    finally:
        run.terminate()
        run.communicate()
