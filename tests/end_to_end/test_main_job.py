"""Real EasyBuild 4.9 with --trace, followed through the glob of its command logs."""

import re
import shutil
import signal

import psutil
import pytest

from tests.rig import minitorch, wait_for
from tests.rig.easyconfigs import Package

LOWER_LIMITS = ["prlimit", "--nofile=777:888"]


def start_hang(easybuild, **options):
    build = easybuild.start(
        version="4", test=minitorch.COMMAND, files=minitorch.files(**options), args=["--trace"], prefix=LOWER_LIMITS
    )
    build.wait_for_file(minitorch.HANG_MARKER)
    return build


def command_logs(build):
    return sorted(build.tmp.glob("eb-*/easybuild-run_cmd-*.log"))


def test_the_dashboard_shows_the_stall_and_one_alert_arrives(easybuild, ebwatch, terminal, webhook):
    build = start_hang(easybuild)
    screen = terminal.start([*ebwatch.argv(), *command_logs(build), "--stall-after", "10s", "--webhook", webhook.url])
    screen.wait_for_text("STALLED")
    screen.wait_for_text("sent")
    for text in ("minitorch/1.0", "test_tensorexpr", "test_multioutput", "run_test.py", "777", str(build.pid)):
        assert text in screen.screen()
    screen.keys("q")
    assert screen.wait() == 0
    assert [request.json["event"] for request in webhook.requests] == ["stalled"]
    assert build.running


def test_headless_from_stall_to_recovery_to_success(easybuild, ebwatch, webhook, tmp_path):
    build = start_hang(easybuild, wait_for_file=tmp_path / "go")
    hooks = ["--webhook", f"{webhook.url}/a", "--webhook", f"{webhook.url}/b"]
    watcher = ebwatch.start(*command_logs(build), "--headless", "--json", "--stall-after", "4s", *hooks)
    stalled = watcher.wait_for_event("stalled")
    assert (stalled["schema"], stalled["build"]["step"], stalled["build"]["pid"]) == (1, "test", build.pid)
    nofile = stalled["build"]["limits"]["nofile"]
    assert (nofile["soft"], nofile["hard"]) == (777, 888)
    assert 3 <= nofile["used"] < 20
    assert [process["ppid"] for process in stalled["build"]["processes"]][1] == build.pid
    (tmp_path / "go").touch()
    assert watcher.wait() == 0
    names = [event["event"] for event in watcher.events if event["event"] != "step"]
    assert names == ["started", "stalled", "recovered", "succeeded"]
    assert watcher.events[-1]["build"]["tests"]["passed"] == minitorch.PASSED + 1
    for path in "ab":
        received = [request.json for request in webhook.requests if request.path.endswith(path)]
        assert [event["event"] for event in received] == names[1:]
        assert received[0] == stalled


def test_a_leftover_is_listed_below_the_live_build_and_raises_no_alert(easybuild, ebwatch, webhook):
    failed = easybuild.start(version="4", name="old", test="echo broken; false", args=["--trace"])
    failed.wait()
    killed = start_hang(easybuild)
    killed.kill(signal.SIGKILL)
    killed.wait()
    live = start_hang(easybuild)
    logs = [log for build in (failed, killed, live) for log in command_logs(build)]
    listed = [(build["state"], build["leftover"]) for build in ebwatch.status(*logs)]
    assert listed == [("running", False), ("died", True), ("failed", True)]
    result = ebwatch.run(*logs, "--stall-after", "3s", "--exit-on-stall", "--webhook", webhook.url)
    assert result.returncode == 3
    assert "STALLED minitorch/1.0" in result.stdout
    assert "FAILED  old/1.0" in result.stderr
    assert [request.json["event"] for request in webhook.requests] == ["stalled"]


