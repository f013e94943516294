"""The cases of benchmarks/huge_input.py, under the same cap, at sizes just beyond the limits."""

import os

import pytest

from benchmarks.huge_input import CAP, CASES, live_build, old_directories
from ebwatch.discovery.finder import MAX_DIRECTORIES
from ebwatch.parsers.results import MAX_FAILURES, MAX_SUITES

SIZES = {
    **dict.fromkeys(("random", "cut"), 100_000),
    **dict.fromkeys(("zeros", "hole", "endless-line"), 20_000_000),
    **dict.fromkeys(("unittest", "pytest", "ctest"), MAX_FAILURES + 500),
    **dict.fromkeys(("bomb", "line-bomb"), 300 << 20),
    "long-line": 453_114,
    "xml": 51_000,
    "suites": MAX_SUITES + 500,
}


@pytest.mark.parametrize("name", SIZES)
def test_the_answer_is_right(ebwatch, tmp_path, name):
    path = CASES[name].make(tmp_path, SIZES[name])
    (build,) = ebwatch.status(path, prefix=CAP)
    path.unlink()
    assert CASES[name].is_right(build, SIZES[name])
    assert len(build["failures"]) <= MAX_FAILURES
    assert any("suites may not be named" in note for note in build["notes"]) == (name == "suites")


@pytest.mark.parametrize("command", ["report", "--headless"])
def test_many_failures_make_a_short_text(ebwatch, tmp_path, command):
    result = ebwatch.run(command, CASES["unittest"].make(tmp_path, 3000), prefix=CAP)
    assert result.returncode == 1
    assert 0 < len(result.stdout) < 65_536


def test_a_live_build_is_found_among_directories_that_are_newer(ebwatch, tmp_path):
    old_directories(tmp_path, MAX_DIRECTORIES + 20)
    with live_build(tmp_path, 1) as target:
        os.utime(tmp_path / "eb-livelive", (0, 0))
        builds = ebwatch.status(target, prefix=CAP)
    assert [build["id"] for build in builds if build["pid"]] == ["eb-livelive"]
    assert len(builds) == MAX_DIRECTORIES + 1


def test_more_processes_than_are_listed(ebwatch, tmp_path):
    with live_build(tmp_path, 520) as target:
        (build,) = ebwatch.status(target, prefix=CAP)
    assert (len(build["processes"]), build["current"][0]["test"]) == (500, "test_a")


def test_xml_that_is_nested_without_end(ebwatch, tmp_path):
    (tmp_path / "a.xml").write_text("<testsuite>" + "<a>" * 2000)
    assert "nested too deeply" in ebwatch.status(tmp_path / "a.xml", prefix=CAP)[0]["notes"][0]
