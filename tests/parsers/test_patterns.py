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


@pytest.mark.exhaustive  # the oldest Python has no such repeats, and in CI a skip is a failure
def test_no_possessive_repeat_holds_a_capture():
    """Some Python versions raise SystemError for that, and CI runs none of them."""
    parser = pytest.importorskip("re._parser", reason="possessive repeats are new in Python 3.11")

    def operations(node, above=()):
        """The name of each operation in a parsed pattern, with its value and the names of those that it is inside."""
        if isinstance(node, parser.SubPattern):
            for operation, value in node:
                yield str(operation), value, above
                yield from operations(value, (*above, str(operation)))
        elif isinstance(node, (tuple, list)):
            for item in node:
                yield from operations(item, above)

    def has_such_a_capture(text, flags=0):
        found = operations(parser.parse(text, flags))
        return any(name == "SUBPATTERN" and value[0] and "POSSESSIVE_REPEAT" in above for name, value, above in found)

    assert has_such_a_capture("(?:(x)|y)*+")
    assert not has_such_a_capture("((?:x|y)*+)")
    assert [place for place, one, _ in collect() if has_such_a_capture(one.pattern, one.flags)] == []
