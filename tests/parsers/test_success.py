"""Only the tool that ends a log can give success."""

import copy
import random
import string
import subprocess
from pathlib import Path

import pytest

from ebwatch.parsers.easybuild import OWN_STARTS
from tests.rig.parsing import SAMPLE_LOGS, parse
from tests.rig.requirements import require_program

CYTHON = Path(__file__).with_name("cython-error.log").read_text()  # from `cythonize -i`, up to its traceback
UNITTEST = "test_a (m.T) ... ok\n\nRan 1 test in 0.1s\n\nOK\n"
PYTEST = "test_a.py::test_a PASSED [100%]\n=== 1 passed in 0.1s ===\n"
SUITE = "Running test_a 1/1 ... [2025-01-05 10:00:00.1]\n"
SUCCESSES = {
    "autoconf": (
        "checking for gcc... gcc\nconfig.status: creating config.h\nconfig.status: config.h is unchanged\n"
        "configure: WARNING: unrecognized options: --with-x\n  zlib support: yes\nNow type 'make' to build.\n"
    ),
    "cmake": "-- Generating done\n-- Build files have been written to: /b\n",
    "ninja": "[1/2] Building C object a.o\n[2/2] Linking C executable a\n",
    "ninja with a warning": "[1/1] Linking C executable a\n/usr/bin/ld: warning: a.o: executable stack\n",
    "ninja with a custom step": "[1/3] Building C object a.o\n[2/3] Copying headers\n[3/3] Packing\n",
    "ninja with a lower total": "[1/9] Building C object a.o\n[2/2] Packing\n",
    "ninja -C": "ninja: Entering directory `b'\n[1/1] touch a\n",
    "ninja -v": "[1/1] cc -O2 a.c -o a\n",
    "ninja with no work": "ninja: no work to do.\n",
    "make": "gcc -c a.c\nmake[1]: Leaving directory '/b'\n",
    "make install": "[100%] Built target a\nInstall the project...\n-- Installing: /opt/bin/a\n",
    "unittest": UNITTEST,
    "xmlrunner": f"{UNITTEST}\nGenerating XML reports...\nGenerated XML report: a.xml\n",
    "unittest with a warning": f"{UNITTEST}/a/b.py:1: ResourceWarning: unclosed file\n  del file\n",
    "pytest": PYTEST,
    "pytest under time": f"{PYTEST}\nreal\t0m1.2s\nuser\t0m1.0s\nsys\t0m0.1s\n",
    "pytest with a noisy exit": (
        f'{PYTEST}Exception ignored in: <function A.__del__>\nTraceback (most recent call last):\n  File "a.py"\n'
        "ImportError: sys.meta_path is None, Python is likely shutting down\n"
    ),
    "ctest": (
        "1/2 Test #1: a ....   Passed    0.01 sec\n2/2 Test #2: b ....***Skipped   0.01 sec\n"
        "100% tests passed, 0 tests failed out of 2\n\nLabel Time Summary:\nunit    =   0.01 sec*proc (1 test)\n\n"
        "Total Test time (real) =   0.02 sec\n\nThe following tests did not run:\n\t  2 - b (Skipped)\n"
    ),
    "meson": "1/1 a OK   0.01s\n\nOk:      1\nFail:    0\nIgnored:  1\n\nFull log written to /b/testlog.txt\n",
    "automake": f"PASS: a\n{'=' * 20}\nAll 1 test passed\n(1 test was not run)\n{'=' * 20}\n",
    "bazel build": "[1 / 2] Compiling a.cc\nINFO: Build completed successfully, 2 total actions\n",
    "bazel test": (
        "INFO: Build completed successfully, 2 total actions\n//a:b   PASSED in 0.1s\n\n"
        "Executed 1 out of 1 test: 1 test passes.\nThere were tests whose specified size is too big.\n"
    ),
    "googletest": (
        "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n[==========] 2 tests from 1 test suite ran.\n"
        "[  PASSED  ] 1 test.\n[  SKIPPED ] 1 test, listed below:\n[  SKIPPED ] A.c\n\n  YOU HAVE 1 DISABLED TEST\n"
    ),
    "run_test.py 1.10": f"Selected tests: test_a\n{SUITE.replace(' 1/1', '')}{UNITTEST}Generating XML reports...\n",
    "run_test.py 2.1": f"{SUITE}{PYTEST}FINISHED PRINTING LOG FILE of test_a 1/1 (a)\n",
    "run_test.py 2.6": (
        f"{SUITE}test_a 1/1 was successful, full logs can be found in artifacts with path a.log\n"
        "Running 1 items in this shard: test/test_a.py::test_a\nRunning test batch 'tests to run' cost 1.0 seconds\n"
    ),
    "allowed failures": "test_a (2 total tests, failures=1)\nEasyBuild allows up to 2 tests to fail.\n",
}
NO_SUCCESSES = [
    CYTHON,
    "[1/1] Cythonizing a.pyx\n",
    "[1/2] Cythonizing a.pyx\n[2/2] Cythonizing b.pyx\n",
    "[1/2] Verify package files 100% | 1 B/s\n[2/2] Installing demo-0:1.0-1.x86_64 100% | 1 B/s\n",
    "[1/2] Resolving packages...\n[2/2] Building fresh packages...\n",
    "Killed\n",
    "Running the installer\n",
    "+ ./install.sh\n",
    "=== FAILURES ===\n",
    "Exception ignored in: <function f>\nKilled\n",
    "3 problems found in 0.2s\n",
    "=== no tests ran in 0.01s ===\n",
    "Ran 0 tests in 0.000s\n\nNO TESTS RAN\n",
    "=== 1 failed in 0.1s ===\n",
    "make: *** [Makefile:2: all] Error 2\n",
    "the last line has no newline",
]
each_success = pytest.mark.parametrize("success", SUCCESSES.values(), ids=SUCCESSES)


