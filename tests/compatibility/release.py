"""The released ebwatch, taken from git, and what was recorded from it."""

import json
import subprocess
import sys
from pathlib import Path

from tests.rig.command import Ebwatch
from tests.rig.requirements import require_program, unavailable

COMMIT = "981ac26"
CHECKOUT = Path(__file__).resolve().parents[2]
SAMPLE_LOGS = CHECKOUT / "sample_logs"
RECORDED = Path(__file__).with_name("recorded")

# Python puts a script's directory first on its path, ahead of the ebwatch that is installed.
_LAUNCHER = """\
import os, sys
import ebwatch.launcher
assert ebwatch.__file__.startswith(os.path.dirname(os.path.realpath(__file__))), "this is not the released ebwatch"
sys.exit(ebwatch.launcher.main())
"""


def extract_release(directory):
    """Returns the script that starts it."""
    command = [require_program("git"), "archive", COMMIT, "ebwatch", "parsers", "tui", "themes"]
    archive = subprocess.run(command, cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        unavailable(f"git cannot give commit {COMMIT}: {archive.stderr.decode().strip()}")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    launcher = directory / "launch.py"
    launcher.write_text(_LAUNCHER)
    return launcher


class ReleasedEbwatch(Ebwatch):
    """Runs the released command, as the `ebwatch` fixture runs the present one."""

    def __init__(self, root, launcher):
        super().__init__(root)
        self._launcher = launcher

    def argv(self, *args, prefix=()):
        return [str(word) for word in [*prefix, sys.executable, self._launcher, *args]]


def recorded(name):
    return json.loads((RECORDED / name).read_text(encoding="utf-8"))


def recorded_fields(actual, expected):
    """`actual` without the fields, at any depth, that were added after `expected` was recorded."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: recorded_fields(value, expected[key]) for key, value in actual.items() if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return [recorded_fields(*pair) for pair in zip(actual, expected)]
    return actual
