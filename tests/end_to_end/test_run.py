"""`ebwatch run -- eb ...`, and that no fate of a watcher reaches the build."""

import json
import os
import random
import signal
import subprocess
import time

import psutil
import pytest

from tests.rig import minitorch, wait_for
from tests.rig.users import without_privileges


def prepare(easybuild, version="5", **options):
    return easybuild.prepare(version=version, test=minitorch.COMMAND, files=minitorch.files(**options))


def start(ebwatch, build, *options):
    return ebwatch.start("run", *options, "--", *build.argv, env=build.env, cwd=build.cwd)


def test_a_batch_job_keeps_its_console_and_gets_the_alert(easybuild, ebwatch, webhook, tmp_path):
    build = prepare(easybuild, wait_for_file=tmp_path / "go")
    run = start(ebwatch, build, "--stall-after", "4s", "--webhook", webhook.url)
    assert webhook.wait_for_requests(1)[0].json["build"]["current"][0]["test"] == minitorch.HUNG_TEST
    (tmp_path / "go").touch()
    assert run.wait() == 0
    assert [request.json["event"] for request in webhook.requests] == ["stalled", "recovered", "succeeded"]
    assert any(line.startswith("== COMPLETED") for line in run.lines)
    assert not any("STALLED" in line for line in run.lines)
    assert "STALLED" in run.errors


@pytest.mark.parametrize(("script", "status"), [("exit 42", 42), ("kill -KILL $$", 137)])
def test_the_status_is_the_commands(ebwatch, script, status):
    assert ebwatch.run("run", "--", "sh", "-c", script).returncode == status


def test_a_command_that_is_not_there(ebwatch):
    result = ebwatch.run("run", "--", "no-such-eb")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_the_environment_is_exactly_the_callers(ebwatch, tmp_path):
    environment = {"PYTHONPATH": str(tmp_path), "LANG": "C", "ODD": "a\nb=c", "PATH": os.environ["PATH"]}
    given = subprocess.run(
        ebwatch.argv("run", "--", "env", "-0"), env=environment, capture_output=True, text=True
    ).stdout
    assert dict(entry.split("=", 1) for entry in given.split("\0") if entry) == environment


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_are_forwarded(easybuild, ebwatch, number):
    build = prepare(easybuild)
    run = start(ebwatch, build, "--json")
    build.wait_for_file(minitorch.HANG_MARKER)
    (eb,) = [child for child in psutil.Process(run.pid).children() if "easybuild.main" in child.cmdline()]
    assert os.getpgid(eb.pid) == eb.pid
    wait_for(lambda: any('"event"' in line for line in run.lines))
    os.kill(run.pid, number)
    assert run.wait() not in (0, -number)
    assert json.loads([line for line in run.lines if line.startswith("{")][-1])["event"] == "cancelled"


def test_the_build_outlives_a_killed_ebwatch(easybuild, ebwatch, tmp_path):
    build = prepare(easybuild, wait_for_file=tmp_path / "go")
    run = start(ebwatch, build)
    build.wait_for_file(minitorch.HANG_MARKER)
    os.killpg(run.pid, signal.SIGKILL)
    (tmp_path / "go").touch()
    wait_for(lambda: any(line.startswith("== COMPLETED") for line in run.lines))


@pytest.mark.parametrize("key", ["l", "c"])
def test_quitting_the_dashboard_asks(easybuild, ebwatch, terminal, key):
    build = prepare(easybuild)
    screen = terminal.start(ebwatch.argv("run", "--", *build.argv), env=build.env, cwd=build.cwd)
    screen.wait_for_text(minitorch.HUNG_TEST)
    (found,) = ebwatch.status(build.directory)
    screen.keys("q")
    screen.wait_for_text("leave it running")
    screen.keys(key)
    assert (screen.wait() == 0) == (key == "l")
    assert psutil.pid_exists(found["pid"]) == (key == "l")


@pytest.mark.parametrize("version", ["4", "5"])
def test_watchers_killed_at_random_moments_change_nothing(easybuild, ebwatch, version):
    def test_lines(build):
        assert build.wait() == 0
        return [line for line in build.installed_log.read_text().splitlines() if line.startswith("test_")]

    undisturbed = easybuild.start(version=version, test=minitorch.COMMAND, files=minitorch.files(hang=False))
    build = easybuild.start(version=version, test=minitorch.COMMAND, files=minitorch.files(hang=False, delay=0.02))
    moments, kills = random.Random(version), 0
    build.wait_for_step("test")
    while build.running:
        watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "0.01s")
        time.sleep(moments.uniform(0.2, 1.5))  # the moment itself is what is being varied
        watcher.kill(signal.SIGKILL)
        kills += 1
    assert kills >= 5
    assert test_lines(build) == test_lines(undisturbed)
    assert len(test_lines(build)) == minitorch.PASSED + minitorch.SKIPPED + 1


def test_doctor_gives_a_remedy_for_each_source_that_is_missing(ebwatch):
    def sources(*options):
        result = ebwatch.run("doctor", "--json", *options, prefix=without_privileges())
        return {source["name"]: source for source in json.loads(result.stdout)["sources"]}

    assert sources()["pulse"]["available"]
    memory = sources("--no-read-memory")["memory"]
    assert not memory["available"] and "read_memory" in memory["remedy"]
    assert "NOT AVAILABLE" in ebwatch.run("doctor", "--no-read-memory").stdout


def test_the_build_does_not_inherit_the_webhook(ebwatch, webhook):
    printed = ebwatch.run("run", "--", "env", env={"EBWATCH_WEBHOOK": webhook.url, "KEPT": "yes"}).stdout
    assert "KEPT=yes" in printed
    assert webhook.url not in printed
