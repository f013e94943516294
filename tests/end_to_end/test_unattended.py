"""The examples of docs/unattended.md, as the page has them."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig import minitorch, wait_for
from tests.rig.processes import read_text
from tests.rig.webhook import Response

PAGE = Path(__file__).resolve().parents[2] / "docs" / "unattended.md"
EXAMPLE_ARGUMENTS = "PyTorch-2.1.2-foss-2023a.eb --robot"
EXAMPLE_URL = "https://example.org/hook"


def example(beginning):
    blocks = re.findall(r"^```\w+\n(.*?)^```$", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    (block,) = [block for block in blocks if block.startswith(beginning)]
    return block


@pytest.fixture
def build(easybuild, webhook, tmp_path):
    """It hangs until the file `go` exists. Its environment has the `ebwatch` command and the page's config."""
    config = Path(os.environ["XDG_CONFIG_HOME"], "ebwatch", "config.yaml")
    config.parent.mkdir(parents=True)
    assert EXAMPLE_URL in example("webhook:")
    config.write_text(example("webhook:").replace(EXAMPLE_URL, webhook.url))
    prepared = easybuild.prepare("5", minitorch.COMMAND, minitorch.files(wait_for_file=tmp_path / "go"))
    commands = tmp_path / "bin"
    commands.mkdir()
    (commands / "ebwatch").symlink_to(Path(sys.executable).with_name("ebwatch"))
    prepared.env.update(PATH=f"{commands}{os.pathsep}{prepared.env['PATH']}", EBWATCH_STALL_AFTER="3s")
    return prepared


def type_in(command, build):
    """Return the finished shell, whose pid is also the process group of what it left in the background."""
    line = command.replace(EXAMPLE_ARGUMENTS, shlex.join(build.argv[1:]))
    shell = subprocess.Popen(
        ["bash", "-c", line], env=build.env, cwd=build.cwd, stdin=subprocess.DEVNULL, start_new_session=True
    )
    assert shell.wait(60) == 0
    return shell


def submit(slurm, build):
    (build.cwd / "build.sbatch").write_text(example("#!/bin/bash"))
    build.env.update(slurm.env)
    type_in(example("sbatch "), build)
    return slurm.run("squeue", "--noheader", "--format=%i")


def alert(webhook, name):
    def received():
        return [request.json for request in webhook.requests]

    return wait_for(
        lambda: next((event for event in received() if event["event"] == name), None),
        message=lambda: f"the alert {name!r}; got {[event['text'] for event in received()]}",
    )


def test_a_job_reports_its_stall_and_completes(slurm, build, webhook, tmp_path):
    job = submit(slurm, build)
    build.wait_for_file(minitorch.HANG_MARKER)
    assert alert(webhook, "stalled")["build"]["job"]["id"] == job
    (tmp_path / "go").touch()
    slurm.wait_for_state(job, "COMPLETED")
    assert webhook.requests[-1].json["event"] == "succeeded"
    output = read_text(build.cwd / f"easybuild-{job}.out")
    assert "STALLED" in output
    assert "== COMPLETED" in output


def test_scancel_leaves_time_for_a_last_alert(slurm, build, webhook):
    # The last alert queues behind this slow answer, so it arrives only if ebwatch outlives the SIGTERM by seconds.
    webhook.responder = lambda request: Response(delay=2 * (request.json["event"] == "stalled"))
    job = submit(slurm, build)
    build.wait_for_file(minitorch.HANG_MARKER)
    alert(webhook, "stalled")
    slurm.run("scancel", job)
    slurm.wait_for_state(job, "CANCELLED")
    last = webhook.requests[-1].json
    assert (last["event"], last["build"]["step"]) == ("cancelled", "test")


def test_nohup_starts_a_build_that_outlives_the_login(build, webhook, tmp_path):
    shell = type_in(example("nohup ebwatch run"), build)
    build.wait_for_file(minitorch.HANG_MARKER)
    os.killpg(shell.pid, signal.SIGHUP)
    (tmp_path / "go").touch()
    alert(webhook, "succeeded")
    assert "== COMPLETED" in read_text(build.cwd / "build.out")


def test_nohup_watches_a_running_build_beyond_the_login(build, webhook, tmp_path):
    running = build.start()
    running.wait_for_file(minitorch.HANG_MARKER)
    # Without --pid it would also take in the builds of the tests that run beside this one.
    shell = type_in(example("nohup ebwatch --headless").replace("--headless", f"--headless --pid {running.pid}"), build)
    wait_for(lambda: "STARTED" in read_text(build.cwd / "ebwatch.out"), message="ebwatch to find the build")
    os.killpg(shell.pid, signal.SIGHUP)
    (tmp_path / "go").touch()
    assert alert(webhook, "succeeded")["build"]["pid"] == running.pid
