"""Tab in real shells, the examples in --help, and what a quick command imports."""

import os
import re
import select
import shlex
import subprocess
import time

import pytest

from ebwatch.cli import arguments, completion
from ebwatch.cli.arguments import COMMANDS, SHELLS, make_parser, parse_arguments
from ebwatch.themes import theme_names
from tests.rig.requirements import require_program

INTERACTIVE = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], 'eval "$(cat script)"'),
    "zsh": (["zsh", "-f", "-i"], 'bindkey -e; autoload compinit; compinit -u -D; eval "$(cat script)"'),
}


def complete(shell, directory, line):
    """The words of `line` after one Tab, without the leading `ebwatch`."""
    require_program(shell)
    (directory / "script").write_text(completion.script(shell))
    (directory / "my build.log").touch()
    env = {"PATH": os.environ["PATH"], "HOME": str(directory), "TERM": "dumb", "INPUTRC": os.devnull}
    if shell == "fish":
        argv = ["fish", "--no-config", "-c", "source script; complete -C $argv[1]", f"ebwatch {line}"]
        result = subprocess.run(argv, cwd=directory, env=env, capture_output=True, text=True, timeout=30)
        assert not result.stderr
        offers, words = [row.split("\t")[0] for row in result.stdout.splitlines()], shlex.split(line)
        offers = [offer for offer in offers if offer.startswith(words[-1])]  # fish adds loose matches
        return [*words[:-1], *offers] if len(offers) == 1 else line.split()
    argv, setup = INTERACTIVE[shell]
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(argv, cwd=directory, env=env, start_new_session=True, **streams)

    def read_until(pattern):
        seen, deadline = b"", time.monotonic() + 30
        while not re.search(pattern, seen):
            assert select.select([ours], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen += os.read(ours, 4096)

    try:
        stub = 'ebwatch() { printf "%s\\n" "$@" >words; echo ran$((1+1)); }'
        os.write(ours, f"{setup}; {stub}; PS1=ready$((1+1))\n".encode())
        read_until(b"ready2")
        os.write(ours, f"ebwatch {line}\t\n".encode())
        read_until(b"ran2")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
    return (directory / "words").read_text().splitlines()


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("stat", "status"),
        ("--headl", "--headless"),
        ("doctor --send-t", "doctor --send-test"),
        ("status --headl", "status --headl"),
        ("status doc", "status doc"),
        ("--theme lig", "--theme light"),
        ("demo --theme=lig", "demo --theme=light"),
        ("--theme my", "--theme 'my build.log'"),
        ("my", "'my build.log'"),
        ("report --json my", "report --json 'my build.log'"),
        ("status first.log my", "status first.log 'my build.log'"),
        ("status --config=my", "status '--config=my build.log'"),
        ("doctor --config my", "doctor --config 'my build.log'"),
        ("doctor my", "doctor my"),
        ("--stall-after my", "--stall-after my"),
        ("completion fi", "completion fish"),
        ("run --headl", "run --headless"),
        ("run -- mkfif", "run -- mkfifo"),
        ("run -- eb my", "run -- eb 'my build.log'"),
        ("run -- eb --headl", "run -- eb --headl"),
    ],
)
def test_tab(shell, typed, completed, tmp_path):
    assert complete(shell, tmp_path, typed) == shlex.split(completed)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_file_name_is_completed_after_its_space(shell, tmp_path):
    (tmp_path / "my other.log").touch()
    assert complete(shell, tmp_path, r"status my\ b") == ["status", "my build.log"]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_new_option_is_completed_by_itself(shell, tmp_path, monkeypatch):
    def with_more(command):
        parser = make_parser(command)
        parser.add_argument("--flavour", choices=["sweet", "sour"], help="it's [odd]: $(false) `x` \\ 5%%")
        return parser

    monkeypatch.setattr(completion, "make_parser", with_more)
    assert complete(shell, tmp_path, "status --flav")[1].rstrip("=") == "--flavour"
    assert complete(shell, tmp_path, "status --flavour sw") == ["status", "--flavour", "sweet"]


@pytest.mark.parametrize("shell", SHELLS)
def test_the_script_is_printed_despite_a_bad_setting(shell, ebwatch):
    result = ebwatch.run("completion", shell, env={"EBWATCH_STALL_AFTER": "soon"})
    assert (result.returncode, result.stderr, result.stdout) == (0, "", completion.script(shell) + "\n")
    assert " ".join(theme_names()) in result.stdout


@pytest.mark.parametrize("words", [[], ["tcsh"]])
def test_a_missing_or_unknown_shell_is_wrong_use(words, ebwatch):
    result = ebwatch.run("completion", *words)
    assert (result.returncode, result.stdout) == (2, "")
    assert "ebwatch completion --help" in result.stderr


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "agent"])  # nobody types that one
def test_help_shows_examples_of_its_own_command_that_parse(command):
    examples = make_parser(command).format_help().split("examples:\n")[1].split("\n\n")[0].splitlines()
    calls = [shlex.split(re.search(r"ebwatch([^|>)]*)", example)[1]) for example in examples]
    if command == "completion":
        assert calls == [["completion", shell] for shell in SHELLS]
    else:
        commands = {parse_arguments(call).command for call in calls}
        assert command in commands and (len(commands) == 1 or command == arguments.DEFAULT_COMMAND)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_status_imports_neither_textual_nor_rich(options, ebwatch, tmp_path):
    log = tmp_path / "test.log"
    log.write_text("test_one (__main__.TestIt) ... ok\n\nRan 1 test in 0.001s\n\nOK\n")
    result = ebwatch.run("status", log, *options, env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = set(re.findall(r"^import time:.*\| +(\S+)$", result.stderr, re.M))
    assert result.returncode == 0 and "ebwatch.cli.common" in modules
    assert not {module.split(".")[0] for module in modules} & {"textual", "rich"}
