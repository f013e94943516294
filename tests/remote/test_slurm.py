import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from tests.rig import minitorch, wait_for
from tests.rig.easyconfigs import Package

ASLEEP = "touch began; exec sleep 600"


@pytest.fixture
def squeue_calls(slurm, tmp_path, monkeypatch):
    """The real squeue, with a line in this file for each call by ebwatch."""
    calls, wrapper = tmp_path / "squeue-calls", tmp_path / "counted" / "squeue"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\necho >>{calls}\nexec {shutil.which("squeue")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")
    return calls


def submit(slurm, build, *options, before=""):
    return slurm.submit(*options, f"--wrap={before}{shlex.join(build.argv)}", env=build.env, cwd=build.cwd)


def steps(slurm):
    return slurm.run("squeue", "--steps", "--noheader", "--format=%j").split()


def test_two_jobs_of_eb_job_one_of_which_hangs(slurm, sshd, squeue_calls, easybuild, ebwatch, webhook, tmp_path):
    hangs = easybuild.prepare("5", minitorch.COMMAND, minitorch.files(), python="3.11")
    talks = (
        f"for a in $(seq 2000); do echo test_$a '(m.T) ... ok'; [ -e {tmp_path}/go ] && break; sleep 0.2; done; true"
    )
    healthy = Package("healthy", talks).write(hangs.cwd)
    options = ["--job", "--job-backend=Slurm", "--job-cores=1", "--job-max-walltime=2", f"--job-output-dir={tmp_path}"]
    subprocess.run([*hangs.argv, healthy, *options], env={**hangs.env, **slurm.env}, cwd=hangs.cwd, check=True)
    hangs.wait_for_file(minitorch.HANG_MARKER)
    squeue_calls.write_text("")
    watcher = ebwatch.start("--slurm", "--json", "--stall-after", "5s", "--webhook", webhook.url)
    watcher.wait_for_event("started", count=2)
    stalled = watcher.wait_for_event("stalled")["build"]
    assert 0 < stalled["job"]["time_left"] <= 7200
    for through in ([], ["--host", "node01"]):
        (on_node,) = ebwatch.status("--pid", stalled["pid"], "--stall-after", "5s", *through)
        for key in ("cause", "pid", "summary", "advice"):
            assert stalled["diagnosis"][key] == on_node["diagnosis"][key]
    squeue_calls.write_text("")  # on the node, ebwatch asks for the time left itself
    (tmp_path / "go").touch()
    done = watcher.wait_for_event("succeeded")["build"]
    assert (done["easyconfig"], stalled["easyconfig"]) == ("healthy/1.0", "minitorch/1.0")
    slurm.wait_for_state(done["job"]["id"], "COMPLETED", timeout=15)
    slurm.run("scancel", stalled["job"]["id"])
    assert "was cancelled (CANCELLED)" in watcher.wait_for_event("cancelled")["text"]
    assert watcher.wait() == 1
    sent = [request.json["event"] for request in webhook.requests]
    assert [name for name in sent if name != "reminder"] == ["stalled", "succeeded", "cancelled"]
    assert len(squeue_calls.read_text()) <= 1


def test_pending_jobs_are_shown_and_other_jobs_left_alone(slurm, ebwatch, easybuild, process_owner):
    other = slurm.submit("--job-name=simulation", "--wrap=sleep 600")
    held = submit(slurm, easybuild.prepare(), "--hold", "--job-name=a|[b]", "--time=90")
    slurm.wait_for_state(other, "RUNNING")
    (build,) = ebwatch.status("--slurm")
    assert (build["state"], build["easyconfig"]) == ("pending", "a|[b]")
    assert build["job"] == {"id": held, "time_left": 5400, "reason": build["job"]["reason"], "end_reason": None}
    assert build["job"]["reason"].startswith("JobHeld")
    wait_for(lambda: "ebwatch" not in steps(slurm))
    assert slurm.state(other) == "RUNNING"


def test_a_job_is_followed_from_the_queue_to_its_failure(slurm, ebwatch, easybuild, tmp_path):
    build = easybuild.prepare(test=f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo 'a.c:1:1: error: no'; false")
    job, never_ran = submit(slurm, build, "--hold"), submit(slurm, build, "--hold", "--job-name=later")
    unrelated = slurm.submit("--hold", "--wrap=true")
    metrics = tmp_path / "ebwatch.prom"
    watcher = ebwatch.start("--slurm", "--json", "--metrics-file", metrics, env={"EBWATCH_SQUEUE_EVERY": "1s"})
    wait_for(lambda: metrics.exists() and len(re.findall(r'state="pending".* 1$', metrics.read_text(), re.M)) == 3)
    slurm.run("scancel", never_ran, unrelated)
    assert watcher.wait_for_event("cancelled")["build"]["easyconfig"] == "later"
    slurm.run("scontrol", "release", job)
    watcher.wait_for_line("minitorch/1.0")
    (tmp_path / "go").touch()
    assert watcher.wait_for_event("failed")["build"]["error"] == "a.c:1:1: error: no"
    assert watcher.wait() == 1
    assert {event["build"]["job"]["id"] for event in watcher.events} == {job, never_ran}


def test_a_private_tmp_is_reached(slurm, ebwatch, easybuild):
    build = easybuild.prepare("5", test=ASLEEP)
    private = f"unshare --mount sh -c 'mount -t tmpfs none {build.tmp} && exec \"$@\"' sh "
    submit(slurm, build, before=private)
    build.wait_for_file("began")
    assert not os.listdir(build.tmp)
    (found,) = ebwatch.status("--slurm")
    assert (found["easyconfig"], found["step"]) == ("minitorch/1.0", "test")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("update nodename={node} state=down reason=test", "node failure (NODE_FAIL)"),
        pytest.param("update jobid={job} endtime=now+1", "time limit (TIMEOUT)", marks=pytest.mark.exhaustive),
    ],
)
def test_slurms_reason_is_reported(slurm, ebwatch, easybuild, command, reason):
    build = easybuild.prepare(test=ASLEEP)
    job = submit(slurm, build, "--no-requeue", "--time=90")
    build.wait_for_file("began")
    watcher = ebwatch.start("--slurm", "--json")
    watcher.wait_for_event("started")
    slurm.run("scontrol", *command.format(node=slurm.node, job=job).split())
    assert watcher.wait(100) == 1
    assert [event["event"] for event in watcher.events] == ["started", "died"]
    assert reason in watcher.events[-1]["text"]


