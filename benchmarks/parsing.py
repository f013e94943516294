"""CPU time of the parser on large logs, with their counts checked: `python -m benchmarks.parsing [KIND...]`."""

from __future__ import annotations

import argparse
import contextlib
import gc
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.logs import KINDS, OUTCOMES, write_log
from ebwatch.parsers.format import Format, all_formats
from ebwatch.parsers.log import LogParser

_CHUNK = 1 << 20
_MOST_GROWTH = 1.5  # of the time for each byte, at ten times the size
_MOST_IDLE_COST = 1.25


def parse(path: Path, truth: dict[str, int]) -> tuple[float, bool]:
    """The seconds spent in the parser, without reading the file, and whether its counts are the true ones."""
    parser, seconds = LogParser(), 0.0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            began = time.process_time()
            parser.feed(chunk)
            seconds += time.process_time() - began
    found = parser.findings()
    exact = all(getattr(found.tests, outcome) == truth[outcome] for outcome in OUTCOMES) and not parser.fault
    if truth["targets"]:
        exact = exact and found.progress is not None and found.progress.done == truth["targets"]
    return seconds, exact


def measure(kind: str, megabytes: float) -> tuple[float, float, bool]:
    """Megabytes written, the best seconds of up to three runs, and exactness."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log")
        truth = write_log(kind, path, megabytes)
        runs = [parse(path, truth)]
        while len(runs) < 3 and runs[0][0] < 1:
            runs.append(parse(path, truth))
        return path.stat().st_size / 1e6, min(seconds for seconds, _ in runs), all(exact for _, exact in runs)


@contextlib.contextmanager
def idle_format() -> Iterator[None]:
    """Add a format that defines nothing but a `line` which passes everything on."""

    class Idle(Format):
        def line(self, line: str) -> str | None:
            return line

    all_formats.cache_clear()
    try:
        yield
    finally:
        del Idle
        all_formats.cache_clear()
        gc.collect()  # a class is listed among the subclasses until it is collected


def compare_idle(kinds: list[str], megabytes: float) -> bool:
    """Print the speed without and with an idle format. Returns whether it cost too much, or changed a count."""
    print("| Log | MB/s | MB/s with an idle format | Time, with ÷ without |\n|---|---|---|---|")
    missed = False
    for kind in kinds:
        with tempfile.TemporaryDirectory() as directory:
            path, plain, idle = Path(directory, "log"), [], []
            truth = write_log(kind, path, megabytes)
            for _ in range(5):  # by turns, so that a change of load hits both
                plain.append(parse(path, truth))
                with idle_format():
                    idle.append(parse(path, truth))
            size = path.stat().st_size / 1e6
        without, with_idle = min(plain)[0], min(idle)[0]
        missed = missed or with_idle / without > _MOST_IDLE_COST or not all(exact for _, exact in idle)
        print(f"| {kind} | {size / without:.0f} | {size / with_idle:.0f} | {with_idle / without:.2f} |", flush=True)
    return missed


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    options.add_argument("--megabytes", type=float, default=200, help="the larger size")
    options.add_argument("--idle-format", action="store_true", help="show the cost of a format that does nothing")
    given = options.parse_args()
    if unknown := set(given.kinds) - set(KINDS):
        options.error(f"no such kind: {', '.join(sorted(unknown))}")
    large = given.megabytes
    if given.idle_format:
        return int(compare_idle(given.kinds or list(KINDS), large / 10))
    print(f"| Log | CPU, {large / 10:g} MB | MB/s | CPU, {large:g} MB | MB/s | Time a byte, large ÷ small | Result |")
    print("|---|---|---|---|---|---|---|")
    missed = False
    for kind in given.kinds or KINDS:
        results = [measure(kind, size) for size in (large / 10, large)]
        slow, fast = (size / seconds for size, seconds, _ in results)
        checks = {
            "wrong counts": not all(exact for _, _, exact in results),
            "not linear": slow / fast > _MOST_GROWTH,
        }
        misses = ", ".join(name for name, failed in checks.items() if failed)
        missed = missed or bool(misses)
        cells = " | ".join(f"{seconds:.2f} s | {size / seconds:.0f}" for size, seconds, _ in results)
        print(f"| {kind} | {cells} | {slow / fast:.2f} | {misses or 'ok'} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
