"""`ebwatch history` on a large prefix, and the cost of measuring a build. Exits with 1 if a target is missed.

python -m benchmarks.history
"""

from __future__ import annotations

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ebwatch.follow.earlier_builds import expectations
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.usage_meter import UsageMeter
from ebwatch.parsers.session import Installation, Session, StepTimes
from ebwatch.system import procfs
from ebwatch.system.processes import ProcessTable

_PACKAGES, _TARGET_SECONDS = 5000, 3.0
_PLAN, _POLLS, _FILES = 1000, 20, 20_000
_IDLE_TARGET = 0.001  # of one core
_SAMPLE = Path(__file__).parent.parent / "sample_logs" / "eb5-success.log"
_HOLD_MEMORY = "import os, sys; heap = b'x' * (500 << 20); os.fork(); print(flush=True); "
_WORKLOADS = {"idle": "sys.stdin.read()", "busy": "import select\nwhile not select.select([0], [], [], 1e-4)[0]: pass"}


def make_prefix(prefix: Path) -> None:
    """Every tenth log is packed, and every hundredth is a sparse file of 1 GiB."""
    text = _SAMPLE.read_bytes()
    for number in range(_PACKAGES):
        name = f"package{number}"
        log = prefix / f"software/{name}/1.0/easybuild/easybuild-{name}-1.0-20261225.044551.log"
        log.parent.mkdir(parents=True)
        data = text.replace(b"hello", name.encode())
        if number % 10 == 1:
            log.with_suffix(".log.gz").write_bytes(gzip.compress(data, 1))
            continue
        with log.open("wb") as file:
            file.write(data)
            if number % 100 == 0:
                file.seek(1 << 30)
                file.write(data[-1000:])


def listing_seconds(prefix: Path, *options: str) -> float:
    began = time.monotonic()
    output = subprocess.check_output([sys.executable, "-m", "ebwatch", "history", str(prefix), *options])
    assert output.count(b"succeeded") == _PACKAGES
    return time.monotonic() - began


def measuring_share(directory: Path, workload: str) -> float:
    """Of one core, after the first reading, for a build with one sample a second."""
    program = [sys.executable, "-c", _HOLD_MEMORY + workload]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as build:
        assert build.stdout is not None and build.stdout.readline()
        location = BuildLocation("benchmark", root=procfs.stat(build.pid), is_eb=True)
        package = Installation("x/1", build_directory=str(directory), steps=[StepTimes("test", None)])
        log = LogState(Session(package=package, packages_begun=1))
        table, sampler, meter = ProcessTable(), ProcessSampler(location, read_memory=False), UsageMeter(location)
        table.refresh(everything=True)
        spent = 0.0
        for poll in range(-2, _POLLS):
            processes = sampler.sample(time.monotonic(), table)
            assert processes is not None
            began = time.process_time()
            meter.update(processes, log, time.monotonic(), time.time())
            time.sleep(1)
            if poll >= 0:
                spent += time.process_time() - began
        assert meter.by_package["x/1"].peak_memory
    return spent / _POLLS


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        prefix, build = Path(temporary, "prefix"), Path(temporary, "build")
        os.environ["XDG_STATE_HOME"] = os.path.join(temporary, "state")
        make_prefix(prefix)
        first, table, as_json = listing_seconds(prefix), listing_seconds(prefix), listing_seconds(prefix, "--json")
        print(f"{_PACKAGES:,} packages: {first:.2f} s at first, then {table:.2f} s, and {as_json:.2f} s as JSON")
        began = time.monotonic()
        found = expectations([f"package{number}/1.0" for number in range(_PLAN)], str(prefix / "software"), None)
        print(f"Usual times of {len(found.seconds):,} packages: {time.monotonic() - began:.2f} s")
        build.mkdir()
        for number in range(_FILES):
            (build / f"{number}.o").touch()
        shares = {name: measuring_share(build, workload) for name, workload in _WORKLOADS.items()}
    for name, share in shares.items():
        print(f"Measuring a build that is {name}, with 500 MiB shared and {_FILES:,} files: {share:.3%} of one core")
    return int(max(table, as_json) > _TARGET_SECONDS or shares["idle"] > _IDLE_TARGET)


if __name__ == "__main__":
    sys.exit(main())
