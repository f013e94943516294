"""Ask Slurm's accounting for the user's past jobs. It is optional, and a call may block."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from datetime import datetime
from typing import NamedTuple

from ebwatch.base.errors import UsageError
from ebwatch.base.regex import lazy_regex
from ebwatch.system.slurm_client import slurm_environment

TIMEOUT = 5.0
_FIELDS = "JobIDRaw,State,Start,ElapsedRaw,NodeList,WorkDir,JobName"
_ROW_START = lazy_regex(r"^(?=\d{1,20}\|[A-Z][^|\n]{0,100}\|)", re.MULTILINE)  # a command line may hold newlines


class PastJob(NamedTuple):
    """One job that has started. Its texts are as Slurm gives them."""

    id: str
    state: str
    started: float
    seconds: float
    nodes: str
    directory: str
    name: str
    submit_line: str


def past_jobs(since: float) -> list[PastJob]:
    """Nothing where there is no Slurm or no accounting. Raises UsageError if sacct hangs."""
    if shutil.which("sacct") is None:
        return []
    deadline = time.monotonic() + TIMEOUT
    result = _sacct(f"{_FIELDS},SubmitLine", since, deadline)
    if result is not None and result.returncode and b"SubmitLine" in result.stderr:  # before Slurm 21.08
        result = _sacct(_FIELDS, since, deadline)
    if result is None or result.returncode:
        return []
    return list(filter(None, map(_parse, _ROW_START.split(os.fsdecode(result.stdout)))))


def _sacct(fields: str, since: float, deadline: float) -> subprocess.CompletedProcess[bytes] | None:
    start = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(max(since, 86400)))
    command = ["sacct", "--noheader", "--allocations", "--parsable2", f"--user={os.getuid()}", f"--format={fields}"]
    try:
        return subprocess.run(
            [*command, f"--starttime={start}", "--endtime=now"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=slurm_environment(os.environ),
            timeout=deadline - time.monotonic(),
        )
    except OSError:
        return None
    except subprocess.TimeoutExpired as error:
        raise UsageError("sacct does not answer, so Slurm's jobs are left out. Check that slurmdbd is up.") from error


def _parse(row: str) -> PastJob | None:
    try:
        job_id, state, start, elapsed, nodes, directory, name, *submit_line = row.rstrip("\n").split("|")
        started, seconds = datetime.fromisoformat(start).timestamp(), float(int(elapsed))
    except (ValueError, OverflowError):
        return None
    return PastJob(job_id, state.partition(" ")[0], started, seconds, nodes, directory, name, "|".join(submit_line))
