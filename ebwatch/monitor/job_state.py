"""The Slurm job of a local build, as users see it."""

from __future__ import annotations

from ebwatch.model import Job
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict


def job_of(observation: Observation, verdict: Verdict) -> Job | None:
    return observation.resources.job
