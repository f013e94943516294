"""The lines that show the packages of a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.units import duration, plural, size
from ebwatch.model import Build, Package, PackageState
from ebwatch.render.packages import run_time_left
from ebwatch.tui.charts import bar
from ebwatch.tui.labels import steady_duration, steady_seconds
from ebwatch.tui.package_tree import FINISHED, Node
from ebwatch.tui.toolkit.lines import Line, Span, fit, flow, joined, width_of


class _Label(NamedTuple):
    """How the state of a package is shown."""

    symbol: str
    color: str
    word: str


_UNKNOWN = _Label("?", "muted", "not seen")
_STALLED = _Label("■", "bad", "stalled")
# The parts of the bar have this order.
_STATES: dict[PackageState, _Label] = {
    "succeeded": _Label("✓", "good", "built"),
    "skipped": _Label("✓", "muted", "already installed"),
    "failed": _Label("✗", "bad", "failed"),
    "cancelled": _Label("○", "warning", "cancelled"),
    "blocked": _Label("⊘", "warning", "blocked"),
    "running": _Label("●", "accent", "building"),
    "unknown": _UNKNOWN,
    "pending": _Label("○", "muted", "to come"),
}
_TIME_WIDTH = 8
_BAR_WIDTH = 10
_BARS_FROM_WIDTH = 100


def package_state(package: Package, build: Build) -> Span:
    if _is_stalled(package, build):
        return Span(f"{_STALLED.symbol} STALLED", f"{_STALLED.color} bold")
    label = _STATES.get(package.state, _UNKNOWN)
    return Span(f"{label.symbol} {package.state.upper()}", f"{label.color} bold")


def _is_stalled(package: Package, build: Build) -> bool:
    return package.state == "running" and build.state == "stalled" and package.name == build.easyconfig


def finished_count(packages: Sequence[Package]) -> int:
    return sum(package.state in FINISHED for package in packages)


def stack_bar(packages: Sequence[Package], width: int) -> Line:
    """Each state has a part of at least one cell, so that a single failure among many packages shows."""
    counts = Counter(package.state for package in packages)
    cells = {state: max(1, width * counts[state] // len(packages)) for state in _STATES if counts[state]}
    if cells:
        cells[max(cells, key=lambda state: counts[state])] += width - sum(cells.values())
    return [Span(("·" if state == "pending" else "■") * count, _STATES[state].color) for state, count in cells.items()]


def stack_summary(build: Build, width: int) -> Line:
    """As many facts as fit, the most useful first."""
    packages, bar_width = build.packages, min(24, width // 7)
    counts = Counter(package.state for package in packages)
    parts = [
        [*stack_bar(packages, bar_width), Span(f" {finished_count(packages):,} of {len(packages):,} done", "bold")]
    ]
    for state in ("failed", "cancelled", "blocked"):
        if counts[state]:
            _, color, word = _STATES[state]
            parts.append([Span(f"{counts[state]:,} {word}", color)])
    if estimate := build.run_estimate:
        steady = replace(estimate, seconds_left=steady_seconds(estimate.seconds_left))
        text = run_time_left(steady)
        if steady.without_history and width_of(joined([*parts, [Span(text)]])) > width:
            # There is no room to say how many packages are not counted, so "over" says that some are not.
            text = f"over {duration(steady.seconds_left)} left"
        parts.append([Span(text)])
    if build.run_seconds is not None and not build.stack:
        if build.ended:
            parts.append([Span(f"took {duration(build.run_seconds)}", "muted")])
        elif build.run_seconds >= 60:  # in the first minute, the time would change with every second
            parts.append([Span(f"{steady_duration(build.run_seconds)} so far", "muted")])
    return flow(parts, width)[0]


def usage_facts(package: Package) -> list[tuple[str, str]]:
    """What is known of the resources that it took."""
    facts = {
        "peak memory": None if package.peak_memory is None else size(package.peak_memory),
        "CPU time": None if package.cpu_seconds is None else steady_duration(package.cpu_seconds),
        "cores": None if package.cores is None else str(package.cores),
        "build directory": None if package.disk is None else size(package.disk),
        "host": package.host,
        "job": package.job,
    }
    return [(label, value) for label, value in facts.items() if value]


class PackageTable:
    """The columns for the rows of a tree."""

    def __init__(self, build: Build, nodes: Sequence[Node], width: int) -> None:
        self._build = build
        longest = max((len(node.guide) + len(_name(node)) for node in nodes), default=0) + 4
        self._name_width = max(12, min(longest, width * 11 // 20))
        self._has_usual = any(package.usual is not None for package in build.packages)
        self._has_bars = self._has_usual and width >= _BARS_FROM_WIDTH

    def titles(self) -> Line:
        usual = f"{'USUAL':>{_TIME_WIDTH}}" if self._has_usual else ""
        return [Span(f"{'PACKAGE':<{self._name_width}}{'TIME':>{_TIME_WIDTH}}{usual}", "muted")]

    def row(self, node: Node) -> Line:
        package = node.package
        guide, fold_mark = Span(node.guide, "muted"), Span(" ▸" if node.folded else "", "accent")
        if package is None:
            name = [guide, Span("✓ ", "good"), Span(_name(node), "muted"), fold_mark]
            seconds = [one.seconds for one in node.folded if one.seconds is not None]
            times = self._times(duration(sum(seconds)) if seconds else "", None, "muted")
            remark = [Span(", ".join(one.name.partition("/")[0] for one in node.folded[:30]), "muted")]
            return [*fit(name, self._name_width), *times, *self._bar(None), Span("  "), *remark]
        label = _STALLED if _is_stalled(package, self._build) else _STATES.get(package.state, _UNKNOWN)
        symbol, color, _ = label
        style = {"running": f"{color} bold", "failed": "bad bold", "succeeded": "text"}.get(package.state, "muted")
        name = [guide, Span(f"{symbol} ", color), Span(package.name, style), fold_mark]
        took = ""
        if package.seconds is not None and package.state != "blocked":
            took = steady_duration(package.seconds) if package.state == "running" else duration(package.seconds)
        times = self._times(took, package.usual, "bold" if package.state == "running" else "text")
        folded = [Span(f"with {plural(len(node.folded), 'more package')}", "muted")] if node.folded else []
        remark = joined([self._remark(package, label), folded])
        return [*fit(name, self._name_width), *times, *self._bar(package), Span("  "), *remark]

    def _times(self, took: str, usual: float | None, style: str) -> Line:
        line = [Span(took.rjust(_TIME_WIDTH), style)]
        if self._has_usual:
            line.append(Span(("" if usual is None else duration(usual)).rjust(_TIME_WIDTH), "muted"))
        return line

    def _bar(self, package: Package | None) -> Line:
        """How much of its usual time a running package has had."""
        if not self._has_bars:
            return []
        if package is None or package.state != "running" or not package.usual or package.seconds is None:
            return [Span(" " * (_BAR_WIDTH + 2))]
        share = package.seconds / package.usual
        return [Span("  "), *bar(share, _BAR_WIDTH, "warning" if share > 1 else "accent")]

    def _remark(self, package: Package, label: _Label) -> Line:
        if package.held_up_by:
            words = "blocked by" if package.state == "blocked" else f"{package.state}, needs"
            return [Span(f"{words} {package.held_up_by}", label.color)]
        if package.state == "succeeded" or (package.state == "pending" and not self._has_run_ended):
            return []
        if package.state == "pending":
            words = "not begun"
        elif package.step and label is _STATES["running"]:
            words = f"{package.step} step"
        elif package.step and package.state in ("running", "failed", "cancelled"):
            words = f"{label.word} in {package.step}"
        else:
            words = label.word
        return [Span(words, label.color), Span(f": {package.error}" if package.error else "")]

    @property
    def _has_run_ended(self) -> bool:
        """In a stack of Slurm jobs, the others go on."""
        return self._build.ended and not self._build.stack


def _name(node: Node) -> str:
    if node.package:
        return node.package.name
    return f"{len(node.folded):,} finished" if node.folded else "fold the finished ones"
