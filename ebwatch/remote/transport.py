"""The commands that start the agent on a node. Of outside text, they hold only checked host names and job ids."""

from __future__ import annotations

import os
import shlex
import sys
from typing import NamedTuple

from ebwatch.config.load import Config
from ebwatch.slurm.commands import slurm_environment

_SSH_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "ClearAllForwardings=yes",  # those of the user's config would collide with their own session
)


class Route(NamedTuple):
    argv: list[str]
    environment: dict[str, str]


def _agent(remote_command: str | None) -> str:
    return f"{remote_command} agent" if remote_command else f"exec {shlex.quote(sys.executable)} -m ebwatch agent"


def by_ssh(host: str, config: Config) -> Route:
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    environment = {
        name: value for name, value in _environment(config).items() if name not in ("DISPLAY", "SSH_ASKPASS")
    }
    return Route(["ssh", "-T", "-x", *options, "--", host, _agent(config.remote_command)], environment)


def by_srun(job_id: str, node: str | None, config: Config) -> Route:
    """One task beside the batch script, on whatever that already uses."""
    options = ["--overlap", f"--jobid={job_id}", "--nodes=1", "--ntasks=1", "--job-name=ebwatch", "--mpi=none"]
    options += ["--quiet", "--chdir=/", *([f"--nodelist={node}"] if node else [])]
    return Route(
        ["srun", *options, "/bin/sh", "-c", _agent(config.remote_command)], slurm_environment(_environment(config))
    )


def _environment(config: Config) -> dict[str, str]:
    """Webhooks stay where the user sits."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("EBWATCH_") or config.holds_secret(value))
    }
