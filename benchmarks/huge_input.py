"""Run ebwatch on bad and huge input under a 1 GiB cap, and print the time and peak memory of each command.

python -m benchmarks.huge_input [--commands status,report,headless] [CASE...]
"""

from __future__ import annotations

import argparse
import contextlib
import gzip
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Callable, NamedTuple

CAP = ("prlimit", f"--as={1 << 30}")
COMMANDS = {"status": ("status", "--json"), "report": ("report",), "headless": ("--headless", "--exit-on-stall")}
MILLION = 1_000_000
_MIB = 1 << 20
_SAMPLE = Path(__file__).resolve().parents[1] / "sample_logs" / "eb4-compile-error.log"
_FIRST = b"test_a (m.T) ... ok\n"
_LAST = b"test_b (m.T) ... ok\n\nRan 2 tests in 0.1s\n\nOK\n"
_FORKER = """
import os, sys, time
for _ in range(int(sys.argv[1]) - 1):
    os.posix_spawnp("sleep", ["sleep", "600"], os.environ)
print("test_a (m.T) ... ", end="", flush=True)
print(file=sys.stderr, flush=True)
time.sleep(600)
"""

Build = dict[str, Any]


class Case(NamedTuple):
    make: Callable[[Path, int], Path]
    size: int
    is_right: Callable[[Build, int], bool]  # for a build of `status --json`


