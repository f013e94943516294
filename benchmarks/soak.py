"""Watch a long build, and exit with 1 unless memory, threads and descriptors stay flat.

python -m benchmarks.soak fast               seven days and 260,000 tests on a fast clock
python -m benchmarks.soak real --minutes 30  the command and the dashboard on real EasyBuild
"""

import argparse
import os
import signal
import sys
import tempfile
import uuid
from pathlib import Path

from benchmarks import soak_fast, soak_real
from tests.rig.processes import OWNER_VARIABLE, kill_owned


def isolate(root):
    """The user's own webhooks must not get these alerts, nor their history these builds."""
    for name in list(os.environ):
        if name.startswith(("EBWATCH_", "SLURM_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(XDG_CONFIG_HOME=str(root / "config"), XDG_STATE_HOME=str(root / "state"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    modes.add_parser("fast").add_argument("--step", type=int, default=60, help="simulated seconds between polls")
    modes.add_parser("real").add_argument("--minutes", type=float, default=30)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    owner = os.environ[OWNER_VARIABLE] = uuid.uuid4().hex
    with tempfile.TemporaryDirectory(prefix="soak-") as directory:
        root = Path(directory)
        isolate(root)
        try:
            if arguments.mode == "fast":
                faults = soak_fast.run(root, arguments.step)
            else:
                faults = soak_real.run(root, 60 * arguments.minutes)
        finally:
            kill_owned(owner)
    print("\n".join(f"FAILED: {fault}" for fault in faults) or "Flat.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
