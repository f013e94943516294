"""Try every regular expression of ebwatch on long repeated input, and list those that are slower than linear.

    python -m benchmarks.patterns

A pattern is tried in the ways that the source uses it: one that is only matched at a line's start is not searched for.
"""

from __future__ import annotations

import ast
import importlib
import pkgutil
import re
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ebwatch
from ebwatch.base.regex import LazyRegex
from ebwatch.parsers.rules import load_rules

_parser: Any = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_PATTERNS = (re.Pattern, LazyRegex)
_ANCHORED = {"match", "fullmatch"}
_METHODS = {*_ANCHORED, "search", "sub", "split", "findall", "finditer"}
_CANDIDATES = "a1 ._-/:A\t=x#"
_SCREEN, _SHORT, _LONG = 2000, 8000, 32000  # the last two lie above every counted repeat
_SUSPICIOUS = 0.0004  # seconds at the first length
_HARMLESS = 0.01  # seconds at the last length; so short a time is too noisy for a ratio
_GIVE_UP = 0.2  # seconds at the first two lengths
_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}


def collect() -> Iterator[tuple[str, re.Pattern[Any], bool]]:
    """Each pattern's place, the compiled pattern, and whether it is only ever matched at one position."""
    for place, pattern, anchored in _declared():
        yield place, pattern.compile() if isinstance(pattern, LazyRegex) else pattern, anchored


def _declared() -> Iterator[tuple[str, Any, bool]]:
    names = [one.name for one in pkgutil.walk_packages(ebwatch.__path__, "ebwatch.") if "__main__" not in one.name]
    modules = {name: importlib.import_module(name) for name in names}
    trees = {name: ast.parse(Path(module.__file__ or "").read_text()) for name, module in modules.items()}
    uses: dict[str, set[str]] = {}
    for name, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr in _METHODS:
                variable = ast.unparse(node.value).rpartition(".")[2]
                uses.setdefault(f"{name}.{variable}" if variable[0] == "_" else variable, set()).add(node.attr)
    for name, module in modules.items():
        for variable, value in vars(module).items():
            used = uses.get(f"{name}.{variable}") or uses.get(variable) or {"search"}
            if not variable.startswith("__"):
                yield from ((f"{name}.{variable}", one, used <= _ANCHORED) for one in _within(value, _PATTERNS))
            if isinstance(value, type) and value.__module__ == name:  # such as a format's `epilogue`
                for member, one in vars(value).items():
                    if isinstance(one, _PATTERNS):
                        yield f"{name}.{variable}.{member}", one, uses.get(member, {"search"}) <= _ANCHORED
        yield from _inline(name, trees[name], vars(module))
    yield from ((f"rules.yaml {rule.cause}", rule.pattern, False) for rule in load_rules().all if rule.pattern)


def _within(value: Any, kind: Any) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _within(item, kind)


def _inline(name: str, tree: ast.AST, scope: dict[str, Any]) -> Iterator[tuple[str, re.Pattern[Any], bool]]:
    for node in ast.walk(tree):
        method = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Call) and method.startswith("re.") and method[3:] in _METHODS:
            first = node.args[0]
            # A pattern that is no literal comes from one of the module's tables.
            tables = [value for key, value in scope.items() if key.isupper()]
            for text in [first.value] if isinstance(first, ast.Constant) else _within(tables, str):
                try:
                    yield f"{name}:{node.lineno}", re.compile(text), method[3:] in _ANCHORED
                except re.error:
                    continue


def _members(operation: str, value: Any) -> list[str]:
    if operation == "LITERAL":
        return [chr(value)]
    if operation != "IN":
        return [one for one in "a 1" if operation == "ANY" or ord(one) != value]
    negated, inside = False, set()
    for kind, item in value:
        if str(kind) == "NEGATE":
            negated = True
        elif str(kind) == "CATEGORY":
            inside.update(re.findall(_CLASSES[str(item).removeprefix("CATEGORY_")], _CANDIDATES))
        else:
            inside.update(map(chr, range(item[0], item[1] + 1) if str(kind) == "RANGE" else [item]))
    return [one for one in _CANDIDATES if (one in inside) != negated][:4] or sorted(inside)[:1]


