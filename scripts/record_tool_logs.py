"""Record the logs of build and test tools in sample_logs/. Usage: python -m scripts.record_tool_logs [TOOL...]

Needs cmake, make, meson, ninja, automake, g++, GoogleTest and Bazel; on Debian the last two are libgtest-dev and
bazel-bootstrap. It also needs Perl, cargo, Go, pip, lit from PyPI, and Debian's r-cran-testthat and liblapack-test.
Nothing is downloaded.
"""

from __future__ import annotations

import getpass
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts import tool_projects

SAMPLE_LOGS = Path(__file__).resolve().parents[1] / "sample_logs"

GTEST_SOURCE = """\
#include <csignal>
#include <cstdio>
#include <gtest/gtest.h>
TEST(Sums, Adds) { EXPECT_EQ(2, 1 + 1); }
TEST(Sums, Differs) { EXPECT_EQ(3, 1 + 1); }
TEST(Sums, Skips) { GTEST_SKIP() << "no GPU"; }
TEST(Sums, Talks) { std::printf("no newline"); }
TEST(Sums, DISABLED_Later) {}
class Sizes : public testing::TestWithParam<int> {};
TEST_P(Sizes, IsOdd) { EXPECT_EQ(1, GetParam() % 2); }
INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(1, 2));
TEST(Memory, Crashes) { std::raise(SIGSEGV); }
"""
GTEST_RUNS_CARGO = """\
#include <cstdlib>
#include <gtest/gtest.h>
TEST(Bindings, Rust) { EXPECT_EQ(0, std::system("cargo test --offline")); }
"""
SCRIPTS = {
    "good.sh": "echo 'PASS: inner'; echo '[1/1] Building inner'",
    "nested.sh": "echo 'test_a (m.T.test_a) ... ok'; echo 'Ran 1 test in 0.1s'; echo OK\n"
    "echo '[ RUN      ] A.b'; echo '[       OK ] A.b (0 ms)'; echo 'FAIL: inner'\n"
    "echo \"ModuleNotFoundError: No module named 'yaml'\"; exit 1",
    "segv.sh": "kill -SEGV $$",
    "slow.sh": "exec sleep 20",
    "skip.sh": "exit 77",
    "flaky.sh": 'mark="${TEST_TMPDIR:-.}/../tried"; [ -e "$mark" ] && rm "$mark" && exit 0; touch "$mark"; exit 1',
}
FILES = {
    **{name: f"#!/bin/sh\n{body}\n" for name, body in SCRIPTS.items()},
    "sums.cc": GTEST_SOURCE,
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.17)
project(demo NONE)
enable_testing()
foreach(name good nested segv slow skip flaky)
  add_test(NAME ${name} COMMAND ${CMAKE_SOURCE_DIR}/${name}.sh)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1 SKIP_RETURN_CODE 77)
endforeach()
""",
    "meson.build": """\
project('demo')
foreach name : ['good', 'nested', 'segv', 'slow', 'skip']
  test(name, find_program(name + '.sh'), timeout: 1)
endforeach
""",
    "configure.ac": "AC_INIT([demo], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    "Makefile.am": "TESTS = good.sh nested.sh segv.sh skip.sh\n",
    # Empty stand-ins for the rule sets that Bazel would otherwise download.
    "WORKSPACE": "".join(
        f'local_repository(name = "{name}", path = "{path}")\n'
        for name, path in (("rules_cc", "stub"), ("rules_java", "stub"), ("remote_coverage_tools", "coverage"))
    ),
    "stub/WORKSPACE": "",
    "stub/cc/BUILD": "",
    "stub/cc/defs.bzl": "".join(
        f"def {rule}(**options):\n    native.{rule}(**options)\n"
        for rule in ("cc_toolchain", "cc_toolchain_suite", "cc_library", "cc_binary", "cc_test")
    ),
    "stub/java/BUILD": "",
    "stub/java/defs.bzl": "".join(
        f"def java_{rule}(**options):\n    native.java_{rule}(**options)\n"
        for rule in ("binary", "import", "library", "test", "runtime", "toolchain", "plugin")
    ),
    "coverage/WORKSPACE": "",
    "coverage/BUILD": "".join(
        f'filegroup(name = "{name}", srcs = ["BUILD"], visibility = ["//visibility:public"])\n'
        for name in ("coverage_report_generator", "lcov_merger")
    ),
    "BUILD": """\
