"""The states of a job, and what its ending means for a build."""

import pytest

from ebwatch.model import Build
from ebwatch.remote.job import SlurmJob
from ebwatch.remote.job_ending import FORGOTTEN, REQUEUED, with_ending
from ebwatch.slurm.commands import JobInfo


def info(state):
    return JobInfo("7", state, 600, 0, "node01", None, "name")


@pytest.mark.parametrize(
    ("listed", "states"),
    [
        (["PENDING", "RUNNING", "COMPLETING", "TIMEOUT"], ["queued", "running", "running", "ended"]),
        (["RUNNING", "PENDING", "RUNNING"], ["running", "ended", "ended"]),
        (["PENDING", "COMPLETED"], ["queued", "missed"]),
    ],
)
def test_a_job_follows_the_listings(listed, states):
    job = SlurmJob(info(listed[0]), 0, lambda info, linger: None, once=False)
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
