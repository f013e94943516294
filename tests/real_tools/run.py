"""Run one case as an unprivileged user, and leave no process or file behind."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from ebwatch.config.load import Config
from tests.real_tools.outcome import Outcome, mistakes
from tests.rig.installations import ROOT, easybuild_bin_directory, lmod_directory
from tests.rig.processes import OWNER_VARIABLE, kill_owned
from tests.rig.users import as_ordinary_user

REAL_TIME_SECONDS = 19 * 60
_OUT_OF_REACH = 24 * 3600


def short_settings(case):
    return {"stall_after": 10, "busy_stall_after": 20 if case.clock == "busy" else _OUT_OF_REACH}


def check_short(case, recording=None):
    """Returns the outcome and ebwatch's mistakes. A healthy case must also survive --kill-stalled-after."""
    settings = short_settings(case)
    if case.is_healthy:
        settings["kill_stalled_after"] = 12
    outcome = run_case(case, settings, seconds=60, after_alert=15, recording=recording)
    return outcome, mistakes(case, outcome, Config(**settings))


def check_real_time(case, recording=None):
    outcome = run_case(case, {}, REAL_TIME_SECONDS, nice=19 if case.burns == "yes" else 0, recording=recording)
    if case.clock == "busy" and not outcome.broken:
        return outcome, [f"an alert on the idle clock: {alert['text']}" for alert in outcome.alerts[:1]]
    return outcome, mistakes(case, outcome, Config())


def run_case(case, settings, seconds, after_alert=None, nice=0, recording=None):
    """Watch for `seconds` once the case is ready, but a hang only for `after_alert` beyond its alert."""
    plan = {
        "easybuild": case.easybuild,
        "settings": {**settings, "keep_evidence": False},
        "seconds": seconds,
        "after_alert": after_alert,
        "nice": nice,
        "records": recording is not None,
    }
    owner = uuid.uuid4().hex
    # Not below pytest's directory: that is closed to other users, and too long for the path of a Unix socket.
    with tempfile.TemporaryDirectory(prefix="case-", dir="/tmp") as directory:
        root = Path(directory)
        shutil.copy(case.path, root / "case.sh")
        prefix = as_ordinary_user(root, [ROOT, *_python_directories(case)])
        path = f"{lmod_directory()}:/usr/bin:/bin"
        environment = {"PATH": path, "HOME": directory, "LANG": "C.UTF-8", "PYTHONPATH": ROOT, OWNER_VARIABLE: owner}
        argv = [*prefix, sys.executable, "-m", "tests.real_tools.watcher", directory, json.dumps(plan)]
        try:
            result = subprocess.run(argv, env=environment, cwd=root, capture_output=True, text=True)
        finally:
            kill_owned(owner)
        if result.returncode:
            return Outcome(broken=f"the watcher ended with status {result.returncode}: {result.stderr[-4000:]}")
        if recording is not None:
            shutil.copy(root / "recording.jsonl.gz", recording)
        return Outcome(**json.loads((root / "outcome.json").read_text()))


def _python_directories(case):
    easybuild = easybuild_bin_directory(case.easybuild)
    interpreters = [Path(os.path.realpath(python)) for python in (sys.executable, easybuild / "python")]
    return [sys.prefix, sys.base_prefix, easybuild.parent, *(python.parents[1] for python in interpreters)]
