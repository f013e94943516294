"""Tell new output from output that merely repeats with other numbers, such as a retry line or a prompt."""

from __future__ import annotations

import re
from collections.abc import Sequence

LINES_COMPARED = 30
_REMEMBERED = 2000
_WIDTH = 300
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
_NUMBER_BUT_PROGRESS = re.compile(
    r"(\d{1,3})(?:\.\d{1,9})? ?%|((?i:(?<![a-z])(?:test(?:case)?|case))[ _#]{0,2}\d+)|0x[0-9a-f]+|\d+"
)
_TIME = re.compile(r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,9})?|\d{10}|\b[\d.]{1,12} ?(?:m?s|sec\w*|min\w*)\b")
_WAITING = re.compile(r"retr(?:y|ie)|wait|attempt|\btry|\btries|still|again|poll|connect|sleep|\block|\?|yet", re.I)
_ACHIEVED = re.compile(
    r"\b(?:ok|pass(?:ed)?|done|finished|completed?|compil\w+|buil[dt]\w*|link\w+)\b|\d(?:/| of )\d", re.I
)
_RUN = re.compile(r"(.)\1+")


def shape(line: str) -> str:
    """What is left of a line without the parts that change while nothing happens."""
    line = line[-_WIDTH:].strip()
    if _WAITING.search(line):
        return _RUN.sub(r"\1", _NUMBER.sub("#", line))
    if _ACHIEVED.search(line):  # "test 7 passed" and "7 of 20" count things done
        return _TIME.sub("#", line)
    return _NUMBER_BUT_PROGRESS.sub(lambda found: found[1] or found[2] or "#", line)


class RepeatDetector:
    """Remembers the shapes of recent lines."""

    def __init__(self) -> None:
        self._seen: dict[str, None] = {}

    def forget(self) -> None:
        self._seen.clear()

    def is_new(self, lines: Sequence[str], unfinished: str) -> bool:
        shapes = [shape(line) for line in lines[-LINES_COMPARED:]]
        if unfinished:
            shapes.extend(self._unfinished_shapes(unfinished, shapes))
        new = [one for one in shapes if one not in self._seen]
        self._seen.update(dict.fromkeys(new))
        while len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return bool(new)

    @staticmethod
    def _unfinished_shapes(unfinished: str, recent: Sequence[str]) -> list[str]:
        whole = shape(unfinished)
        if any(line.startswith(whole) for line in recent):  # a repeated line, caught half written
            return []
        if _WAITING.search(unfinished[-_WIDTH:]):  # a prompt repeats on one endless line
            words = whole.split()
            return words[1:] if len(unfinished) > _WIDTH else words  # the first may be cut
        return [f"{len(unfinished)} {whole}"] if whole.endswith(("..", "##", "==")) else [whole]
