"""Every package of a run, as a tree or in build order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ebwatch.model import Build, Package
from ebwatch.tui.package_lines import PackageTable, package_state, stack_summary, usage_facts
from ebwatch.tui.package_tree import Node, NodeKey, PackageTree, first_of_interest
from ebwatch.tui.toolkit.lines import Line, Span, first_rows, joined, wrap
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.views.listing import Listing, Row, footer_of
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.stack import CAPTION_MARGIN, STACK_FIELDS


class Stack(Listing[Build]):
    """One row for each package that is not folded away. The cursor follows the work until the user moves it."""

    HEADING = "Stack"
    EMPTY = "No package of this build is known. They appear here once eb has made its plan."
    HINTS = (Hint("enter", "details"), Hint("l", "log"), Hint("←→", "fold"), Hint("e", "tree or list"))
    READS = (*STACK_FIELDS, "resume")

    def __init__(self, palette: Palette) -> None:
        super().__init__(palette)
        self._opened: dict[NodeKey, bool] = {}
        self._tree_rows: Sequence[Node] = ()
        self._is_list = False
        self._run: str | None = None

    def package(self) -> Package | None:
        return self._tree_rows[self._cursor].package if self._tree_rows else None

    def unfold(self, wanted: bool | None) -> None:
        if self._tree_rows and (node := self._tree_rows[self._cursor]).can_fold:
            self._opened[node.key] = bool(node.folded) if wanted is None else wanted
            self._selected_key = node.key

    def sort(self, reverse: bool) -> None:
        if not reverse:
            self._is_list = not self._is_list

    def caption(self, data: Build, width: int, height: int) -> Line:
        return stack_summary(data, width - CAPTION_MARGIN) if data.packages else []

    def rows(self, data: Build, width: int) -> list[Row]:
        if self._run != (data.stack or data.id):
            self._run, self._opened, self._selected_key = data.stack or data.id, {}, None
        if self._is_list:
            nodes = [Node(NodeKey(package.name), package) for package in data.packages]
        else:
            nodes = PackageTree(data.packages).nodes(self._opened)
        self._tree_rows, self._build = nodes, data
        self._table = PackageTable(data, nodes, width)
        if nodes and self._selected_key is None:
            self._cursor = first_of_interest(nodes)
            self._top = max(0, self._cursor - self._visible_rows // 2)
        return [Row(node.key, partial(self._table.row, node)) for node in nodes]

    def titles(self, width: int) -> Line:
        return self._table.titles()

    def footer(self, width: int) -> list[Line]:
        package = self.package()
        if package is None:
            lines = [[Span("Enter folds or unfolds these packages.", "muted")]]
        else:
            facts = ([Span(f"{label} ", "muted"), Span(value)] for label, value in usage_facts(package))
            lines = [joined([[package_state(package, self._build)], *facts])]
            if package.error:
                lines += wrap(package.error, width, "bold")
            elif package.needs:
                lines += wrap(", ".join(package.needs), width, "text", Span("needs ", "muted"))
        command = self._build.resume
        resume = wrap(command, width, "accent", Span("resume (C copies) ", "muted")) if command else []
        return [*footer_of(lines, width, 3), *first_rows(resume, 3)]
