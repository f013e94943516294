"""Turn the model into JSON and back."""

from __future__ import annotations

import dataclasses
import functools
import json
import typing
from typing import Any, TypeVar

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return round(value, 2)
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    return {key: to_plain(item) for key, item in (value if isinstance(value, dict) else vars(value)).items()}


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_plain(value), indent=indent)


def from_plain(kind: type[T], plain: Any) -> T:
    """Rebuild a model object. Unknown fields are dropped and missing ones get their default, so versions can mix.

    Raises ValueError if a value has the wrong type.
    """
    try:
        return typing.cast(T, _decode(kind, plain))
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a {getattr(kind, '__name__', kind)}: {error}") from error


@functools.cache
def field_types(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _decode(kind: Any, plain: Any) -> Any:
    if kind in (str, int, bool, float):
        if not isinstance(plain, (int, float) if kind is float else kind):
            raise TypeError(f"found {type(plain).__name__} where {kind.__name__} belongs")
        return plain
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        types = field_types(kind)
        return kind(**{name: _decode(types[name], item) for name, item in plain.items() if name in types})
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:  # another version may know more words
        return _decode(str, plain)
    if origin is tuple:
        return tuple(_decode(arguments[0], item) for item in plain)
    if origin is dict:
        return {key: _decode(arguments[1], item) for key, item in plain.items()}
    return plain if type(plain) in arguments else _decode(arguments[0], plain)
