"""The files in eb's temporary directory."""

import pytest

from ebwatch.follow.directory import output_start
from ebwatch.follow.location import named_pids


@pytest.mark.parametrize("empty_lines", [0, 1000])
@pytest.mark.parametrize("command", ["make check", "cd test\n\nmake check"])
def test_a_command_log_belongs_only_to_the_command_in_its_header(tmp_path, command, empty_lines):
    header = f"# output for command: {command}\n\n"
    log = tmp_path / "easybuild-run_cmd-abcdefgh.log"
    log.write_text(header + "ok\n\n" * empty_lines)
    assert output_start(str(log), command) == len(header)
    assert output_start(str(log), "make install") is None


def test_only_a_number_is_taken_for_the_pid_of_eb(tmp_path):
    for ending in ("123", "copy", "\N{SUPERSCRIPT TWO}"):
        (tmp_path / f"reprod_20260101100000_{ending}").mkdir()
    assert named_pids(str(tmp_path)) == [123]
