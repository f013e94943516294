"""What Slurm writes into a job's output file when it ends the job."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Ending, JobEndReason
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Results

# Not anchored, since it lands behind whatever half line the job had printed. Newer versions omit `slurmstepd`.
_ENDED = lazy_regex(
    r"(?:slurmstepd(?:-[\w.-]{1,80})?: )?error: (?:"
    r"\*\*\* (?P<what>JOB|STEP) (?P<id>[\w.+]{1,40}) ON \S{1,200} CANCELLED AT \S{1,40}"
    r"(?P<why> DUE (?:TO|to SIGNAL) [^*]{1,100})? \*\*\*"
    r"|Detected \d{1,9} oom.kill event\S{0,3} in (?:StepId=|step )(?P<job>\d{1,20})\.(?P<step>\w{1,20}).{0,200}"
    r"|Exceeded job memory limit)"
)
_FAILURE_REASONS = ("TIME LIMIT", "NODE FAILURE")  # the other reasons are somebody's decision
_END_REASONS: dict[str, JobEndReason | None] = {
    "TIME LIMIT": "time-limit",
    "NODE FAILURE": "node-failure",
    "PREEMPTION": "preempted",
    "REQUEUE": None,
}


class JobEnd(NamedTuple):
    """How and why Slurm ended a job or a step."""

    state: Ending
    reason: str
    out_of_memory: bool
    timed_out: bool
    whole_job: bool  # after the end of a mere step, the job may go on
    job: str | None = None
    job_end_reason: JobEndReason | None = None


def job_end(line: str) -> JobEnd | None:
    found = _ENDED.search(line) if "error: " in line else None
    if found is None:
        return None
    if found["what"] is None:
        whole_job = found["step"] in (None, "batch")
        return JobEnd("failed", found[0], True, False, whole_job, found["job"], "out-of-memory" if whole_job else None)
    why, whole_job = found["why"] or "", found["what"] == "JOB"
    state: Ending = "failed" if any(reason in why for reason in _FAILURE_REASONS) else "cancelled"
    otherwise: JobEndReason | None = "cancelled" if whole_job else None
    end_reason = next((reason for words, reason in _END_REASONS.items() if words in why), otherwise)
    return JobEnd(state, found[0], False, "TIME LIMIT" in why, whole_job, found["id"].partition(".")[0], end_reason)


def last_job_end(text: str, job: str | None = None) -> JobEnd | None:
    """In the end of an output file, which earlier jobs may have used too."""
    ends = [end for end in map(job_end, text.split("\n")) if end and end.job_end_reason]
    own = [end for end in ends if job is None or end.job in (job, None)]
    # Slurm cancels a job that it has found to use too much memory.
    return next((end for end in own if end.out_of_memory), own[-1] if own else None)


class Slurm(Format):
    """Sees that Slurm has ended the job or one of its steps."""

    order = 40

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._end: JobEnd | None = None
        self._advances = 0

    @property
    def end(self) -> JobEnd | None:
        if self._end is not None and (self._end.whole_job or self._advances == self.results.advances):
            return self._end
        return None

    def line(self, line: str) -> str | None:
        if "error: " not in line or (end := job_end(line)) is None:
            return line
        earlier = self.end
        if earlier is None or not earlier.whole_job or earlier.state != "failed":
            self._end, self._advances = end, self.results.advances
        if end.whole_job and end.state == "failed" and self.results.running:
            self.results.note(end.reason)
            self.results.abort("timed_out" if end.timed_out else "crashed")
        return None if end.whole_job else line

    def heeds(self, line: str) -> bool:
        return "error: " in line
