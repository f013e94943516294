"""The programs that are compared, and how to start each in a terminal and a home of its own."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.ptymeasure import Session

COLUMNS, ROWS = 120, 40
_PEERS = Path(__file__).resolve().parents[1] / ".tools" / "peers"
COMMANDS = {
    "ebwatch": [sys.executable, "-m", "ebwatch"],
    "lnav": [str(_PEERS / "lnav/bin/lnav")],
    "toolong": [str(_PEERS / "toolong/bin/tl")],
    "htop": [str(_PEERS / "htop/bin/htop")],
}


class Unmeasured(Exception):
    """The program did not do what was to be measured, so there is no figure."""


def missing():
    return [name for name, command in COMMANDS.items() if not os.access(command[0], os.X_OK)]


def version(name):
    # conda-forge's builds call themselves by a commit, so ask the package.
    for record in (_PEERS / name / "conda-meta").glob(f"{name}-*.json"):
        return json.loads(record.read_text())["version"]
    return subprocess.check_output([*COMMANDS[name], "--version"], text=True).split()[-1]


def private_environment(root):
    """A new home each time: no settings of the user's, and no cache or session of an earlier start."""
    home = Path(tempfile.mkdtemp(prefix="home-", dir=root))
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    for variable in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR"):
        (home / variable).mkdir()
        environment[variable] = str(home / variable)
    return environment


def start(name, root, *arguments):
    command = [*COMMANDS[name], *map(str, arguments)]
    return contextlib.closing(Session(command, COLUMNS, ROWS, private_environment(root)))


def wait_for(session, text, timeout=30):
    """Seconds from the program's start until the text was on the screen."""
    seen = session.wait_for(text, timeout)
    if seen is None:
        raise give_up(session, f"never showed {getattr(text, 'pattern', text)}")
    return seen - session.started


def give_up(session, reason):
    session.wait_for(None, 0.1)
    print(f"{reason}; the screen was:\n{session.screen.text()}", file=sys.stderr)
    return Unmeasured(reason)


def status(root, *targets, timeout):
    """The builds that `ebwatch status --json` lists."""
    command = [*COMMANDS["ebwatch"], "status", "--json", *map(str, targets)]
    try:
        result = subprocess.run(command, env=private_environment(root), capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Unmeasured(f"status took over {timeout} s") from None
    if not result.stdout:
        print(result.stderr, file=sys.stderr)
        raise Unmeasured(f"status exited with {result.returncode}")
    return json.loads(result.stdout)["builds"]
