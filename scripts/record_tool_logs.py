"""Record the logs of build and test tools in sample_logs/. Usage: python -m scripts.record_tool_logs [TOOL...]

Needs cmake, make, meson, ninja, automake, g++, GoogleTest and Bazel; on Debian the last two are libgtest-dev and
bazel-bootstrap. Nothing is downloaded.
"""

from __future__ import annotations

import getpass
import subprocess
import sys
import tempfile
from pathlib import Path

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


def record(tool: str) -> None:
    prepare, logs = RUNS[tool]
    with tempfile.TemporaryDirectory() as root:
        project = Path(root, "demo")
        for name, text in FILES.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
            (project / name).chmod(0o755)
        environment = {"PATH": "/usr/bin:/bin", "HOME": root, "USER": "builder", "LC_ALL": "C.UTF-8"}
        subprocess.run(prepare, shell=True, cwd=project, env=environment, check=True, capture_output=True)
        for name, command in logs.items():
            run = subprocess.run(
                f"exec 2>&1; {command}", shell=True, cwd=project, env=environment, capture_output=True, text=True
            )
            text = run.stdout.replace(root, "/build").replace(f"_bazel_{getpass.getuser()}", "_bazel_builder")
            (SAMPLE_LOGS / f"{name}.log").write_text(text)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RUNS:
        record(chosen)
