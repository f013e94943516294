"""A real stack with one broken package is followed, and explained afterwards. The truth is eb's, and the modules'."""

import json
import re
from pathlib import Path

import pytest

from tests.rig import stack
from tests.rig.easyconfigs import Package
from tests.rig.watching import status_of

long = pytest.mark.long


def with_state(build, state):
    return {one["name"] for one in build["packages"] if one["state"] == state}


def follow(ebwatch, webhook, build):
    """The events of a run under `ebwatch run`, and eb's console."""
    run = ebwatch.start("run", "--json", "--webhook", webhook.url, "--", *build.argv, env=build.env, cwd=build.cwd)
    assert run.wait(200) != 0
    return [json.loads(line) for line in run.lines if line.startswith('{"')], "\n".join(run.lines)


def check_story(found, build, console):
    by_name = {one["name"]: one for one in found["packages"]}
    begun = stack.begun(console)
    assert (found["state"], found["easyconfig"], found["step"]) == ("failed", stack.BROKEN, "build")
    assert stack.ERROR in found["error"] and by_name[stack.BROKEN]["error"] == found["error"]
    assert [name for name in by_name if name in begun] == begun
    assert with_state(found, "succeeded") == stack.installed(build)
    assert with_state(found, "failed") == {stack.BROKEN}
    assert found["run_seconds"] >= sum(one["seconds"] or 0 for one in by_name.values()) > found["elapsed"]
    for name in stack.installed(build) | {stack.BROKEN}:
        assert f"building and installing {name}" in Path(by_name[name]["log"]).read_text()
    return by_name


@pytest.mark.parametrize(
    ("version", "options"),
    [
        ("5", ["--keep-going"]),
        pytest.param("5", [], marks=long),
        pytest.param("4", [], marks=long),
        pytest.param("4", ["--dump-test-report=report.md"], marks=long),
    ],
)
def test_robot(easybuild, ebwatch, webhook, version, options):
    build = stack.prepare_stack(easybuild, version, *options)
    if version == "4" and options:  # it exits with 0 then
        build.argv = ["sh", "-c", '"$@"; false', "sh", *build.argv]
    events, console = follow(ebwatch, webhook, build)
    assert [one["name"] for one in events[0]["build"]["packages"]] == list(
        check_story(events[-1]["build"], build, console)
    )
    ended = [(event["event"], event["package"]["name"]) for event in events if "package" in event]
    begun = [name for name in stack.begun(console) if name not in stack.BLOCKED]
    assert ended == [("package-failed" if name == stack.BROKEN else "package-succeeded", name) for name in begun]
    assert [request.json["event"] for request in webhook.requests] == ["package-failed"] * len(options) + ["failed"]
    assert f"12 packages: {len(stack.installed(build))} built, 1 failed (solver/1.0), 3 blocked" in events[-1]["text"]

    next_morning = ebwatch.status(build.tmp) if version == "5" or not options else []
    for found in (events[-1]["build"], *next_morning):
        by_name = check_story(found, build, console)
        assert {name: set(one["needs"]) for name, one in by_name.items()} == stack.NEEDS
        assert with_state(found, "blocked") == stack.BLOCKED
        assert {by_name[name]["held_up_by"] for name in stack.BLOCKED} == {stack.BROKEN}


@long
@pytest.mark.parametrize("version", ["4", "5"])
def test_an_easystack_and_the_command_that_resumes_it(easybuild, ebwatch, webhook, version, tmp_path):
    build = stack.prepare_stack(easybuild, version)
    stack.as_easystack(build, "formats", "manual", "mesh", "viewer", "suite")
    events, console = follow(ebwatch, webhook, build)
    first, last = events[0]["build"], events[-1]["build"]
    assert [one["name"] for one in first["packages"]][-4:] == ["manual/1.0", "mesh/1.0", "viewer/1.0", "suite/1.0"]
    counts = [event["build"]["easyconfigs"] for event in events]
    assert all(count["done"] <= count["total"] for count in counts)
    check_story(last, build, console)
    assert (with_state(last, "blocked"), with_state(last, "pending")) == ({"mesh/1.0"}, {"viewer/1.0", "suite/1.0"})

    stack.repair(build)
    resumed = ebwatch.run(
        "run", "--headless", "--no-steps", "--", "sh", "-c", last["resume"], env=build.env, timeout=200
    )
    assert (resumed.returncode, stack.installed(build)) == (0, set(stack.NEEDS))
    lines = re.findall(r"^\S+ ([A-Z-]+) (\S+) (.*)", resumed.stdout, re.MULTILINE)
    assert [name for event, name, _ in lines if event == "PACKAGE-SUCCEEDED"] == stack.begun(resumed.stdout)
    assert lines[-1][0] == "SUCCEEDED" and "7 built, 2 already installed" in lines[-1][2]
    assert " STEP " not in resumed.stdout