[sh_test(name = name, srcs = [name + ".sh"]) for name in ["good", "nested", "segv", "slow"]]
sh_test(name = "flaky", srcs = ["flaky.sh"], flaky = True, local = True)
genrule(name = "broken", outs = ["broken.o"], cmd = "echo 'int f() { return x; }' | gcc -xc -c - -o $@")
""",
}
BAZEL = "bazel --batch --output_user_root=$PWD/../bazel"
# The sandbox would list the mounts of the recording machine.
LOCAL = "--spawn_strategy=local --experimental_repository_disable_download"
# For each tool: what prepares it, and the command of each log.
RUNS = {
    "ctest": (
        "cmake -B b",
        {
            "ctest-verbose": "cd b && ctest -V -j3",
            "ctest-repeat": "rm -f tried; cd b && ctest --output-on-failure --repeat until-pass:2",
        },
    ),
    "meson": (
        "meson setup b",
        {
            "meson-errorlogs": "meson test -C b --print-errorlogs",
            "meson-verbose": "meson test -C b -v --num-processes 1",
        },
    ),
    "automake": ("autoreconf -i && ./configure", {"automake-verbose": "make check VERBOSE=1"}),
    "gtest": (
        "g++ sums.cc -lgtest -lgtest_main -pthread -o sums",
        {"gtest": "./sums --gtest_filter=-Memory.*", "gtest-crash": "./sums; exit"},
    ),
    "bazel": (
        "true",
        {
            "bazel-test": f"{BAZEL} test {LOCAL} --test_output=errors --test_timeout=2 --build_tests_only //:all",
            "bazel-build-error": f"{BAZEL} build {LOCAL} --verbose_failures //:broken",
        },
    ),
}
PIP = "python3 -m pip install --no-index --no-deps --no-build-isolation --no-cache-dir --target ../site"
GO_TEST = "go test -count=1 -vet=off"
TESTTHAT = "Rscript -e 'testthat::test_dir(\"tests/testthat\"{})'"
# The same for the projects in tool_projects.py. BROKEN is set, except for the logs in `passing/`.
# A command writes its tool's own report, if there is one, to $REPORT.
OTHER_RUNS = {
    "perl": (
        tool_projects.PERL,
        "perl Makefile.PL && make",
        {
            "failing/perl-make-test": "make test",
            "failing/perl-prove-verbose": "prove -v --timer",
            "failing/perl-prove-parallel": "prove -j3",
            "failing/tap": "perl t/sums.t",
            "passing/perl-make-test": "make test",
            "passing/tap": "perl t/sums.t",
        },
    ),
    "cargo": (
        tool_projects.CARGO,
        "true",
        {
            "passing/cargo-build": "cargo build --offline --release",
            "failing/cargo-test": "cargo test --offline --no-fail-fast -- --test-threads 1",
            "failing/cargo-test-parallel": "cargo test --offline --lib -- --test-threads 2",
            "failing/cargo-test-nocapture": "cargo test --offline --lib -- --test-threads 1 --nocapture",
            "failing/cargo-test-quiet": "cargo test --offline --lib -q",
            "passing/cargo-test": "cargo test --offline",
            "failing/cargo-build-error": "cargo rustc --offline -- --cfg broken",
        },
    ),
    "gtest-cargo": (
        {**tool_projects.CARGO, "outer.cc": GTEST_RUNS_CARGO},
        "g++ outer.cc -lgtest -lgtest_main -pthread -o outer",
        {"passing/gtest-cargo": "./outer"},
    ),
    "lit": (
        tool_projects.LIT,
        "true",
        {
            "failing/lit-verbose": "lit -v -j2 -o $REPORT .",
            "failing/lit-succinct": "lit -sv -j2 -o $REPORT .",
            "passing/lit": "lit -j2 -o $REPORT .",
        },
    ),
    "r": (
        tool_projects.R,
        "mkdir ../library",
        {
            "failing/r-install-error": "BROKEN_INSTALL=1 R CMD INSTALL -l ../library .",
            "passing/r-install": "R CMD INSTALL -l ../library .",
            "failing/r-testthat": TESTTHAT.format(""),
            "failing/r-testthat-check": TESTTHAT.format(', reporter = "check"'),
            "passing/r-testthat": TESTTHAT.format(""),
            "failing/r-check": "cd .. && R CMD check --no-manual demo",
            "passing/r-check": "cd .. && R CMD check --no-manual demo",
        },
    ),
    "pip": (
        tool_projects.PIP,
        "true",
        {
            "failing/pip-error": f"{PIP} .",
            "failing/pip-verbose-error": f"{PIP} -v .",
            "failing/pip-cargo-error": f"WITH_CARGO=1 {PIP} -v .",
            "passing/pip": f"{PIP} -v .",
        },
    ),
    "go": (
        tool_projects.GO,
        "true",
        {
            "failing/go-test-verbose": f"{GO_TEST} -json ./... > $REPORT; {GO_TEST} -v ./...",
            "failing/go-test": f"{GO_TEST} ./...",
            "passing/go-test-verbose": f"{GO_TEST} -json ./... > $REPORT; {GO_TEST} -v ./...",
            "failing/go-build-error": f"echo 'var two = missing' >> good/good_test.go; {GO_TEST} ./good ./empty",
        },
    ),
    "lapack": (tool_projects.LAPACK, "true", {"failing/lapack": "sh run.sh", "passing/lapack": "sh run.sh"}),
}
ALL_RUNS = {**{tool: (FILES, *run) for tool, run in RUNS.items()}, **OTHER_RUNS}


def offline_environment(home: Path) -> dict[str, str]:
    """R would otherwise ask its repository about the package that it checks."""
    (home / "repository/src/contrib").mkdir(parents=True)
    (home / "repository/src/contrib/PACKAGES").touch()
    (home / ".Rprofile").write_text(f'options(repos = c(CRAN = "file://{home}/repository"))\n')
    lit = Path(shutil.which("lit") or sys.executable)
    return {
        "PATH": f"/usr/bin:/bin:{lit.parent}",
        "HOME": str(home),
        "TMPDIR": str(home),
        "USER": "builder",
        "LC_ALL": "C.UTF-8",
        "GOPROXY": "off",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


def save(name: str, text: str, root: str) -> None:
    text = text.replace(root, "/build").replace(f"_bazel_{getpass.getuser()}", "_bazel_builder")
    (SAMPLE_LOGS / name).parent.mkdir(exist_ok=True)
    (SAMPLE_LOGS / name).write_text(re.sub(rf"\b{re.escape(socket.gethostname())}\b", "node", text))


def record(tool: str) -> None:
    files, prepare, logs = ALL_RUNS[tool]
    with tempfile.TemporaryDirectory() as root:
        project, report = Path(root, "demo"), Path(root, "report")
        tool_projects.write_project(project, files)
        environment = {**offline_environment(Path(root)), "REPORT": str(report)}
        subprocess.run(prepare, shell=True, cwd=project, env=environment, check=True, capture_output=True)
        for name, command in logs.items():
            should_pass = name.startswith("passing/")
            run = subprocess.run(
                f"exec 2>&1; {command}",
                shell=True,
                cwd=project,
                env=environment if should_pass else {**environment, "BROKEN": "1"},
                capture_output=True,
            )
            if should_pass and run.returncode:
                sys.exit(f"`{command}` failed:\n{run.stdout.decode()}")
            save(f"{name}.log", run.stdout.decode(), root)
            if report.exists():
                save(f"{name}.report", report.read_text(), root)
                report.unlink()


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ALL_RUNS:
        record(chosen)
