"""Read a YAML file that a person wrote."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Iterator
from typing import Any, Callable

import yaml

from ebwatch.base.errors import UsageError

_MAX_BYTES = 1 << 20


def read_mapping(path: str, what: str, warn: Callable[[str], None] | None = None) -> dict[Any, Any]:
    """`warn` is told of each key that is given twice."""
    try:
        if stat.S_ISDIR(os.stat(path).st_mode):
            raise UsageError(f"the {what} {path} is a directory. Give the path of a YAML file")
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror}. Check the path") from error
    if len(data) > _MAX_BYTES:
        raise UsageError(f"the {what} {path} is larger than 1 MiB. Check that it is the right file")
    text = data.decode(json.detect_encoding(data), "replace").replace("\xa0", " ").expandtabs(2)
    try:
        document = yaml.safe_load(text)
    except Exception as error:  # a value that does not fit its tag raises all sorts
        # The library's own message quotes the line, which may hold a webhook's URL.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise UsageError(f"the {what} {path} is not valid YAML{place}. Check its indentation and quotes") from None
    if document is not None and not isinstance(document, dict):
        raise UsageError(f"the {what} {path} must hold `key: value` lines")
    if warn is not None:
        for key, lines in _repeated_keys(yaml.compose(text, yaml.SafeLoader), set()):
            name = f"`{key}`" if re.fullmatch(r"\w{1,30}", key) else "a key"  # a mistake can make a URL a key
            places = f"{', '.join(map(str, lines[:-1]))} and {lines[-1]}"
            warn(f"{name} is given more than once in {path}, on lines {places}. Only the last one counts")
    return document or {}


def _repeated_keys(node: yaml.Node | None, visited: set[int]) -> Iterator[tuple[str, list[int]]]:
    """With their line numbers. `a-b` and `a_b` are one key."""
    if id(node) in visited:  # through an alias
        return
    visited.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item, visited)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, list[int]] = {}
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                lines.setdefault(key.value.replace("-", "_"), []).append(key.start_mark.line + 1)
            yield from _repeated_keys(value, visited)
        yield from ((key, numbers) for key, numbers in lines.items() if len(numbers) > 1)
