"""Rules that tell, from its lines, why a test or a command failed. The built-in ones are in `rules.yaml`."""

from __future__ import annotations

import functools
import pkgutil
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from ebwatch.base.regex import lazy_regex

MAX_MATCHED = 1000  # characters of a line that the rules look at, which bounds the time of any pattern
HARMLESS = "harmless"  # the cause of a rule that keeps later rules off a line
SURVIVED = "survived"  # of one whose line says that the build goes on after the errors above it
WRAPPER = "command-failed"  # of one whose line only says that something else has failed
MAX_NEIGHBOURS = 30
_FLAGS = ("-Werror", "-Wno-error")
_REQUIRED = ("cause", "contains")
_KEYS = (*_REQUIRED, "pattern", "applies_to", "advice", "example", "fatal", "before", "after", "until", "only")
_NOT_TEXT = ("contains", "fatal", "before", "after")
_Compile = Callable[[str], re.Pattern[str]]


@dataclass(frozen=True)
class Rule:
    """A kind of line that names a cause of failure."""

    cause: str
    contains: tuple[str, ...]  # a line must hold one of these literally
    pattern: re.Pattern[str] | None  # and then match this
    applies_to: str  # tests, commands or both
    advice: str | None
    example: str | None
    fatal: bool = False  # a program that prints this has ended
    before: int = 0  # how many lines above the match belong to the cause
    after: int = 0
    until: re.Pattern[str] | None = None  # the first line below that no longer does
    only: re.Pattern[str] | None = None  # which of the lines above and below are taken

    def matches(self, line: str) -> bool:
        return any(text in line for text in self.contains) and (not self.pattern or bool(self.pattern.search(line)))


class Match(NamedTuple):
    """A line, and the rule that it matches."""

    rank: int  # lower is better
    rule: Rule
    line: str


class _Ranking:
    """Finds the best rule for a line, after a quick search for words that any rule needs."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._hints = _hints([rule for rule in rules if rule.cause != HARMLESS])
        # These flags would send every compiler command of a verbose build through all the patterns.
        wanted = any("-W" in text or "Werror" in text for rule in rules for text in rule.contains)
        self._flags = () if wanted else _FLAGS
        self._ranked: list[tuple[int, Rule]] = []
        for at, rule in enumerate(rules):
            alike = at > 0 and rules[at - 1].cause == rule.cause
            self._ranked.append((self._ranked[-1][0] if alike else at, rule))

    def match(self, line: str) -> Match | None:
        line = line[:MAX_MATCHED]
        for hint in self._hints:
            if hint in line and not (hint == "rror" and line.count(hint) == sum(map(line.count, self._flags))):
                return self._first(line.strip())  # pip indents what its builds print
        return None

    def _first(self, line: str) -> Match | None:
        for rank, rule in self._ranked:
            for text in rule.contains:  # `Rule.matches`, without its generator, for speed
                if text in line:
                    if rule.pattern is None or rule.pattern.search(line):
                        return None if rule.cause == HARMLESS else Match(rank, rule, line)
                    break
        return None


class Rules:
    """Earlier rules win: a true cause stands before its symptoms."""

    def __init__(self, rules: Sequence[Rule], site_rules: Sequence[Rule] = ()) -> None:
        self.all, self.of_site = tuple(rules), tuple(site_rules)
        self.for_tests = tuple(rule for rule in rules if rule.applies_to != "commands")
        self.for_commands = tuple(rule for rule in rules if rule.applies_to != "tests")
        self.match_command = _Ranking(self.for_commands).match
        self.match_test = _Ranking(self.for_tests).match

    def __deepcopy__(self, memo: dict[int, Any]) -> Rules:
        return self

    def may_match(self, line: str) -> bool:
        """Whether a command's line is one that `CommandError.skip` must not be given."""
        return self.match_command(line) is not None

    def explain_test(self, lines: Iterable[str]) -> Match | None:
        return min(filter(None, map(self.match_test, lines)), key=lambda found: found.rank, default=None)

    def advice(self, cause: str) -> str | None:
        """For a test whose cause is known without a line. The last rule of a cause is its most general."""
        return next((rule.advice for rule in reversed(self.for_tests) if rule.cause == cause), None)


def _hints(rules: Sequence[Rule]) -> tuple[str, ...]:
    """The fewest literals of which a matching line must hold one."""
    texts = {text for rule in rules for text in rule.contains}
    return tuple(text for text in texts if not any(other != text and other in text for other in texts))


def parse_rule(entry: Any) -> Rule:
    """Raises ValueError with what is wrong."""
    rule = _make_rule(entry, re.compile)
    if rule.example is not None and not rule.matches(rule.example.strip()):
        raise ValueError(f"rule {rule.cause!r} does not match its own example; correct one of them")
    return rule


def _make_rule(entry: Any, compile_: _Compile) -> Rule:
    if not isinstance(entry, dict) or any(key not in entry for key in _REQUIRED):
        raise ValueError("a rule needs `cause` and `contains`")
    if unknown := [key for key in entry if key not in _KEYS]:
        raise ValueError(f"unknown key {unknown[0]!r} in a rule; the keys are {', '.join(_KEYS)}")
    contains = entry["contains"] if isinstance(entry["contains"], list) else [entry["contains"]]
    texts = [*contains, *(value for key, value in entry.items() if key not in _NOT_TEXT)]
    if not contains or not all(isinstance(text, str) and text for text in texts):
        raise ValueError(f"the values of rule {entry['cause']!r} must be text; put them in quotes")
    fatal = entry.get("fatal", False)
    if not isinstance(fatal, bool):
        raise ValueError(f"`fatal` of rule {entry['cause']!r} must be true or false")
    applies_to = entry.get("applies_to", "both")
    if applies_to not in ("tests", "commands", "both"):
        raise ValueError(f"`applies_to` of rule {entry['cause']!r} must be tests, commands or both")
    return Rule(
        entry["cause"],
        tuple(contains),
        _pattern(entry, "pattern", compile_),
        applies_to,
        entry.get("advice"),
        entry.get("example"),
        fatal,
        _line_count(entry, "before"),
        _line_count(entry, "after"),
        _pattern(entry, "until", compile_),
        _pattern(entry, "only", compile_),
    )


def _pattern(entry: dict[str, Any], key: str, compile_: _Compile) -> re.Pattern[str] | None:
    try:
        return compile_(entry[key]) if key in entry else None
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"`{key}` of rule {entry['cause']!r} is no regular expression: {error}") from error


def _line_count(entry: dict[str, Any], key: str) -> int:
    count = entry.get(key, 0)
    if type(count) is not int or not 0 <= count <= MAX_NEIGHBOURS:
        raise ValueError(f"`{key}` of rule {entry['cause']!r} must be a number of lines from 0 to {MAX_NEIGHBOURS}")
    return count


@functools.cache
def load_rules(site_rules: tuple[Rule, ...] = ()) -> Rules:
    text = pkgutil.get_data("ebwatch.parsers", "rules.yaml") or b""
    built_in = yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    # The tests check the built-in rules, so that each start need not compile them all.
    return Rules([*site_rules, *(_make_rule(entry, lazy_regex) for entry in built_in)], site_rules)
