"""Jobs that no agent saw, jobs that depend on each other, and why a job ended. The truth is Slurm's record."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from ebwatch.codec import from_plain
from ebwatch.config.load import Config
from ebwatch.interface import LogRequest
from ebwatch.model import Build
from ebwatch.monitor.source import snapshot_once
from ebwatch.remote.cluster import Cluster
from ebwatch.remote.messages import AgentOptions
from ebwatch.slurm.time_left import JobClock
from tests.remote.test_slurm import ASLEEP, submit
from tests.rig import stack, wait_for
from tests.rig.easyconfigs import Package
from tests.rig.processes import BackgroundProcess, read_text

FAILS = "echo 'a.c:1:1: error: no'; false"
ENDINGS = ("succeeded", "failed", "cancelled", "died")


def record(slurm):
    lines = slurm.run("squeue", "--noheader", "--states=all", "--format=%j %A %T").splitlines()
    return {name: (job, state) for name, job, state in map(str.split, lines)}


def endings(watcher):
    ended = [event for event in watcher.events if event["event"] in ENDINGS]
    by_job = {event["build"]["job"]["id"]: event for event in ended}
    assert len(by_job) == len(ended)
    return by_job


def watch(ebwatch, tmp_path, pending, every="60s"):
    """Returns once it has listed the jobs."""
    metrics = tmp_path / "ebwatch.prom"
    watcher = ebwatch.start("--slurm", "--json", "--metrics-file", metrics, env={"EBWATCH_SQUEUE_EVERY": every})
    wait_for(
        lambda: metrics.exists() and len(re.findall(r'state="pending".* 1$', metrics.read_text(), re.M)) == pending
    )
    return watcher


@pytest.mark.parametrize(
    ("version", "every"), [("5", "3s"), pytest.param("4", "60s", marks=pytest.mark.long)], ids=["5", "4-default-polls"]
)
def test_a_stack_of_eb_job_in_which_one_package_fails(slurm, ebwatch, easybuild, tmp_path, version, every):
    below = [Package("base", "true"), Package("broken", FAILS), Package("middle", "true")]
    build = easybuild.prepare(version, name="top", dependencies=below)
    options = ["--job", "--job-backend=Slurm", "--job-cores=1", f"--job-output-dir={tmp_path}"]
    slurm.run("scontrol", "update", "partitionname=rig", "state=down")
    subprocess.run([*build.argv, *options], env={**build.env, **slurm.env}, cwd=build.cwd, check=True)
    assert re.search(r"PENDING  top-1.0 \(job \d+\)  waiting for base/1.0", ebwatch.run("status", "--slurm").stdout)
    watcher = watch(ebwatch, tmp_path, 4, every)
    slurm.run("scontrol", "update", "partitionname=rig", "state=up")
    assert watcher.wait(200) == 1

    jobs, ended = record(slurm), endings(watcher)
    base, broken, middle, top = (jobs[f"{name}-1.0"][0] for name in ("base", "broken", "middle", "top"))
    assert dict(jobs.values()) == {base: "COMPLETED", broken: "FAILED", middle: "CANCELLED", top: "CANCELLED"}
    states = {base: "succeeded", broken: "failed", middle: "cancelled", top: "cancelled"}
    assert {job: event["event"] for job, event in ended.items()} == states
    assert "a.c:1:1: error: no" in ended[broken]["text"]
    assert len({event["build"]["stack"] for event in ended.values()} - {None}) == 1
    for job in (middle, top):
        assert "It needs broken/1.0, which failed." in ended[job]["text"]
        assert ended[job]["build"]["job"]["end_reason"] == "dependency"
    facts = [(one["name"], one["state"], one["job"], one["held_up_by"]) for one in ended[top]["build"]["packages"]]
    assert facts == [
        ("base/1.0", "succeeded", base, None),
        ("broken/1.0", "failed", broken, None),
        ("middle/1.0", "blocked", middle, "broken/1.0"),
        ("top/1.0", "blocked", top, "broken/1.0"),
    ]
    assert ended[top]["build"]["packages"][1]["needs"] == ["base/1.0"]
    assert not [event for event in watcher.events if event["event"].startswith("package-")]

    afterwards = ebwatch.run("status", "--slurm")
    assert afterwards.returncode == 1
    assert re.search(r"failed +broken/1.0 .*test step: .*a.c:1:1: error: no", afterwards.stdout)
    assert re.search(r"blocked +top/1.0 +needs broken/1.0", afterwards.stdout)
    assert {one["job"]["id"]: one["state"] for one in ebwatch.status("--slurm")} == states


def test_jobs_that_come_and_go_between_two_listings(slurm, ebwatch, easybuild, tmp_path):
    good = easybuild.prepare(
        name="good", test=ASLEEP.replace("exec sleep 600", f"until [ -e {tmp_path}/go ]; do sleep 0.1; done")
    )
    first = submit(slurm, good)
    good.wait_for_file("began")
    watcher = ebwatch.start("--slurm", "--json", env={"EBWATCH_SQUEUE_EVERY": "1h"})
    watcher.wait_for_event("started")
    bad = easybuild.prepare("4", name="bad", test=FAILS)
    (bad.cwd / "hidden.sh").write_text(shlex.join(bad.argv))
    files = ["--output=a b-%j.log", "--error=%x.err"]
    failed = slurm.submit(*files, "--wrap=sh hidden.sh", env=bad.env, cwd=bad.cwd)
    no_eb = slurm.submit("--wrap=/nowhere/eb zlib.eb")
    other = slurm.submit("--wrap=ls /apps/easybuild/modules")
    for job in (failed, no_eb, other):
        slurm.wait_for_state(job, "FAILED")
    (tmp_path / "go").touch()
    assert watcher.wait() == 1
    ended = endings(watcher)
    assert {job: one["event"] for job, one in ended.items()} == {first: "succeeded", failed: "failed", no_eb: "failed"}
    build = ended[failed]["build"]
    assert (build["easyconfig"], build["step"], build["job"]["end_reason"]) == ("bad/1.0", "test", "failed")
    assert "a.c:1:1: error: no" in build["error"]
    assert "/nowhere/eb: not found" in ended[no_eb]["text"]


@pytest.mark.long
def test_one_failure_that_cancels_hundreds_of_jobs(slurm, ebwatch, tmp_path):
    first = slurm.submit("--hold", "--job-name=p0-1.0", "--wrap=/nowhere/eb p0.eb")
    options = ["--kill-on-invalid-dep=yes", f"--dependency=afterok:{first}", "--wrap=eb p.eb"]
    others = [slurm.submit(f"--job-name=p{number}-1.0", *options) for number in range(1, 300)]
    watcher = watch(ebwatch, tmp_path, 300, "1s")
    slurm.run("scontrol", "release", first)
    assert watcher.wait(120) == 1
    ended = endings(watcher)
    assert {job: one["event"] for job, one in ended.items()} == {first: "failed", **dict.fromkeys(others, "cancelled")}
    assert all("It needs p0/1.0, which failed." in ended[job]["text"] for job in others)


def test_a_job_that_can_never_start_names_the_one_that_failed(slurm, ebwatch):
    first = slurm.submit("--hold", "--job-name=download", "--wrap=false")
    second = slurm.submit(f"--dependency=afterok:{first}", "--job-name=zlib-1.3", "--wrap=eb zlib-1.3.eb")
    slurm.run("scontrol", "release", first)
    wait_for(lambda: "Never" in slurm.run("squeue", f"--jobs={second}", "--format=%r"))
    (build,) = ebwatch.status("--slurm")
    assert (build["state"], build["error"]) == ("pending", "It can never start. It needs download, which failed.")
    assert [(one["name"], one["state"]) for one in build["packages"]] == [
        ("download", "failed"),
        ("zlib/1.3", "blocked"),
    ]


@pytest.mark.parametrize("launcher", [["srun"], pytest.param(["salloc", "srun"], marks=pytest.mark.long)], ids="-".join)
def test_a_build_in_an_interactive_job(slurm, ebwatch, easybuild, process_owner, tmp_path, launcher):
    build, log = easybuild.prepare(test=ASLEEP), tmp_path / "console"
    BackgroundProcess([*launcher, *build.argv], {**build.env, **slurm.env}, build.cwd, log, log)
    build.wait_for_file("began")
    assert slurm.run("squeue", "--noheader", "--format=%B") != slurm.node
    (found,) = ebwatch.status("--slurm")
    assert (found["state"], found["step"]) == ("running", "test")


@pytest.mark.parametrize(
    ("command", "reason", "states"),
    [
        ("scancel {job}", "cancelled", ("cancelled", "cancelled")),
        pytest.param(
            "scontrol update jobid={job} endtime=now+1", "time-limit", ("died", "failed"), marks=pytest.mark.long
        ),
    ],
)
@pytest.mark.parametrize(
    "route", ["run", pytest.param("on-node", marks=pytest.mark.long), pytest.param("beside", marks=pytest.mark.long)]
)
def test_the_end_reason_is_the_same_on_every_route(
    slurm, ebwatch, easybuild, process_owner, tmp_path, route, command, reason, states
):
    build, events = easybuild.prepare("5", test=ASLEEP, env={"PYTHONUNBUFFERED": "1"}), tmp_path / "events"
    eb, inside = shlex.join(build.argv), f"{sys.executable} -m ebwatch"
    script = f"{inside} run --json -- {eb} >{events} 2>{tmp_path}/stderr"
    if route == "beside":
        script = f"{eb} & {inside} --json --pid $! >{events} 2>&1"
    job = slurm.submit("--time=90", f"--wrap={eb if route == 'on-node' else script}", env=build.env, cwd=build.cwd)
    build.wait_for_file("began")
    if route == "on-node":
        argv = ebwatch.argv("--json", build.directory)
        BackgroundProcess(argv, {**build.env, **slurm.env}, build.cwd, events, tmp_path / "stderr")
    wait_for(lambda: '"started"' in read_text(events))
    watcher = ebwatch.start("--slurm", "--json")
    watcher.wait_for_event("started")
    slurm.run(*command.format(job=job).split())
    assert watcher.wait(150) == 1
    (ending,) = endings(watcher).values()
    assert (ending["event"], ending["build"]["job"]["end_reason"]) == (states[0], reason)
    wait_for(lambda: re.search(f'"end_reason": ?"{reason}"', read_text(events)), 30, lambda: read_text(events)[-3000:])
    (in_file,) = ebwatch.status(build.cwd / f"slurm-{job}.out")
    assert (in_file["state"], in_file["job"]["id"], in_file["job"]["end_reason"]) == (states[1], job, reason)
    (afterwards,) = ebwatch.status("--slurm")
    assert (afterwards["state"], afterwards["job"]["end_reason"]) == (states[0], reason)


def test_the_time_left_of_an_array_task_despite_the_users_filters(slurm, monkeypatch):
    array = slurm.submit("--array=1-2", "--time=90", "--wrap=sleep 600")
    wait_for(lambda: slurm.state(array).split() == ["RUNNING", "RUNNING"])
    for name, value in {**slurm.env, "SQUEUE_PARTITION": "other", "SQUEUE_ACCOUNT": "other"}.items():
        monkeypatch.setenv(name, value)
    clock = JobClock({"SLURM_JOB_ID": array}, 0, 0)
    assert 5000 < wait_for(lambda: clock.job(0).time_left) <= 5400


@pytest.mark.long
def test_slurm_clusters_reaches_every_command(slurm, ebwatch, easybuild, tmp_path):
    """This Slurm has no database of clusters, so a wrapper does what its commands do with the variable."""
    assert "SLURM_CLUSTERS" in ebwatch.run("status", "--slurm", env={"SLURM_CLUSTERS": "far"}).stderr
    (tmp_path / "bin").mkdir()
    for name, expected in (("squeue", "near,far"), ("scontrol", "far"), ("srun", "far")):
        heading = "printf 'CLUSTER: near\\n\\nCLUSTER: far\\n'" if name == "squeue" else ":"
        lines = [f'[ "$SLURM_CLUSTERS" = {expected} ] || exit 1', "unset SLURM_CLUSTERS", heading]
        (tmp_path / "bin" / name).write_text("\n".join(["#!/bin/sh", *lines, f'exec {shutil.which(name)} "$@"\n']))
        (tmp_path / "bin" / name).chmod(0o755)
    build = easybuild.prepare(test=ASLEEP)
    running, failed = submit(slurm, build), slurm.submit("--wrap=/nowhere/eb zlib.eb")
    build.wait_for_file("began")
    slurm.wait_for_state(failed, "FAILED")
    found = ebwatch.status(
        "--slurm", env={"SLURM_CLUSTERS": "near,far", "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    )
    assert {one["job"]["id"]: one["state"] for one in found} == {running: "running", failed: "failed"}


@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_dozen_real_packages_as_jobs(slurm, ebwatch, easybuild, tmp_path):
    build = stack.prepare_stack(easybuild, "5", "--job", "--job-backend=Slurm", "--job-cores=1")
    slurm.run("scontrol", "update", "partitionname=rig", "state=down")
    subprocess.run(build.argv, env={**build.env, **slurm.env}, cwd=build.cwd, check=True)
    watcher = watch(ebwatch, tmp_path, len(stack.NEEDS), "3s")
    slurm.run("scontrol", "update", "partitionname=rig", "state=up")
    assert watcher.wait(500) == 1
    assert len(endings(watcher)) == len(stack.NEEDS)

    packages = from_plain(Build, watcher.events[-1]["build"]).packages
    expected = dict.fromkeys(stack.installed(build), "succeeded") | dict.fromkeys(stack.BLOCKED, "blocked")
    assert {one.name: one.state for one in packages} == {**expected, stack.BROKEN: "failed"}
    assert {one.name: set(one.needs) for one in packages} == stack.NEEDS

    cluster = Cluster([], True, AgentOptions((), (), once=True), Config())
    afterwards = snapshot_once(cluster).builds
    assert {one.easyconfig for one in afterwards if one.state == "succeeded"} == stack.installed(build)
    (last,) = [one for one in afterwards if one.state == "failed"]
    assert stack.ERROR in last.error
    page = cluster.read_log(LogRequest(last.id, 20, find=stack.ERROR, top=0, package=stack.BROKEN))
    cluster.close()
    assert any(stack.ERROR in line.text for line in page.lines), page.problem
