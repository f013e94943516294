"""The parameters that an easyconfig sets to plain values. It is parsed, never executed."""

from __future__ import annotations

import ast
import warnings


def read_parameters(source: bytes) -> dict[str, object]:
    """A parameter whose value would take running the file to know is None."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # easyconfigs are full of invalid escapes
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    values: dict[str, object] = {}
    for statement in module.body:
        assigned = [
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]
        value = None
        if isinstance(statement, ast.Assign) and all(isinstance(one, ast.Name) for one in statement.targets):
            value = _value(statement.value, values)
        values.update(dict.fromkeys(assigned, value))
    return values


def _value(node: ast.expr, known: dict[str, object]) -> object:
    if isinstance(node, ast.Name):
        return known.get(node.id)
    return node.value if isinstance(node, ast.Constant) else None