@pytest.mark.parametrize("version", ["4", "5"])
def test_it_waits_for_a_build_and_reports_its_failure(easybuild, ebwatch, version, tmp_path):
    test = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo 'a.c:1:2: error: no such thing'; false"
    build = easybuild.prepare(version=version, test=test, args=["--trace"])
    watcher = ebwatch.start(f"{build.tmp}/eb-*/easybuild-run_cmd-*.log", "--json")
    wait_for(lambda: "Waiting" in watcher.errors)
    build.start()
    watcher.wait_for_event("started")
    (tmp_path / "go").touch()
    assert watcher.wait() == 1
    assert (watcher.events[-1]["event"], watcher.events[-1]["build"]["error"]) == (
        "failed",
        "a.c:1:2: error: no such thing",
    )


def test_a_directory_deleted_at_the_time_limit_is_no_success(easybuild, ebwatch):
    build = start_hang(easybuild)
    watcher = ebwatch.start(*command_logs(build), "--json")
    watcher.wait_for_event("started")
    directory = build.directory
    build.kill(signal.SIGKILL)
    shutil.rmtree(directory)
    assert watcher.wait() == 1
    assert watcher.events[-1]["event"] == "died"


@pytest.mark.parametrize("ending", ["q", "kill"])
def test_the_demo_stalls_and_leaves_nothing_behind(ebwatch, terminal, tmp_path, ending):
    (tmp_path / "demo").mkdir()
    screen = terminal.start(["env", f"TMPDIR={tmp_path}/demo", *ebwatch.argv(), "demo"])
    screen.wait_for_text("STALLED")
    assert "test_multioutput" in screen.screen()
    screen.wait_for_text("3 of 6 done")
    (directory,) = (tmp_path / "demo").iterdir()
    (build,) = [one for one in psutil.process_iter(["cmdline"]) if str(directory) in (one.info["cmdline"] or ())]
    processes = [build, *build.children(recursive=True)]
    screen.keys("q") if ending == "q" else build.parent().kill()
    wait_for(lambda: not any(one.is_running() and one.status() != "zombie" for one in processes))
    assert list((tmp_path / "demo").iterdir()) == []
    assert not (tmp_path / "state" / "ebwatch").exists()


@pytest.mark.parametrize("version", [pytest.param("4", marks=pytest.mark.long), "5"])
def test_a_real_stack_is_followed_and_each_package_has_its_own_log(easybuild, ebwatch, terminal, tmp_path, version):
    waits = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo 'a.c:1:2: error: no such thing'; false"
    build = easybuild.start(version, name="top", dependencies=[Package("base"), Package("middle", test=waits)])
    build.wait_for_step("test", "middle")
    screen = terminal.start(ebwatch.argv("--pid", build.pid), size=(120, 40))
    screen.wait_for_text("1 of 3 done")
    screen.keys("e", "Home", "Enter")
    screen.wait_for_text("SUCCEEDED · base/1.0")
    screen.keys("Enter")
    (installed,) = build.prefix.glob("software/base/1.0/easybuild/*.log")
    screen.wait_for_text(f"base/1.0 · {installed.name}")
    screen.wait_for_text("Closing log for application name base")
    screen.keys("q")
    screen.wait_for_text("SUCCEEDED · base/1.0")
    screen.keys("e")
    (tmp_path / "go").touch()
    assert build.wait() != 0
    screen.wait_for_text("failed in test: a.c:1:2: error: no such thing")
    screen.wait_for_text("blocked by middle/1.0")
    screen.wait_for_text("resume ")
    screen.keys("j", "Enter")
    wait_for(lambda: re.search(r"│ +│ .*no such thing", screen.screen()), message=screen.screen)


@pytest.mark.long
def test_the_log_of_a_package_opens_over_ssh(easybuild, ebwatch, terminal, sshd):
    build = easybuild.start("5", name="top", test="sleep 600", dependencies=[Package("base")])
    build.wait_for_step("test")
    screen = terminal.start(ebwatch.argv("--host", "node01", "--pid", build.pid))
    screen.wait_for_text("1 of 2 done")
    screen.keys("e", "Home", "l")
    screen.wait_for_text("Closing log for application name base")
