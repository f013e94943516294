"""Describe the released Python names as plain data."""

import ast
import collections.abc
import dataclasses
import importlib
import inspect
import pkgutil
import sys
import types
import typing

MODULES = (
    *("ebwatch.model", "ebwatch.codec", "ebwatch.interface", "ebwatch.themes"),
    *("ebwatch.parsers.log", "ebwatch.parsers.rules", "ebwatch.parsers.format", "ebwatch.parsers.results"),
)
_SINGLE_NAMES = ("ebwatch.launcher:main", "ebwatch.cli.main:main")
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def public_names():
    """As `module:name` and `module:Class.member`."""
    names = list(_SINGLE_NAMES)
    for module in map(importlib.import_module, MODULES):
        for name in getattr(module, "__all__", None) or _defined_in(ast.parse(inspect.getsource(module))):
            names.append(f"{module.__name__}:{name}")
            if inspect.isclass(value := getattr(module, name)) and typing.get_origin(value) is None:
                members = _defined_in(ast.parse(inspect.getsource(value)).body[0])
                names += [f"{module.__name__}:{name}.{member}" for member in members if member not in _fields(value)]
    return names


def _defined_in(scope):
    names = []
    for node in scope.body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names.append(node.name)
        elif isinstance(node, ast.AnnAssign):
            names.append(node.target.id)
        elif isinstance(node, ast.Assign):
            names += [one.id for one in ast.walk(node.targets[0]) if isinstance(one, ast.Name)]
    return [name for name in names if not name.startswith("_")]


def _fields(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return getattr(kind, "_fields", ())


def describe(name):
    value = pkgutil.resolve_name(name)
    if isinstance(value, property):
        return {"kind": "property", "types": _types(value.fget)}
    if typing.get_origin(value) or isinstance(value, typing.TypeVar):
        return {"kind": "type", "value": _type(value)}
    if inspect.isclass(value):
        return _describe_class(value)
    if callable(value):
        return {"kind": "function", "parameters": _parameters(value), "types": _types(inspect.unwrap(value))}
    return {"kind": "constant", "value": repr(sorted(value) if isinstance(value, frozenset) else value)}


def _describe_class(kind):
    if dataclasses.is_dataclass(kind):
        form = "frozen dataclass" if kind.__dataclass_params__.frozen else "dataclass"
        return {"kind": form, "parameters": _parameters(kind), "types": _types(kind)}
    if _fields(kind):
        return {"kind": "named tuple", "parameters": _parameters(kind), "types": _types(kind)}
    if typing.Protocol in kind.__bases__:
        return {"kind": "protocol"}
    return {"kind": "class", "parameters": _parameters(kind), "types": _types(kind.__init__)}


def _parameters(function):
    parameters = []
    for one in inspect.signature(function).parameters.values():
        text = one.name if one.kind is one.POSITIONAL_OR_KEYWORD else f"{one.name} ({one.kind.description})"
        if isinstance(one.default, (type(None), bool, int, float, str, tuple)):
            text += f"={one.default!r}"
        elif one.default is not one.empty:
            text += "=..."
        parameters.append(text)
    return parameters


def _types(value):
    if sys.version_info < (3, 10):  # it cannot evaluate `str | None`
        return None
    return {name: _type(kind) for name, kind in typing.get_type_hints(value).items()}


def _type(kind):
    """A Literal reads as the type of its values, so that `str` may narrow to one."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return " | ".join(sorted({type(value).__name__ for value in arguments}))
    if origin in _UNIONS:
        return " | ".join(sorted(set(map(_type, arguments))))
    if origin is collections.abc.Callable:
        return f"Callable[[{', '.join(map(_type, arguments[0]))}], {_type(arguments[1])}]"
    if origin is not None:
        return f"{origin.__name__}[{', '.join(map(_type, arguments))}]"
    if kind is Ellipsis:
        return "..."
    if kind.__module__.startswith("ebwatch.") and not _is_released(kind):
        return "internal"  # free to be renamed
    return kind.__name__


def _is_released(kind):
    return kind.__module__.startswith(MODULES) or isinstance(kind, typing.TypeVar)
