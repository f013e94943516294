"""Perl, cargo, lit, R, pip, Go and LAPACK fail under a real EasyBuild. The counts follow from the projects' sources."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

from scripts.record_tool_logs import GO_TEST, PIP, TESTTHAT, offline_environment
from scripts.tool_projects import CARGO, GO, LAPACK, LIT, PERL, R
from scripts.tool_projects import PIP as PYTHON
from tests.rig.requirements import require_program

pytestmark = pytest.mark.long

ONE_OF_EACH = {"failed": 1, "skipped": 1}
MAKE_TEST = "rm t/crash.t t/missing.t && perl Makefile.PL && make test"
BREAK_GO = "echo 'var two = missing' >> good/good_test.go"
LAPACK_TESTER = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/lapack/xlintstd"  # from Debian's liblapack-test
# The program, the project, the command, the counts, and words of the cause.
CASES = {
    "perl": ("perl", PERL, MAKE_TEST, {"passed": 1, **ONE_OF_EACH}, "t/sums.t: Failed test 'rounds'"),
    "tap": ("perl", PERL, "perl t/sums.t", {"passed": 2, "xfailed": 1, **ONE_OF_EACH}, "got: '3' expected: '2'"),
    "cargo-test": ("cargo", CARGO, "cargo test --offline --lib", {"passed": 3, **ONE_OF_EACH}, "rounding is wrong"),
    "cargo-build": ("cargo", CARGO, "cargo rustc --offline -- --cfg broken", {}, "value `missing`"),
    "lit": ("lit", LIT, "lit -v -j1 --order lexical .", {"passed": 1, "failed": 2, "skipped": 1, "xfailed": 1}, "yaml"),
    "r-install": ("R", R, "BROKEN_INSTALL=1 R CMD INSTALL -l $HOME .", {}, "nosuch"),
    "testthat": ("R", R, TESTTHAT.format(""), {"passed": 2, "failed": 2, "skipped": 1}, "not equal to 2"),
    "r-check": ("R", R, "cp -r . ~/demo && cd && R CMD check --no-manual demo", None, "not equal to 2"),
    "pip": ("gcc", PYTHON, f"{PIP} -v .", {}, "nosuch.h: No such file"),
    "go-test": ("go", GO, f"{GO_TEST} -v ./sums", {"passed": 2, "failed": 3, "skipped": 1}, "got 3, want 2"),
    "go-build": ("go", GO, f"{BREAK_GO}; {GO_TEST} ./good", {"errors": 1}, "undefined: missing"),
    "lapack": (LAPACK_TESTER, LAPACK, "sh run.sh; false", None, "failed to pass"),  # its programs always exit with 0
}


@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("case", CASES)
def test_a_failed_tool_is_counted_and_explained(easybuild, ebwatch, tmp_path, monkeypatch, case, version):
    program, files, command, expected, cause = CASES[case]
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")
    environment = {**offline_environment(tmp_path / "tool-home"), "BROKEN": "1"}
    require_program(program, environment["PATH"])
    exports = " ".join(f"{name}={value}" for name, value in environment.items())
    running = easybuild.start(version, test=f"export {exports}; {command}", files=files)
    assert running.wait(timeout=400) != 0
    (build,) = ebwatch.status(running.main_log)
    tests = {outcome: number for outcome, number in build["tests"].items() if number}
    assert build["state"] == "failed"
    if expected is None:  # the numbers depend on the tool's version
        assert tests["passed"] > 20 and tests["failed"] > 0
    else:
        assert tests == expected
    assert cause in build["error"]
