"""A comparison as plain text."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.base.sanitize import shorten
from ebwatch.base.units import duration
from ebwatch.compare.result import ComparedTest, Comparison, SideSummary
from ebwatch.outlook.names import Name
from ebwatch.render import phrases

_MESSAGE_WIDTH = 110


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    yield from _side_lines("A", comparison.a)
    yield from _side_lines("B", comparison.b)
    sections = (
        ("Newly failing", "newly failing", comparison.newly_failing),
        ("Still failing", "still failing", comparison.still_failing),
        ("Fixed", "fixed", comparison.fixed),
        ("Flaky", "flaky", comparison.flaky),
        ("Failed in A, and not seen to run in B", "not run", comparison.not_run),
    )
    for title, _, tests in sections:
        if tests:
            yield f"\n{title} ({len(tests):,})"
        for test in tests:
            yield from _test_lines(test)
    if comparison.slower:
        yield f"\nMuch slower ({len(comparison.slower):,})"
        yield from (f"  {one.suite}  {duration(one.a)} -> {duration(one.b)}" for one in comparison.slower)
    totals = [f"{len(tests):,} {words}" for _, words, tests in sections]
    yield f"\n{', '.join(totals)}, {len(comparison.slower):,} much slower."
    yield from comparison.notes


def _side_lines(label: str, side: SideSummary) -> Iterator[str]:
    yield f"{label}  {side.target}"
    what = ", ".join(filter(None, (side.easyconfig, side.state)))
    yield f"   {what}: {phrases.counts(side.tests) or 'no test is counted'}"
    for number, note in enumerate(side.notes):
        yield f"   {label} is partial. {note}" if side.partial and not number else f"   {note}"


def _test_lines(test: ComparedTest) -> Iterator[str]:
    remarks = []
    if test.b == "flaky":
        remarks.append({"failed": "failed in A", "flaky": "in both"}.get(test.a, "only in B"))
    elif test.a == "flaky":
        remarks.append("flaky in A" if test.b == "failed" else "only in A")
    if test.remark and (test.a == "failed" or (test.b == "failed" and test.evidence is None)):
        remarks.append(test.remark)
    name = Name(test.suite or "", test.id or "")
    yield f"  {name}" + (f"  ({'; '.join(remarks)})" if remarks else "")
    if test.b == "failed" and test.a != "failed" and test.message:
        yield f"      {test.cause}: {shorten(test.message, _MESSAGE_WIDTH)}"
