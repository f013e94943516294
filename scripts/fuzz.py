"""Fuzz the parsers with atheris, starting from sample_logs/.

    pip install atheris pyyaml
    python scripts/fuzz.py -max_total_time=300     # or the file of a finding, to run it again

No input may raise, leave a note of a parser bug, or give another result when it is cut into other chunks.
"""

from __future__ import annotations

import itertools
import random
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["ebwatch"]):
    from ebwatch.parsers.format import all_formats
    from ebwatch.parsers.junit import Attempts, ReportParser
    from ebwatch.parsers.log import LogParser
    from ebwatch.parsers.rules import load_rules

    all_formats()

_SEED_LINES = 25
_MAX_LENGTH = 8192
# What the sample logs lack.
_SEEDS = [
    b'<testsuite name="s"><testcase classname="m.T" name="a"><failure message="m">E   x</failure></testcase>'
    b'<testcase name="b"><rerun/><skipped type="xfail"/></testcase></testsuite>',
    b"=== test session starts ===\ncollected 2 items\nm.py::T::test_a[1] RERUN\nm.py::T::test_a[1] FAILED [ 50%]\n"
    b"[gw0] [100%] PASSED m.py::test_b\nm.py .Fs [100%]\n=== FAILURES ===\n___ T.test_a[1] ___\nE   assert 0\n"
    b"FAILED m.py::T::test_a[1] - assert 0\n=== 1 failed, 1 passed in 0.1s ===\n",
    b"Running test_a 1/2 ... [2024-01-01 10:00:00.1]\nPRINTING LOG FILE of test_a 1/2 (a.log)\nGot exit code -11\n"
    b"Retrying...\nFINISHED PRINTING LOG FILE of test_a 1/2 (a.log)\ntest_a 1/2 failed! Received signal: SIGSEGV\n",
    b"test_a (m.T) ... ok\ntest_b (m.T) ... skipped 'x'\n" * 4 + b"test_c (m.T) ... FAIL\nFAIL: test_c (m.T)\n",
    b"[1/2] Building CXX object a.o\nFAILED: a.o\nninja: build stopped: subcommand failed.\n"
    b"slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2024-01-01T10:00:00 DUE TO TIME LIMIT ***\n",
]
_LOGS = [*(path.read_bytes() for path in sorted((ROOT / "sample_logs").glob("*.log"))), *_SEEDS]
_LINES = sorted({line[:400] for log in _LOGS for line in log.split(b"\n")})


def _read_log(chunks: list[bytes], skim: bool) -> object:
    parser = LogParser(skim=skim)
    for chunk in chunks:
        parser.feed(chunk)
        parser.findings()
    before = parser.findings(), parser.tail(20)
    parser.finish()
    findings, session = parser.findings(), parser.session
    assert parser.fault is None, parser.fault
    return before, findings, session.verdict, session.package.name, session.package.step


def _read_report(chunks: list[bytes]) -> object:
    parser, attempts = ReportParser(), Attempts()
    for chunk in chunks:
        parser.feed(chunk)
    parser.finish()
    attempts.add("suite", parser.cases)
    return attempts.findings(load_rules()), parser.problem is None


def check(data: bytes) -> None:
    chance = random.Random(zlib.crc32(data))
    edges = [0, *sorted(chance.randint(0, len(data)) for _ in range(4)), len(data)]
    chunks = [data[start:end] for start, end in zip(edges, edges[1:])]
    if data.startswith(b"<"):
        whole, cut = _read_report([data]), _read_report(chunks)
    else:
        whole, cut = _read_log([data], skim=False), _read_log(chunks, skim=True)
    assert whole == cut, f"cut at {edges}:\n{_difference(repr(whole), repr(cut))}"


def _difference(one: str, other: str) -> str:
    at = max(0, next((at for at, (a, b) in enumerate(zip(one, other)) if a != b), 0) - 150)
    return f"{one[at : at + 300]}\n{other[at : at + 300]}"


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """The parsers keep state between lines, so half of the mutations move whole ones."""
    chance, lines = random.Random(seed), data.split(b"\n")
    at = chance.randrange(len(lines))
    if chance.random() < 0.5:
        lines[at] = atheris.Mutate(lines[at], len(lines[at]) + 32)
    else:
        lines[at : at + chance.randrange(3)] = [chance.choice(chance.choice([lines, _LINES]))] * chance.randrange(5)
    return b"\n".join(lines)[:max_size]


def main() -> None:
    arguments = sys.argv[1:]
    work = Path(tempfile.gettempdir(), "ebwatch-fuzz")
    if all(word.startswith("-") for word in arguments):
        (work / "corpus").mkdir(parents=True, exist_ok=True)
        numbers = itertools.count()
        for log in _LOGS:
            lines = [line[:400] for line in log.splitlines(keepends=True)]
            for at in range(0, len(lines), _SEED_LINES):
                (work / "corpus" / f"seed-{next(numbers)}").write_bytes(b"".join(lines[at : at + _SEED_LINES]))
        arguments.append(str(work / "corpus"))
    options = [f"-max_len={_MAX_LENGTH}", "-timeout=10", f"-artifact_prefix={work}/"]
    atheris.Setup([sys.argv[0], *options, *arguments], check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
