"""Slow stacks and a slow disk hold up nothing but the alert that they belong to."""

import json
import os
import signal
import subprocess
import sys
import threading

from ebwatch.store import evidence
from ebwatch.system import stacks
from tests.rig import wait_for
from tests.rig.watching import Watching


def sleeper():
    return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdout=subprocess.DEVNULL)


def test_stacks_that_do_not_come_hold_up_no_other_build(process_owner, tmp_path, monkeypatch):
    asked, release = threading.Event(), threading.Event()
    monkeypatch.setattr(stacks, "take_stacks", lambda pids, deadline: asked.set() or (release.wait() and ()))
    log, stuck = tmp_path / "a.log", sleeper()
    log.write_text("test_a (m.T) ... ")
    watching = Watching(log, pids=[stuck.pid], stall_after=5)
    wait_for(lambda: watching.pass_time(1) or asked.is_set())
    log.write_text("test_a (m.T) ... ok\n")
    assert watching.poll().find(str(log)).tests.passed == 1
    release.set()
    wait_for(lambda: watching.poll().find(f"pid-{stuck.pid}").evidence)


def test_the_evidence_of_a_death_is_saved_after_a_slow_write(easybuild, tmp_path, monkeypatch):
    release, save = threading.Event(), evidence.save
    monkeypatch.setattr(evidence, "save", lambda *arguments: release.wait() and save(*arguments))
    build = easybuild.start("5", test="touch began; exec sleep 600")
    build.wait_for_file("began")
    watching = Watching(pids=[build.pid], stall_after=5)
    wait_for(lambda: watching.pass_time(1) or watching.build.state == "stalled")
    assert watching.build.evidence is None and "does not return" in " ".join(watching.build.notes)
    os.killpg(build.pid, signal.SIGKILL)
    wait_for(lambda: watching.pass_time(1) or watching.observations[-1].exit_traces)
    release.set()
    wait_for(lambda: watching.pass_time(1) or watching.build.ended)
    saved = {path.parent: json.loads(path.read_text()) for path in tmp_path.glob("state/ebwatch/evidence/*/*.json")}
    states = {one["build"]["state"]: str(directory) for directory, one in saved.items()}
    assert (set(states), states["died"]) == ({"stalled", "died"}, watching.build.evidence)
