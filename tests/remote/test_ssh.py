import contextlib
import json
import shlex
import signal
import sys

import psutil
import pytest

from tests.rig import minitorch, wait_for
from tests.rig.watching import wait_until_older

OPEN_TEST = "test_waits (m.T) ... "


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "-a b;$(touch ran)'.log"
    path.write_text(OPEN_TEST)
    return path


@pytest.fixture
def hung(easybuild):
    build = easybuild.start("5", minitorch.COMMAND, minitorch.files(), python="3.11")
    build.wait_for_file(minitorch.HANG_MARKER)
    return build


def agents(sshd):
    found = []
    for process in sshd.sessions():
        with contextlib.suppress(psutil.Error):
            if process.cmdline()[-1:] == ["agent"]:
                found.append(process)
    return found


def names(watcher):
    return [event["event"] for event in watcher.events if event["event"] != "reminder"]


def test_status_and_report_say_what_the_node_itself_says(sshd, ebwatch, hung):
    wait_until_older(hung.source_dir / minitorch.HANG_MARKER, 3)
    options = ["--pid", hung.pid, "--stall-after", "2s"]
    (here,) = ebwatch.status(*options)
    result = ebwatch.run("status", "--json", "--host", "node01", *options)
    (there,) = json.loads(result.stdout)["builds"]
    assert (result.returncode, result.stderr, there["id"]) == (3, "", f"node01:{here['id']}")
    assert (there["diagnosis"]["summary"], there["tests"]) == (here["diagnosis"]["summary"], here["tests"])
    assert minitorch.HUNG_TEST in ebwatch.run("report", "--host", "node01", *options).stdout


def test_log_stacks_and_ending_a_process_work_from_afar(sshd, ebwatch, terminal, hung, webhook):
    argv = ebwatch.argv("--host", "node01", "--pid", hung.pid, "--stall-after", "3s", "--webhook", webhook.url)
    screen = terminal.start(argv)
    screen.wait_for_text("STALLED")
    culprit = psutil.Process(webhook.wait_for_requests()[0].json["build"]["diagnosis"]["pid"])
    screen.keys("l")
    screen.wait_for_text("in no file yet")
    screen.keys("q")
    screen.wait_for_text("deadlock")
    screen.keys("y")
    screen.wait_for_text(f"▶ {minitorch.HUNG_TEST}")
    screen.keys("x")
    screen.wait_for_text("--ignore-test-failure")
    screen.keys("y")
    wait_for(lambda: not culprit.is_running())
    wait_for(lambda: webhook.requests[-1].json["event"] == "failed")


def test_a_range_of_hosts_and_a_path_that_no_shell_sees(sshd, ebwatch, log, tmp_path):
    builds = ebwatch.status("--host", "node[1-3]", "--", log.name)
    assert sorted(build["id"] for build in builds) == [f"node{number}:{log}" for number in (1, 2, 3)]
    assert {build["current"][0]["test"] for build in builds} == {"test_waits"}


def test_a_lost_node_is_unreachable_and_its_stall_is_not_told_twice(sshd, ebwatch, log):
    watcher = ebwatch.start("--host", "node01", log, "--json", "--stall-after", "1s")
    watcher.wait_for_event("stalled")
    sshd.stop()
    lost = watcher.wait_for_event("warning")["build"]
    assert (lost["state"], lost["current"][0]["test"], lost["diagnosis"]) == ("unreachable", "test_waits", None)
    assert lost["silent_for"] > 0
    sshd.start()
    wait_for(lambda: agents(sshd))
    log.write_text(f"{OPEN_TEST}ok\n\nRan 1 test in 1s\n\nOK\n")
    assert watcher.wait() == 0
    assert [name for name in names(watcher) if name != "recovered"][:3] == ["started", "stalled", "warning"]
    assert names(watcher)[-1] == "succeeded"


def test_a_new_connection_is_no_recovery(sshd, ebwatch, hung):
    watcher = ebwatch.start("--host", "node01", "--pid", hung.pid, "--json", "--stall-after", "3s")
    watcher.wait_for_event("stalled")
    (first,) = agents(sshd)
    first.kill()
    wait_for(lambda: [one for one in agents(sshd) if one != first])
    reminders = sum(event["event"] == "reminder" for event in watcher.events)
    assert watcher.wait_for_event("reminder", reminders + 1)["build"]["diagnosis"]["cause"] == "deadlock"
    assert names(watcher) == ["started", "stalled"]


def test_a_node_that_falls_silent(sshd, ebwatch, log):
    watcher = ebwatch.start("--host", "node01", log, "--json")
    watcher.wait_for_event("started")
    (agent,) = agents(sshd)
    agent.suspend()
    assert watcher.wait_for_event("warning")["build"]["state"] == "unreachable"
    agent.resume()
    log.write_text(f"{OPEN_TEST}ok\n\nRan 1 test in 1s\n\nOK\n")
    assert watcher.wait() == 0
    assert names(watcher) == ["started", "warning", "succeeded"]


def test_the_far_end_leaves_when_its_pipe_closes(sshd, ebwatch, log):
    watcher = ebwatch.start("--host", "node01", log, "--json")
    watcher.wait_for_event("started")
    assert agents(sshd)
    watcher.kill(signal.SIGKILL)
    wait_for(lambda: not agents(sshd), 15)


def agent_that_greets_with(change):
    program = f"import ebwatch, ebwatch.remote.messages as m; {change}; import ebwatch.__main__"
    return ["--remote-command", f"printf 'Welcome {{'; {shlex.join([sys.executable, '-c', program])}"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "refused"], "Connection refused"),
        (["--host", "stranger"], "work without a prompt"),
        (["--host", "node01", "--remote-command", "/no/ebwatch"], "Install it, or set remote_command"),
        (["--host", "node01", "/no/such.log"], "ebwatch there says: cannot open /no/such.log"),
        (["--host", "node01", *agent_that_greets_with("m.PROTOCOL = 2")], "Install one version"),
    ],
)
def test_each_obstacle_is_named(sshd, ebwatch, options, message):
    result = ebwatch.run("status", *options)
    assert (result.returncode, result.stdout.split()[0], result.stderr) == (2, "UNREACHABLE", "")
    assert message in result.stdout


def test_another_version_works_and_is_mentioned(sshd, ebwatch, log):
    result = ebwatch.run("status", "--host", "node01", log, *agent_that_greets_with("ebwatch.__version__ = '9.9'"))
    assert "test_waits" in result.stdout
    assert "node01: ebwatch is 9.9 there" in result.stdout


def test_a_remote_command_in_the_users_ssh_config_is_set_aside(sshd, ebwatch, log):
    with (sshd.root / "ssh_config").open("a") as config:
        config.write("    RemoteCommand tmux attach\n    RequestTTY yes\n")
    (build,) = ebwatch.status("--host", "node01", "--", log)
    assert build["current"][0]["test"].endswith("test_waits")
