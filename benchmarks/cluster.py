"""The dashboard with many simulated nodes, and the traffic of an idle node. Exits with 1 if a target is missed.

    python -m benchmarks.cluster [--nodes 200 500 1000]

Real agents watch real EasyBuild builds, and a stand-in for ssh replays what they sent, once for each node.
CPU, RSS and threads are those of the dashboard alone: a real ssh for each node comes on top.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.cluster_agents import SLEEPERS, Recordings, record
from benchmarks.cluster_replay import stalled_count, write_nodes
from benchmarks.peers_programs import COLUMNS, COMMANDS, ROWS, Unmeasured, give_up, private_environment, wait_for
from benchmarks.ptymeasure import Session

TARGET_NODES, TARGET_MS, TARGET_BYTES = 200, 100, 1000
_ROUNDS, _MOVES = 4, 6
_OVERVIEW = "STATE +BUILD"
# Each with a text that the view before it lacks.
_VIEWS = (("d", r"pid \d+"), ("b", "tab views"), ("p", "esc back"), ("o", _OVERVIEW))


class Figures(NamedTuple):
    all_shown: float
    key_ms: list[float]
    cpu_percent: float
    rss_mb: float
    threads: int

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.key_ms, n=20, method="inclusive")[-1]


def _keys(nodes: int) -> Iterator[tuple[str, str]]:
    for number in range(_ROUNDS):
        for move in range(1, _MOVES + 1):
            position = 1 + (_MOVES - move if number % 2 else move)
            yield "k" if number % 2 else "j", rf"\b{position} of {nodes}\b"
        yield from _VIEWS


def _press(session: Session, key: str, sign: str) -> float:
    # An uneven pause, so that keys fall on every phase of the dashboard's own work.
    session.wait_for(None, random.uniform(0.15, 0.35))
    if session.shows(re.compile(sign)):
        raise give_up(session, f"showed {sign} before the key {key}")
    pressed = time.perf_counter() - session.started
    os.write(session.fd, key.encode())
    return float(1000 * (wait_for(session, re.compile(sign)) - pressed))


def measure(root: Path, stand_in: Path, nodes: int) -> Figures:
    # Nothing else is on PATH, so the real ssh cannot run.
    environment = {**private_environment(root), "PATH": str(stand_in)}
    command = [*COMMANDS["ebwatch"], "--host", f"node[1-{nodes}]"]
    with contextlib.closing(Session(command, COLUMNS, ROWS, environment)) as session:
        all_shown = wait_for(session, re.compile(rf" of {nodes}\b"), 30 + nodes / 5)
        stalled = stalled_count(nodes)
        census = re.compile(rf"\b{stalled} stalled\W+{nodes - stalled} running")
        wait_for(session, census)
        _press(session, "o", _OVERVIEW)
        dashboard = psutil.Process(session.pid)
        dashboard.cpu_percent()
        key_ms = [_press(session, key, sign) for key, sign in _keys(nodes)]
        if not session.wait_for(census, 1):
            raise give_up(session, "lost some nodes")
        rss_mb = dashboard.memory_info().rss / 2**20
        return Figures(all_shown, key_ms, dashboard.cpu_percent(), rss_mb, dashboard.num_threads())


def _print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _print_titles(*titles: str) -> None:
    print()
    _print_row(titles)
    _print_row("---" for _ in titles)


def report_traffic(recordings: Recordings) -> bool:
    idle = {
        "No build": recordings.no_build,
        "A silent build": recordings.silent,
        "A stalled build": recordings.stalled,
        f"A silent build of {SLEEPERS} sleeping processes": recordings.crowded,
    }
    met = {name: one.bytes_per_second() < TARGET_BYTES for name, one in idle.items()}
    _print_titles("Node", "Bytes/s", f"Under {TARGET_BYTES}")
    for name, one in idle.items():
        _print_row((name, round(one.bytes_per_second()), "yes" if met[name] else "NO"))
    _print_row(("A build that prints tests", round(recordings.printing.bytes_per_second()), "not idle"))
    return all(met.values())


def report_dashboard(root: Path, stand_in: Path, counts: Sequence[int]) -> bool:
    """Only up to the target's size is a slow key a miss. Larger sizes find the ceiling."""
    titles = ("Nodes", "All shown, s", "Key median, ms", "Key p95, ms", "CPU, %", "RSS, MB", "Threads")
    _print_titles(*titles, f"p95 within {TARGET_MS} ms")
    met = []
    for nodes in counts:
        try:
            one = measure(root, stand_in, nodes)
        except Unmeasured as error:
            _print_row((nodes, *"-" * (len(titles) - 1), f"NO: {error}"))
            continue
        if one.p95 <= TARGET_MS:
            met.append(nodes)
        values = (one.all_shown, statistics.median(one.key_ms), one.p95, one.cpu_percent, one.rss_mb, one.threads)
        _print_row((nodes, *map(round, values), "yes" if nodes in met else "NO"))
    print(f"\nThe most nodes that met the target: {max(met, default='none')}. Load average: {os.getloadavg()[0]:.1f}.")
    return bool(met) and all(nodes in met for nodes in counts if nodes <= TARGET_NODES)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, nargs="+", default=[200, 500, 1000])
    parser.add_argument("--seconds", type=float, default=65, help="to record; ages change once a minute")
    arguments = parser.parse_args()
    if min(arguments.nodes) <= _MOVES:
        parser.error(f"the cursor needs more than {_MOVES} nodes to move over")
    sys.setswitchinterval(0.0005)  # the thread that times the terminal must not wait for the emulator
    with tempfile.TemporaryDirectory(prefix="ebwatch-cluster-") as directory:
        root = Path(directory)
        try:
            recordings = record(root, arguments.seconds)
        except Unmeasured as error:
            sys.exit(str(error))
        write_nodes(root / "nodes", recordings, max(arguments.nodes))
        met = [report_traffic(recordings), report_dashboard(root, root / "nodes", arguments.nodes)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
