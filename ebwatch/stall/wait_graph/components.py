"""Tarjan's algorithm, without recursion."""

from __future__ import annotations

from collections.abc import Iterable, Mapping


def strongly_connected(edges: Mapping[int, Iterable[int]]) -> list[list[int]]:
    """The groups in which each node reaches every other. A group comes after all those that it reaches."""
    groups: list[list[int]] = []
    order: dict[int, int] = {}
    lowest: dict[int, int] = {}  # of the nodes that are not yet in a group
    pending: list[int] = []
    for start in edges:
        path = [] if start in order else [(start, iter(edges[start]))]
        while path:
            node, targets = path[-1]
            if node not in order:
                order[node] = lowest[node] = len(order)
                pending.append(node)
            for target in targets:
                if target not in order:
                    path.append((target, iter(edges[target])))
                    break
                if target in lowest:
                    lowest[node] = min(lowest[node], order[target])
            else:
                path.pop()
                if lowest[node] < order[node]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
                    continue
                groups.append([])
                while node in lowest:
                    groups[-1].append(pending.pop())
                    del lowest[groups[-1][-1]]
    return groups
