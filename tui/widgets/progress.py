"""How far the build is, what its tests gave so far, and which run now."""

from __future__ import annotations

from itertools import islice

from ebwatch.base.units import duration, plural
from ebwatch.model import Allowance, Build, Current, Progress, Suite, Tests
from ebwatch.render import phrases
from ebwatch.tui.charts import bar
from ebwatch.tui.labels import counted, current_name
from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS
from ebwatch.tui.toolkit.lines import Line, Span, clip, flow, joined, spread, width_of
from ebwatch.tui.toolkit.panel import Panel


class ProgressPanel(Panel[Build]):
    """Bars, running tests and counts, as the rows allow."""

    HEADING = "Progress"
    READS = (
        "current",
        "progress",
        "extensions",
        "tests",
        "failed_suites",
        "allowance",
        "estimate",
        "loading",
        "suites",
    )

    def caption(self, data: Build, width: int, height: int) -> Line:
        """With no row to spare for the bar, it moves to the rule."""
        progress = data.progress or data.extensions
        crowded = height <= _count_present(data.current, data.tests.total)
        left = [Span(phrases.time_left(data.estimate), "bold")] if data.estimate else []
        return joined([_bar(progress, width // 6) if progress and crowded else [], left])

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        bar_width = max(8, width - 36)
        loading = [] if data.loading is None else [_loading_bar(data.loading, bar_width)]
        bars = [_bar(progress, bar_width) for progress in (data.progress, data.extensions) if progress]
        counts = flow(_counts(data.tests, _allowance(data.allowance)), width)
        # Rows go first to one test, then to the counts, a bar, and the other tests.
        tests = min(len(data.current), max(1, height - len(loading) - _count_present(counts, bars)))
        spare = height - len(loading) - tests - _count_present(counts)
        current = [_current(test, width) for test in data.current[:tests]]
        if hidden := len(data.current) - tests:
            current[-1] = _current(data.current[tests - 1], width, f"+{hidden} more")
        if current and height <= 1:
            loading = []
        rows = (loading + bars[: max(0, spare)] + current + counts + _extras(data, width, height))[:height]
        if rows or height == UNLIMITED_ROWS:
            return rows
        return [[Span("No tests or targets seen in this step.", "muted")]]


def has_progress(build: Build) -> bool:
    tests = build.current or build.tests.total or build.tests.partial or build.failed_suites or build.allowance
    return bool(tests or build.progress or build.extensions or build.estimate or build.loading is not None)


def _count_present(*parts: object) -> int:
    """Each part that is not empty needs at least one row."""
    return len([part for part in parts if part])


def _extras(build: Build, width: int, height: int) -> list[Line]:
    """The rows that are shown only if there is room."""
    extras = []
    if build.failed_suites:
        extras.append([Span("✗ failed suites ", "bad"), Span(", ".join(build.failed_suites))])
    if estimate := build.estimate:
        words_left = f"{duration(estimate.seconds_left_in_step)} left in this step, by {estimate.basis}"
        extras.append([Span(words_left, "muted")])
    if height < UNLIMITED_ROWS:  # finished suites only fill spare rows, and never make the panel taller
        finished = (suite for suite in reversed(build.suites) if suite.state != "running")
        extras += [_finished(suite, width) for suite in islice(finished, max(0, height - 3))]
    return extras


def _loading_bar(share: float, width: int) -> Line:
    words = Span(f" {int(share * 100)}%", "bold"), Span("  reading the logs", "warning")
    return [*bar(share, width, "warning"), *words]


def _bar(progress: Progress, width: int) -> Line:
    words = Span(counted(progress))
    if not progress.total:
        return [words]
    done = min(progress.done, progress.total)
    line = [*bar(done / progress.total, width), Span(f" {100 * done // progress.total}%", "bold")]
    return line if progress.unit in ("%", "percent") else [*line, Span("  "), words]


def _finished(suite: Suite, width: int) -> Line:
    mark = Span("✗ ", "bad") if suite.state == "failed" else Span("✓ ", "good")
    timing = [Span(phrases.timing(suite), "muted")] if suite.seconds else []
    return spread([mark, Span(suite.name, "muted")], timing, width)


def _allowance(allowance: Allowance | None) -> Line:
    if allowance is None:
        return []
    if allowance.used > allowance.allowed:
        return [Span(f"▲ {phrases.allowance(allowance)}", "bad bold")]
    return [Span(phrases.allowance(allowance), "warning" if allowance.used else "muted")]


def _counts(tests: Tests, allowance: Line) -> list[Line]:
    if not tests.total and not tests.partial:
        return [allowance]
    bad = (
        (tests.failed, f"{tests.failed:,} failed", "bad bold"),
        (tests.errors, plural(tests.errors, "error"), "bad bold"),
        (tests.crashed, f"{tests.crashed:,} crashed", "bad bold"),
        (tests.timed_out, f"{tests.timed_out:,} timed out", "bad bold"),
    )
    lesser = (
        (tests.flaky, f"{tests.flaky:,} flaky", "warning"),
        (tests.skipped, f"{tests.skipped:,} skipped", "muted"),
        (tests.xfailed, f"{tests.xfailed:,} xfailed", "muted"),
        (tests.xpassed, f"{tests.xpassed:,} xpassed", "muted"),
    )
    # First, so that no cut can leave the counts looking complete.
    partial = [Span("partial counts: ", "warning")] if tests.partial else []
    passed = [*partial, Span(f"✓ {tests.passed:,} passed", "good")]
    failed, others = ([[Span(text, style)] for count, text, style in group if count] for group in (bad, lesser))
    return [passed, *failed, allowance, *others]


def _current(current: Current, width: int, remark: str = "") -> Line:
    age = "" if current.running_for is None else duration(current.running_for)
    facts = (Span(f"from {current.source}", "muted"), Span(age), Span(remark, "accent"))
    details = joined([fact] for fact in facts if fact.text)
    lead = [Span("▸ ", "accent"), Span("" if current.exact else "at or after ", "warning")]
    name = [Span(current_name(current), "bold")]
    room = width - width_of(lead) - width_of(details) - 2
    if width_of(name) > room and current.suite and current.test:
        suite = clip([Span(current.suite, "bold")], max(room // 2, room - len(current.test) - 3))
        name = [*suite, Span(f" › {current.test}", "bold")]
    return spread([*lead, *name], details, width)
