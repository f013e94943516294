"""Whether a file holds any known format."""

import pytest

from ebwatch.parsers.findings import Findings, merge
from tests.rig.parsing import SAMPLE_LOGS, parse


@pytest.mark.parametrize(
    "text",
    [
        "",
        "---\neasyconfigs:\n  - zlib-1.3.eb:\n      options:\n        from-pr: 1\n",
        "name = 'zlib'\nversion = '1.3'\n",
        "Running a marathon takes hours.\n",
        '{"passed": 3}\n',
    ],
)
def test_other_text_is_not_recognised(text):
    assert not parse(text).findings().recognised


@pytest.mark.parametrize(
    "text",
    [
        "checking for gcc... gcc\n",
        "make: Entering directory '/b'\n",
        "a.c:1:2: error: 'x' undeclared\n",
        "test_a (m.T) ... ",
    ],
)
def test_one_known_line_is_enough(text):
    assert parse(f"some words\n{text}").findings().recognised


@pytest.mark.parametrize("path", sorted(SAMPLE_LOGS.glob("[!e]*.log")), ids=lambda path: path.name)
def test_the_logs_of_tools_are_recognised(path):
    assert parse(path.read_bytes()).findings().recognised


def test_any_part_makes_the_whole_recognised():
    assert merge([Findings(recognised=True), Findings()]).recognised
    assert not merge([Findings(), Findings()]).recognised
