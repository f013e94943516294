import pytest

from ebwatch.base.sanitize import safe


@pytest.mark.parametrize("line", ["{'GITHUB_TOKEN': 'hunter2', 'CC': 'gcc'}", '{"password": "hunter2", "CC": "gcc"}'])
def test_a_secret_in_a_printed_mapping(line):
    assert safe(line) == line.replace("hunter2", "***")
