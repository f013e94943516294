"""A theme as plain data."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Colors:
    """Colours by meaning, each as `#rrggbb` or as the name of one of the terminal's own."""

    background: str
    surface: str
    text: str
    muted: str
    border: str
    accent: str
    good: str
    warning: str
    bad: str
    recovered: str


@dataclass(frozen=True)
class ThemeSpec:
    """A named set of colours, for a dark or a light background."""

    name: str
    dark: bool
    colors: Colors
