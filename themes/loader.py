"""Read and check theme files."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from ebwatch.base.errors import UsageError
from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import printable
from ebwatch.base.yaml_file import read_mapping
from ebwatch.themes.spec import Colors, ThemeSpec

_VERSION = 1
_BUILT_IN = Path(__file__).parent
_KEYS = ("version", "dark", "colors")
_COLOR_NAMES = tuple(field.name for field in fields(Colors))
_HEX_COLOR = lazy_regex(r"#(?:[0-9a-fA-F]{3}){1,2}")
_TERMINAL_COLOR = lazy_regex(r"default|(?:bright_)?(?:black|red|green|yellow|blue|magenta|cyan|white)")


class _BadTheme(Exception):
    """What is wrong with a theme file, and the remedy."""


def theme_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def load_theme(name_or_path: str | os.PathLike[str]) -> ThemeSpec:
    """A built-in theme by its name, or a user's YAML file by its path."""
    given = os.fspath(name_or_path)
    names = theme_names()
    path = _BUILT_IN / f"{given}.yaml" if given in names else Path(os.path.expanduser(given))
    looks_like_name = os.sep not in given and not given.endswith((".yaml", ".yml"))
    if looks_like_name and not os.path.isfile(path):
        raise UsageError(f"unknown theme {given!r}; use {', '.join(names)} or the path of a YAML file")
    try:
        return _build(path.stem, read_mapping(str(path), "theme"))
    except UsageError as problem:
        raise UsageError(printable(str(problem))) from None
    except _BadTheme as problem:
        raise UsageError(printable(f"theme {given}: {problem}")) from None


def _build(name: str, document: object) -> ThemeSpec:
    settings = _mapping(document, "key", _KEYS)
    version = settings.get("version")
    if type(version) is not int or version != _VERSION:
        found = "no version" if version is None else f"unknown version {reprlib.repr(version)}"
        raise _BadTheme(f"{found}; write 'version: {_VERSION}'")
    dark = settings.get("dark", True)
    if not isinstance(dark, bool):
        raise _BadTheme(f"dark is {reprlib.repr(dark)}; write true or false")
    given = _mapping(settings.get("colors", {}), "colour", _COLOR_NAMES)
    colors = {key: _color(key, value) for key, value in given.items()}
    if len(colors) == len(_COLOR_NAMES):
        return ThemeSpec(name, dark, Colors(**colors))
    return ThemeSpec(name, dark, replace(load_theme("dark" if dark else "light").colors, **colors))


def _mapping(value: object, kind: str, known: Sequence[str]) -> dict[str, object]:
    if not isinstance(value, dict):
        raise _BadTheme(f"expected '{kind}: value' lines; the {kind}s are {', '.join(known)}")
    for key in value:
        if key not in known:
            raise _BadTheme(f"unknown {kind} {reprlib.repr(key)}; the {kind}s are {', '.join(known)}")
    return value


def _color(key: str, value: object) -> str:
    if isinstance(value, str) and _TERMINAL_COLOR.fullmatch(value):
        return value
    if not isinstance(value, str) or not _HEX_COLOR.fullmatch(value):
        found = "empty" if value is None else reprlib.repr(value)
        raise _BadTheme(
            f'colour {key} is {found}; write a hex colour in quotes, such as "#7aa9f7", '
            "or one of the terminal's, such as default, red or bright_blue"
        )
    digits = value[1:].lower()
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))
