"""The commands that start the agent on a node. Of outside text, they hold only checked host names and job ids."""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
from typing import NamedTuple

from ebwatch.config.load import Config
from ebwatch.system.slurm_client import slurm_environment

_SSH_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "ClearAllForwardings=yes",  # those of the user's config would collide with their own session
)
_NO_REMOTE_COMMAND = "RemoteCommand=none"  # with one in the user's config, ssh would refuse ours


class AgentCommand(NamedTuple):
    """An ssh or srun command line, and the environment to run it in."""

    argv: list[str]
    environment: dict[str, str]


def _shell_command(remote_command: str | None) -> str:
    if remote_command:
        return f"{remote_command} agent"
    # The archive's Python ignores the loaded modules, and must do so on the other node too.
    python = [sys.executable, "-I"] if sys.flags.isolated else [sys.executable]
    return f"exec {shlex.join(python)} -m ebwatch agent"


@functools.cache
def _knows_remote_command() -> bool:
    """OpenSSH has had that option since 7.6, and refuses one that it does not know."""
    command = ["ssh", "-o", _NO_REMOTE_COMMAND, "-V"]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2)
    except (OSError, subprocess.TimeoutExpired):
        return True
    return b"Bad configuration option" not in result.stderr


def by_ssh(host: str, config: Config) -> AgentCommand:
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    if _knows_remote_command():
        options += ["-o", _NO_REMOTE_COMMAND]
    environment = {
        name: value for name, value in _environment(config).items() if name not in ("DISPLAY", "SSH_ASKPASS")
    }
    return AgentCommand(["ssh", "-T", "-x", *options, "--", host, _shell_command(config.remote_command)], environment)


def by_srun(job_id: str, node: str | None, config: Config, cluster: str | None = None) -> AgentCommand:
    """One task beside the batch script, on whatever that already uses."""
    options = ["--overlap", f"--jobid={job_id}", "--nodes=1", "--ntasks=1", "--job-name=ebwatch", "--mpi=none"]
    options += ["--quiet", "--chdir=/"]
    if node:
        options.append(f"--nodelist={node}")
    return AgentCommand(
        ["srun", *options, "/bin/sh", "-c", _shell_command(config.remote_command)],
        slurm_environment(_environment(config), cluster),
    )


def _environment(config: Config) -> dict[str, str]:
    """Without the secrets, which must not reach another node."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("EBWATCH_") or config.holds_secret(value))
    }
