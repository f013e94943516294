"""A terminal or a pipe that goes away, freezes or gets Ctrl-Z never costs the build of `ebwatch run`."""

import json
import os
import shlex
import signal
import subprocess

import psutil
import pytest

from tests.rig import wait_for
from tests.rig.processes import environment_with, read_text
from tests.rig.terminal import Line

GATE = "touch began; until [ -e go ]; do sleep 0.1; done"
CTRL_Z = b"\x1a"
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


@pytest.fixture
def run(ebwatch, webhook):
    """The command line that runs a command under ebwatch, with alerts to the webhook."""
    return lambda command, *options: ebwatch.argv("run", "--webhook", webhook.url, *options, "--", *command)


@pytest.fixture
def here(tmp_path):
    """The options that start a process in `tmp_path`, with its console files there too."""
    return {"env": environment_with({"TMPDIR": tmp_path}), "cwd": tmp_path}


def start(argv, build, sign=b" STARTED "):
    """Return the line once the build is at its gate, and the dashboard or an event has named it."""
    line = Line(argv, env=build.env, cwd=build.cwd)
    build.wait_for_file("began")
    line.wait_for(sign)
    return line


def let_finish(build):
    (build.source_dir / "go").touch()


def is_installed(build):
    return any(build.prefix.glob("modules/all/minitorch/1.0*"))


def alerts(webhook):
    return [request.json["event"] for request in webhook.requests]


def console_files(directory):
    return list(directory.glob("ebwatch-console-*.log"))


@pytest.mark.parametrize(
    ("version", "option", "sign"), [("4", "--headless", b"STARTED"), ("5", "--json", b'"started"')]
)
def test_the_line_drops(easybuild, run, webhook, version, option, sign):
    build = easybuild.prepare(version, GATE)
    line = start(run(build.argv, option), build, sign)
    line.wait_for(b"== testing...")  # while eb runs, although Python holds back what it prints to a file
    line.drop()
    let_finish(build)
    assert (line.process.wait(60), is_installed(build), alerts(webhook)) == (0, True, ["succeeded"])
    (console,) = console_files(build.tmp)
    assert "== COMPLETED" in console.read_text()


@pytest.mark.parametrize("version", ["4", "5"])
def test_the_line_drops_under_tee(easybuild, run, webhook, version):
    build = easybuild.prepare(version, GATE)
    # The subshell outlives the hang-up to record the status. Its trap, unlike an ignored signal, is not inherited.
    script = f"(trap : HUP; {shlex.join(run(build.argv, '--headless'))}; echo $? >status) | tee copy"
    line = start(["bash", "-c", script], build)
    (tee,) = [child for child in psutil.Process(line.process.pid).children() if child.name() == "tee"]
    line.drop()
    wait_for(lambda: not tee.is_running() or tee.status() == psutil.STATUS_ZOMBIE)
    let_finish(build)
    status = wait_for(lambda: read_text(build.cwd / "status"))
    assert (status, is_installed(build), alerts(webhook)) == ("0\n", True, ["succeeded"])


def test_a_frozen_terminal_holds_up_nothing_and_gets_all_later(easybuild, run, webhook):
    build = easybuild.prepare("5", f"{GATE}; ! env | grep PYTHONUNBUFFERED")
    line = start(run(build.argv, "--headless"), build)
    line.freeze()
    let_finish(build)
    webhook.wait_for_requests(timeout=30)
    assert (is_installed(build), alerts(webhook)) == (True, ["succeeded"])
    line.thaw()
    line.wait_for(b"== COMPLETED")
    line.wait_for(b" SUCCEEDED ")
    assert (line.process.wait(30), console_files(build.tmp)) == (0, [])


def test_the_build_outlives_both_ebwatch_and_the_terminal(easybuild, run):
    build = easybuild.prepare("4", GATE)
    line = start(run(build.argv, "--headless"), build)
    line.process.kill()
    line.drop()
    let_finish(build)
    wait_for(lambda: is_installed(build), 30)


