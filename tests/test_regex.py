"""Patterns that are compiled when they are first used."""

import copy
import pkgutil
import re

import pytest
import yaml

from ebwatch.base.regex import lazy_regex
from ebwatch.parsers.rules import load_rules, parse_rule


def test_a_pattern_is_compiled_when_it_is_used():
    broken = lazy_regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.match("")


def test_it_works_like_a_compiled_one_and_so_does_its_copy():
    pattern = lazy_regex(r"(?P<word>a+)", re.IGNORECASE)
    for one in (copy.deepcopy(pattern), pattern, copy.deepcopy(pattern)):
        assert (one.sub("-", "bAab"), one.match("bA", 1)["word"], one.groups) == ("b-b", "A", 1)


def test_the_built_in_rules_pass_the_checks_of_a_site_s_rules():
    entries = yaml.safe_load(pkgutil.get_data("ebwatch.parsers", "rules.yaml"))
    assert [parse_rule(entry).cause for entry in entries] == [rule.cause for rule in load_rules().all]