def _walk(items: Any, before: str, inputs: set[tuple[str, str]]) -> str:
    """A text that matches. Each repeat adds what leads up to it, and what to repeat there."""
    text = ""
    for kind, value in items:
        operation, here = str(kind), before + text
        if operation in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
            text += _members(operation, value)[0]
        elif operation == "SUBPATTERN":
            text += _walk(value[3], here, inputs)
        elif operation == "BRANCH":
            texts = [_walk(branch, here, inputs) for branch in value[1]]
            text += texts[0]
        elif operation in ("ASSERT", "ASSERT_NOT"):
            _walk(value[1], here, inputs)
        elif operation.endswith("_REPEAT"):
            least, most, body = value
            unit = _walk(body, here, inputs)
            is_class = len(body) == 1 and str(body[0][0]) in ("NOT_LITERAL", "ANY", "IN")
            for one in (_members(str(body[0][0]), body[0][1]) if is_class else [unit]) if most > 1 else ():
                inputs.update({(here, one), ("", here + one), (here, here[-2:] + one)})
            text += unit * least
    return text


def inputs_of(pattern: re.Pattern[Any]) -> list[tuple[str, str]]:
    inputs: set[tuple[str, str]] = set()
    whole = _walk(_parser.parse(pattern.pattern, pattern.flags), "", inputs)
    for here in {here for here, _ in inputs}:  # what follows a repeat may be swallowed by it again and again
        if whole.startswith(here):
            inputs.update((here, whole[len(here) : len(here) + length]) for length in (2, 3, 5, len(whole)))
    return sorted(repeated for repeated in inputs if repeated[1])


def _give_up(*_: object) -> None:
    raise TimeoutError


def _seconds(
    pattern: re.Pattern[Any], anchored: bool, repeated: tuple[str, str], length: int, limit: float = _GIVE_UP
) -> float:
    text = f"{repeated[0]}{repeated[1] * (length // len(repeated[1]))}\x01\n\x01"
    subject = text if isinstance(pattern.pattern, str) else text.encode("latin-1")
    began = time.thread_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, limit)
    try:
        (pattern.match if anchored else pattern.findall)(subject)
    except TimeoutError:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - began


def slow_input(pattern: re.Pattern[Any], anchored: bool) -> tuple[str, str] | None:
    """A start and a repeated text of which four times as much takes over ten times as long."""
    earlier_handler = signal.signal(signal.SIGVTALRM, _give_up)
    try:
        timed = sorted(((_seconds(pattern, anchored, one, _SCREEN), one) for one in inputs_of(pattern)), reverse=True)
        suspects = (one for seconds, one in timed[:6] if seconds > _SUSPICIOUS)
        return next((one for one in suspects if _grows_too_fast(pattern, anchored, one)), None)
    finally:
        signal.signal(signal.SIGVTALRM, earlier_handler)


def _grows_too_fast(pattern: re.Pattern[Any], anchored: bool, repeated: tuple[str, str]) -> bool:
    """Load can only add time, so the best of several tries counts, and a long text that is quick clears the pattern."""
    short = float("inf")
    for _ in range(3):
        short = min(short, _seconds(pattern, anchored, repeated, _SHORT))
        limit = max(10 * short, _HARMLESS)
        if short < _GIVE_UP and _seconds(pattern, anchored, repeated, _LONG, limit) < limit:
            return False
    return True


def slow_patterns() -> list[str]:
    """A description of each."""
    places = {(pattern, anchored): place for place, pattern, anchored in collect()}
    return [
        f"{place}: {pattern.pattern[:200]!r}\n    on {slow[0]!r} + {slow[1]!r} * n"
        for (pattern, anchored), place in places.items()
        if (slow := slow_input(pattern, anchored))
    ]


def main() -> int:
    slow = slow_patterns()
    print(*slow, f"{len(slow)} patterns are slower than linear", sep="\n")
    return 1 if slow else 0


if __name__ == "__main__":
    sys.exit(main())
