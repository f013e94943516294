"""The Slurm job of a local build, as users see it."""

from __future__ import annotations

import re
from dataclasses import replace

from ebwatch.model import Job
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict
from ebwatch.parsers.formats.slurm import job_end


def job_of(observation: Observation, verdict: Verdict) -> Job | None:
    job = observation.resources.job
    ended = _ended_job(observation) if verdict.ended and verdict.state != "succeeded" else None
    if ended is None:
        return job
    if job is None:
        return ended if ended.id else None
    return replace(job, end_reason=ended.end_reason) if ended.id in (job.id, "") else job


def _ended_job(observation: Observation) -> Job | None:
    """Its id is empty if nothing names it."""
    log, traces = observation.log, observation.exit_traces
    end = log.session.job_end or job_end(log.findings.error or "")
    if end is None or end.job_end_reason is None:
        return traces.ended_job if traces else None
    in_file_name = re.search(r"-(\d{1,20})\.out$", observation.location.log or "")
    return Job(end.job or (in_file_name[1] if in_file_name else ""), end_reason=end.job_end_reason)
