import pytest

from ebwatch.model import Progress
from ebwatch.outlook.rerun import find_reruns
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.session import Command, Installation, Session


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


@pytest.mark.parametrize(
    ("command", "unit", "rerun"),
    [
        ("ctest -j4 && pytest", "tests", "cd /build && ctest --output-on-failure -R '^a\\.b$'"),
        ("meson test -v", "tests", "cd /build && meson test --verbose a.b"),
        ("bazel test //...", "tests", "cd /build && bazel test --test_output=streamed a.b"),
        ("sh tests.sh pytest", "suites", "cd /src/test && python run_test.py --verbose --include a.b"),
    ],
)
def test_each_format_gives_its_own_command(command, unit, rerun):
    session = Session(package=Installation(start_directory="/src"), last_command=Command(command, directory="/build"))
    reruns = find_reruns(["a.b", "--help"], None, Findings(progress=Progress(1, 2, unit)), session)
    assert [one.command for one in reruns.values()] == [rerun]
