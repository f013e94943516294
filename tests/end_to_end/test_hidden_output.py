"""A build that was started in the ordinary way and already hangs, seen by a bare `ebwatch`."""

import os
import time

import pytest

from tests.rig import minitorch, wait_for
from tests.rig.easyconfigs import Package
from tests.rig.users import in_mount_namespace, without_ptrace
from tests.rig.watching import positions, status_of, wait_until_older

HUNG = (minitorch.HUNG_SUITE, minitorch.HUNG_TEST)
SETUPS = {"4-trace": ("4", ["--trace"]), "4": ("4", []), "5": ("5", [])}
every_setup = pytest.mark.parametrize(("version", "args"), SETUPS.values(), ids=SETUPS)


def hang(easybuild, version, args=(), files=None, **options):
    build = easybuild.start(
        version=version, args=list(args), test=minitorch.COMMAND, files=files or minitorch.files(), **options
    )
    build.wait_for_file(minitorch.HANG_MARKER)
    return build


@every_setup
def test_the_first_look_names_the_test_and_the_silence(easybuild, ebwatch, version, args):
    build = hang(easybuild, version, args)
    marker = build.source_dir / minitorch.HANG_MARKER
    wait_until_older(marker, 9)
    found = status_of(ebwatch, build, "--stall-after", "7s")
    assert (found["state"], found["easyconfig"], found["step"]) == ("stalled", "minitorch/1.0", "test")
    assert 8 <= found["silent_for"] <= time.time() - marker.stat().st_mtime + 1
    assert positions(found) == [(*HUNG, "memory", True)]
    tests = found["tests"]
    assert (tests["passed"], tests["skipped"], tests["partial"]) == (minitorch.PASSED, minitorch.SKIPPED, False)
    assert found["output"][-1].startswith("test_multioutput (") and found["output"][-1].endswith(") ... ")
    assert found["recovered_lines"] > 0


