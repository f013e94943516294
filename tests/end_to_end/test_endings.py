"""Each way of ending gives exactly one ending, which agrees with eb's own exit status and summary."""

import json
import os
import re
import signal

import psutil
import pytest

from tests.end_to_end.ending_cases import CASES, COMPILE_ERROR, COMPILER_OUTPUT, Case
from tests.rig import unavailable
from tests.rig.easyconfigs import Package
from tests.rig.faults import patched_parser
from tests.rig.processes import read_text
from tests.rig.users import without_privileges
from tests.rig.watching import wait_until_older

ENDINGS = ("succeeded", "failed", "cancelled", "died")
BY_NAME = {case.name: case for case in CASES}
# The shell collects eb at once, so that no watcher sees its exit status.
THROUGH_A_PIPE = ["bash", "-c", 'set -o pipefail; "$@" 2>&1 | cat', "bash"]
INTO_A_FILE = ["bash", "-c", '"$@"; exit $?', "bash"]
STOPS_ITS_PARENT = ["sh", "-c", 'kill -STOP $PPID; exec "$@"', "sh"]


def each(cases, first="5"):
    """`make test` alternates between the versions, starting with `first`, and `make test-long` runs the other half."""
    pairs = []
    for number, case in enumerate(cases):
        usual = case.versions[(case.versions.index(first) + number) % 2] if len(case.versions) > 1 else "5"
        if case.name.startswith("large"):  # EasyBuild 4 itself needs a minute for so much output
            usual = "5"
        for version in case.versions:
            marks = () if version == usual else pytest.mark.long
            pairs.append(pytest.param(case, version, id=f"{case.name}-{version}", marks=marks))
    return pytest.mark.parametrize(("case", "version"), pairs)


@pytest.fixture
def build(request, easybuild, case, version):
    if case.name == "job":
        request.getfixturevalue("slurm").run("scontrol", "update", "PartitionName=rig", "State=DOWN")
    return case.prepare(easybuild, version)


def true_ending(case, status, console):
    """EasyBuild 4 exits with 0 after a failure when it writes a test report, so its own count is asked too."""
    if case.signal:
        assert status != 0
        return "died" if case.signal == signal.SIGKILL else "cancelled"
    all_built = all(built == of for built, of in re.findall(r"Build succeeded for (\d+) out of (\d+)", console))
    ending = "succeeded" if status == 0 and all_built else "failed"
    assert ending == ("failed" if case.error else "succeeded"), console
    return ending


def send_signal(case, build, top_pid):
    if case.signal:
        build.wait_for_file("began")
        (eb,) = [one for one in psutil.Process(top_pid).children(recursive=True) if "easybuild.main" in one.cmdline()]
        for process in (eb, *eb.children()):
            process.send_signal(case.signal)


def watch_from_outside(ebwatch, case, build, wrapper):
    """Returns the watcher, which has ended, and the true ending."""
    metrics = build.root / "metrics.prom"
    watcher = ebwatch.start(f"{build.tmp}/eb-*/easybuild-run_cmd-*.log", "--json", "--metrics-file", metrics)
    build.argv = [*wrapper, *build.argv]
    running = build.start()
    watcher.wait_until(lambda: 'state="running"} 1' in read_text(metrics), "the watcher to find eb")
    (build.root / "found").touch()
    watcher.wait_until(lambda: watcher.events, "an event", timeout=30)
    (build.root / "seen").touch()
    send_signal(case, build, running.pid)
    truth = true_ending(case, running.wait(), running.console)
    watcher.wait(30)
    return watcher, truth


def check_events(events, case, truth, error):
    endings = [event for event in events if event["event"] in ENDINGS]
    assert [event["event"] for event in endings] == [truth], [event["text"] for event in events]
    assert endings[0] is events[-1]
    assert error in (endings[0]["build"]["error"] or "")
    if truth == "failed" and (case.easystack or "dependencies" in case.options):
        assert endings[0]["build"]["easyconfig"] != "minitorch/1.0", "it installed well"
    assert not [event["text"] for event in events if event["event"] in ("stalled", "warning")]
    if not case.easystack and "dependencies" not in case.options:
        steps = [(event["build"]["easyconfig"], len(event["build"]["steps"])) for event in events]
        assert steps == sorted(steps, key=lambda step: (step[0] or "", step[1])), "a step went backwards"


def check_stored_files(case, truth, tmp_path):
    if not case.gives_usual_times:
        records = [path.read_text() for path in tmp_path.glob("state/ebwatch/history/*")]
        # The installation that a sanity check needs was a whole build, and may be stored.
        assert [text for text in records if not (case.installed_before and '"configure"' in text)] == []
    if truth in ("succeeded", "failed"):
        assert not list(tmp_path.glob("state/ebwatch/evidence/*"))


