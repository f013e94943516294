"""Run a command as someone would who pastes it into a new terminal."""

import os
import subprocess

from tests.rig.processes import OWNER_VARIABLE


def paste(command, home, shell="sh", timeout=600):
    """The shell has nothing of the build's environment. Both outputs are in the result's `stdout`."""
    env = {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin", OWNER_VARIABLE: os.getenv(OWNER_VARIABLE, "")}
    return subprocess.run(
        [shell, "-c", command],
        env=env,
        cwd=home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
    )
