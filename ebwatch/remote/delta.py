"""What changed between two values of the model, as JSON, so that an idle node has next to nothing to send.

`[VALUE]` is a new value. An object holds the changes of some fields or, with the length under `#`, of some items.
Under `<` is the number of items that have left at the front, as the lines of a log do.
"""

from __future__ import annotations

import dataclasses
import typing
from typing import Any

from ebwatch.codec import field_types, from_plain, to_plain


def difference(old: Any, new: Any) -> Any:
    if dataclasses.is_dataclass(new) and type(old) is type(new):
        before = vars(old)
        return {name: difference(before[name], item) for name, item in vars(new).items() if item != before[name]}
    if isinstance(new, dict) and isinstance(old, dict) and list(old) == list(new):
        return {key: difference(old[key], item) for key, item in new.items() if item != old[key]}
    if isinstance(new, tuple) and isinstance(old, tuple) and old:
        if scrolled := _scrolled(old, new):
            return {"<": scrolled, **_item_changes(old[scrolled:], new)}
        return _item_changes(old, new)
    return [to_plain(new)]


def _scrolled(old: tuple[Any, ...], new: tuple[Any, ...]) -> int:
    """The last line is not compared, since it may have been unfinished."""
    if not new or not isinstance(new[0], str):
        return 0
    last = len(old) - 1
    return next((count for count in range(last) if old[count:last] == new[: last - count]), 0)


def _item_changes(old: tuple[Any, ...], new: tuple[Any, ...]) -> dict[str, Any]:
    known = len(old)
    changed = ((index, item) for index, item in enumerate(new) if index >= known or item != old[index])
    return {
        "#": len(new),
        **{str(index): difference(old[index] if index < known else None, item) for index, item in changed},
    }


def patched(kind: Any, old: Any, delta: Any) -> Any:
    """Fields of another version are ignored. Raises ValueError if `delta` does not fit."""
    try:
        return _patched(kind, old, delta)
    except (TypeError, AttributeError, LookupError) as error:
        raise ValueError(f"it does not fit what came before: {error}") from error


def _patched(kind: Any, old: Any, delta: Any) -> Any:
    if isinstance(delta, list):
        return from_plain(kind, delta[0])
    if isinstance(old, dict):
        item_kind = typing.get_args(kind)[1]
        return {**old, **{key: _patched(item_kind, old[key], change) for key, change in delta.items()}}
    if isinstance(old, tuple):
        item_kind, items = typing.get_args(kind)[0], list(old[delta.get("<", 0) :][: delta["#"]])
        for index, change in ((int(key), change) for key, change in delta.items() if key not in ("#", "<")):
            items[index : index + 1] = [_patched(item_kind, items[index] if index < len(items) else None, change)]
        return tuple(items)
    kinds = field_types(old.__class__)
    changes = {
        name: _patched(kinds[name], getattr(old, name), change) for name, change in delta.items() if name in kinds
    }
    return dataclasses.replace(old, **changes)
