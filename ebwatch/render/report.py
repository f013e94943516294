"""Markdown for a GitHub issue. All outside text stands in code spans or fences, where it cannot format or mention."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ebwatch import __version__
from ebwatch.base.sanitize import shorten
from ebwatch.base.shell import main_part
from ebwatch.base.units import duration, plural
from ebwatch.model import Build
from ebwatch.render import failure, phrases
from ebwatch.render.advice import is_for_pasting
from ebwatch.render.failed_tests import history_tally, lines_by_suite
from ebwatch.render.packages import package_lines, tally
from ebwatch.render.status import stack_lines, tree_lines
from ebwatch.render.suite_times import retries, slowest


class _Size(NamedTuple):
    """How much a report shows."""

    groups: int  # of failures
    lines: int  # of each listing
    width: int


MAX_CHARACTERS = 65_536
# These are tried in turn until the report fits.
_SIZES = (_Size(20, 60, 300), _Size(12, 30, 200), _Size(6, 15, 160), _Size(3, 8, 120), _Size(1, 3, 80))
_NAME_WIDTH = 400  # more than any name has
_ALL_NAMES = sys.maxsize


def report(builds: Sequence[Build]) -> str:
    """If it is too long, details are left out first, then names of tests, and then the last builds."""
    shown = list(builds[:50])
    while True:
        missing = len(builds) - len(shown)
        left_out = [f"{plural(missing, 'more build')} did not fit."] if missing else []
        ending = [*left_out, f"_Made by ebwatch {__version__}._"]
        for size in _SIZES:
            if _fits(text := _text(shown, size, _ALL_NAMES, ending)):
                return text
        for size in _SIZES[-2:]:
            if names := _most_names(shown, size, ending):
                return _text(shown, size, names, ending)
        del shown[len(shown) // 2 :]


def _text(builds: Sequence[Build], size: _Size, names: int, ending: Sequence[str]) -> str:
    return "\n\n".join([*(part for build in builds for part in _Report(build, *size, names).parts()), *ending])


def _fits(text: str) -> bool:
    return len(text.encode()) < MAX_CHARACTERS


def _most_names(builds: Sequence[Build], size: _Size, ending: Sequence[str]) -> int:
    """How many tests of each build can be named. Python 3.9's bisect takes no key."""
    low, high = 0, max(len(build.failures) + len(build.flaky_tests) for build in builds)
    while low < high:
        middle = (low + high + 1) // 2
        if _fits(_text(builds, size, middle, ending)):
            low = middle
        else:
            high = middle - 1
    return low


