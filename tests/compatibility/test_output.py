"""The commands print what the release printed. Fields and options may be added."""

import pytest

from tests.compatibility.answers import COMMANDS, agent_lines, help_entries, status_of_sample
from tests.compatibility.release import RECORDED, recorded, recorded_fields


@pytest.mark.parametrize("name", sorted(path.stem for path in (RECORDED / "status").iterdir()))
def test_status_of_a_sample_log(ebwatch, tmp_path, name):
    expected = recorded(f"status/{name}.json")
    assert recorded_fields(status_of_sample(ebwatch, tmp_path, f"{name}.log"), expected) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_help(ebwatch, command):
    entries = help_entries(ebwatch, command)
    assert [entry for entry in recorded("help.json")[command] if entry not in entries] == []


def test_the_lines_of_the_agent(ebwatch, tmp_path):
    expected = recorded("agent.json")
    assert recorded_fields(agent_lines(ebwatch, tmp_path), expected) == expected
