"""Large logs with known counts, the same on every run: `python -m benchmarks.logs KIND PATH MEGABYTES`."""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from os import PathLike

from benchmarks import recorded_logs

OUTCOMES = ("passed", "failed", "errors", "skipped", "xfailed")
Piece = tuple[str, Counter[str]]

_OPERATIONS = ["interpolate", "conv_transpose2d", "log_softmax", "batch_norm", "index_put", "max_pool2d", "einsum"]
_TYPES = ["float32", "float64", "int64", "uint8", "bool", "complex64", "bfloat16"]
_CLASSES = ["TestNN", "TestOpsCPU", "TestTorch", "TestAutograd", "TestLinalgCPU", "TestJit"]
_REASONS = ("Only runs on cuda", "CUDA not available", "PyTorch compiled without MKL", "it's slow", "Skipped!")
_WARNING = "/build/torch/nn/functional.py:1709: UserWarning: nn.functional.sigmoid is deprecated.\n  warnings.warn(msg)"
_TRACEBACK = 'Traceback (most recent call last):\n  File "test.py", line 81, in run\nAssertionError: 3 != 4\n'
_BLOCK, _POOL = 250, 64  # suites are put together from a pool of blocks of tests, which keeps writing quick
_BLOCKS_IN_A_SUITE = (8, 60)


def _names(rng: random.Random) -> Iterator[tuple[str, str]]:
    owner = rng.choice(_CLASSES)
    for _ in range(_BLOCK):
        yield f"test_{rng.choice(_OPERATIONS)}_{rng.randrange(1000)}_cpu_{rng.choice(_TYPES)}", owner


def _unittest_block(rng: random.Random, skips: float, warnings: float, rare: float, modern: bool) -> Piece:
    lines, counts = [], Counter[str]()
    for name, owner in _names(rng):
        start = f"{name} (__main__.{owner}.{name})" if modern else f"{name} (__main__.{owner})"
        start += "\nChecks the result against NumPy's." if rng.random() < rare else ""
        outcome, verdict = "passed", "ok"
        if rng.random() < skips:
            outcome, verdict = "skipped", f"skipped {rng.choice(_REASONS)!r}"
        elif rng.random() < rare:
            outcome, verdict = "xfailed", "expected failure"
        elif rng.random() < warnings:
            verdict = f"{_WARNING}\nok"
        lines.append(f"{start} ... {verdict}\n")
        counts[outcome] += 1
    return "".join(lines), counts


def _blocks(rng: random.Random, pool: list[Piece]) -> Piece:
    chosen = rng.choices(pool, k=rng.randint(*_BLOCKS_IN_A_SUITE))
    return "".join(text for text, _ in chosen), sum((counts for _, counts in chosen), Counter())


def _running(suite: str, number: int) -> str:
    time = f"2021-06-28 {number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}.747289"
    return f"Running {suite} ... [{time}]\nExecuting ['/usr/bin/python', '{suite.split()[0]}.py', '-v'] ... [{time}]\n"


def _unittest(
    rng: random.Random,
    skips: float = 0.1,
    warnings: float = 0.002,
    rare: float = 0.002,
    modern: bool = False,
) -> Iterator[Piece]:
    pool = [_unittest_block(rng, skips, warnings, rare, modern) for _ in range(_POOL)]
    for number in count():
        suite = f"test_suite_{number}"
        text, counts = _blocks(rng, pool)
        yield _running(suite, number) + text, counts
        failed = int(rare > 0 and number % 10 == 3)
        name = f"test_broken_{number} (__main__.TestNN)"
        failure = f"{name} ... FAIL\n\n{'=' * 70}\nFAIL: {name}\n{'-' * 70}\n{_TRACEBACK}" if failed else ""
        numbers = {"failures": failed, "skipped": counts["skipped"], "expected failures": counts["xfailed"]}
        details = ", ".join(f"{key}={value}" for key, value in numbers.items() if value)
        result = ("FAILED" if failed else "OK") + (f" ({details})" if details else "")
        summary = f"\n{'-' * 70}\nRan {sum(counts.values()) + failed} tests in 81.250s\n\n{result}\n"
        yield failure + summary + (f"{suite} failed!\n" if failed else ""), Counter(failed=failed)


def _xmlrunner(rng: random.Random) -> Iterator[Piece]:
    pool = []
    for _ in range(_POOL):
        tests = [(*one, rng.random() < 0.1) for one in _names(rng)]
        lines = (f"  {n} (__main__.{c}) ... {'skip: no GPU' if s else 'ok'} (0.002s)\n" for n, c, s in tests)
        pool.append(("".join(lines), Counter("skipped" if skipped else "passed" for *_, skipped in tests)))
    for number in count():
        text, counts = _blocks(rng, pool)
        yield _running(f"test_suite_{number}", number) + text, counts
        ran = sum(counts.values())
        yield f"\n{'-' * 70}\nRan {ran} tests in 8.250s\n\nOK (skipped={counts['skipped']})\n", Counter()


