import re

import pytest

from benchmarks.patterns import collect, slow_input, slow_patterns


@pytest.mark.parametrize(
    ("pattern", "anchored"), [(r"(\d+) ([a-z]+)", False), (r"\[ *[\d ]+\]", True), ("(a+)+$", True)]
)
def test_a_slow_pattern_is_recognised(pattern, anchored):
    assert slow_input(re.compile(pattern), anchored)


def test_patterns_are_collected_from_constants_calls_and_rules():
    places = [place for place, _, _ in collect()]
    for start in (
        "ebwatch.parsers.lines._PREFIX",
        "ebwatch.parsers.easybuild_plan:",
        "rules.yaml ",
        "ebwatch.parsers.formats.make.Make.",
    ):
        assert any(place.startswith(start) for place in places)


def test_no_pattern_of_ebwatch_is_slower_than_linear():
    assert slow_patterns() == []