@pytest.mark.parametrize(("version", "then"), [("4", "drop"), ("5", "drop"), ("5", "terminate"), ("4", "thaw")])
def test_the_build_ends_behind_a_frozen_dashboard(easybuild, run, webhook, version, then):
    build = easybuild.prepare(version, f"{GATE}; false")
    line = start(run(build.argv), build, b"minitorch")
    (eb,) = [child for child in psutil.Process(line.process.pid).children() if "easybuild.main" in child.cmdline()]
    line.freeze()
    let_finish(build)
    webhook.wait_for_requests(timeout=30)
    wait_for(lambda: not eb.is_running() or eb.status() == psutil.STATUS_ZOMBIE)
    if then == "drop":
        line.drop()
    elif then == "terminate":
        line.process.terminate()
    else:
        line.thaw()
        line.wait_for(b"The console output of the build is in")
        assert b"The console output" in line.seen.rpartition(LEAVE_ALTERNATE_SCREEN)[2]
    assert (line.process.wait(20), alerts(webhook)) == (1, ["failed"])
    assert not is_installed(build)


def test_sigterm_ends_a_frozen_dashboard_that_only_watches(ebwatch, tmp_path):
    (tmp_path / "a.log").write_text("test_waits (m.T) ... ")
    line = Line(ebwatch.argv(tmp_path / "a.log"))
    line.wait_for(b"quit")
    line.freeze()
    line.process.terminate()
    assert line.process.wait(20) == 0


def test_a_dashboard_that_was_stopped_and_continued_can_still_end(run, here, tmp_path):
    line = Line(run(["sh", "-c", f"{GATE}; exit 7"]), **here)
    line.wait_for(b"quit")
    line.seen = b""
    line.process.send_signal(signal.SIGSTOP)
    line.process.send_signal(signal.SIGCONT)
    line.wait_for(b"\x1b[?25l")  # it hides the cursor again
    (tmp_path / "go").touch()
    assert line.process.wait(20) == 7


@pytest.mark.parametrize("form", ["{} --headless -- {}", "{} -- {} | tee copy", "{} -- {}"])
def test_ctrl_z_is_refused(ebwatch, here, tmp_path, form):
    line = Line(["bash", "--norc", "-i"], env={**here["env"], "HISTFILE": os.devnull}, cwd=tmp_path)
    command = form.format(shlex.join(ebwatch.argv("run")), shlex.join(["sh", "-c", f"echo $((6*7))nd; {GATE}; exit 7"]))
    line.type(f"set -o pipefail; {command}; echo status=$?\n".encode())
    line.wait_for(b"quit" if form == "{} -- {}" else b"42nd")
    line.type(CTRL_Z)
    line.wait_for(b"Ctrl-Z does not suspend")
    (tmp_path / "go").touch()
    line.wait_for(b"status=7")
    assert b"Stopped" not in line.seen


def test_a_pipe_that_is_not_read_holds_up_nothing_and_loses_nothing(run, here, tmp_path):
    command = ["sh", "-c", "seq 200000; printf complaint >&2; touch done"]
    process = subprocess.Popen(run(command), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **here)
    wait_for((tmp_path / "done").exists, 20)
    output, errors = process.communicate(timeout=30)
    assert output.splitlines() == [str(number) for number in range(1, 200001)]
    assert (process.returncode, errors, console_files(tmp_path)) == (0, "complaint", [])


@pytest.mark.parametrize("then", ["close", "terminate"])
def test_a_console_that_was_not_delivered_is_named(run, here, tmp_path, then):
    command = ["sh", "-c", "seq 200000 && touch done; exit 7"]
    process = subprocess.Popen(run(command), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **here)
    wait_for((tmp_path / "done").exists, 20)
    wait_for(lambda: all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.Process(process.pid).children()))
    process.stdout.readline()
    if then == "close":
        process.stdout.close()
    else:
        process.terminate()
    assert process.wait(30) == 7
    (console,) = console_files(tmp_path)
    assert str(console) in process.stderr.read()
    assert console.read_text().endswith("\n200000\n")


def test_an_event_does_not_land_in_half_a_line(run, here, tmp_path):
    command = ["sh", "-c", "mkfifo gate; printf 'one half'; read word <gate; printf ' and the other'"]
    process = subprocess.Popen(run(command, "--json", "--stall-after", "1s"), stdout=subprocess.PIPE, text=True, **here)
    assert any(json.loads(line)["event"] == "stalled" for line in process.stdout)
    (tmp_path / "gate").write_text("go\n")
    rest = process.stdout.read().splitlines()
    assert [line for line in rest if not line.startswith("{")] == ["one half and the other"]
    assert process.wait(30) == 0


def test_the_build_reads_a_pipe_but_not_the_terminal(ebwatch, here):
    assert ebwatch.run("run", "--", "cat", input="given\n").stdout == "given\n"
    assert Line(ebwatch.argv("run", "--headless", "--", "cat"), **here).process.wait(20) == 0
