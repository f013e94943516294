"""How far the build is, what its tests gave so far, and which run now."""

from __future__ import annotations

from ebwatch.model import Build, Current, Progress, Tests
from ebwatch.tui.labels import place, share
from ebwatch.tui.lines import Line, Span, clip, flow, joined, spread, width_of
from ebwatch.tui.widgets.panel import Panel
from ebwatch.units import duration, plural


class ProgressPanel(Panel[Build]):
    HEADING = "Progress"

    def caption(self, subject: Build, width: int, height: int) -> Line:
        """Once there are tests the bar moves to the rule, which leaves the rows to them."""
        return _bar(subject.progress, min(40, width // 3)) if subject.progress and _has_tests(subject) else []

    def body(self, subject: Build, width: int, height: int) -> list[Line]:
        if not _has_tests(subject):
            return [_bar(subject.progress, width // 2)] if subject.progress else []
        counts = flow(_counts(subject.tests), width)
        if subject.failed_suites:
            counts.append([Span("✗ failed suites ", "bad"), Span(", ".join(subject.failed_suites))])
        shown = subject.current[: max(1, height - bool(counts))]
        current = [_current(test, width) for test in shown]
        if hidden := len(subject.current) - len(shown):
            current[-1] = _current(shown[-1], width, f"+{hidden} more")
        return current + counts


def _has_tests(build: Build) -> bool:
    return bool(build.current or build.tests.total or build.tests.partial or build.failed_suites)


def _bar(progress: Progress, width: int) -> Line:
    words = Span(f"{share(progress)} {progress.unit}")
    if not progress.total:
        return [words]
    done = min(progress.done, progress.total)
    filled = width * done // progress.total
    bar = [Span("■" * filled, "accent"), Span("·" * (width - filled), "muted")]
    percent = Span(f" {100 * done // progress.total}%", "bold")
    return [*bar, percent] if progress.unit in ("%", "percent") else [*bar, percent, Span("  "), words]


def _counts(tests: Tests) -> list[Line]:
    if not tests.total and not tests.partial:
        return []
    others = (
        (tests.failed, f"{tests.failed:,} failed", "bad bold"),
        (tests.errors, plural(tests.errors, "error"), "bad bold"),
        (tests.crashed, f"{tests.crashed:,} crashed", "bad bold"),
        (tests.timed_out, f"{tests.timed_out:,} timed out", "bad bold"),
        (tests.flaky, f"{tests.flaky:,} flaky", "warning"),
        (tests.skipped, f"{tests.skipped:,} skipped", "muted"),
        (tests.xfailed, f"{tests.xfailed:,} xfailed", "muted"),
        (tests.xpassed, f"{tests.xpassed:,} xpassed", "muted"),
    )
    # First, so that no cut can leave the counts looking complete.
    partial = [Span("partial counts: ", "warning")] if tests.partial else []
    passed = [*partial, Span(f"✓ {tests.passed:,} passed", "good")]
    return [passed, *([Span(text, style)] for count, text, style in others if count)]


def _current(current: Current, width: int, remark: str = "") -> Line:
    age = "" if current.running_for is None else duration(current.running_for)
    facts = (Span(f"from {current.source}", "muted"), Span(age), Span(remark, "accent"))
    details = joined([fact] for fact in facts if fact.text)
    lead = [Span("▸ ", "accent"), Span("" if current.exact else "at or after ", "warning")]
    name = [Span(place(current), "bold")]
    room = width - width_of(lead) - width_of(details) - 2
    if width_of(name) > room and current.suite and current.test:
        suite = clip([Span(current.suite, "bold")], max(room // 2, room - len(current.test) - 3))
        name = [*suite, Span(f" › {current.test}", "bold")]
    return spread([*lead, *name], details, width)