def ending(text):
    return parse(text.encode()).findings().ending


def ending_after(parser, text):
    twin = copy.deepcopy(parser)
    twin.feed(text.encode())
    twin.finish()
    return twin.findings().ending


def without_easybuild(path):
    lines = path.read_text(errors="replace").splitlines()
    return "".join(f"{line}\n" for line in lines[-300:] if not line.startswith(OWN_STARTS))


def unknown_text(rng):
    def word():
        return "".join(rng.choices(string.ascii_letters + string.digits + ":[]/.-=", k=rng.randint(2, 9)))

    lines = (" " * rng.choice([0, 0, 2]) + " ".join(word() for _ in range(rng.randint(1, 6))) for _ in range(3))
    return "\n".join([*lines, ""])


@each_success
def test_a_success_outlasts_the_closing_lines_of_its_tool(success):
    assert ending(success) == "succeeded"
    assert ending(f"{success}make: Leaving directory '/b'\n") == "succeeded"


@each_success
def test_a_success_does_not_outlast_other_work(success):
    rng = random.Random(0)
    samples = [path.read_text() for path in sorted(SAMPLE_LOGS.glob("[!e]*.log"))]  # none of these succeeded
    parser = parse(success.encode(), finish=False)
    for text in [*NO_SUCCESSES, *samples, *(unknown_text(rng) for _ in range(30))]:
        assert ending_after(parser, text) != "succeeded", text


@pytest.mark.parametrize("text", NO_SUCCESSES)
def test_no_success_by_itself(text):
    assert ending(text) != "succeeded"


def test_the_last_tool_gives_success_after_unknown_text():
    assert ending(f"{SUCCESSES['cmake']}Starting the build\n{SUCCESSES['ninja']}") == "succeeded"


def test_a_fatal_line_after_a_success_is_a_failure():
    assert ending(f"{SUCCESSES['ninja']}ModuleNotFoundError: No module named 'a'\n") == "failed"


@pytest.mark.parametrize("custom_steps", [1, 48, 49, 50, 51])
def test_skimming_sees_the_same_evidence_of_ninja(custom_steps):
    total = custom_steps + 2
    steps = ["Packing", "Building C object a.o", *["Packing"] * custom_steps]
    data = "".join(f"[{done}/{total}] {step}\n" for done, step in enumerate(steps, 1)).encode()
    assert parse(data).findings() == parse(data, skim=False).findings()


def test_real_failures_after_any_success(shared_logs):
    folders = [shared_logs.parent / "cases/failures", *(shared_logs / name for name in ("public", "pasted", "stack"))]
    failures = {path: without_easybuild(path) for folder in folders for path in sorted(folder.rglob("*.log"))}
    names = ["autoconf-configure", "automake-check-ok", "automake-make", "cmake-configure", "make-cmake-ok"]
    real = [(shared_logs / "tools" / name / "main.log").read_text() for name in (*names, "ninja-ok", "pytest-numpy-q")]
    assert len(failures) > 40
    assert {ending(success) for success in real} == {"succeeded"}
    for success in ["", *real, *SUCCESSES.values()]:
        parser = parse(success.encode(), finish=False)
        wrong = [path for path, text in failures.items() if text.strip() and ending_after(parser, text) == "succeeded"]
        assert not wrong, success[-200:]


@pytest.mark.parametrize(("generator", "tool"), [("Ninja", "ninja"), ("Unix Makefiles", "make")])
def test_each_step_of_a_real_project_succeeds(tmp_path, generator, tool):
    for program in ("cmake", "ctest", "gcc", tool):
        require_program(program)
    (tmp_path / "a.c").write_text("int main(void) { int unused; return 0; }\n")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(a C)\nadd_compile_options(-Wall)\nadd_executable(a a.c)\n"
        "enable_testing()\nadd_test(NAME a COMMAND a)\nset_tests_properties(a PROPERTIES LABELS unit)\n"
    )
    log = ""
    for command in (["cmake", "-G", generator, "."], [tool], [tool], [tool, "test"]):
        output = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
        log += output
        assert ending(output) == ending(log) == "succeeded", output
        assert ending(log + CYTHON) != "succeeded"


@pytest.mark.parametrize("last", [CYTHON, "Killed"])
def test_status_does_not_say_succeeded(ebwatch, tmp_path, last):
    (tmp_path / "a.log").write_text(SUCCESSES["ninja"] + last)
    (build,) = ebwatch.status("a.log")
    assert build["state"] != "succeeded"
