"""The packages of a run, on the Build view."""

from __future__ import annotations

from ebwatch.model import Build
from ebwatch.tui.package_lines import PackageTable, stack_summary
from ebwatch.tui.package_tree import PackageTree, first_of_interest
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, window
from ebwatch.tui.toolkit.panel import Panel

CAPTION_MARGIN = 12  # for the heading and the rule
STACK_FIELDS = ("packages", "easyconfig", "state", "gone", "stack", "run_seconds", "run_estimate")


class StackPanel(Panel[Build]):
    """The part of the tree around the package that matters most."""

    HEADING = "Stack"
    READS = STACK_FIELDS

    def caption(self, data: Build, width: int, height: int) -> Line:
        return stack_summary(data, width - CAPTION_MARGIN)

    def rows_wanted(self, data: Build, width: int) -> int:
        return len(PackageTree(data.packages).nodes({})) if data.builds_several else 0

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        nodes = PackageTree(data.packages).nodes({})
        shown = [nodes[index] for index in window(len(nodes), height, first_of_interest(nodes))]
        table = PackageTable(data, shown, width)
        return [table.row(node) for node in shown]


class StackLine(Canvas[Build]):
    """How far the run is, where there is no room for the tree."""

    READS = STACK_FIELDS

    def rows_wanted(self, data: Build, width: int) -> int:
        return 1 if data.builds_several else 0

    def draw(self, data: Build, width: int, height: int) -> list[Line]:
        return [[Span(" stack ", "muted"), *stack_summary(data, width - 8)]]
