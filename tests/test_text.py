import re
from pathlib import Path

import pytest

from ebwatch.base.sanitize import safe
from ebwatch.base.secret_patterns import mask_patterns
from tests.secrets.texts import LINES, MARK, ORDINARY


@pytest.mark.parametrize("line", ["{'GITHUB_TOKEN': 'hunter2', 'CC': 'gcc'}", '{"password": "hunter2", "CC": "gcc"}'])
def test_a_secret_in_a_printed_mapping(line):
    assert safe(line) == line.replace("hunter2", "***")


@pytest.mark.parametrize("line", LINES)
def test_each_kind_of_secret_is_masked(line):
    masked = safe(line)
    assert "***" in masked and not re.search(MARK, masked, re.IGNORECASE)
    assert safe(masked) == masked


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_text_stays_readable(line):
    assert safe(line) == line


def test_nothing_in_the_sample_logs_is_masked():
    logs = (Path(__file__).parents[1] / "sample_logs").glob("*.log")
    lines = {line for log in logs for line in log.read_text(errors="replace").splitlines()}
    assert len(lines) > 1000
    assert [line for line in lines if mask_patterns(line) != line] == []
