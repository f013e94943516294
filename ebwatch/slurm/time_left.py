"""When the Slurm job that a build runs in will end."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ebwatch.base.background import BackgroundCall
from ebwatch.base.regex import lazy_regex
from ebwatch.model import Job
from ebwatch.stall.warnings import WARN_BEFORE
from ebwatch.system.slurm_client import job_of, output_or_empty, own_cluster

_ASK_EVERY = 10 * 60  # Slurm's documentation warns against calling squeue in a loop
_DURATION = lazy_regex(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)")


def parse_duration(text: str) -> float | None:
    """squeue's `[days-][hours:]minutes:seconds`; None for UNLIMITED and the like."""
    found = _DURATION.fullmatch(text.strip())
    if found is None:
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return days * 86400 + hours * 3600 + minutes * 60 + seconds


def _ask(job_id: str, cluster: str | None) -> str:
    """The id of an array brings a line for each of its tasks, and with SLURM_CLUSTERS a heading comes first."""
    lines = output_or_empty("squeue", "--noheader", f"--jobs={job_id}", "--format=%L %A", cluster=cluster).splitlines()
    rows = (line.strip().partition(" ") for line in lines)
    return next((left for left, _, listed in rows if left and listed in (job_id, "")), "")


class JobClock:
    """The time left in the job that these variables name, if any."""

    def __init__(self, environment: Mapping[str, str], now: float, wall: float) -> None:
        self._id = job_of(environment)
        self._cluster = own_cluster(environment)
        end = environment.get("SLURM_JOB_END_TIME", "")
        self._ends_at = now + int(end) - wall if re.fullmatch(r"[0-9]{1,12}", end) else None
        self._next_question = now
        self._call: BackgroundCall[str] = BackgroundCall("squeue")

    def job(self, now: float) -> Job | None:
        """The variables do not change when the time limit is raised, so squeue is asked before any warning."""
        job_id = self._id
        if job_id is None:
            return None
        doubtful = self._ends_at is None or self._ends_at - now < WARN_BEFORE
        if self._call.pending or (doubtful and now >= self._next_question):
            answer = self._call.run(lambda: _ask(job_id, self._cluster), timeout=1.0)
            if answer is None:
                return Job(job_id)
            self._next_question = now + _ASK_EVERY
            if (left := parse_duration(answer)) is not None or "UNLIMITED" in answer:
                self._ends_at = None if left is None else now + left
        return Job(job_id, None if self._ends_at is None else max(0.0, self._ends_at - now))
