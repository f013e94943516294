"""ebwatch's dashboard beside lnav, toolong and htop, at 120x40. Exits with 1 if a target is missed.

scripts/setup-peers.sh installs the peers. A program that fails a row's check gets no figure, which is a miss.
"""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, Optional

from benchmarks import peers_logs, peers_node, peers_programs
from benchmarks.peers_programs import Unmeasured


class Scale(NamedTuple):
    megabytes: int
    starts: int
    seconds: int
    probes: int


FULL = Scale(megabytes=200, starts=3, seconds=10, probes=10)
QUICK = Scale(megabytes=20, starts=1, seconds=3, probes=4)


class Row(NamedTuple):
    name: str
    title: str
    scene: str  # a method of Scenes, and the kind of log if that is not unittest
    figure: str
    unit: str
    peer: str
    target: Optional[float]  # the highest ratio that meets it
    peer_scene: Optional[str] = None


TABLE = (
    Row("parse", "CPU until {small} of unittest is parsed, counts exact", "parse", "cpu_s", "s", "lnav", 0.8),
    Row("cmake", "The same for a verbose CMake build, cause named", "parse cmake", "cpu_s", "s", "lnav", 1.5),
    Row("cmake", "The same inside EasyBuild's log", "parse cmake-easybuild", "cpu_s", "s", "lnav", 1.5),
    Row("ninja", "The same for ninja", "parse ninja", "cpu_s", "s", "lnav", 1.5),
    Row("pytest", "The same for pytest", "parse pytest", "cpu_s", "s", "lnav", 1.5),
    Row("pytorch2", "The same for PyTorch 2.x", "parse pytorch2", "cpu_s", "s", "lnav", 1.5),
    Row("first-frame", "First frame showing a test", "first_frame", "first_s", "s", "toolong", 0.6),
    Row("memory", "Peak memory at {small}", "load", "peak_mb", "MB", "lnav", 0.4),
    Row("memory-10x", "Peak memory at {large}", "load_large", "peak_mb", "MB", "ebwatch", 1.15, "load"),
    Row("memory-10x", "CPU at {large}, against {small}", "load_large", "cpu_s", "s", "ebwatch", 10, "load"),
    Row(
        "cmake-10x", "CMake: peak memory at {large}", "load_large cmake", "peak_mb", "MB", "ebwatch", 1.15, "load cmake"
    ),
    Row("cmake-10x", "CMake: CPU at {large}", "load_large cmake", "cpu_s", "s", "ebwatch", 10, "load cmake"),
    Row("growth", "CPU at 100 lines/s", "growth", "grow_cpu_pct", "%", "toolong", 0.15),
    Row("growth", "Bytes to the terminal at 100 lines/s", "growth", "grow_bytes_s", "B/s", "toolong", 0.1),
    Row("idle", "Idle CPU, live build and 500 processes", "idle", "idle_cpu_pct", "%", "htop", 1.0),
    Row("idle", "Idle bytes to the terminal", "idle", "idle_bytes_s", "B/s", "htop", 1.0),
    Row("delay", "From an appended test to the screen", "delay", "delay_ms", "ms", "lnav", 1.0),
    Row("many", "50 live logs, 100 lines/s in all: CPU", "many_logs", "grow_cpu_pct", "%", "lnav", 1.5),
    Row("many", "50 live logs: bytes to the terminal", "many_logs", "grow_bytes_s", "B/s", "lnav", None),
    Row("many", "50 live logs: peak memory", "many_logs", "peak_mb", "MB", "lnav", None),
    Row("status", "Start-up of `status`", "start_up", "wall_ms", "ms", "python", None),
)


