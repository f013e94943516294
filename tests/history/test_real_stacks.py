"""The morning after a real run."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from ebwatch import model
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.outlook.estimate import Record
from ebwatch.store import history
from tests.rig import wait_for
from tests.rig.easyconfigs import Package

BOTH = pytest.mark.parametrize("version", [pytest.param("4", marks=pytest.mark.long), "5"])
BROKEN = "echo 'a.c:1:1: error: no such type' >&2; exit 1"
MIB = 1 << 20
# 200 MiB that four processes share, 100 MiB in the build directory that are also mapped, and 2 CPU seconds that exit.
WORK = """
import mmap, os, sys, time
for _ in range(2):
    if not os.fork():
        while time.process_time() < 1: pass
        os._exit(0)
    os.wait()
with open("big", "w+b") as file:
    for _ in range(100): file.write(b"x" * (1 << 20))
    file.flush()
    mapped = mmap.mmap(file.fileno(), 0)
    mapped.find(b"y")
heap = b"x" * (200 << 20)
is_child = any(os.fork() == 0 for _ in range(3))
while not os.path.exists(sys.argv[1]): time.sleep(0.05)
"""


def run_eb(build):
    return subprocess.run(build.argv, env=build.env, cwd=build.cwd, capture_output=True, text=True, timeout=120)


def watch_eb(ebwatch, build):
    return ebwatch.run("run", "--json", "--", *build.argv, env=build.env, cwd=build.cwd)


def places(build):
    return {"EASYBUILD_PREFIX": build.prefix, "TMPDIR": build.tmp}


@BOTH
@pytest.mark.parametrize("watched", [False, True])
def test_each_package_is_listed_once_with_its_ending(easybuild, ebwatch, past, version, watched):
    build = easybuild.prepare(
        version, name="top", dependencies=[Package("a"), Package("b"), Package("c", build=BROKEN)]
    )
    assert (watch_eb(ebwatch, build) if watched else run_eb(build)).returncode != 0
    packages = {one["name"]: one for one in past(env=places(build))}
    states = [(one["name"], one["state"]) for one in past(env=places(build))]
    assert sorted(states) == [
        ("a/1.0", "succeeded"),
        ("b/1.0", "succeeded"),
        ("c/1.0", "failed"),
        ("top/1.0", "blocked"),
    ]
    assert (packages["c/1.0"]["step"], "no such type" in packages["c/1.0"]["error"]) == ("build", True)
    assert all(Path(packages[name]["log"]).is_file() for name in ("a/1.0", "b/1.0", "c/1.0"))
    assert sorted(one["name"] for one in past(build.prefix)) == ["a/1.0", "b/1.0"]
    assert sorted(one["name"] for one in past()) == (["a/1.0", "b/1.0", "c/1.0"] if watched else [])

    table = ebwatch.run("history", "--since", "1h", env=places(build)).stdout
    assert "build step: a.c:1:1: error: no such type" in table
    status = ebwatch.run("status", env=places(build))
    if "No EasyBuild build" in status.stdout:  # another test's build may be running
        assert (status.returncode, "c/1.0 failed lately" in status.stdout) == (0, True)


@pytest.mark.long
def test_keep_going_stores_each_package_with_its_own_cpu_time(easybuild, ebwatch, past):
    burn = "sleep 1.5; python -c 'import time\nwhile time.process_time() < 3: pass'; sleep 1.5"
    build = easybuild.prepare("5", name="bad", build=BROKEN, args=["--keep-going"])
    others = (Package("busy", test=burn), Package("calm", test="sleep 3"), Package("short"), Package("last"))
    build.argv += [str(one.write(build.cwd)) for one in others]
    assert watch_eb(ebwatch, build).returncode != 0
    packages = {one["name"].partition("/")[0]: one for one in past()}
    states = {name: one["state"] for name, one in packages.items()}
    assert states == {"bad": "failed", **{one.name: "succeeded" for one in others}}
    assert packages["calm"]["cpu_seconds"] < 3 <= packages["busy"]["cpu_seconds"]
    assert len(past(env=places(build))) == 5


@pytest.mark.long
@pytest.mark.parametrize("version", ["4", "5"])
def test_an_eb_that_was_killed_while_nobody_watched(easybuild, past, version):
    build = easybuild.start(version, test="touch began; sleep 600")
    build.wait_for_file("began")
    assert past(env=places(build)) == []
    os.kill(build.pid, signal.SIGKILL)
    build.wait()
    assert [(one["state"], one["step"]) for one in past(env=places(build))] == [("failed", "test")]


@BOTH
def test_a_run_that_succeeds_is_stored_whole_and_gives_usual_times(easybuild, ebwatch, past, version):
    options = {"name": "top", "dependencies": [Package("a", test="sleep 1"), Package("b")]}
    assert watch_eb(ebwatch, easybuild.prepare(version, **options)).returncode == 0
    stored = {one["name"]: one["seconds"] for one in past() if one["state"] == "succeeded"}
    assert (sorted(stored), len(past())) == (["a/1.0", "b/1.0", "top/1.0"], 3)
    options["dependencies"][0] = Package("a", test="touch began; sleep 600")
    second = easybuild.start(version, **options)
    second.wait_for_step("test", "a")
    (build,) = ebwatch.status("--pid", second.pid)
    assert {one["name"]: one["usual"] for one in build["packages"]} == stored


@pytest.mark.long
@pytest.mark.parametrize("version", ["4", "5"])
def test_installed_logs_give_usual_times_to_an_easystack(easybuild, ebwatch, past, version):
    first = easybuild.prepare(version, name="later", test="sleep 2", args=["--zip-logs=bzip2"])
    assert run_eb(first).returncode == 0
    (installed,) = past(first.prefix)
    assert installed["seconds"] >= 2
    Package("slow", test="sleep 600").write(first.cwd)
    (first.cwd / "stack.yml").write_text("easyconfigs:\n  - slow-1.0.eb\n  - later-1.0.eb\n")
    first.argv = [first.argv[0], "--experimental", "--easystack", str(first.cwd / "stack.yml"), *first.argv[2:]]
    running = first.start()
    running.wait_until(lambda: any("Starting test step" in log.read_text() for log in first.tmp.rglob("*.log")), "test")
    (build,) = ebwatch.status("--pid", running.pid)
    usual = [(one["name"], one["usual"]) for one in build["packages"]]
    assert usual == [("slow/1.0", None), ("later/1.0", installed["seconds"])]


@pytest.mark.long
@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("args", [["-x"], ["--stop=build"], ["--module-only", "--force"], ["--fetch"]], ids=str)
def test_a_dry_or_partial_run_is_no_history(easybuild, ebwatch, past, version, args):
    build = easybuild.prepare(version, args=args, dependencies=[] if args != ["-x"] else [Package("a")])
    assert watch_eb(ebwatch, build).returncode == 0
    assert (list(history.load_all()), past(env=places(build))) == ([], [])


@pytest.mark.parametrize(
    ("version", "in_memory"), [("5", True), pytest.param("4", False, marks=pytest.mark.long)], ids=["shm", "disk"]
)
def test_what_a_package_used_sizes_the_next_job(easybuild, ebwatch, past, tmp_path, version, in_memory):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if in_memory else "/var/tmp") as directory:
        options = {"files": {"work.py": WORK}, "test": f"python work.py {tmp_path}/go"}
        build = easybuild.start(version, args=[f"--buildpath={directory}", "--parallel=3"], **options)
        build.wait_for_step("test")
        watcher, held = NodeMonitor(Finder(Targets([]), [build.pid]), Config()), 300 if in_memory else 200

        def has_seen_it_all():
            seen = watcher.poll(sample_now=True).builds[0]
            peak = max((one.peak_memory or 0 for one in seen.packages), default=0)
            return sum(one.rss > 200 * MIB for one in seen.processes) == 4 and peak > held * MIB

        for _ in range(5):  # further samples must not count the shared pages again
            build.wait_until(has_seen_it_all, "four large processes")
        (tmp_path / "go").touch()
        wait_for(lambda: watcher.poll().builds[0].state == "succeeded", 60, "the success")
        watcher.close()
    (package,) = past(build.prefix)
    assert held * MIB < package["peak_memory"] < (held + 95) * MIB  # the rest is eb's own
    assert 100 * MIB <= package["disk"] < 102 * MIB
    assert (package["cores"], 2 < package["cpu_seconds"] < 12) == (3, True)
    (suggestion,) = json.loads(ebwatch.run("history", "--package", "MiniTorch", "--json").stdout)["suggestions"]
    assert suggestion["memory"] >= 1.25 * package["peak_memory"]
    assert suggestion["options"].startswith("--time=00:05:00 --mem=512M --cpus-per-task=")

    for megabytes, keys in ((128, ["earlier-peak minitorch/1.0"]), (4096, [])):
        environment = {"SLURM_MEM_PER_CPU": megabytes // 2, "SLURM_CPUS_ON_NODE": 2}
        again = easybuild.start(version, dependencies=[Package("a", test="sleep 600")], env=environment)
        again.wait_for_step("test", "a")
        (seen,) = ebwatch.status("--pid", again.pid)
        assert [one["key"] for one in seen["warnings"] if "peak" in one["key"]] == keys


@pytest.mark.long
@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("case", range(5))
def test_the_prefix_is_the_one_that_eb_shows(easybuild, ebwatch, tmp_path, version, case):
    site, user = tmp_path / "XDG_CONFIG_DIRS/easybuild.d", tmp_path / "config/easybuild"
    files = [
        (site / "a.cfg", "prefix = /a"),
        (site / "b.cfg", "prefix: %(HOME)s/b-%(USER)s"),
        (user / "config.cfg", "installpath = /user"),
        (tmp_path / "extra.cfg", "installpath = /extra"),
    ]
    for path, line in files[:case]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[config]\n{line}\n")
    variables = {"XDG_CONFIG_DIRS": str(site.parent)}
    variables |= {3: {"EASYBUILD_PREFIX": "/variable"}, 4: {"EASYBUILD_CONFIGFILES": str(files[3][0])}}.get(case, {})
    build = easybuild.prepare(version, env=variables)
    build.argv = [build.argv[0], "--show-config", *(word for word in build.argv if "as-root" in word)]
    (line,) = (line for line in run_eb(build).stdout.splitlines() if line.startswith("installpath "))
    assert f" {os.path.join(line.partition('= ')[2], 'software')} " in ebwatch.run("history", env=variables).stdout


@pytest.mark.long
@pytest.mark.parametrize("version", ["4", "5"])
def test_the_jobs_of_a_real_slurm(easybuild, past, slurm, sacct, version):
    """The jobs and their output are real. The test Slurm has no accounting, so sacct repeats what squeue says."""
    options = ["--job", "--job-backend=Slurm", "--job-cores=1", "--job-max-walltime=1"]
    build = easybuild.prepare(version, name="top", build=BROKEN, dependencies=[Package("a")], args=options)
    assert run_eb(build).returncode == 0
    first, second = sorted(slurm.run("squeue", "-h", "--states=all", "-o", "%A").split())
    slurm.wait_for_state(second, "FAILED")
    expected = [("top/1.0", "failed"), ("a/1.0", "succeeded")]
    assert [(one["name"], one["state"]) for one in past(env=places(build))] == expected
    sacct.write_text("#!/bin/sh\nsqueue -h --states=all -o '%A|%T|%S|30|%N|%Z|%j|'\n")
    for environment in ({}, places(build)):
        packages = past(env=environment)
        assert [(one["name"], one["state"]) for one in packages] == expected
        assert ([one["job"] for one in packages], "no such type" in packages[0]["error"]) == ([second, first], True)


@pytest.mark.long
def test_a_real_job_with_too_little_memory_is_warned(easybuild, ebwatch, slurm):
    earlier = model.Package("minitorch/1.0", "succeeded", seconds=60, peak_memory=900 * MIB)
    history.save(Record(earlier.name, 1e9, True, (model.Step("test", 60),), {}, earlier))
    build = easybuild.prepare("5", test="touch began; sleep 600")
    job = slurm.submit("--mem=1M", "--wrap", shlex.join(build.argv), env=build.env, cwd=build.cwd)
    build.wait_for_file("began")
    (seen,) = ebwatch.status(build.directory)
    assert any(
        f"peak of 900 MiB of memory, but Slurm job {job} has only 1 MiB" in one["text"] for one in seen["warnings"]
    )
