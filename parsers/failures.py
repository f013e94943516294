"""Give each failed test a cause, and group the failures that are one problem."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ebwatch.model import Failure, FailureGroup
from ebwatch.parsers.results import FailedTest
from ebwatch.parsers.rules import Rules
from ebwatch.text import safe

MAX_GROUPS = 50
_EXCEPTION = re.compile(r"[\w.]{0,100}(?:Error|Exception|Exit|Interrupt|Failed|Timeout\w*)(?::|$)")
_PYTEST_MARGIN = re.compile(r"E {3,}")
_VARYING = re.compile(r"0x[0-9a-f]+|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|/[\w./-]+")


@dataclass(frozen=True)
class Explained:
    failure: Failure
    signature: str
    excerpt: tuple[str, ...]
    advice: str | None


def explain(failed: FailedTest, rules: Rules) -> Explained:
    excerpt = (*failed.printed.lines(), *failed.traceback.lines())
    # Indented lines quote source code, whose words say nothing of what happened.
    said = [
        line[margin.end() :] if (margin := _PYTEST_MARGIN.match(line)) else line
        for line in excerpt
        if not line.startswith(("  ", "\t", ">")) or "what():" in line
    ]
    raised = next((line for line in reversed(said) if _EXCEPTION.match(line)), None)
    found = rules.explain_test(said)
    cause, message, advice = (found[0].cause, found[1], found[0].advice) if found else ("error", "", None)
    generic = found is None or cause in ("assertion", "crash", "timeout")
    if generic and failed.outcome == "crashed":
        cause, message, advice = "crash", f"killed by {failed.signal or 'a crash or an abrupt exit'}", None
    elif generic and failed.outcome == "timed_out":
        cause, message, advice = "timeout", "stopped at the test runner's time limit", None
    elif found is None or cause == "assertion":
        message = raised or message or (said[-1] if said else "failed, and the log does not say why")
        cause = "assertion" if found or (raised is None and failed.outcome == "failed") else "error"
    test, message = failed.test, safe(message.strip(), 400)
    failure = Failure(_safe(test.suite), _safe(test.name), cause, message, _safe(test.id), _safe(failed.signal))
    return Explained(failure, f"{cause} {_VARYING.sub('#', message)[:120]}", excerpt, advice)


def group(explained: Sequence[Explained]) -> tuple[FailureGroup, ...]:
    """The largest groups first."""
    members: dict[str, list[Explained]] = {}
    for one in explained:
        members.setdefault(one.signature, []).append(one)
    return tuple(
        FailureGroup(
            count=len(same),
            suites=tuple(dict.fromkeys(one.failure.suite for one in same if one.failure.suite)),
            example=same[0].failure,
            excerpt=tuple(safe(line, 300) for line in same[0].excerpt),
            advice=(same[0].advice,) if same[0].advice else (),
        )
        for same in sorted(members.values(), key=len, reverse=True)[:MAX_GROUPS]
    )


def _safe(text: str | None) -> str | None:
    return None if text is None else safe(text, 300)
