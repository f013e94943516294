import os
import subprocess
import sys
import time

import psutil
import pytest

from tests.rig import wait_for
from tests.rig.users import in_mount_namespace
from tests.rig.watching import Watching


@pytest.fixture
def squeue(tmp_path, monkeypatch):
    """It answers with the file `left`, and counts its calls."""
    (tmp_path / "squeue").write_text(f"#!/bin/sh\necho >>{tmp_path}/calls\ncat {tmp_path}/left\n")
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path


def watch_job(**variables):
    process = subprocess.Popen(
        ["sleep", "600"], env={**os.environ, "SLURM_JOB_ID": "42", **variables}, stdout=subprocess.DEVNULL
    )
    return Watching(pids=[process.pid], stall_after=1e6, busy_stall_after=1e6)


def warnings(watching):
    return [event.text for event in watching.events if event.event == "warning"]


def test_the_end_of_the_job_is_announced_once_without_slurms_commands(process_owner):
    watching = watch_job(SLURM_JOB_END_TIME=str(int(time.time()) + 1850))
    watching.pass_time(30)
    assert warnings(watching) == []
    watching.pass_time(60)
    (text,) = warnings(watching)
    assert "job 42 ends in 29m" in text


def test_an_extension_that_the_environment_cannot_show_is_followed(process_owner, squeue):
    (squeue / "left").write_text("1-02:00:00\n")
    watching = watch_job(SLURM_JOB_END_TIME=str(int(time.time()) + 60))
    watching.pass_time(10)
    assert (warnings(watching), round(watching.build.job.time_left / 3600)) == ([], 26)


def test_squeue_is_asked_rarely_and_an_extension_withdraws_the_warning(process_owner, squeue):
    (squeue / "left").write_text("20:00\n")
    watching = watch_job()
    (squeue / "left").write_text("5:00:00\n")
    watching.pass_time(700)
    assert (len(warnings(watching)), watching.build.warnings) == (1, ())
    assert (squeue / "calls").read_text() == "\n\n"


def test_use_near_a_limit(process_owner, tmp_path):
    program = "import os, time; [os.dup(0) for _ in range(92)]; print(flush=True); time.sleep(600)"
    process = subprocess.Popen(["prlimit", "--nofile=100", sys.executable, "-c", program], stdout=subprocess.PIPE)
    process.stdout.readline()
    watching = Watching(pids=[process.pid])
    wait_for(lambda: watching.pass_time(10) or warnings(watching))
    watching.pass_time(30)
    (text,) = warnings(watching)
    assert "open files 95 of 100" in text


def test_a_nearly_full_temporary_directory(easybuild, ebwatch):
    small = in_mount_namespace('mount -t tmpfs -o size=40m tmpfs "$TMPDIR"')
    build = easybuild.start(
        version="5", prefix=small, test="head -c 39M /dev/zero >$TMPDIR/big; touch began; sleep 600"
    )
    build.wait_for_file("began")
    warning = ebwatch.start("--pid", build.pid, "--json").wait_for_event("warning")
    assert "temporary directory" in warning["text"] and "of 40 MiB free" in warning["text"]


def test_the_advice_to_resume_goes_when_the_build_is_resumed(easybuild):
    build = easybuild.start(version="5", test="touch began; sleep 600")
    build.wait_for_file("began")
    watching = Watching(pids=[build.pid], stall_after=20, keep_evidence=False)

    def tree():
        return [psutil.Process(build.pid), *psutil.Process(build.pid).children(recursive=True)]

    def has_warning():
        watching.pass_time(1)
        return any(one.key == "suspended" for one in watching.build.warnings)

    wait_for(lambda: any(one.name() == "sleep" for one in tree()))
    processes = tree()
    try:
        for process in processes:
            process.suspend()
        wait_for(has_warning)
    finally:
        for process in processes:
            process.resume()
    wait_for(lambda: watching.poll().builds[0].activity != "suspended")
    assert not has_warning()
