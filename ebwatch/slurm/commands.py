"""Ask Slurm about the user's jobs. Any call here may block."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.slurm.time_left import parse_duration
from ebwatch.system.slurm_client import job_record, output_or_empty, run

_COLUMNS = ("%A", "%T", "%L", "%M", "%B", "%N", "%r", "%E", "%S", "%e", "%j")
_DEPENDENCY = lazy_regex(r"after\w{0,20}:([0-9]{1,20})[^,?(]{0,100}(\(failed\))?")
# A mere path with `easybuild` in it is no sign: most jobs use modules from there.
_EASYBUILD = lazy_regex(r"(?:^|[\s/;&|(\"'])eb[\"']?\s|\w\.eb\b|easybuild\.main|\sEasyBuild\b")
ENDINGS = {
    "COMPLETED": "completed",
    "FAILED": "failed",
    "TIMEOUT": "reached its time limit",
    "DEADLINE": "reached its deadline",
    "OUT_OF_MEMORY": "ran out of memory (OOM)",
    "CANCELLED": "was cancelled",
    "NODE_FAIL": "was ended by a node failure",
    "BOOT_FAIL": "was ended by a node failure at boot",
    "PREEMPTED": "was preempted",
}


class JobInfo(NamedTuple):
    """One job, as squeue lists it."""

    id: str
    state: str
    time_left: float | None
    elapsed: float | None
    node: str | None  # that runs its batch script; for salloc and srun, the one that it was submitted from
    reason: str | None
    name: str
    nodes: str = ""  # with ranges
    needs: tuple[str, ...] = ()  # Slurm drops a dependency from this list once it is met
    failed_needs: tuple[str, ...] = ()  # those because of which it can never start
    started: float | None = None  # for a job that has not, when it is expected to, or when it was cancelled
    ended: float | None = None
    cluster: str | None = None  # only with SLURM_CLUSTERS

    @property
    def key(self) -> str:
        return self.key_of(self.id)

    def key_of(self, job_id: str) -> str:
        """Of a job on the same cluster. Each cluster has its own ids."""
        return f"{job_id}@{self.cluster}" if self.cluster else job_id


def list_jobs() -> list[JobInfo]:
    """Those that have just ended too. Raises UsageError."""
    # With its header, since that may be what names the cluster.
    listing = run("squeue", "--all", "--states=all", f"--user={os.getuid()}", "--format=" + "|".join(_COLUMNS))
    return parse_listing(listing)


def parse_listing(text: str) -> list[JobInfo]:
    jobs, cluster = [], None
    for line in text.split("\n"):
        row = line.strip().split("|", len(_COLUMNS) - 1)
        if heading := re.fullmatch(r"CLUSTER: ([\w.-]{1,100})", line.strip()):
            cluster = heading[1]
        elif len(row) == len(_COLUMNS) and re.fullmatch(r"[0-9]{1,20}", row[0]):
            jobs.append(_parse_job(row, cluster))
    return jobs


def state_of(job: JobInfo) -> str | None:
    """From the controller or, once that has forgotten the job, from the accounting."""
    if record := job_record(job.id, job.cluster):
        return record.state
    options = ["--noheader", "--allocations", "--parsable2", "--format=State", f"--jobs={job.id}"]
    if job.cluster:
        options.append(f"--clusters={job.cluster}")
    found = re.match(r"\w+", output_or_empty("sacct", *options))
    return found[0] if found else None


def runs_easybuild(job: JobInfo) -> bool:
    script = output_or_empty("scontrol", "write", "batch_script", job.id, "-", cluster=job.cluster)
    return any(_EASYBUILD.search(line) for line in script.splitlines() if not line.lstrip().startswith("#"))


def _parse_job(row: list[str], cluster: str | None) -> JobInfo:
    job_id, state, left, elapsed, node, nodes, reason, dependency, start, end, name = row
    needs = _DEPENDENCY.findall(dependency)
    can_still_start = "?" in dependency and not all(failed for _, failed in needs)  # `?` stands for "or"
    return JobInfo(
        id=job_id,
        state=safe(state, 40),
        time_left=parse_duration(left),
        elapsed=parse_duration(elapsed),
        node=node if re.fullmatch(r"\w[\w.-]*", node, re.ASCII) else None,
        reason=None if reason in ("", "None") else safe(reason, 100),
        name=safe(name, 200),
        nodes=nodes,
        needs=tuple(dict.fromkeys(need for need, _ in needs)),
        failed_needs=() if can_still_start else tuple(need for need, failed in needs if failed),
        started=_parse_time(start),
        ended=_parse_time(end),
        cluster=cluster,
    )


def _parse_time(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]{1,11}", text) else None