@each(case for case in CASES if case.has_log)
def test_from_outside_and_afterwards(ebwatch, build, case, version, tmp_path):
    watcher, truth = watch_from_outside(ebwatch, case, build, THROUGH_A_PIPE)
    hidden = case.error_is_on_console and version == "5"
    error = "Python exception" if hidden else case.error or ""
    last = watcher.events[-1]
    if not (case.may_go_unseen and (last["event"], last["build"]["state"]) == ("warning", "unknown")):
        check_events(watcher.events, case, truth, error)
    assert watcher.wait() == (0 if truth == "succeeded" else 1)
    check_stored_files(case, truth, tmp_path)

    if truth != "succeeded":
        (left,) = ebwatch.status(build.tmp)
        assert (left["state"], error in (left["error"] or "")) == (truth, True), left["error"]
    if truth != "died":
        (console,) = ebwatch.status(build.console_path)
        assert console["state"] == truth
        if case.error != COMPILE_ERROR:  # a command's output is not on the console
            assert (case.error or "") in (console["error"] or "")


@each(BY_NAME[name] for name in ("hook-raises", "sanity-check-only", "dry-run"))
def test_from_outside_with_the_console_in_a_file(ebwatch, build, case, version):
    watcher, truth = watch_from_outside(ebwatch, case, build, INTO_A_FILE)
    check_events(watcher.events, case, truth, case.error or "")


@each(CASES, first="4")
def test_under_run(ebwatch, webhook, build, case, version, tmp_path):
    for gate in ("found", "seen"):
        (build.root / gate).touch()
    hook = ["--webhook", webhook.url, "--on-event", f"cat >>{tmp_path}/events"]
    run = ebwatch.start("run", *hook, "--", *build.argv, env=build.env, cwd=build.cwd)
    send_signal(case, build, run.pid)
    truth = true_ending(case, run.wait(), "\n".join(run.lines))
    assert [request.json["event"] for request in webhook.requests] == [truth]
    check_events(list(map(json.loads, (tmp_path / "events").read_text().splitlines())), case, truth, case.error or "")
    check_stored_files(case, truth, tmp_path)


def run_unwatched(ebwatch, build, moment):
    """As on a loaded node, `ebwatch run` gets no time from that moment until eb has exited."""
    metrics = build.root / "metrics.prom"
    wrapper = STOPS_ITS_PARENT if moment == "eb-starts" else []
    options = ["--on-event", f"cat >>{build.root}/events", "--metrics-file", metrics]
    run = ebwatch.start("run", *options, "--", *wrapper, *build.argv, env=build.env, cwd=build.cwd)
    if not wrapper:
        run.wait_until(lambda: 'state="running"} 1' in read_text(metrics), "ebwatch to find eb")
        run.kill(signal.SIGSTOP)
    watcher = psutil.Process(run.pid)
    run.wait_until(lambda: watcher.status() == psutil.STATUS_STOPPED, "ebwatch to stop")
    for gate in ("found", "seen"):
        (build.root / gate).touch()
    eb = min(watcher.children(), key=lambda child: (child.create_time(), child.pid))  # the other runs --on-event
    run.wait_until(lambda: eb.status() == psutil.STATUS_ZOMBIE, "eb to exit", timeout=120)
    watcher.resume()
    run.wait()
    return run, list(map(json.loads, (build.root / "events").read_text().splitlines()))


@pytest.mark.parametrize(("version", "moment"), [("4", "eb-starts"), ("5", "eb-has-a-log")])
def test_a_short_run_that_ebwatch_had_no_time_to_read_is_told_whole(easybuild, ebwatch, version, moment):
    test = "printf 'test_one (m.T) ... ok\\n\\nRan 1 test in 0.1s\\n\\nOK\\n'"
    build = Case("stack", {"dependencies": [Package("first")], "test": test}).prepare(easybuild, version)
    run, events = run_unwatched(ebwatch, build, moment)
    ended = events[-1]["build"]
    assert (run.wait(), ended["state"], ended["easyconfig"]) == (0, "succeeded", "minitorch/1.0")
    assert {one["name"]: one["state"] for one in ended["packages"]} == {
        "first/1.0": "succeeded",
        "minitorch/1.0": "succeeded",
    }
    assert ended["tests"]["passed"] == 1


@pytest.mark.long
@pytest.mark.parametrize("moment", ["eb-starts", "eb-has-a-log"])
@each(case for case in CASES if case.has_log and not case.signal and not case.name.startswith("large"))
def test_under_a_run_that_gets_no_time(ebwatch, build, case, version, moment, tmp_path):
    run, events = run_unwatched(ebwatch, build, moment)
    truth = true_ending(case, run.wait(), "\n".join(run.lines))
    check_events(events, case, truth, case.error or "")
    check_stored_files(case, truth, tmp_path)


