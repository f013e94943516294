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


class AgentCommand(NamedTuple):
    """An ssh or srun command line, and the environment to run it in."""

    argv: list[str]
    environment: dict[str, str]


def _shell_command(remote_command: str | None) -> str:
    return f"{remote_command} agent" if remote_command else f"exec {shlex.quote(sys.executable)} -m ebwatch agent"


def by_ssh(host: str, config: Config) -> AgentCommand:
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    environment = {
        name: value for name, value in _environment(config).items() if name not in ("DISPLAY", "SSH_ASKPASS")
    }
    return AgentCommand(["ssh", "-T", "-x", *options, "--", host, _shell_command(config.remote_command)], environment)


def by_srun(job_id: str, node: str | None, config: Config) -> AgentCommand:
    """One task beside the batch script, on whatever that already uses."""
    options = ["--overlap", f"--jobid={job_id}", "--nodes=1", "--ntasks=1", "--job-name=ebwatch", "--mpi=none"]
    options += ["--quiet", "--chdir=/"]
    if node:
        options.append(f"--nodelist={node}")
    return AgentCommand(
        ["srun", *options, "/bin/sh", "-c", _shell_command(config.remote_command)],
        slurm_environment(_environment(config)),
    )


def _environment(config: Config) -> dict[str, str]:
    """Without the secrets, which must not reach another node."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("EBWATCH_") or config.holds_secret(value))
    }
