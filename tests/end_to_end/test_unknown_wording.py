"""A real EasyBuild whose log records are reworded, as a future release's may be."""

import pytest

from tests.rig import minitorch, wait_for
from tests.rig.users import without_ptrace
from tests.rig.watching import positions, status_of, wait_until_older

HUNG = [(minitorch.HUNG_SUITE, minitorch.HUNG_TEST, "memory", True)]
STARTS = {"running cmd:": "launching:", "Running shell command": "Launching"}
ALL = {**STARTS, 'cmd "': 'job "', "hell command": "hell job", "run_shell_cmd:": "job:", "Output (": "Printed ("}
FUTURE = {"This is EasyBuild 4.": "This is EasyBuild 94.", "This is EasyBuild 5.": "This is EasyBuild 95."}

# As sitecustomize, which Python loads before eb logs anything.
REWORD = """
import logging

get_message = logging.LogRecord.getMessage


def reworded(record):
    message = get_message(record)
    for old, new in {changes!r}.items():
        message = message.replace(old, new)
    return message


logging.LogRecord.getMessage = reworded
"""

INTERACTIVE = "run.run_cmd_qa(COMMAND, {'Go on?': 'yes'}, maxhits=600)"
TWO_PIPES = "subprocess.run(COMMAND, shell=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)"
HOOK = """
import subprocess
from easybuild.tools import run

COMMAND = "touch {marker}; sleep 600"


def {name}(self):
    {call}
"""


@pytest.fixture
def reworded(easybuild, tmp_path):
    def start(changes, **options):
        (tmp_path / "site").mkdir()
        (tmp_path / "site" / "sitecustomize.py").write_text(REWORD.format(changes=changes))
        return easybuild.start(env={"PYTHONPATH": tmp_path / "site"}, **options)

    return start


def wait_for_note(ebwatch, build, **options):
    return wait_for(lambda: (found := status_of(ebwatch, build, **options))["notes"] and found)


@pytest.mark.parametrize(
    ("version", "python", "args"),
    [("4", "3.6", []), ("4", "newest", ["--trace"]), ("5", "3.9", []), ("5", "newest", ["--logtostdout"])],
)
def test_the_hung_test_is_named_with_a_note(reworded, ebwatch, version, python, args):
    options = {"test": minitorch.COMMAND, "files": minitorch.files(long=True), "args": args}
    build = reworded({**ALL, **FUTURE}, version=version, python=python, **options)
    build.wait_for_file(minitorch.HANG_MARKER)
    found = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "3s").wait_for_event("stalled")["build"]
    assert positions(found) == HUNG
    assert (found["tests"]["passed"], found["tests"]["partial"]) == (minitorch.PASSED_WHEN_LONG, True)
    assert found["command"].endswith("python run_test.py --verbose")
    (note,) = found["notes"]
    assert f"EasyBuild 9{version}." in note


@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize(("changes", "passed"), [(STARTS, minitorch.PASSED + 1), (ALL, minitorch.PASSED)])
def test_the_tests_of_an_ended_command_count_once(reworded, ebwatch, version, changes, passed):
    options = {"files": minitorch.files(wait_for_file="go"), "extra": "postinstallcmds = ['sleep 600']"}
    build = reworded(changes, version=version, test=minitorch.COMMAND, **options)
    build.wait_for_file(minitorch.HANG_MARKER)
    watcher = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "3s")
    watcher.wait_for_event("stalled")
    (build.source_dir / "go").touch()
    found = watcher.wait_for_event("stalled", count=2)["build"]
    assert (found["step"], found["command"]) == ("postproc", "sleep 600")
    assert passed <= found["tests"]["passed"] <= minitorch.PASSED + 1


def test_parallel_extensions_are_told_apart(reworded, ebwatch):
    extensions = {name: f"printf 'test_{name} (m.T) ... '; sleep 600" for name in "ab"}
    build = reworded({**ALL, **FUTURE}, version="5", extensions=extensions, parallel_extensions=True)
    build.wait_for_step("extensions")
    both = [("m", "test_a", "memory", True), ("m", "test_b", "memory", True)]
    wait_for(lambda: sorted(positions(status_of(ebwatch, build))) == both)


def test_the_note_needs_no_ptrace(reworded, ebwatch, tmp_path):
    build = reworded(ALL, version="5", test="sleep 600")
    build.wait_for_step("test")
    found = wait_for_note(ebwatch, build, prefix=without_ptrace(build.pid, tmp_path))
    assert (found["command"], found["tests"]["partial"]) == ("sleep 600", True)
    assert f"EasyBuild {found['easybuild']} " in found["notes"][0]


def test_a_new_release_with_the_old_wording_gets_no_note(reworded, ebwatch):
    build = reworded(FUTURE, version="5", test=minitorch.COMMAND, files=minitorch.files())
    wait_until_older(build.wait_for_file(minitorch.HANG_MARKER), 2)
    found = status_of(ebwatch, build)
    assert found["easybuild"].startswith("95.")
    assert (positions(found), found["tests"]["partial"], found["notes"]) == (HUNG, False, [])


@pytest.mark.parametrize(
    ("version", "hook", "call"),
    [
        pytest.param("4", "pre_fetch_hook", INTERACTIVE, id="interactive"),
        pytest.param("4", "pre_fetch_hook", TWO_PIPES, id="like-lmod"),
        pytest.param("4", "pre_test_hook", "subprocess.getoutput(COMMAND)", id="hook-of-4"),
        pytest.param("5", "pre_fetch_hook", "subprocess.getoutput(COMMAND)", id="hook-of-5"),
    ],
)
def test_no_note_for_a_child_that_a_known_release_does_not_log(easybuild, ebwatch, tmp_path, version, hook, call):
    marker = tmp_path / "began"
    (tmp_path / "hooks.py").write_text(HOOK.format(marker=marker, name=hook, call=call))
    build = easybuild.start(version=version, args=[f"--hooks={tmp_path}/hooks.py"])
    wait_until_older(build.wait_for_file(marker), 2)
    found = status_of(ebwatch, build)
    assert (found["tests"]["partial"], found["notes"]) == (False, [])
