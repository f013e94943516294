import re

import pytest

from benchmarks.patterns import collect, offence


@pytest.mark.parametrize(
    ("pattern", "anchored"), [(r"(\d+) ([a-z]+)", False), (r"\[ *[\d ]+\]", True), ("(a+)+$", True)]
)
def test_a_slow_pattern_is_recognised(pattern, anchored):
    assert offence(re.compile(pattern), anchored)


def test_patterns_are_collected_from_constants_calls_and_rules():
    places = [place for place, _, _ in collect()]
    for start in ("ebwatch.base.sanitize._SECRETS", "ebwatch.render.report:", "rules.yaml "):
        assert any(place.startswith(start) for place in places)
