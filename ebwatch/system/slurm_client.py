"""Run Slurm's commands, and read what the controller records about one job. Any call here may block."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe

_KEPT_VARIABLES = ("SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTERS")


class JobRecord(NamedTuple):
    """One job, as scontrol shows it."""

    state: str
    reason: str | None
    stdout: str | None  # only a batch job has these files
    stderr: str | None


def job_of(environment: Mapping[str, str]) -> str | None:
    job_id = environment.get("SLURM_JOB_ID") or environment.get("SLURM_JOBID") or ""
    return job_id if re.fullmatch(r"[0-9]{1,20}", job_id) else None


def own_cluster(job_environment: Mapping[str, str]) -> str | None:
    """The cluster to ask about a job on this node, where SLURM_CLUSTERS may send the question to another."""
    return job_environment.get("SLURM_CLUSTER_NAME") if os.environ.get("SLURM_CLUSTERS") else None


def slurm_environment(environment: Mapping[str, str], cluster: str | None = None) -> dict[str, str]:
    """Without the variables by which a job that ebwatch runs in, or the user's defaults, would change a command."""
    kept = {
        name: value
        for name, value in environment.items()
        if name.startswith(_KEPT_VARIABLES) or not name.startswith(("SLURM_", "SRUN_", "SQUEUE_"))
    }
    return {**kept, "SLURM_CLUSTERS": cluster} if cluster else kept


def job_record(job_id: str, cluster: str | None) -> JobRecord | None:
    """None once the controller has forgotten the job."""
    # The id of an array brings all its tasks. Each path has a line of its own.
    records = re.split(r"^JobId=", output_or_empty("scontrol", "show", "job", job_id, cluster=cluster), flags=re.M)
    text = next((one for one in records if one.startswith(f"{job_id} ")), "")

    def field(pattern: str) -> str | None:
        found = re.search(pattern, text, re.M)
        return found[1] if found else None

    if (state := field(r"^ +JobState=(\w+)")) is None:
        return None
    reason = field(r"^ +JobState=\w+ Reason=(\w+)")
    if field(r" BatchFlag=(\d+)") == "0":
        return JobRecord(state, reason, None, None)
    return JobRecord(state, reason, field(r"^ +StdOut=(/.*)"), field(r"^ +StdErr=(/.*)"))


def output_or_empty(*command: str, cluster: str | None = None) -> str:
    try:
        return run(*command, cluster=cluster)
    except UsageError:
        return ""


def run(*command: str, cluster: str | None = None) -> str:
    """Raises UsageError."""
    import subprocess  # only now, since most starts need no Slurm

    environment = {**slurm_environment(os.environ, cluster), "SLURM_TIME_FORMAT": "%s"}
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=30)
    except OSError as error:
        raise UsageError(
            f"cannot run {command[0]}: {error.strerror}. Use --slurm where Slurm's commands work"
        ) from error
    except subprocess.TimeoutExpired as error:
        raise UsageError(f"{command[0]} does not answer. Check that Slurm's controller is up") from error
    if result.returncode:
        last_line = safe(result.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2], 200).removesuffix(".")
        raise UsageError(f"{command[0]} failed: {last_line}. Check that Slurm's controller is up")
    return result.stdout.decode("utf-8", "replace")
