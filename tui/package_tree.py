"""A run's packages as a tree. What a package needs stands above it, so the work goes down the screen."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ebwatch.model import Package

FINISHED = ("succeeded", "skipped")
_LEAST_IN_GROUP = 3
_DEEPEST = 12  # deeper levels are not indented further
_TOP = -1  # the parent of the packages that nothing needs


class NodeKey(NamedTuple):
    """Names a row: a package, or the group of the finished packages that it needs."""

    name: str
    is_group: bool = False


class Node(NamedTuple):
    """One row of the tree."""

    key: NodeKey
    package: Package | None  # None for a group
    guide: str = ""
    folded: tuple[Package, ...] = ()  # the packages that it stands for, besides its own
    can_fold: bool = False


class PackageTree:
    """Each package appears once, under the one nearest to the top that needs it."""

    def __init__(self, packages: Sequence[Package]) -> None:
        self._packages = packages
        self._children: dict[int, list[int]] = {}
        self._unfinished: set[int] = set()  # those that are unfinished, or need one that is
        parents = _parents(packages)
        for index, package in enumerate(packages):
            self._children.setdefault(parents[index], []).append(index)
            if package.state not in FINISHED or index in self._unfinished:
                self._unfinished.update((index, parents[index]))

    def nodes(self, opened: Mapping[NodeKey, bool]) -> list[Node]:
        """Finished branches are folded while anything else is left to see, unless `opened` says otherwise."""
        nodes: list[Node] = []
        # From the last row upwards, and without recursion: a chain can be a thousand packages long.
        waiting = self._branches(_TOP, "", opened)
        while waiting:
            node, index, stem = waiting.pop()
            if index is not None and index in self._children:
                is_open = opened.get(node.key, index in self._unfinished or not self._unfinished)
                node = node._replace(can_fold=True, folded=() if is_open else self._within(self._children[index]))
                if is_open:
                    waiting += self._branches(index, stem, opened)
            nodes.append(node)
        return nodes[::-1]

    def _branches(self, parent: int, stem: str, opened: Mapping[NodeKey, bool]) -> list[tuple[Node, int | None, str]]:
        """The rows directly under `parent`, each with its package's index and the guide for its own branches."""
        children = self._children.get(parent, [])
        finished = [index for index in children if index not in self._unfinished]
        rows: list[tuple[Node, int | None]] = []
        if self._unfinished and len(finished) >= _LEAST_IN_GROUP and parent in self._unfinished:
            key = NodeKey("" if parent == _TOP else self._packages[parent].name, is_group=True)
            folded = () if opened.get(key) else self._within(finished)
            rows.append((Node(key, None, folded=folded, can_fold=True), None))
            if not opened.get(key):
                children = [index for index in children if index in self._unfinished]
        rows += [(Node(NodeKey(self._packages[index].name), self._packages[index]), index) for index in children]
        if parent == _TOP:
            return [(node, index, "") for node, index in rows]
        stem = stem[-2 * _DEEPEST :]
        return [
            (node._replace(guide=stem + ("├ " if place else "┌ ")), index, stem + ("│ " if place else "  "))
            for place, (node, index) in enumerate(rows)
        ]

    def _within(self, branches: Sequence[int]) -> tuple[Package, ...]:
        found = list(branches)
        for index in found:
            found += self._children.get(index, ())
        return tuple(self._packages[index] for index in found)


def _parents(packages: Sequence[Package]) -> dict[int, int]:
    """The parent of each package in the tree. Only an earlier package counts as needed, so there is no cycle."""
    index_of = {package.name: index for index, package in enumerate(packages)}
    needs = [
        [index_of[name] for name in package.needs if index_of.get(name, index) < index]
        for index, package in enumerate(packages)
    ]
    needed = {dependency for dependencies in needs for dependency in dependencies}
    parents = {index: _TOP for index in range(len(packages)) if index not in needed}
    waiting = deque(parents)
    while waiting:
        index = waiting.popleft()
        for dependency in needs[index]:
            if dependency not in parents:
                parents[dependency] = index
                waiting.append(dependency)
    return parents


def first_of_interest(nodes: Sequence[Node]) -> int:
    """The index of the row that runs now, or else of the first that went wrong or is still to come."""
    for states in (("running",), ("failed", "cancelled"), ("pending", "blocked")):
        for index, node in enumerate(nodes):
            if node.package and node.package.state in states:
                return index
    return len(nodes) - 1
