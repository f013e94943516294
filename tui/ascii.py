"""ASCII replacements for a terminal without Unicode. Each is as wide as what it replaces, so nothing moves."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

from rich.cells import cell_len

from ebwatch.base.regex import lazy_regex

_REPLACEMENTS = {
    "─": "-",
    "│┃": "|",
    "╭╮╰╯├✓Σ": "+",
    "└": "`",
    "┌": ",",
    "⊘": "/",
    "■█▇▆": "#",
    "▅▄━": "=",
    "▃▂": ":",
    "▁·": ".",
    "●•": "*",
    "◐…∞": "~",
    "○": "o",
    "✗×": "x",
    "▶▸›»→❯": ">",
    "◀←": "<",
    "↑▴": "^",
    "↓▾": "v",
    "▲": "!",
    "↻": "@",
}
_TABLE = {character: plain for characters, plain in _REPLACEMENTS.items() for character in characters}
# Joined emoji are measured as one.
_NOT_ASCII = lazy_regex("[^\x00-\x7f](?:\u200d[^\x00-\x7f]|\ufe0f)*")


def to_ascii(text: str) -> str:
    return _NOT_ASCII.sub(lambda match: _replacement(match[0]), text)


@lru_cache(maxsize=1024)
def _replacement(symbol: str) -> str:
    if symbol in _TABLE:
        return _TABLE[symbol]
    letter = unicodedata.normalize("NFD", symbol)[0]
    return (letter if letter.isalnum() and letter.isascii() else "?") * cell_len(symbol)
