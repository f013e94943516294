"""Scale up the real runs in `recorded/`, with other names and numbers for each file."""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

Piece = tuple[str, Counter[str]]

_WORDS = [
    "mesh",
    "solver",
    "error",
    "kernel",
    "matrix",
    "field",
    "signal",
    "io",
    "memory",
    "grid",
    "timeout",
    "boundary",
    "flux",
    "sparse",
    "fail",
    "util",
]
_NAMES = re.compile("TARGET|FILE|HEADER|FUNCTION|VARIABLE|CLASS")
_PLACE = re.compile(r"(?<=\.cpp:)\d+|(?<=\.h:)\d+|(?<=^    )\d(?= \|)", re.MULTILINE)
_CLEAN_WARNS_TEMPLATE = (80, 15, 5)  # of a hundred files


def _read(name: str) -> str:
    return (Path(__file__).with_name("recorded") / name).read_text(encoding="utf-8")


CMAKE_ERROR = _read("cmake-error.txt")
CMAKE_CAUSE = "FILE_broken.cpp:1:23: error: "


def _template(text: str) -> str:
    text = _NAMES.sub(r"{\g<0>}", text.replace("{", "{{").replace("}", "}}"))
    text = re.sub(r"\[[ \d]{3}%\]", "[{percent:3}%]", text)
    return _PLACE.sub("{line}", re.sub(r"^\[\d+/\d+\]", "[{step}/99999999]", text))


def _name(rng: random.Random) -> str:
    return f"{rng.choice(_WORDS)}_{rng.choice(_WORDS)}{rng.randrange(1000)}"


class _Names(dict[str, object]):
    """Makes up each name when a template first asks for it."""

    def __init__(self, rng: random.Random, **known: object) -> None:
        super().__init__(known)
        self._rng = rng

    def __missing__(self, key: str) -> object:
        self[key] = self._rng.randrange(1, 2000) if key == "line" else _name(self._rng)
        return self[key]


def cmake(rng: random.Random) -> Iterator[Piece]:
    """`make` in a verbose CMake build, with 5 to 60 files in each library."""
    recorded = _read("cmake.txt")
    start, end = recorded.index("make  -f TARGET"), recorded.index("make[1]: Leaving")
    before, *files, link, built = map(_template, re.split(r"(?m)^(?=\[)", recorded[start:end]))
    yield recorded[:start], Counter()
    for number in count():
        known = {"TARGET": _name(rng), "percent": min(99, number // 60)}
        parts = [before, *rng.choices(files, _CLEAN_WARNS_TEMPLATE, k=rng.randint(5, 60)), link, built]
        yield "", Counter()
        yield "".join(part.format_map(_Names(rng, **known)) for part in parts), Counter()


def ninja(rng: random.Random) -> Iterator[Piece]:
    *files, link = map(_template, re.split(r"(?m)^(?=\[)", _read("ninja.txt"))[1:])
    steps = count(1)
    while True:
        target, parts = _name(rng), [*rng.choices(files, _CLEAN_WARNS_TEMPLATE, k=rng.randint(5, 60)), link]
        text = "".join(part.format_map(_Names(rng, TARGET=target, step=next(steps))) for part in parts)
        yield text, Counter(targets=len(parts))
        yield "", Counter()


def pytest(rng: random.Random) -> Iterator[Piece]:
    """`pytest -v`, with 100 to 3,000 tests in each file, and a failure in every tenth file."""
    start, tests = _read("pytest.txt").split("\n\n")[:2]
    *usual, failure = (_template(f"{line}\n") for line in tests.split("\n"))
    kinds = rng.choices(list(zip(usual, ("passed", "passed", "skipped", "xfailed"))), (60, 30, 9, 1), k=20_000)
    pool = [(line.format_map(_Names(rng, FILE="\0", percent=at // 200)), kind) for at, (line, kind) in enumerate(kinds)]
    yield start.replace("collected 5", "collected 99999999") + "\n\n", Counter()
    for number in count():
        file, first = f"{_name(rng)}_{number}", rng.randrange(len(pool) - 3000)
        lines, outcomes = zip(*pool[first : first + rng.randint(100, 3000)])
        failed = int(number % 10 == 3)
        yield failure.format_map(_Names(rng, FILE=file, percent=50)) * failed, Counter(failed=failed)
        yield "".join(lines).replace("\0", file), Counter(outcomes)
