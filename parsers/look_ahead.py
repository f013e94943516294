"""How far ahead a format looks when it counts lines in bulk."""

from __future__ import annotations

_SMALLEST, _LARGEST = 2048, 192 * 1024


class LookAhead:
    """Follows the length of recent runs, so that text looked at in vain is at most a multiple of the text taken."""

    def __init__(self) -> None:
        self._size = _SMALLEST

    def end(self, text: str, start: int) -> int:
        return max(start, text.rfind("\n", start, start + self._size) + 1)

    def took(self, length: int, was_stopped: bool) -> None:
        self._size = min(_LARGEST, max(_SMALLEST, 4 * length, self._size // 2 if was_stopped else self._size))