def _pytest_block(rng: random.Random) -> Piece:
    """With the times that PyTorch adds."""
    lines, counts = [], Counter[str]()
    for name, owner in _names(rng):
        outcome, word = rng.choices((("passed", "PASSED"), ("skipped", "SKIPPED"), ("xfailed", "XFAIL")), (90, 9, 1))[0]
        word += f" [{rng.random():.4f}s]"
        word += f" ({rng.choice(_REASONS)})" if outcome == "skipped" else ""
        lines.append(f"\0.py::{owner}::{name} {word} [{rng.randrange(100):3}%]\n")
        counts[outcome] += 1
    return "".join(lines), counts


def _pytorch2(rng: random.Random) -> Iterator[Piece]:
    pool = [_pytest_block(rng) for _ in range(_POOL)]
    for number in count():
        suite = f"test_suite_{number}"
        where = f"LOG FILE of {suite} 1/1 (test/test-reports/{suite}_1.1_0a1b_.log)\n"
        text, counts = _blocks(rng, pool)
        start = f"\nPRINTING {where}{' test session starts ':=^80}\ncollected {sum(counts.values())} items\n\n"
        yield _running(f"{suite} 1/1", number) + start + text.replace("\0", suite), counts
        totals = ", ".join(f"{value} {key}" for key, value in counts.items())
        yield f"\n===== {totals} in 81.25s =====\n\nFINISHED PRINTING {where}\n", Counter()


def _compiler(rng: random.Random) -> Iterator[Piece]:
    warning = "warning: unused variable 'x'\n   81 |     int x = 0;\n      |         ^\n"
    text = "".join(
        f"gcc -O2 -fPIC -Iinclude -c src/{rng.choice(_OPERATIONS)}_{n}.c -o build/{n}.o\n"
        + (f"src/{n}.c:81:9: {warning}" if n % 5 == 0 else "")
        for n in range(2000)
    )
    while True:
        yield text, Counter()


def _in_easybuild(step: str, command: str, output: Iterator[Piece], fails: bool = False) -> Iterator[Piece]:
    record = "== 2021-06-28 11:04:48,747 {} INFO {}\n".format
    yield record("easyblock.py:3313", f"Starting {step} step"), Counter()
    yield record("run.py:233", f"running cmd: {command} "), Counter()
    ending = record("run.py:623", f'cmd "{command}" exited with exit code 1 and output:')
    yield ending.replace(" INFO ", " ERROR ") if fails else ending, Counter()
    yield "", Counter()
    yield from output


# Each yields by turns the tests of a suite, after which the log may end, and the suite's closing lines.
KINDS: dict[str, Callable[[random.Random], Iterator[Piece]]] = {
    "unittest": _unittest,
    "unittest-passes": lambda rng: _unittest(rng, skips=0, warnings=0, rare=0),
    "unittest-3.11": lambda rng: _unittest(rng, modern=True),
    "unittest-skips": lambda rng: _unittest(rng, skips=0.35),
    "unittest-warnings": lambda rng: _unittest(rng, warnings=0.2),
    "easybuild": lambda rng: _in_easybuild("test", "python run_test.py --verbose", _unittest(rng)),
    "xmlrunner": _xmlrunner,
    "pytest": recorded_logs.pytest,
    "pytorch2": _pytorch2,
    "ninja": recorded_logs.ninja,
    "cmake": recorded_logs.cmake,
    "cmake-easybuild": lambda rng: _in_easybuild("build", "make -j 16", recorded_logs.cmake(rng), fails=True),
    "compiler": _compiler,
}


def write_log(kind: str, path: str | PathLike[str], megabytes: float) -> dict[str, int]:
    """Returns the count of each of OUTCOMES, of `targets` and of `lines`. The last suite is left without its end."""
    totals, size = Counter[str](), 0
    with open(path, "wb") as file:
        for index, (text, counts) in enumerate(KINDS[kind](random.Random(1))):
            size += file.write(text.encode())
            totals.update(counts, lines=text.count("\n"))
            if size >= megabytes * 1e6 and index % 2 == 0:
                break
        if kind.startswith("cmake"):
            totals["lines"] += recorded_logs.CMAKE_ERROR.count("\n")
            file.write(recorded_logs.CMAKE_ERROR.encode())
    return {key: totals[key] for key in (*OUTCOMES, "targets", "lines")}


if __name__ == "__main__":
    print(write_log(sys.argv[1], sys.argv[2], float(sys.argv[3])))