def _write(path: Path, parts: Iterable[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(parts)
    os.utime(path, (0, time.time() - 86400))  # so that a log without an end is stalled, and --headless exits
    return path


def _repeat(block: bytes, size: int) -> Iterator[bytes]:
    return (block[: size - at] for at in range(0, size, len(block)))


def _numbered(name: str, line: str, before: str = "", after: str = "") -> Callable[[Path, int], Path]:
    def parts(size: int) -> Iterator[str]:
        yield before.format(size=size)
        yield from (line.format(n=n, size=size) for n in range(1, size + 1))
        yield after.format(size=size)

    return lambda root, size: _write(root / name, map(str.encode, parts(size)))


def _random(root: Path, size: int) -> Path:
    return _write(root / "a.log", _repeat(random.Random(1).randbytes(_MIB), size))


def _zeros(root: Path, size: int) -> Path:
    return _write(root / "a.log", _repeat(bytes(_MIB), size))


def _hole(root: Path, size: int) -> Path:
    return _write(root / "a.log", [_FIRST, *_repeat(bytes(_MIB), size), _LAST])


def _endless_line(root: Path, size: int) -> Path:
    return _write(root / "a.log", [_FIRST, b"test_b (m.T) ... ", *_repeat(b"x" * _MIB, size)])


def _long_line(root: Path, size: int) -> Path:
    return _write(root / "a.log", [_FIRST, *_repeat(b"-I/some/include " * 1000, size), b"\n", _LAST])


def _cut(root: Path, size: int) -> Path:
    packer = zlib.compressobj(1, wbits=31)  # it is never flushed
    return _write(root / "a.log.gz", (packer.compress(b"test_%d (m.T) ... ok\n" % n) for n in range(size)))


def _bomb(filler: bytes) -> Callable[[Path, int], Path]:
    def make(root: Path, size: int) -> Path:
        member = gzip.compress(filler * (_MIB // len(filler)))
        return _write(root / "a.log.gz", [gzip.compress(_FIRST), *[member] * (size // _MIB)])

    return make


def old_directories(root: Path, size: int) -> Path:
    log = _SAMPLE.read_bytes()
    for number in range(size):
        (root / f"eb-{number:08}").mkdir()
        _write(root / f"eb-{number:08}" / "easybuild-abcd1234.log", [log])
    return root / "eb-*"


@contextlib.contextmanager
def live_build(root: Path, processes: int) -> Iterator[Path]:
    """A directory whose log is held open by a process with that many in its tree."""
    (root / "eb-livelive").mkdir()
    with (root / "eb-livelive" / "easybuild-run_cmd-abcd1234.log").open("wb") as log:
        argv = [sys.executable, "-c", _FORKER, str(processes)]
        process = subprocess.Popen(argv, stdout=log, stderr=subprocess.PIPE, start_new_session=True)
    with process:
        try:
            assert process.stderr is not None and process.stderr.readline() == b"\n", "cannot start that many"
            yield root / "eb-*"
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def _says(words: str) -> Callable[[Build, int], bool]:
    return lambda build, _: build["tests"]["partial"] and words in " ".join(build["notes"])


def _no_tests(build: Build, _: int) -> bool:
    return not any((build["tests"] or {}).values())


def _both_passed(build: Build, _: int) -> bool:
    return (build["state"], build["tests"]["passed"]) == ("succeeded", 2)


def _all_failed(build: Build, size: int) -> bool:
    return (build["state"], build["tests"]["failed"]) == ("failed", size)


_XML = '<testcase classname="m.T" name="test_{n}"><failure message="no">AssertionError: {n}</failure></testcase>\n'
_SUITE = "Running test_{n} ... [2021-06-28 11:04:48.747289]\ntest_a (__main__.T) ... FAIL\ntest_{n} failed!\n"
CASES = {
    "random": Case(_random, 100 * MILLION, _no_tests),
    "zeros": Case(_zeros, 1000 * MILLION, _no_tests),
    "hole": Case(_hole, 1000 * MILLION, _both_passed),
    "endless-line": Case(_endless_line, 1000 * MILLION, lambda build, _: build["current"][0]["test"] == "test_b"),
    "long-line": Case(_long_line, 453_114, _both_passed),
    "cut": Case(_cut, MILLION, _says("cut short")),
    "bomb": Case(_bomb(b"x"), 16 << 30, _says("far more than a log")),
    "line-bomb": Case(_bomb(b"x\n"), 16 << 30, _says("far more than a log")),
    "unittest": Case(
        _numbered("a.log", "test_{n} (m.T) ... FAIL\n", after="Ran {size} tests in 1s\nFAILED (failures={size})\n"),
        MILLION,
        _all_failed,
    ),
    "pytest": Case(
        _numbered("a.log", "m.py::test_{n} FAILED [ 1%]\n", after="=== {size} failed in 1.00s ===\n"),
        MILLION,
        _all_failed,
    ),
    "ctest": Case(
        _numbered(
            "a.log",
            "{n}/{size} Test #{n}: t{n} ....***Failed    0.01 sec\n",
            after="0% tests passed, {size} tests failed out of {size}\n",
        ),
        MILLION,
        _all_failed,
    ),
    "xml": Case(_numbered("a.xml", _XML, "<testsuite>", "</testsuite>"), MILLION, _all_failed),
    "suites": Case(_numbered("a.log", _SUITE, after="RuntimeError: test_{size} failed!\n"), MILLION, _all_failed),
    "directories": Case(old_directories, 5000, lambda build, _: build["state"] == "failed"),
}
LIVE_CASES = {"directories-and-live": (5000, 1), "processes": (0, 5000)}  # old directories, and processes


def _measure(name: str, command: str, target: Path, is_right: Callable[[Build], bool], limit: int) -> bool:
    options = ["--stall-after", "2s"] if name in LIVE_CASES and command == "headless" else []
    argv = ["timeout", str(limit), *CAP, sys.executable, "-m", "ebwatch", *COMMANDS[command], *options, str(target)]
    began = time.monotonic()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, seconds = os.waitstatus_to_exitcode(status), time.monotonic() - began
        out.seek(0)
        err.seek(0)
        text, errors = out.read(), err.read()
    right = process.returncode in (0, 1, 3) and bool(text) and b"Traceback" not in errors and b" bug " not in text
    right = right and (command != "status" or any(map(is_right, json.loads(text)["builds"])))
    verdict = "right" if right else f"WRONG: exit {process.returncode} {errors[-200:]!r}"
    print(f"{name:22}{command:10}{seconds:6.1f} s{usage.ru_maxrss / 1024:6.0f} MiB  {verdict}", flush=True)
    return right


def _run(name: str, commands: list[str], limit: int) -> bool:
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        if name in LIVE_CASES:
            directories, size = LIVE_CASES[name]
            old_directories(Path(directory), directories)
            target = stack.enter_context(live_build(Path(directory), size))
        else:
            target = CASES[name].make(Path(directory), size := CASES[name].size)

        def is_right(build: Build) -> bool:
            return CASES[name].is_right(build, size) if name in CASES else len(build["processes"]) == min(size, 500)

        results = [_measure(name, command, target, is_right, limit) for command in commands]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, *LIVE_CASES])
    parser.add_argument("--commands", default=",".join(COMMANDS))
    parser.add_argument("--limit", type=int, default=120, help="seconds for each command")
    arguments = parser.parse_args()
    results = [_run(name, arguments.commands.split(","), arguments.limit) for name in arguments.cases]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