def test_the_ending_does_not_wait_for_a_log_that_takes_too_long(easybuild, ebwatch, webhook, slow_parser):
    build = easybuild.prepare("5", build=f"{COMPILER_OUTPUT}; echo '{COMPILE_ERROR}'; false")
    run = ebwatch.start("run", "--webhook", webhook.url, "--", *build.argv, env={**build.env, **slow_parser})
    assert run.wait() != 0
    (ending,) = [request.json for request in webhook.requests]
    assert (ending["event"], ending["build"]["error"]) == ("failed", COMPILE_ERROR)
    assert ending["build"]["tests"]["partial"] and "no time to read the whole log" in ending["build"]["notes"][-1]


@pytest.fixture
def slow_parser(tmp_path):
    """Ten seconds for each megabyte stand for a log of gigabytes."""
    return patched_parser(tmp_path, "time.sleep(len(data) / 1e5 if self.size > 1e6 else 0)")


def test_run_signs_off_with_the_ending(easybuild, ebwatch, terminal):
    build = easybuild.prepare("5", build=COMPILER_OUTPUT)
    screen = terminal.start(ebwatch.argv("run", "--", *build.argv), env=build.env, cwd=build.cwd)
    assert screen.wait() == 0
    assert re.findall(r"^[A-Z]+  minitorch", screen.screen(), re.MULTILINE) == ["SUCCEEDED  minitorch"]


@pytest.mark.parametrize("version", ["4", "5"])
def test_the_log_of_module_only_gives_no_usual_times(easybuild, ebwatch, version):
    build = easybuild.prepare(version, test="touch began; sleep 600", args=["--force", "--module-only"])
    assert build.start().wait() == 0 and build.installed_log
    build.argv.remove("--module-only")
    running = build.start()
    running.wait_for_file("began")
    (found,) = ebwatch.status("--pid", running.pid)
    assert found["steps"] and [step for step in found["steps"] if step["usual"] is not None] == []


@pytest.mark.parametrize("version", ["4", "5"])
def test_a_build_in_another_group_is_alive(easybuild, ebwatch, version):
    if os.geteuid() != 0:
        unavailable("only root can start a build in any group")
    other_group = ["setpriv", "--regid=65534", "--clear-groups", "--bounding-set=-all", "--inh-caps=-all"]
    test = "touch began; while sleep 0.2; do echo going; done"
    build = easybuild.start(version, test=test, prefix=other_group, env={"TAR_OPTIONS": "--no-same-owner"})
    build.wait_for_file("began")
    for targets in ([], [f"{build.tmp}/eb-*/easybuild-run_cmd-*.log"], [build.directory]):
        builds = ebwatch.status(*targets, "--stall-after", "1s", prefix=without_privileges(), env={"TMPDIR": build.tmp})
        (found,) = [one for one in builds if one["path"] == str(build.directory)]
        assert (found["state"] in ("running", "quiet"), found["pid"], found["step"]) == (True, build.pid, "test")
        assert re.search(r"sg \w+ -c ebwatch", " ".join(found["notes"]))


def test_the_lock_of_a_second_try_is_not_the_first_ones_to_delete(easybuild, ebwatch):
    prepared = easybuild.prepare("5", test="touch began; exec sleep 600")
    first = prepared.start()
    first.wait_for_file("began").unlink()
    directory = first.directory
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    (lock,) = (first.prefix / "software/.locks").iterdir()
    assert f"delete {lock}" in ebwatch.status(directory)[0]["error"]
    wait_until_older(first.main_log, 2)
    lock.rmdir()
    prepared.start().wait_for_file("began")
    (old,) = ebwatch.status(directory)
    assert (old["state"], lock.exists(), "lock" in old["error"]) == ("died", True, False)


def test_an_easyblock_that_raised_in_a_real_build_of_pytorch(ebwatch, shared_logs):
    (build,) = ebwatch.status(shared_logs / "pytorch-live/2.8.0-easyblock-raises/easybuild.log")
    assert (build["state"], "Python exception" in build["error"]) == ("failed", True)


@pytest.mark.parametrize(("case", "version"), [pytest.param(BY_NAME["bwrap"], "5", marks=pytest.mark.long)])
def test_the_outer_eb_of_bwrap_is_no_build_when_it_outlives_the_inner(ebwatch, build, case, version):
    running = build.start()
    metrics = build.root / "metrics.prom"
    watcher = ebwatch.start("--pid", running.pid, "--json", "--forever", "--metrics-file", metrics)
    watcher.wait_until(lambda: 'state="running"} 1' in read_text(metrics), "the watcher to find the outer eb")
    (build.root / "found").touch()
    watcher.wait_for_event("started")
    psutil.Process(running.pid).suspend()
    (build.root / "seen").touch()
    (inner,) = psutil.Process(running.pid).children()
    watcher.wait_until(lambda: inner.status() == psutil.STATUS_ZOMBIE, "the inner eb to exit")
    (build.root / "ended").touch()
    wait_until_older(build.root / "ended", 3)  # several searches for builds
    psutil.Process(running.pid).resume()
    assert running.wait() == 0
    watcher.wait_for_event("succeeded")
    assert [event["event"] for event in watcher.events if event["event"] != "step"] == ["started", "succeeded"]
