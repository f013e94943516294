"""The CPU time of `ebwatch status` from the archive, against that from a wheel. Exits with 1 if the target is missed.

make bundle && python -m benchmarks.bundle
"""

from __future__ import annotations

import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from ebwatch import __version__

_CHECKOUT = Path(__file__).parent.parent
_ARCHIVE = _CHECKOUT / "dist" / f"ebwatch-{__version__}-linux-{platform.machine()}.tar.gz"
_LOG = _CHECKOUT / "sample_logs" / "eb5-success.log"
_RUNS, _TARGET = 30, 1.5


def install(scratch: Path) -> dict[str, Path]:
    """The wheel is for the Python that runs this benchmark."""
    subprocess.run(["tar", "-xzf", _ARCHIVE, "-C", scratch], check=True)
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    subprocess.run([scratch / "venv/bin/pip", "install", "--quiet", _CHECKOUT], check=True)
    return {"archive": scratch / f"ebwatch-{__version__}/bin/ebwatch", "wheel": scratch / "venv/bin/ebwatch"}


def cpu_seconds(command: Path, home: Path) -> float:
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(home)}
    process = subprocess.Popen([command, "status", _LOG], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    if not _ARCHIVE.exists():
        sys.exit(f"{_ARCHIVE} is missing: run `make bundle`")
    with tempfile.TemporaryDirectory() as scratch:
        commands = install(Path(scratch))
        # In turns, so that a change in the machine's load slows both alike.
        turns = [{name: cpu_seconds(path, Path(scratch)) for name, path in commands.items()} for _ in range(_RUNS)]
    archive, wheel = (statistics.median(turn[name] for turn in turns) for name in ("archive", "wheel"))
    print(f"archive {archive * 1000:.0f} ms, wheel on Python {platform.python_version()} {wheel * 1000:.0f} ms")
    print(f"ratio {archive / wheel:.2f}, target {_TARGET}")
    return int(archive / wheel > _TARGET)


if __name__ == "__main__":
    sys.exit(main())