@pytest.mark.parametrize("version", [pytest.param("4", marks=long), "5"])
def test_attaching_late_without_robot(easybuild, ebwatch, version):
    build = easybuild.prepare(version, name="first")
    build.argv[2:2] = [
        str(Package("second", "touch began; until [ -e go ]; do sleep 0.1; done").write(build.cwd)),
        str(Package("third").write(build.cwd)),
    ]
    running = build.start()
    source = running.wait_for_file(build.prefix / "build/second/1.0/system-system/second-1.0/began").parent
    states = [(one["name"], one["state"]) for one in status_of(ebwatch, running)["packages"]]
    assert states == [("first/1.0", "succeeded"), ("second/1.0", "running"), ("third/1.0", "pending")]
    watcher = ebwatch.start("--json", "--pid", running.pid)
    watcher.wait_for_event("started")
    (source / "go").touch()
    assert (running.wait(), watcher.wait()) == (0, 0)
    assert [event["package"]["name"] for event in watcher.events if "package" in event] == ["second/1.0", "third/1.0"]
    assert watcher.events[-1]["text"].endswith("3 packages: 3 built.")


def test_a_failure_before_the_first_package_is_named(easybuild, ebwatch):
    build = easybuild.start("5", extra="dependencies = [('nowhere', '9')]", args=["--robot"])
    assert build.wait() != 0
    (found,) = ebwatch.status(build.tmp)
    assert (found["easyconfig"], found["requested"]) == ("minitorch/1.0", ["minitorch-1.0.eb"])
    assert [(one["state"], "nowhere/9" in one["error"]) for one in found["packages"]] == [("failed", True)]


@pytest.mark.parametrize("version", [pytest.param("4", marks=long), "5"])
def test_a_wait_for_the_lock_is_told_at_once(easybuild, ebwatch, version):
    build = easybuild.prepare(version, test="touch began; sleep 600")
    build.argv += ["--wait-on-lock-limit=600", "--wait-on-lock-interval=1"]
    holder = build.start()
    began = holder.wait_for_file("began")
    (lock,) = (build.prefix / "software/.locks").iterdir()
    waiter = build.start()
    warning = ebwatch.start("--json", "--pid", waiter.pid).wait_for_event("warning")
    assert f"waits for the lock {lock}" in warning["text"]
    began.unlink()
    holder.kill()
    lock.rmdir()
    waiter.wait_for_file("began")
    assert status_of(ebwatch, waiter)["warnings"] == []


@pytest.mark.parametrize("version", ["4", "5"])
def test_an_extension_counts_when_it_is_done(easybuild, ebwatch, version):
    build = easybuild.start(version, extensions={"one": "true", "two": "touch began; sleep 600", "three": "true"})
    build.wait_for_file("began")
    found = status_of(ebwatch, build)
    assert (found["extensions"]["done"], found["extensions"]["total"], found["running_extensions"]) == (1, 3, ["two"])


@long
@pytest.mark.timeout(900)
def test_a_plan_of_a_thousand_packages_that_is_cut_short(easybuild, ebwatch):
    build = easybuild.prepare("5", name="p0", args=["--robot"])
    for number in range(1, 1000):
        Package(f"p{number}", "sleep 600", extra="dependencies = [('p0', '1.0')]").write(build.cwd)
    build.argv[1:2] = sorted(path.name for path in build.cwd.glob("*.eb"))
    running = build.start()
    running.wait_for_step("test", name="p1", timeout=800)
    found = status_of(ebwatch, running)
    assert [one["name"] for one in found["packages"]] == [word[:-7] + "/1.0" for word in build.argv[1:1001]]
    assert {tuple(one["needs"]) for one in found["packages"][1:]} == {("p0/1.0",)}
    assert found["easyconfigs"] == {"done": 2, "total": 1000, "unit": "easyconfigs"}

    cut = build.root / "cut.log"
    cut.write_text(running.main_log.read_text().rpartition("processing EasyBuild easyconfig")[0].rpartition("\n")[0])
    assert ebwatch.status(cut)[0]["state"] != "succeeded"
