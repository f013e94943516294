"""Parallel extensions of EasyBuild 5, whose threads log in any order."""

import shlex

import pytest

from ebwatch.follow.command_tracker import CommandTracker
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.rules import load_rules
from tests.rig.parsing import parse

COMMANDS = {"a": "R CMD INSTALL 'a.tar.gz'", "b": "R CMD INSTALL 'b.tar.gz'"}
RECORD = "== 2026-01-01 10:00:00,000 run.py:1 INFO "


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_the_end_of_one_extension_is_not_taken_for_anothers(tmp_path, order):
    log = ""
    for name in order:
        (tmp_path / name).mkdir()
        (tmp_path / name / "cmd.sh").write_text(f"echo {shlex.quote(COMMANDS[name])}\n")
        log += f"{RECORD}run_shell_cmd: Script to start debug shell for shell command 'R ...'\n"
        log += f"\toutput will be logged to {tmp_path / name}/out.txt\n"
    for thread, command in enumerate(COMMANDS.values(), 1):
        log += f"{RECORD}Running shell command in /build:\n\t{command} (via thread with ID {thread})\n"
    (tmp_path / "a" / "out.txt").touch()
    session = parse(f"{RECORD}This is EasyBuild 5.4.1 (framework: 5.4.1) on host n1.\n{log}", finish=False).session
    streams = CommandTracker(BuildLocation("eb", str(tmp_path)), load_rules())
    streams.read_new(session, FileTail(str(tmp_path / "log")), deadline=0, eb_alive=True, use_memory=False)
    assert [(one.command.text, one.output_file) for one in streams.open] == [
        (COMMANDS["b"], str(tmp_path / "b" / "out.txt"))
    ]
