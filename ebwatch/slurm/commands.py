"""Ask Slurm about the user's jobs. Any call here may block."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe
from ebwatch.slurm.time_left import parse_time_left

_FORMAT = "%A|%T|%L|%M|%B|%r|%j"
_EASYBUILD = re.compile(r"(?:^|[\s/;&|(])eb\s|easybuild", re.IGNORECASE)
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
    node: str | None
    reason: str | None
    name: str


def list_jobs() -> list[JobInfo]:
    """Those that have just ended too. Raises UsageError."""
    lines = _run("squeue", "--noheader", "--all", "--states=all", f"--user={os.getuid()}", f"--format={_FORMAT}")
    rows = (line.strip().split("|", 6) for line in lines.splitlines())
    return [_parse_job(*row) for row in rows if len(row) == 7 and re.fullmatch(r"[0-9]{1,20}", row[0])]


def state_of(job_id: str) -> str | None:
    """From the controller or, once that has forgotten the job, from the accounting."""
    for command, pattern in (
        (("scontrol", "--oneliner", "show", "job", job_id), r" JobState=(\w+)"),
        (("sacct", "--noheader", "--allocations", "--parsable2", "--format=State", f"--jobs={job_id}"), r"^(\w+)"),
    ):
        if found := re.search(pattern, _output_or_empty(*command)):
            return found[1]
    return None


def runs_easybuild(job_id: str) -> bool:
    return _EASYBUILD.search(_output_or_empty("scontrol", "write", "batch_script", job_id, "-")) is not None


def slurm_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Without the variables by which a job that ebwatch runs in, or the user's defaults, would change a command."""
    return {
        name: value
        for name, value in environment.items()
        if name.startswith(("SLURM_CONF", "SLURM_JWT")) or not name.startswith(("SLURM_", "SRUN_", "SQUEUE_"))
    }


def _parse_job(job_id: str, state: str, left: str, elapsed: str, node: str, reason: str, name: str) -> JobInfo:
    host = node if re.fullmatch(r"\w[\w.-]*", node, re.ASCII) else None
    why = None if reason in ("", "None") else safe(reason, 100)
    return JobInfo(job_id, safe(state, 40), parse_time_left(left), parse_time_left(elapsed), host, why, safe(name, 200))


def _output_or_empty(*command: str) -> str:
    try:
        return _run(*command)
    except UsageError:
        return ""


def _run(*command: str) -> str:
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=slurm_environment(os.environ), timeout=30
        )
    except OSError as error:
        raise UsageError(
            f"cannot run {command[0]}: {error.strerror}. Use --slurm where Slurm's commands work"
        ) from error
    except subprocess.TimeoutExpired as error:
        raise UsageError(f"{command[0]} does not answer. Check that Slurm's controller is up") from error
    if result.returncode:
        last_line = safe(result.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2], 200)
        raise UsageError(f"{command[0]} failed: {last_line}. Check that Slurm's controller is up")
    return result.stdout.decode("utf-8", "replace")
