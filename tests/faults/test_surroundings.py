"""Signals, dead mounts, clocks, the state directory and a /proc that hides things."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.service.loop import Service
from ebwatch.system import procfs
from tests.rig import unavailable, wait_for
from tests.rig.mounts import dead_mount
from tests.rig.users import in_mount_namespace
from tests.rig.watching import Watching

ASLEEP = "touch began; exec sleep 600"
OPEN_TEST = "test_waits (m.T) ... "


def asleep(easybuild, version="4"):
    build = easybuild.start(version, test=ASLEEP)
    build.wait_for_file("began")
    return build


def names(watcher):
    return [event["event"] for event in watcher.events]


@pytest.fixture
def logs(tmp_path):
    for name in ("dead", "well"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.log").write_text(OPEN_TEST)
    return tmp_path / "dead/a.log", tmp_path / "well/a.log"


@pytest.mark.parametrize("version", ["4", "5"])
def test_sigkill_is_a_death_with_its_leftovers_named(easybuild, ebwatch, version):
    build = asleep(easybuild, version)
    watcher = ebwatch.start("--pid", build.pid, "--json")
    watcher.wait_for_event("started")
    build.kill(signal.SIGKILL)
    text = watcher.wait_for_event("died", timeout=10)["text"]
    (lock,) = (build.prefix / "software/.locks").iterdir()
    assert "1 process running: sleep (pid" in text
    assert str(lock) in text
    assert watcher.wait() == 1


@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_sigterm_and_ctrl_c_are_a_cancellation(easybuild, ebwatch, version, number):
    build = asleep(easybuild, version)
    watcher = ebwatch.start("--pid", build.pid, "--json")
    watcher.wait_for_event("started")
    os.killpg(build.pid, number)
    watcher.wait()
    assert names(watcher) == ["started", "cancelled"]


@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_stalled_build_that_is_ended_has_not_recovered(easybuild, ebwatch, version, ending):
    build = asleep(easybuild, version)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "2s")
    sleeper = watcher.wait_for_event("stalled")["build"]["diagnosis"]["pid"]
    os.kill(-build.pid if ending == "cancelled" else sleeper, signal.SIGTERM)
    watcher.wait()
    assert [name for name in names(watcher) if name != "reminder"] == ["started", "stalled", ending]


def test_a_mount_that_dies_stops_only_its_own_build(ebwatch, webhook, logs):
    dead, well = logs
    watcher = ebwatch.start(dead, well, "--json", "--stall-after", "8s", "--webhook", webhook.url)
    watcher.wait_for_event("started", count=2)
    with dead_mount(dead.parent):
        assert f"Reading {dead} does not return" in watcher.wait_for_event("warning")["text"]
        watcher.wait_for_event("stalled")
        well.write_text(f"{OPEN_TEST}ok\n")
        watcher.wait_for_event("recovered")
        webhook.wait_for_requests(3)
        watcher.kill(signal.SIGTERM)
        assert watcher.wait(30) == 0
    assert [event["build"]["path"] for event in watcher.events if event["event"] == "stalled"] == [str(well)]


def test_a_mount_that_is_dead_from_the_start(ebwatch, terminal, logs):
    dead, well = logs
    with dead_mount(dead.parent):
        result = ebwatch.run("status", dead, well, timeout=40)
        assert "test_waits" in result.stdout
        assert f"Reading {dead} does not return" in result.stdout
        # One after the other: the kernel lets nothing end a process that waits for another's lookup.
        screen = terminal.start(ebwatch.argv(dead, well), size=(200, 40))
        screen.wait_for_text("test_waits")
        screen.wait_for_text("does not return")
        screen.keys("q")
        assert screen.wait() == 0


def test_suspending_job_and_watcher_together_is_no_stall(easybuild, ebwatch):
    build = easybuild.start(
        test="touch began; for a in a b c d e f; do for b in g h i j k l m n o p q r s t u v w x y z; "
        'do echo "test_$a$b (m.T) ... ok"; sleep 0.2; [ -e go ] && exit; done; done; true'
    )
    build.wait_for_file("began")
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "3s")
    watcher.wait_for_event("started")
    job = [psutil.Process(build.pid), *psutil.Process(build.pid).children()]
    for process in (psutil.Process(watcher.pid), *job):
        process.suspend()
    suspended_at = time.monotonic()
    wait_for(lambda: time.monotonic() - suspended_at > 5)
    watcher.kill(signal.SIGCONT)  # first, so that it wakes to a silent build
    wait_for(lambda: time.monotonic() - suspended_at > 6)
    (build.source_dir / "go").touch()
    for process in job:
        process.resume()
    watcher.wait()
    assert "stalled" not in names(watcher)


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_a_clock_jump_neither_raises_nor_hides_a_stall(logs, jump):
    watching = Watching(logs[0], stall_after=30)
    watching.clock.wall_offset = jump
    watching.pass_time(20)
    assert watching.names == ["started"]
    watching.pass_time(15)
    assert watching.names == ["started", "stalled"]


def test_a_log_from_the_future_stalls_by_the_watchers_own_clock(logs):
    os.utime(logs[0], (time.time() + 86400,) * 2)
    watching = Watching(logs[0], stall_after=30)
    assert watching.build.silent_for == 0
    watching.pass_time(31)
    assert watching.names == ["started", "stalled"]


@pytest.mark.parametrize("mount", ["-o ro", "-o size=4k,nr_inodes=1"], ids=["read-only", "full"])
def test_a_useless_state_directory_stops_no_alert(easybuild, ebwatch, webhook, tmp_path, mount):
    build = asleep(easybuild)
    (tmp_path / "state").mkdir(exist_ok=True)
    prefix = in_mount_namespace(f"mount -t tmpfs {mount} none {tmp_path}/state")
    watcher = ebwatch.start(
        "--pid", build.pid, "--json", "--stall-after", "2s", "--webhook", webhook.url, prefix=prefix
    )
    stalled = webhook.wait_for_requests()[0].json["build"]
    assert (stalled["state"], stalled["evidence"]) == ("stalled", None)
    assert "evidence was not saved" in " ".join(stalled["notes"])
    build.kill()
    assert watcher.wait() == 1
    assert "Traceback" not in watcher.errors


def test_processes_that_vanish_in_mid_sample(process_owner, monkeypatch):
    monkeypatch.setenv("EBWATCH_DEBUG", "1")
    storm = subprocess.Popen(["sh", "-c", "while :; do /bin/true & /bin/true & /bin/true; wait; done"])
    watching = Watching(pids=[storm.pid], stall_after=4)
    seen = set()
    while len(seen) < 100:
        watching.pass_time(1)
        seen.update(process.pid for process in watching.build.processes)
    assert not watching.build.ended


def test_hidepid_is_never_an_end(easybuild, ebwatch):
    if os.geteuid() != 0:
        unavailable("only root can mount /proc and become another user")
    build = asleep(easybuild)
    hidden = in_mount_namespace("mount -t proc -o hidepid=2 proc /proc")
    reader = "+dac_read_search"  # for the checkout and the logs; it reveals no process
    stranger = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--securebits=+no_setuid_fixup"]
    prefix = [*hidden, *stranger, f"--inh-caps={reader}", f"--ambient-caps={reader}"]
    (found,) = ebwatch.status(build.directory, prefix=prefix)
    assert (found["state"], found["pid"], found["log_only"]) == ("running", None, True)


def test_a_bug_in_one_look_is_told_and_the_watch_goes_on(logs):
    class Faulty(NodeMonitor):
        failures = 2

        def poll(self, *arguments):
            self.failures -= 1
            if self.failures >= 0:
                raise KeyError("oops")
            return super().poll(*arguments)

    complaints = []
    service = Service(Faulty(Finder(Targets([str(logs[0])]), []), Config(stall_after=1)), complaints.append)
    service.start()
    wait_for(lambda: service.snapshot and service.snapshot.builds)
    service.stop()
    assert complaints == ["A bug in ebwatch kept it from looking: KeyError: 'oops'"]


@pytest.mark.parametrize("args", [[], ["--logtostdout"]])
def test_processes_that_wait_for_a_disk_at_the_first_look(easybuild, monkeypatch, args):
    """Their arguments and environment cannot be read just then, which on NFS is most of the time."""
    job = {"SLURM_JOB_ID": "7", "SLURM_JOB_END_TIME": str(int(time.time()) + 86400)}
    build = easybuild.start("5", f"(setsid sleep 601 &); {ASLEEP}", args=args, env=job)
    build.wait_for_file("began")
    real = procfs.stat
    with monkeypatch.context() as patch:
        patch.setattr(procfs, "stat", lambda pid: (stat := real(pid)) and stat._replace(state="D"))
        watching = Watching(pids=[build.pid])
        assert args or watching.build.id == build.directory.name
    watching.pass_time(3)
    assert (watching.build.id, watching.build.job.id) == (build.directory.name, "7")
    assert "sleep 601" in [process.cmdline for process in watching.build.processes]
