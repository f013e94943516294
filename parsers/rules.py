"""Rules that tell, from its lines, why a test or a command failed. The built-in ones are in `rules.yaml`."""

from __future__ import annotations

import functools
import pkgutil
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

MAX_MATCHED = 1000  # characters of a line that the rules look at, which bounds the time of any pattern
_REQUIRED = ("cause", "contains")
_KEYS = (*_REQUIRED, "pattern", "applies_to", "advice", "example")


@dataclass(frozen=True)
class Rule:
    cause: str
    contains: tuple[str, ...]  # a line must hold one of these literally
    pattern: re.Pattern[str] | None  # and then match this
    applies_to: str  # tests, commands or both
    advice: str | None
    example: str | None

    def matches(self, line: str) -> bool:
        return any(text in line for text in self.contains) and (not self.pattern or bool(self.pattern.search(line)))


class Rules:
    """Earlier rules win: a true cause stands before its symptoms."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.all = tuple(rules)
        self.for_tests = tuple(rule for rule in rules if rule.applies_to != "commands")
        self.for_commands = tuple(rule for rule in rules if rule.applies_to != "tests")
        self._command_hints = _hints(self.for_commands)
        self._test_hints = _hints(self.for_tests)

    def __deepcopy__(self, memo: dict[int, Any]) -> Rules:
        return self

    def command_rank(self, line: str, better_than: int) -> int | None:
        """The place of the first rule for commands that matches, if it is before `better_than`."""
        line = line[:MAX_MATCHED]
        for hint in self._command_hints:
            if hint in line:
                return next((at for at, rule in enumerate(self.for_commands[:better_than]) if rule.matches(line)), None)
        return None

    def explain_test(self, lines: Iterable[str]) -> tuple[Rule, str] | None:
        candidates = [line for line in lines if any(hint in line for hint in self._test_hints)]
        return next(((rule, line) for rule in self.for_tests for line in candidates if rule.matches(line)), None)


def _hints(rules: Sequence[Rule]) -> tuple[str, ...]:
    """The fewest literals of which a matching line must hold one."""
    texts = {text for rule in rules for text in rule.contains}
    return tuple(text for text in texts if not any(other != text and other in text for other in texts))


def parse_rule(entry: Any) -> Rule:
    """Raises ValueError with what is wrong."""
    if not isinstance(entry, dict) or any(key not in entry for key in _REQUIRED):
        raise ValueError("a rule needs `cause` and `contains`")
    if unknown := [key for key in entry if key not in _KEYS]:
        raise ValueError(f"unknown key {unknown[0]!r} in a rule; the keys are {', '.join(_KEYS)}")
    contains = entry["contains"] if isinstance(entry["contains"], list) else [entry["contains"]]
    texts = [*contains, *(value for key, value in entry.items() if key != "contains")]
    if not contains or not all(isinstance(text, str) and text for text in texts):
        raise ValueError(f"the values of rule {entry['cause']!r} must be text; put them in quotes")
    applies_to = entry.get("applies_to", "both")
    if applies_to not in ("tests", "commands", "both"):
        raise ValueError(f"`applies_to` of rule {entry['cause']!r} must be tests, commands or both")
    try:
        pattern = re.compile(entry["pattern"]) if "pattern" in entry else None
    except re.error as error:
        raise ValueError(f"`pattern` of rule {entry['cause']!r} is no regular expression: {error}") from error
    rule = Rule(entry["cause"], tuple(contains), pattern, applies_to, entry.get("advice"), entry.get("example"))
    if rule.example is not None and not rule.matches(rule.example):
        raise ValueError(f"rule {rule.cause!r} does not match its own example; correct one of them")
    return rule


@functools.cache
def load_rules(site_rules: tuple[Rule, ...] = ()) -> Rules:
    text = pkgutil.get_data("ebwatch.parsers", "rules.yaml") or b""
    built_in = yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return Rules([*site_rules, *map(parse_rule, built_in)])
