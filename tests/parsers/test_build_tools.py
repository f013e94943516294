"""ninja, make and the configure step."""

import random

import pytest

from ebwatch.model import Progress
from tests.rig.parsing import counts, parse

ERROR = "a.c:1:2: error: 'x' undeclared"
FATAL = "make: *** [Makefile:9: all] Error 2"


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (["[1/2] Building a"], None),
        (["[2/2] Linking a"], "succeeded"),
        (["  [2/2] Linking a"], None),
        (["[2/2] Linking a", "FAILED: [code=1] a"], "failed"),
        (["[1/3] Building a", "ninja: build stopped: subcommand failed."], "failed"),
        (["ninja: build stopped: interrupted by user."], "cancelled"),
        (["ninja: no work to do."], "succeeded"),
        (["ninja: no work to do.", "starting the tests"], None),
        (["[100%] Linking C executable a"], None),
        (["[100%] Built target a"], "succeeded"),
        (["[100%] Built target a", FATAL], "failed"),
        ([FATAL, "make: *** Waiting for unfinished jobs....", "[ 50%] Built target b"], "failed"),
        ([FATAL, "[  5%] Building C object a.o"], None),
        (["make[1]: *** [a] Error 1", "make: [Makefile:2: clean] Error 2 (ignored)"], None),
        (["make: *** [Makefile:2: all] Interrupt"], "cancelled"),
        (["make[2]: Leaving directory '/b'"], None),
        (["make[1]: Leaving directory '/b'"], "succeeded"),
        (["make[1]: Leaving directory '/b'", "./run-tests"], None),
        (["checking for gcc... gcc"], None),
        (["checking for z... configure: error: no zlib"], "failed"),
        (["config.status: creating Makefile", "Features: all"], "succeeded"),
        (["config.status: creating Makefile", "gcc -c a.c"], None),
        (["-- Configuring incomplete, errors occurred!"], "failed"),
        (["-- Build files have been written to: /b"], "succeeded"),
    ],
)
def test_ending(lines, ending):
    assert parse("\n".join([*lines, ""]).encode()).findings().ending == ending


@pytest.mark.parametrize(
    ("text", "progress"),
    [
        ("  [7/41] Building a", Progress(7, 41, "targets")),
        ("[ 22%] Building C object a.o", Progress(22, 100, "percent")),
        ("  CC       a.o\n  CCLD     a", Progress(2, None, "files")),
        ("-- Looking for a.h\n-- Looking for a.h - found", Progress(1, None, "checks")),
    ],
)
def test_progress(text, progress):
    findings = parse(f"{text}\n".encode()).findings()
    assert findings.progress == progress
    assert findings.advances > 0


def test_the_compiler_explains_the_failure():
    assert parse(f"[ 22%] Building C object a.o\n{ERROR}\n{FATAL}\n").findings().error == ERROR


def test_a_build_within_a_test_is_not_the_build():
    findings = parse(f"[ RUN      ] A.b\n[1/1] Building a\n{FATAL}\nstill going\n").findings()
    assert (findings.ending, findings.progress.unit) == (None, "tests")


def test_make_reports_the_death_of_the_running_test():
    findings = parse("[ RUN      ] A.b\nmake: *** [Makefile:2: check] Aborted (core dumped)\n").findings()
    assert (counts(findings), findings.ending) == ({"crashed": 1}, "failed")
    assert findings.failures[0].failure.signal == "SIGABRT"


@pytest.mark.parametrize("seed", range(40))
def test_skimming_equals_reading_each_line(seed):
    chance = random.Random(seed)
    kinds = [
        "[1/3] a",
        "[2/3] b::c PASSED",
        "[3/3] c",
        "[  5%] Building a",
        "[ 50%] Building b",
        "[100%] Built target a",
    ]
    kinds += [ERROR, FATAL, "make: *** Waiting for unfinished jobs....", "FAILED: a", "", "[ 22%]"]
    lines = [line for _ in range(12) for line in chance.choices(chance.sample(kinds, 2), k=chance.randint(1, 6))]
    for end in range(1, len(lines), 3):
        text = "\n".join([*lines[:end], ""]).encode()
        assert parse(text).findings() == parse(text, skim=False).findings()
