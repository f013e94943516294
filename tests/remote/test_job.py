"""The states of a job, and what its ending means for a build."""

import pytest

from ebwatch.config.load import Config
from ebwatch.model import Build
from ebwatch.parsers.formats.slurm import job_end
from ebwatch.remote.hosts import node_of_job
from ebwatch.remote.job import SlurmJob
from ebwatch.remote.job_ending import FORGOTTEN, REQUEUED, with_ending
from ebwatch.remote.job_output import JobOutput
from ebwatch.remote.stack import JobStack, Member, connected
from ebwatch.slurm.commands import JobInfo, parse_listing


def info(state):
    return JobInfo("7", state, 600, 0, "node01", None, "name")


@pytest.mark.parametrize(
    ("listed", "states"),
    [
        (["PENDING", "RUNNING", "COMPLETING", "TIMEOUT"], ["queued", "running", "running", "reading"]),
        (["RUNNING", "PENDING", "RUNNING"], ["running", "reading", "reading"]),
        (["PENDING", "COMPLETED"], ["queued", "reading"]),
    ],
)
def test_a_job_follows_the_listings(listed, states):
    job = SlurmJob(
        info(listed[0]),
        0,
        lambda info, linger: None,
        lambda info, has_run: JobOutput(info, has_run, Config()),
        once=False,
    )
    for slurm_state, state in zip(listed, states):
        job.update(info(slurm_state), 0)
        job.poll(0, paused=False)
        assert job.state == state


@pytest.mark.parametrize(
    ("before", "ending", "after"),
    [
        ("succeeded", "TIMEOUT", "succeeded"),
        ("failed", "TIMEOUT", "failed"),
        ("died", "FAILED", "died"),
        ("running", "FAILED", "failed"),
        ("running", "CANCELLED", "cancelled"),
        ("running", REQUEUED, "died"),
        ("running", "COMPLETED", "unknown"),
        ("running", FORGOTTEN, "unknown"),
    ],
)
def test_the_ending_of_a_build_in_a_job_that_ended(before, ending, after):
    assert with_ending(Build("b", state=before), "7", ending).state == after


@pytest.mark.parametrize(
    ("why", "state", "reason"),
    [
        ("", "cancelled", "cancelled"),
        (" DUE to SIGNAL Terminated", "cancelled", "cancelled"),
        (" DUE TO TIME LIMIT", "failed", "time-limit"),
        (" DUE TO PREEMPTION", "cancelled", "preempted"),
        (" DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS", "failed", "node-failure"),
        (" DUE TO JOB REQUEUE", "cancelled", None),
    ],
)
def test_slurms_line_says_why_the_job_ended(ebwatch, tmp_path, why, state, reason):
    line = f"[2026-01-02T03:04:05.678] error: *** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05{why} ***"
    assert (job_end(line).state, job_end(line).job_end_reason) == (state, reason)
    if "SIGNAL" in why:
        (tmp_path / "out").write_text(f"== building and installing zlib/1.3...\n== building...\n{line}\n")
        (build,) = ebwatch.status(tmp_path / "out")
        assert (build["state"], build["job"]["id"], build["job"]["end_reason"]) == (state, "7", reason)


@pytest.mark.parametrize(
    ("batch_host", "nodes", "node"),
    [("login", "n[08-10],gpu1", "n08"), ("n09", "n[08-10]", "n09"), ("login", "n[1-5000]", "n1"), (None, "", None)],
)
def test_the_node_of_a_job(batch_host, nodes, node):
    assert node_of_job(batch_host, nodes) == node


@pytest.mark.parametrize(
    ("dependency", "needs", "failed"),
    [
        ("(null)", (), ()),
        ("singleton(unfulfilled)", (), ()),
        ("afterok:1(failed),afterany:2_*(unfulfilled),after:3+10(unfulfilled)", ("1", "2", "3"), ("1",)),
        ("afterok:1(failed)?afterok:2(unfulfilled)", ("1", "2"), ()),
    ],
)
def test_dependencies(dependency, needs, failed):
    (job,) = parse_listing(f"7|PENDING|1:00|0:00|n/a||Dependency|{dependency}|N/A|N/A|a|b")
    assert (job.needs, job.failed_needs, job.name) == (needs, failed, "a|b")


def test_jobs_that_need_the_same_forgotten_job_are_one_stack():
    groups = connected({"2": ["1"], "3": [], "4": ["1"], "5": ["4", "6"], "6": []})
    assert sorted(map(sorted, groups)) == [["2", "4", "5", "6"], ["3"]]


def test_a_chain_of_a_thousand_jobs_waits_for_its_first():
    members = []
    for number in range(1, 1001):
        needs = (str(number - 1),) if number > 1 else ()
        job = JobInfo(str(number), "PENDING", None, 0, None, None, "build.sh", needs=needs)
        members.append(Member(job, needs, None, [Build(job.id, easyconfig=job.name, state="pending")]))
    packages = JobStack().builds(members, 0)[-1].packages
    assert {one.held_up_by for one in packages[1:]} == {"build.sh (job 1)"}
    assert packages[-1].needs == ("build.sh (job 999)",)
