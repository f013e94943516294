"""Judging needs no process: a real hang is saved, and replayed over hours at the default thresholds."""

import gzip
import os
import signal
from dataclasses import replace

import pytest

from ebwatch.config.load import Config
from ebwatch.monitor import recording
from tests.rig import minitorch, wait_for
from tests.rig.watching import Watching


def test_hours_of_a_real_hang(easybuild, tmp_path, monkeypatch):
    build = easybuild.start("5", test=minitorch.COMMAND, files=minitorch.files())
    build.wait_for_file(minitorch.HANG_MARKER)
    watching = Watching(pids=[build.pid], stall_after=8, keep_evidence=False)
    wait_for(lambda: watching.pass_time(1) or watching.observations[-1].stall_facts)
    recording.save(watching.observations, tmp_path / "hang.jsonl.gz")
    deadlocked = watching.observations[-1].processes.samples[-1].pid
    os.killpg(build.pid, signal.SIGKILL)
    build.wait()

    last = recording.load(tmp_path / "hang.jsonl.gz")[-1]
    times = range(0, 4 * 3600, 30)
    later = [replace(last, now=last.now + seconds, wall_time=last.wall_time + seconds) for seconds in times]
    with monkeypatch.context() as patch:
        for name in ("open", "stat", "listdir", "readlink"):
            patch.delattr(os, name)
        builds = dict(zip(times, recording.replay(later, Config(rules=()))))

    assert {builds[seconds].state for seconds in times if seconds < 900} == {"running", "quiet"}
    stalled = [builds[seconds] for seconds in times if seconds >= 900]
    assert {(one.state, one.diagnosis.cause, one.diagnosis.pid) for one in stalled} == {
        ("stalled", "deadlock", deadlocked)
    }
    assert {(one.current[0].test, one.estimate) for one in stalled} == {(minitorch.HUNG_TEST, None)}


def test_a_replay_gives_the_builds_that_were_seen(tmp_path):
    log = tmp_path / "a.log"
    log.write_text("test_a (m.T) ... FAIL\ntest_b (m.T) ... ")
    watching = Watching(log, stall_after=20)
    seen = [watching.build, *(watching.pass_time(1) or watching.build for _ in range(30))]
    recording.save(watching.observations, tmp_path / "log.jsonl.gz")
    assert list(recording.replay(recording.load(tmp_path / "log.jsonl.gz"), Config(stall_after=20))) == seen
    assert (seen[0].state, seen[-1].state) == ("running", "stalled")


@pytest.mark.parametrize(
    "text", ['{"format": 2}', '{"format": 1}\n{"class": ["subprocess", "Popen"], "fields": {"args": "true"}}']
)
def test_a_foreign_recording_is_refused(tmp_path, text):
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(ValueError, match="recording"):
        recording.load(tmp_path / "a.gz")