@every_setup
def test_a_slow_healthy_build_stays_running(easybuild, ebwatch, version, args):
    build = easybuild.start(version=version, args=args, test=minitorch.COMMAND, files=minitorch.files(delay=0.4))
    build.wait_for_step("test")
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "4s")

    def has_run_for_thrice_the_threshold():
        found = status_of(ebwatch, build, "--stall-after", "4s")
        assert found["state"] == "running"
        return found["tests"]["passed"] >= 30

    wait_for(has_run_for_thrice_the_threshold)
    assert [event["event"] for event in watcher.events] == ["started"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("options", ["--tmpdir=D", "--tmp-logdir=D", "--logtostdout", "--logtostdout --tmp-logdir=D"])
def test_other_places_for_the_logs(easybuild, ebwatch, tmp_path, version, options):
    build = hang(easybuild, version, options.replace("=D", f"={tmp_path}/elsewhere").split(), python="3.11")
    wait_for(lambda: positions(status_of(ebwatch, build)) == [(*HUNG, "memory", True)])
    found = status_of(ebwatch, build)
    assert (found["easyconfig"], found["tests"]["passed"]) == ("minitorch/1.0", minitorch.PASSED)
    assert os.path.basename(found["path"]).startswith("eb-")


def test_a_private_tmp(easybuild, ebwatch):
    build = hang(easybuild, "5", prefix=in_mount_namespace('mount -t tmpfs tmpfs "$TMPDIR"'))
    assert list(build.tmp.iterdir()) == []
    assert positions(status_of(ebwatch, build)) == [(*HUNG, "memory", True)]
    assert status_of(ebwatch, build, f"{build.tmp}/eb-*/easybuild-run_cmd-*.log")["step"] == "test"


def test_the_usual_pattern_finds_a_build_of_5_although_it_matches_no_file(easybuild, ebwatch):
    build = hang(easybuild, "5")
    assert [one["pid"] for one in ebwatch.status(f"{build.tmp}/eb-*/easybuild-run_cmd-*.log")] == [build.pid]


def test_without_ptrace_a_lagging_log_gives_only_a_lower_bound(easybuild, ebwatch, tmp_path):
    build = hang(easybuild, "4", ["--trace"], python="3.11")
    wait_until_older(build.source_dir / minitorch.HANG_MARKER, 4)
    denial = without_ptrace(build.pid, tmp_path)
    found = status_of(ebwatch, build, "--stall-after", "3s", prefix=denial)
    assert (found["state"], found["tests"]["partial"]) == ("stalled", True)
    assert [(suite, source, exact) for suite, _, source, exact in positions(found)] == [
        ("test_tensorexpr", "cmdline", True),
        ("test_nn", "log", False),
    ]
    text = ebwatch.run("status", "--pid", build.pid, prefix=denial).stdout
    assert "at or after test_nn" in text
    assert "no ptrace permission" in text and "ebwatch run" in text


def test_without_ptrace_the_pulse_shows_that_output_flows(easybuild, ebwatch, tmp_path):
    test = f"i=0; until [ -e {tmp_path}/hush ]; do echo $((i += 1)); sleep 0.2; done; exec sleep 600"
    build = easybuild.start(version="5", test=test)
    build.wait_for_step("test")
    watcher = ebwatch.start(
        "--pid", build.pid, "--json", "--stall-after", "3s", prefix=without_ptrace(build.pid, tmp_path)
    )
    watcher.wait_for_event("started")
    wait_until_older(build.main_log, 9)
    assert len(watcher.events) == 1
    (tmp_path / "hush").touch()
    assert "1" not in watcher.wait_for_event("stalled")["build"]["output"]


def test_debug_output_of_5_is_live_without_ptrace(easybuild, ebwatch, tmp_path):
    build = hang(easybuild, "5", ["--debug", "--logtostdout"])
    denial = without_ptrace(build.pid, tmp_path)
    wait_for(lambda: positions(status_of(ebwatch, build, prefix=denial)) == [(*HUNG, "log", True)])
    assert status_of(ebwatch, build, prefix=denial)["tests"]["passed"] == minitorch.PASSED


def test_reading_memory_can_be_turned_off(easybuild, ebwatch, tmp_path):
    build = hang(easybuild, "5")
    wait_until_older(build.source_dir / minitorch.HANG_MARKER, 2)
    spy = ["strace", "-f", "-e", "trace=openat,process_vm_readv", "-o", tmp_path / "calls"]
    (found,) = ebwatch.status("--pid", build.pid, "--stall-after", "1s", env={"EBWATCH_READ_MEMORY": "no"}, prefix=spy)
    assert (found["state"], positions(found)) == ("stalled", [("test_tensorexpr", None, "cmdline", True)])
    calls = (tmp_path / "calls").read_text()
    assert f"/proc/{build.pid}/stat" in calls
    assert '/mem"' not in calls and "process_vm_readv" not in calls


@pytest.mark.parametrize("version", ["4", "5"])
def test_a_robot_run_is_followed_from_one_easyconfig_to_the_next(easybuild, ebwatch, tmp_path, version):
    def gate(name):
        return f"until [ -e {tmp_path}/{name} ]; do sleep 0.1; done"

    build = easybuild.start(version=version, dependencies=[Package("first", test=gate("a"))], test=gate("b"))
    build.wait_for_step("test", name="first")
    watcher = ebwatch.start("--pid", build.pid, "--json")
    started = watcher.wait_for_event("started")["build"]
    assert (started["easyconfig"], started["easyconfigs"]["done"], started["easyconfigs"]["total"]) == (
        "first/1.0",
        1,
        2,
    )
    (tmp_path / "a").touch()
    wait_for(
        lambda: (
            (watcher.events[-1]["build"]["easyconfig"], watcher.events[-1]["build"]["step"])
            == ("minitorch/1.0", "test")
        )
    )
    assert watcher.events[-1]["build"]["easyconfigs"]["done"] == 2
    (tmp_path / "b").touch()
    assert watcher.wait() == 0
    names = [event["event"] for event in watcher.events if event["event"] != "step"]
    assert names == ["started", "package-succeeded", "package-succeeded", "succeeded"]


@pytest.mark.parametrize("python", ["3.6", "newest"])
def test_one_hung_extension_stalls_while_another_prints(easybuild, ebwatch, python):
    extensions = {
        "talks": 'i=0; while sleep 0.3; do echo "test_$((i += 1)) (m.Talks) ... ok"; done',
        "hangs": "printf 'test_stuck (m.Hangs) ... '; sleep 600",
    }
    build = easybuild.start(version="5", python=python, extensions=extensions, parallel_extensions=True)
    build.wait_for_step("extensions")
    stalled = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "4s").wait_for_event("stalled")["build"]
    assert positions(stalled) == [("m", "test_stuck", "memory", True)]
    assert stalled["tests"]["passed"] > 3
    assert sorted(stalled["running_extensions"]) == ["hangs", "talks"]


def test_an_orphan_that_prints_to_eb_is_in_the_tree(easybuild, ebwatch):
    build = easybuild.start(version="5", test="(setsid sleep 601 &); touch began; exec sleep 600")
    build.wait_for_file("began")
    assert [process["cmdline"] for process in status_of(ebwatch, build)["processes"]][1:] == ["sleep 600", "sleep 601"]
