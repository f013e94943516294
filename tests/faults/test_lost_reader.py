"""The SSH connection drops, or stdout closes or is not read."""

import os
import subprocess

import psutil
import pytest

from tests.rig import wait_for
from tests.rig.terminal import Line

GATED = "touch began; until [ -e go ]; do sleep 1; done"


def events(webhook):
    return [request.json["event"] for request in webhook.requests]


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_a_dashboard_with_a_webhook_goes_on_without_spinning(easybuild, ebwatch, webhook, controlling):
    build = easybuild.start(test="touch began; mkfifo gate; cat gate; rm gate")
    build.wait_for_file("gate")
    line = Line(ebwatch.argv("--pid", build.pid, "--webhook", webhook.url, "--stall-after", "6s"), controlling)
    line.wait_for(b"minitorch")
    line.drop()
    wait_for(lambda: "stalled" in events(webhook))
    assert psutil.Process(line.process.pid).cpu_percent(1) < 25
    (build.source_dir / "gate").write_text("go")
    assert line.process.wait(60) == 0
    assert events(webhook)[-1] == "succeeded"


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
@pytest.mark.parametrize("options", [[], ["--headless"]])
def test_without_a_webhook_it_exits(ebwatch, tmp_path, options, controlling):
    (tmp_path / "a.log").write_text("test_waits (m.T) ... ")
    line = Line(ebwatch.argv(tmp_path / "a.log", *options), controlling)
    line.wait_for(b"test_waits")
    line.drop()
    assert line.process.wait(30) == 0


def test_run_sees_its_build_to_the_end(easybuild, ebwatch, webhook):
    build = easybuild.prepare(test=GATED)
    line = Line(ebwatch.argv("run", "--webhook", webhook.url, "--", *build.argv), env=build.env, cwd=build.cwd)
    line.wait_for(b"minitorch")
    build.wait_for_file("began")
    line.drop()
    (build.source_dir / "go").touch()
    assert line.process.wait(60) == 0
    assert events(webhook) == ["succeeded"]


def test_a_closed_pipe_ends_it_without_waiting_for_an_event(ebwatch, tmp_path):
    (tmp_path / "a.log").write_text("test_waits (m.T) ... ")
    watcher = subprocess.Popen(ebwatch.argv(tmp_path / "a.log"), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"STARTED" in watcher.stdout.readline()
    watcher.stdout.close()
    assert (watcher.wait(30), watcher.stderr.read()) == (0, b"")


def test_a_full_pipe_holds_up_no_alert(ebwatch, webhook, tmp_path):
    (tmp_path / "a.log").write_text("test_waits (m.T) ... ")
    _unread, full = os.pipe()
    os.write(full, b"x" * 65536)
    argv = ebwatch.argv(tmp_path / "a.log", "--stall-after", "2s", "--webhook", webhook.url)
    watcher = subprocess.Popen(argv, stdout=full)
    assert webhook.wait_for_requests()[0].json["event"] == "stalled"
    watcher.terminate()
    assert watcher.wait(30) == 0


def test_a_stall_rings_the_bell(ebwatch, tmp_path):
    (tmp_path / "a.log").write_text("test_waits (m.T) ... ")
    line = Line(ebwatch.argv(tmp_path / "a.log", "--stall-after", "5s"))
    line.wait_for(b"test_waits")
    line.seen = b""
    line.wait_for(b"\a")
    line.wait_for(b"STALLED")
