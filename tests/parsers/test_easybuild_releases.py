"""The records about a command, as each release of EasyBuild 5 words them."""

import pytest

from tests.rig.parsing import counts, parse, records

QUOTED_START = (
    'run_shell_cmd: Output of "{command}" will be logged to /t/out.txt',
    "Path to bash that will be used to run shell commands: /usr/bin/bash",
    "Running {interactive}shell command '{command}' in /b{thread}",
)
SCRIPT = (
    "run_shell_cmd: Script to start debug shell for {}\n"
    "\twill be saved to /t/cmd.sh\n\toutput will be logged to /t/out.txt"
)
OUTPUT = "Output of '{word} ...' shell command (stdout + stderr):\n{output}"
STARTS = {
    "5.0.0": QUOTED_START,
    "5.1.2": QUOTED_START,
    "5.2.1": (
        SCRIPT.format("'{word} ...' {interactive}shell command"),
        "Running '{word} ...' {interactive}shell command in /b:\n\t{command}{thread}",
    ),
    "5.4.1": (
        SCRIPT.format("{interactive}shell command '{word} ...'"),
        "Running {interactive}shell command in /b:\n\t{command}{thread}",
    ),
}
SUCCESSES = {
    "5.0.0": (OUTPUT, "Shell command completed successfully (see output above): {command}"),
    "5.1.2": ("Shell command completed successfully: {command}", OUTPUT),
    "5.2.1": ("'{word} ...' shell command completed successfully", OUTPUT),
    "5.4.1": ("Shell command '{word} ...' completed successfully\nOutput (stdout + stderr):\n{output}",),
}
FAILURES = {
    "5.0.0": (OUTPUT, "WARNING Shell command FAILED (exit code 2, see output above): {command}"),
    "5.1.2": ("WARNING Shell command FAILED (exit code 2): {command}", OUTPUT),
    "5.2.1": ("WARNING '{word} ...' shell command FAILED (exit code 2)", OUTPUT),
    "5.4.1": ("WARNING Shell command FAILED (exit code 2)\nOutput (stdout + stderr):\n{output}",),
}

every_release = pytest.mark.parametrize("release", STARTS)
every_command = pytest.mark.parametrize("command", ["make check", "[ -d a ] && make", "true\necho 'a' in b \nmake"])


def log(release, *messages, command="make check", output="", interactive="", thread=""):
    fields = {"command": command, "word": command.partition(" ")[0], "output": output}
    return records(
        f"This is EasyBuild {release} (framework: {release}, easyblocks: {release}) on host node7.",
        "building and installing a/1...",
        "Starting test step",
        *(message.format(interactive=interactive, thread=thread, **fields) for message in messages),
    )


@every_release
@every_command
@pytest.mark.parametrize("interactive", ["", "interactive "])
def test_a_running_command(release, command, interactive):
    (found,) = parse(log(release, *STARTS[release], command=command, interactive=interactive)).session.commands
    assert (found.text, found.directory, found.output_file, found.thread) == (command, "/b", "/t/out.txt", None)


@every_release
@every_command
def test_a_command_on_a_thread(release, command):
    text = log(release, *STARTS[release], command=command, thread=" (via thread with ID 77)")
    (found,) = parse(text).session.commands
    assert (found.text, found.directory, found.output_file, found.thread) == (command, "/b", "/t/out.txt", 77)


@every_release
@every_command
def test_the_output_counts_once(release, command):
    parser = parse(log(release, *STARTS[release], *SUCCESSES[release], command=command, output="test_a (m.T) ... ok"))
    assert (counts(parser.findings()), parser.findings().error, parser.session.commands) == ({"passed": 1}, None, [])


@every_release
@pytest.mark.parametrize(("ends", "error"), [(FAILURES, "a.c:1:2: error: no"), (SUCCESSES, None)])
def test_only_the_output_of_a_failed_command_gives_an_error(release, ends, error):
    parser = parse(log(release, *STARTS[release], *ends[release], output="a.c:1:2: error: no"))
    assert parser.findings().error == error


def test_stderr_in_a_record_of_its_own():
    stdout = "Output of 'make ...' shell command (stdout only):\ntest_a (m.T) ... ok"
    stderr = "Warnings and errors of 'make ...' shell command (stderr only):\ntest_b (m.T) ... ok"
    parser = parse(log("5.0.0", *QUOTED_START, stdout, stderr, SUCCESSES["5.0.0"][-1]))
    assert counts(parser.findings()) == {"passed": 2}


@pytest.mark.parametrize("place", ["", " (at easybuild/tools/build_log.py:166 in caller_info)"])
def test_an_error_is_shown_without_its_prefix(place):
    parser = parse(log("5.1.2", f"ERROR EasyBuild encountered an error{place}: No such patch"))
    assert parser.findings().error == "No such patch"