def test_running_out_of_memory_is_reported_in_slurms_words(slurm, ebwatch, easybuild, tmp_path):
    """This Slurm has no cgroups, so its word for the ending is changed on the way."""
    wrapper = tmp_path / "oom" / "scontrol"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{shutil.which("scontrol")} "$@" | sed s/=FAILED/=OUT_OF_MEMORY/\n')
    wrapper.chmod(0o755)
    build = easybuild.prepare(test=ASLEEP)
    submit(slurm, build)
    build.wait_for_file("began")
    watcher = ebwatch.start("--slurm", "--json", env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})
    os.kill(watcher.wait_for_event("started")["build"]["pid"], signal.SIGKILL)
    assert "ran out of memory" in watcher.wait_for_event("died")["text"]


def test_a_job_that_outlives_its_build_is_left_again(slurm, ebwatch, easybuild):
    build = easybuild.prepare(test=ASLEEP)
    job = slurm.submit(f"--wrap={shlex.join(build.argv)}; sleep 600", env=build.env, cwd=build.cwd)
    build.wait_for_file("began")
    watcher = ebwatch.start("--slurm", "--json", "--forever")
    os.kill(watcher.wait_for_event("started")["build"]["pid"], signal.SIGKILL)
    assert "without a verdict" in watcher.wait_for_event("died")["text"]
    wait_for(lambda: "ebwatch" not in steps(slurm))
    assert slurm.state(job) == "RUNNING"


def test_without_slurm_the_error_says_so(ebwatch):
    result = ebwatch.run("status", "--slurm", env={"PATH": os.path.dirname(sys.executable)})
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot run squeue" in result.stderr
