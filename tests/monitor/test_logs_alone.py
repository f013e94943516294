"""Builds whose processes cannot be seen, on a fake clock."""

import os
import shutil

import pytest

from ebwatch.codec import from_plain, to_plain
from ebwatch.model import Snapshot
from tests.rig.parsing import SAMPLE_LOGS, records
from tests.rig.watching import Watching


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "tests.log"
    path.write_bytes(b"test_a (m.T) ... ok\ntest_b (m.T) ... ")
    return path


@pytest.fixture
def directory(tmp_path):
    path = tmp_path / "eb-abcd1234"
    path.mkdir()
    (path / "easybuild-abcd1234.log").write_bytes(
        records(
            "This is EasyBuild 4.9.4 (framework: 4.9.4, easyblocks: 4.9.4) on host elsewhere.",
            "processing EasyBuild easyconfig /ecs/a-1.eb",
            f"Software install dir set to {tmp_path}/software/a/1",
            "building and installing a/1...",
            "Starting build step",
            "running cmd: make ",
        )
    )
    (path / "easybuild-run_cmd-11111111.log").write_text("# output for command: make\n\ncompiling\n")
    return path


def test_one_event_for_each_stall_and_one_for_each_recovery(log):
    watching = Watching(log, stall_after=90)
    watching.pass_time(59)
    assert watching.build.state == "running"
    watching.pass_time(2)
    assert watching.build.state == "quiet"
    watching.pass_time(60)
    append(log, b"ok\ntest_c (m.T) ... ")
    watching.pass_time(120)
    assert watching.names == ["started", "stalled", "recovered", "stalled"]
    assert (watching.build.log_only, watching.build.current[0].test) == (True, "test_c")


def test_a_jump_of_the_wall_clock_is_no_stall(log):
    watching = Watching(log, stall_after=90)
    watching.clock.wall_offset = 86400
    watching.pass_time(5)
    assert watching.build.state == "running"
    assert 5 <= watching.build.silent_for < 10


def test_a_truncated_log_is_counted_afresh(log):
    watching = Watching(log)
    log.write_bytes(b"test_x (m.T) ... FAIL\n")
    watching.pass_time(1)
    assert (watching.build.tests.passed, watching.build.tests.failed) == (0, 1)


def test_a_summary_in_a_log_that_goes_on_is_not_its_end(log):
    watching = Watching(log)
    append(log, b"ok\nRan 2 tests in 1.0s\n\nOK\n")
    watching.pass_time(1)
    append(log, b"test_c (m.T) ... ")
    watching.pass_time(10)
    assert watching.names == ["started"]


def test_a_command_log_stands_for_its_build_and_later_commands(directory):
    watching = Watching(directory / "easybuild-run_cmd-11111111.log")
    assert (watching.build.easyconfig, watching.build.command, watching.build.output) == ("a/1", "make", ("compiling",))
    append(directory / "easybuild-abcd1234.log", records("Starting test step", "running cmd: make check "))
    (directory / "easybuild-run_cmd-22222222.log").write_text("# output for command: make check\n\ntest_a (m.T) ... ")
    watching.pass_time(1)
    assert (watching.build.step, watching.build.current[0].test) == ("test", "test_a")
    assert watching.names == ["started", "step"]


def test_an_unexpanded_pattern_finds_new_directories(directory, tmp_path):
    watching = Watching(tmp_path / "eb-*" / "easybuild-run_cmd-*.log")
    shutil.copytree(directory, tmp_path / "eb-later123", ignore=shutil.ignore_patterns("*run_cmd*"))
    watching.pass_time(2)
    assert {build.id for build in watching.snapshot.builds} == {"eb-abcd1234", "eb-later123"}


@pytest.mark.parametrize(("installed", "state"), [("new", "succeeded"), ("old", "died"), (None, "died")])
def test_a_deleted_directory_means_success_only_with_a_newly_installed_log(directory, tmp_path, installed, state):
    watching = Watching(directory)
    if installed:
        log = tmp_path / "software/a/1/easybuild/easybuild-a-1-20260105.100000.log"
        log.parent.mkdir(parents=True)
        shutil.copy(SAMPLE_LOGS / "eb4-success.log", log)
        if installed == "old":
            os.utime(log, (1e9, 1e9))
    shutil.rmtree(directory)
    watching.pass_time(6)
    assert watching.names[-1] == state


def test_a_snapshot_round_trips_through_json(log):
    os.utime(log, (1e9, 1e9))
    plain = to_plain(Watching(log, SAMPLE_LOGS / "eb5-compile-error.log").snapshot)
    assert [build["state"] for build in plain["builds"]] == ["stalled", "failed"]
    assert to_plain(from_plain(Snapshot, plain)) == plain
