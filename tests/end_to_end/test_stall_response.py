"""Stacks, saved evidence, and ending the stuck process, under real EasyBuild."""

import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import psutil
import pytest

from ebwatch.interface import Action
from ebwatch.system import kill, procfs
from tests.rig import minitorch, wait_for
from tests.rig.watching import Watching, positions, wait_until_older


def hang(easybuild, test=minitorch.COMMAND):
    build = easybuild.start(version="5", python="3.11", test=test, files=minitorch.files())
    build.wait_for_file(minitorch.HANG_MARKER)
    return build


def test_the_stack_names_the_test_when_there_is_no_output(easybuild, ebwatch):
    build = hang(easybuild, f"{minitorch.COMMAND} >/dev/null 2>&1")
    wait_until_older(build.source_dir / minitorch.HANG_MARKER, 4)
    (found,) = ebwatch.status("--pid", build.pid, "--stall-after", "3s")
    assert positions(found) == [(minitorch.HUNG_SUITE, minitorch.HUNG_TEST, "stack", True)]
    frame = found["stacks"][0]["test_frame"]
    assert "acquire" in (build.source_dir / "test" / frame["file"]).read_text().splitlines()[frame["line"] - 1]
    assert f"test_tensorexpr.py:{frame['line']}" in found["diagnosis"]["evidence"][0]


def test_the_evidence_outlives_eb(easybuild, ebwatch):
    build = hang(easybuild)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "3s")
    stalled = watcher.wait_for_event("stalled")
    build.kill(signal.SIGKILL)
    for event in (stalled, watcher.wait_for_event("died")):
        directory = Path(event["build"]["evidence"])
        assert str(directory) in event["text"]
        assert directory.is_relative_to(os.environ["XDG_STATE_HOME"])
        assert {stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.iterdir())} == {0o700, 0o600}
        assert (directory / "recovered-output.log").read_text().count("... ok") == minitorch.PASSED
    (saved,) = ebwatch.status(stalled["build"]["evidence"])
    assert (saved["diagnosis"], saved["stacks"]) == (stalled["build"]["diagnosis"], stalled["build"]["stacks"])


def test_a_key_ends_just_the_stuck_process(easybuild, ebwatch, terminal):
    build = hang(easybuild)
    screen = terminal.start(ebwatch.argv("--pid", build.pid, "--stall-after", "3s"))
    screen.wait_for_text("STALLED")
    screen.keys("y")
    screen.wait_for_text("▶ test_multioutput")
    screen.keys("g")
    screen.wait_for_text("gdb stops the process")
    screen.keys("y")
    wait_for(lambda: "gdb stops the process" not in screen.screen())  # until then, the dialog takes all keys
    screen.wait_for_text("PyThread_acquire_lock")
    screen.keys("x")
    screen.wait_for_text("--ignore-test-failure")
    assert build.running
    screen.keys("y")
    assert build.wait() != 0
    assert "test_tensorexpr failed! Received signal: SIGKILL" in build.main_log.read_text()


def test_unattended_ending_lets_the_build_go_on(easybuild, ebwatch):
    build = hang(easybuild, f"{minitorch.COMMAND}; true")
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "2s", "--kill-stalled-after", "5s")
    assert watcher.wait() == 0
    warning = watcher.wait_for_event("warning")
    assert "ebwatch ended python" in warning["text"]
    assert warning["build"]["silent_for"] >= 5


FOR_EVER = "python -c 'import threading; threading.Event().wait()'"
BESIDE_A_POOL = "python -c 'import multiprocessing, time; pool = multiprocessing.Pool(2); time.sleep(600)'"


def watch_for_long(build, until):
    """On a clock that runs faster than the build's."""
    build.wait_for_file("began")
    watching = Watching(pids=[build.pid], stall_after=4, kill_stalled_after=1)

    def is_done():
        since = procfs.uptime()
        wait_for(lambda: procfs.uptime() > since + 0.25)  # for a loop to be seen going round
        watching.pass_time(1 if watching.build.state != "stalled" else 3)
        return until(watching.build)

    wait_for(is_done, message=lambda: f"the warning: {watching.build.warnings} {watching.build.diagnosis}")
    return [warning.text for warning in watching.build.warnings]


@pytest.mark.parametrize(
    ("step", "command", "reason"),
    [
        ("test", "sleep 600; true", "unclear|timeout"),
        ("test", "while sleep 0.2; do :; done", "unclear|still runs"),
        ("test", "python -c 'import threading; threading.Event().wait(600)'; true", "unclear|timeout"),
        ("test", f"{BESIDE_A_POOL}; true", "unclear|timeout"),
        ("build", FOR_EVER, "only in the test step"),
    ],
)
def test_what_may_go_on_by_itself_is_not_ended(easybuild, step, command, reason):
    build = easybuild.start(version="5", **{step: f"touch began; {command}"})
    (warning,) = watch_for_long(build, lambda found: found.warnings)
    assert "ends no process" in warning and re.search(reason, warning) and build.running


def test_a_process_that_waits_for_ever_is_ended_while_its_parent_polls(easybuild):
    test = f"touch began; {FOR_EVER} & while kill -0 $! 2>/dev/null; do sleep 0.2; done"
    build = easybuild.start(version="5", test=test)
    assert "ebwatch ended python" in watch_for_long(build, lambda found: found.warnings)[0]
    assert build.wait() == 0


def test_ending_stops_when_it_has_not_helped(easybuild):
    build = easybuild.start(version="5", test=f"touch began; exec 2>/dev/null; while :; do {FOR_EVER}; done")
    warnings = watch_for_long(build, lambda found: any("has not helped" in one.text for one in found.warnings))
    assert sum("ebwatch ended" in warning for warning in warnings) == 1


def test_a_process_with_the_environment_of_the_build_is_no_part_of_it(easybuild, ebwatch):
    build = easybuild.start(version="5", test="touch began; sleep 600")
    build.wait_for_file("began")
    (script,) = build.directory.glob("run-shell-cmd-output/touch-*/env.sh")
    own = subprocess.Popen(["bash", "-c", f"source {script}; exec sleep 600"])
    wait_for(lambda: psutil.Process(own.pid).environ().get("TMPDIR") == str(build.directory))
    (found,) = ebwatch.status("--pid", build.pid)
    assert len(found["processes"]) > 1 and own.pid not in [process["pid"] for process in found["processes"]]


def test_eb_and_outsiders_are_never_ended(easybuild):
    build, outsider = hang(easybuild), subprocess.Popen(["sleep", "600"])
    watching = Watching(pids=[build.pid])
    for pid in (build.pid, outsider.pid):
        watching.monitor.act(Action("end", watching.build.id, pid, procfs.stat(pid).start_ticks))
    wait_for(lambda: len(watching.poll().builds[0].warnings) == 2)
    assert ["did not end" in warning.text for warning in watching.build.warnings] == [True, True]
    assert build.running and outsider.poll() is None


def test_a_reused_pid_is_not_signalled(process_owner):
    process = subprocess.Popen(["sleep", "600"])
    start_ticks = procfs.stat(process.pid).start_ticks
    assert not kill.kill(process.pid, start_ticks - 1)
    assert psutil.Process(process.pid).status() != "zombie"
    assert kill.kill(process.pid, start_ticks)
    assert process.wait() == -signal.SIGKILL