def _fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = shorten(text, 300)
    fence = _fence_for(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


class _Report:
    """The Markdown of one build, at one size."""

    def __init__(self, build: Build, groups: int, lines: int, width: int, names: int) -> None:
        self._build, self._groups, self._lines, self._width = build, groups, lines, width
        self._names = names

    def parts(self) -> Iterator[str]:
        build = self._build
        yield f"## {_code(build.title)}: {build.state}"
        yield "\n".join(f"- **{label}:** {_code(value)}" for label, value in self._facts() if value)
        yield from self._section("Error", [build.error or "", *failure.advice(build)], width=1000)
        yield from self._section("Output around the error", failure.excerpt_around_cause(build, self._lines))
        for found in filter(None, (build.diagnosis, *build.stalls[1:5])):
            lines = [f"{phrases.cause(found)}: {found.summary}", *found.evidence, *found.advice]
            lines += phrases.chain_lines(found)
            yield from self._section("Diagnosis", lines, width=3 * self._width)
        yield from self._section("Warnings", [*(one.text for one in build.warnings), *build.notes], width=500)
        if len(build.packages) > 1:
            yield from self._section("Packages", [tally(build), *package_lines(build, self._lines)])
        yield from self._section("Steps", [f"{step.name:<12} {phrases.timing(step)}" for step in build.steps])
        yield from self._test_names()
        yield from self._failures()
        yield from self._section("Stacks", [line for stack in build.stacks[:3] for line in stack_lines(stack, 15)])
        yield from self._section("Processes", list(tree_lines(build, self._lines)))
        limits = (f"{name:<8} {phrases.limit_use(name, limit)}" for name, limit in build.limits.items())
        yield from self._section("Limits", limits)
        if not build.excerpt:
            yield from self._section("Last output", build.output[-self._lines :])

    def _facts(self) -> Iterator[tuple[str, str | None]]:
        build = self._build
        yield "EasyBuild", build.easybuild or "unknown"
        yield "Easyconfig", build.easyconfig
        yield "Host", build.host or "unknown"
        for label in ("OS", "CPU", "GPU", "Python"):
            yield label, build.machine.get(label.lower(), "unknown")
        yield "Slurm job", build.job.id if build.job else None
        yield "Step", build.step
        yield "Extension", build.failed_extension
        yield "Command", main_part(build.failed_command or build.command or "")
        yield "Log", build.log if build.error else None
        yield "Running", "; ".join(f"{phrases.position(one)} (from {one.source})" for one in build.current[:8])
        yield "No progress for", duration(build.silent_for or 0) if build.state in ("quiet", "stalled") else None
        yield "Tests", phrases.counts(build.tests)
        yield "Allowance", phrases.allowance(build.allowance) if build.allowance else None
        yield "Failed suites", ", ".join(build.failed_suites)
        yield "Slowest suites", slowest(build.suites, 300)
        lost = f"{duration(build.retry_seconds)} lost" if build.retry_seconds else None
        yield "Retries", retries(build.suites) or lost

    def _test_names(self) -> Iterator[str]:
        build = self._build
        failures = sorted(build.failures, key=lambda one: one.seen_before is not False)[: self._names]
        flaky = build.flaky_tests[: self._names - len(failures)]
        unnamed = build.tests.bad - len(build.failures)
        if failures:
            yield f"### Failed tests ({len(build.failures):,})"
            if tally := history_tally(build.failures):
                yield f"Compared with earlier builds: {tally}."
            yield from self._listing(lines_by_suite(failures), _NAME_WIDTH)
        if len(failures) < len(build.failures):
            left_out = plural(len(build.failures) - len(failures), "more failed test")
            yield f"{left_out} did not fit. `ebwatch status --json` lists them."
        if unnamed > 0:
            yield f"{plural(unnamed, 'more failure')} counted, of which ebwatch has no name."
        if flaky:
            yield f"### Flaky tests ({len(build.flaky_tests):,})"
            yield from self._listing(lines_by_suite(flaky), _NAME_WIDTH)
        if len(flaky) < len(build.flaky_tests):
            yield f"{plural(len(build.flaky_tests) - len(flaky), 'flaky test')} did not fit."

    def _failures(self) -> Iterator[str]:
        groups = self._build.failure_groups
        for group in groups[: self._groups]:
            example = group.example
            name = phrases.suite_and_test(example)
            yield f"### {plural(group.count, 'failure')}: {_code(example.cause)}"
            yield _code(example.message or "no message") + (f" in {_code(name)}" if name else "")
            others = [f"Suites: {', '.join(group.suites)}"] if len(group.suites) > 1 else []
            yield from self._listing([*group.excerpt[-self._lines :], *others, *group.advice], self._width)
        if len(groups) > self._groups:
            yield f"{plural(len(groups) - self._groups, 'more group')} of failures left out."

    def _section(self, title: str, lines: Iterable[str], width: int | None = None) -> Iterator[str]:
        for listing in self._listing(list(lines)[: max(30, self._lines + 2)], width or self._width):
            yield f"### {title}\n\n{listing}"

    def _listing(self, lines: Sequence[str], width: int) -> Iterator[str]:
        if any(lines):
            shown = (line for line in lines if not is_for_pasting(line) or len(line) <= 10 * width)
            text = "\n".join(line if is_for_pasting(line) else shorten(line, width) for line in shown)
            fence = _fence_for(text, 3)
            yield f"{fence}text\n{text}\n{fence}"
