"""Colour themes, as YAML files."""

from ebwatch.themes.loader import load_theme, theme_names
from ebwatch.themes.spec import Colors, ThemeSpec

__all__ = ["Colors", "ThemeSpec", "load_theme", "theme_names"]
