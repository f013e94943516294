import pytest

from ebwatch.outlook.rerun import find_reruns
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.session import Session


@pytest.mark.parametrize(
    ("command", "reruns"),
    [
        ("/usr/bin/pytest tests", ["python -m pytest -v a.py"]),
        ("cd /build/pytest/8.0 && python -m unittest", ["python -m unittest -v a"]),
        ("cd /build/pytest-xdist-3.5 && make check", []),
    ],
)
def test_a_directory_does_not_name_the_runner(command, reruns):
    assert [one.command for one in find_reruns(["a"], command, Findings(), Session()).values()] == reruns