class Scenes:
    """Each method takes a program's name and returns its figures."""

    def __init__(self, root, scale):
        self._root, self._scale, self._results = root, scale, {}
        self._logs = {}

    def result(self, scene, program):
        """The figures, or the Unmeasured that says why there are none. Rows share a scene's one run."""
        if (scene, program) not in self._results:
            print(f"measuring {scene}: {program}", file=sys.stderr, flush=True)
            try:
                method, *kind = scene.split()
                self._results[scene, program] = getattr(self, method)(program, *kind)
            except Unmeasured as reason:
                self._results[scene, program] = reason
        return self._results[scene, program]

    def _log(self, kind="unittest"):
        if kind not in self._logs:
            self._logs[kind] = peers_logs.Log(self._root / f"{kind}.log", self._scale.megabytes, kind)
        return self._logs[kind]

    def parse(self, program, *kind):
        if program == "ebwatch":
            peers_logs.check_findings(self._log(*kind))
        return self.result(" ".join(("load", *kind)), program)

    def load(self, program, *kind):
        return peers_logs.load(program, self._log(*kind), self._scale.starts)

    def load_large(self, program, *kind):
        log = peers_logs.Log(self._root / "large.log", 10 * self._scale.megabytes, *kind)
        try:
            return peers_logs.load(program, log, starts=1)
        finally:
            log.path.unlink()

    def first_frame(self, program):
        return peers_logs.first_frame(program, self._log(), self._scale.starts)

    def growth(self, program):
        return peers_logs.growth(program, self._log(), self._scale.seconds)

    def delay(self, program):
        return peers_logs.delay(program, self._log(), self._scale.probes)

    def idle(self, program):
        return peers_node.idle(program, self._root, 1.5 * self._scale.seconds)

    def many_logs(self, program):
        return peers_node.many_logs(program, self._root, self._scale.seconds)

    def start_up(self, program):
        return peers_node.start_up(program, self._root, 3 * self._scale.starts)


def judge(row, ours, theirs):
    """The row's cells after its title."""

    def cell(result):
        if isinstance(result, Unmeasured):
            return f"({result})"
        value = result[row.figure]
        return f"{value:,.0f} {row.unit}" if value >= 100 else f"{value:.3g} {row.unit}"

    measured = not any(isinstance(result, Unmeasured) for result in (ours, theirs))
    ratio = f"{ours[row.figure] / theirs[row.figure]:.2f}" if measured and theirs[row.figure] else "-"
    if row.target is None:
        target, verdict = "-", "reported" if measured else "missed"
    else:
        met = measured and ours[row.figure] <= row.target * theirs[row.figure]
        target, verdict = f"at most {row.target}", "met" if met else "missed"
    return [cell(ours), f"{row.peer} {cell(theirs)}", ratio, target, verdict]


def main():
    names = list(dict.fromkeys(row.name for row in TABLE))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument(
        "--quick", action="store_true", help="a tenth of the size; the targets are set for the full one"
    )
    arguments = parser.parse_args()
    if missing := peers_programs.missing():
        parser.error(f"not installed: {', '.join(missing)}. Run scripts/setup-peers.sh")
    scale = QUICK if arguments.quick else FULL
    sizes = {"small": f"{scale.megabytes} MB", "large": f"{10 * scale.megabytes / 1000:g} GB"}
    sys.setswitchinterval(0.0005)  # the thread that stamps the terminal's bytes must not wait for the emulator
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up then too

    lines = []
    with tempfile.TemporaryDirectory(prefix="ebwatch-peers-") as root:
        scenes = Scenes(Path(root), scale)
        for row in TABLE:
            if row.name in arguments.only:
                results = scenes.result(row.scene, "ebwatch"), scenes.result(row.peer_scene or row.scene, row.peer)
                lines.append([row.name, row.title.format(**sizes), *judge(row, *results)])
                print(*lines[-1], sep=", ", file=sys.stderr, flush=True)

    header = ["Row", "Measure", "ebwatch", "Peer", "Ratio", "Target", "Result"]
    for cells in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(cells)} |")
    versions = ", ".join(f"{name} {peers_programs.version(name)}" for name in peers_programs.COMMANDS)
    print(f"\n{versions}; usable cores: {len(os.sched_getaffinity(0))}; load average: {os.getloadavg()[1]:.1f}")
    return int(any(cells[-1] == "missed" for cells in lines))


if __name__ == "__main__":
    sys.exit(main())
