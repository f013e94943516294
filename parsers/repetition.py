"""Tell new output from output that only moves, such as dots or a meter, and from output that repeats."""

from __future__ import annotations

import enum
import re
from collections.abc import Sequence
from typing import TypeVar

from ebwatch.base.regex import lazy_regex

T = TypeVar("T")
LINES_COMPARED = 30
_REMEMBERED = 2000
_WIDTH = 300
_NUMBER = lazy_regex(r"0x[0-9a-f]+|\b(?=[a-f]{0,40}\d)[0-9a-f]{4,}\b|\d+(?:\.\d+)?(?:e[-+]?\d+|[kKMGT]i?B?\b|B\b)?")
_WORD = lazy_regex(r"[^\W\d_]+")
# Dates, times of day, durations and rates change with the clock alone. The lookahead is for speed.
_TIME = lazy_regex(
    r"(?=[\dMTWFSeE])(?:\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3})|\d{4}[-/]\d\d[-/]\d\dT?"
    r"|\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?: [AP]M)?|\b1\d{9}(?:\d{3}|\.\d+)?\b|(?i:elapsed)[ :=]+[\d.]+\w*"
    r"|\b(?:\d{1,9}(?:\.\d{1,20})? ?(?:m?s|sec(?:ond)?s?|min(?:ute)?s?|hours?|[mhd]))+\b|\b[\d.]{1,12} ?\w{1,5}/s\b)"
)
_COUNT = lazy_regex(r"(?<![\d.])(\d{1,3})(?:\.\d{1,9})? ?%|(?<![\d./])(\d{1,9}(?:/| of )\d{1,9})(?![\d/])")
# A loop that counts its attempts and one that counts its results can be alike in all but their words.
_WAITING = lazy_regex(
    r"\b(?:retr(?:y|ie)\w*|a?wait(?:s|ed|ing)?|attempt\w*|try|trying|tries|still|again|poll(?:s|ed|ing)?|sleep(?:ing)?"
    r"|yet|(?:re)?connecting|reconnect|refused|cannot|could not|unable|not (?:ready|up)|un(?:available|reachable)"
    r"|locked|pending|heartbeat|(?:keep)?alive)\b|\?(?:\s|$)",
    re.I,
)
_RESULT = lazy_regex(r"^(?:not )?ok\b|^\W*(?:OK|PASS(?:ED)?)\b|\b(?:ok|OK|[Pp]assed|PASS(?:ED)?)\W*$")
_MARKS = lazy_regex(r"[.#=*+]+")


class Novelty(enum.IntEnum):
    """How much some output says of progress."""

    REPEATED = 0
    WEAK = 1  # passing tests print this, but so does a wrapper around a hung one
    NEW = 2


def shape(line: str) -> str:
    """The words of a line, which stay the same when its numbers or the widths of its columns change."""
    return _words(_without_times(line))


def is_like_a_retry(line: str) -> bool:
    """Whether it could be a log's record of waiting, rather than data that happens to repeat."""
    return bool(_WAITING.search(line[-_WIDTH:]) or _TIME.search(line[:_WIDTH]))


def _without_times(line: str) -> str:
    return " ".join(_TIME.sub(" ", line[-_WIDTH:]).split())


def _words(text: str) -> str:
    return " ".join(_WORD.findall(_NUMBER.sub(" ", text)))


class RepeatDetector:
    """Remembers recent lines."""

    def __init__(self) -> None:
        self._numbers: dict[str, list[str]] = {}  # of the latest line of each shape
        self._seen: dict[str, None] = {}

    def forget(self) -> None:
        self._numbers.clear()
        self._seen.clear()

    def judge(self, lines: Sequence[str], unfinished: str = "") -> Novelty:
        """Call it when the text has grown, with the lines that were completed since the last call."""
        found = [self._judge_line(line) for line in lines[-LINES_COMPARED:]]
        if unfinished:
            # Where a buffer ended within a line's first numbers, the whole lines before it say more.
            is_cut = bool(lines) and not shape(unfinished) and not _MARKS.fullmatch(unfinished.strip())
            found.append(Novelty.REPEATED if is_cut else self._judge_unfinished(unfinished))
        _trim(self._numbers)
        _trim(self._seen)
        return max(found, default=Novelty.REPEATED)

    def _is_first(self, text: str) -> bool:
        is_first = text not in self._seen
        self._seen[text] = None
        return is_first

    def _judge_line(self, line: str) -> Novelty:
        text = _without_times(line)
        words, numbers = _words(text), _NUMBER.findall(text)
        earlier, self._numbers[words] = self._numbers.get(words), numbers
        differs = self._is_first(text)
        counts = _COUNT.findall(text)
        counts_on = bool(counts) and self._is_first(f"{words}\n{counts}")
        if earlier is None and words:
            return Novelty.NEW
        if _RESULT.search(text):
            return Novelty.NEW if differs else Novelty.WEAK
        if _WAITING.search(text):
            changed = [number for number, before in zip(numbers, earlier or ()) if number != before]
            has_measurements = sum("." in number for number in changed) > 1
            return Novelty.WEAK if has_measurements else Novelty.REPEATED
        if counts_on:
            return Novelty.NEW
        return Novelty.WEAK if differs or _MARKS.fullmatch(text) else Novelty.REPEATED

    def _judge_unfinished(self, unfinished: str) -> Novelty:
        """Word by word, since a prompt or a meter can repeat on one endless line."""
        text = _without_times(unfinished)
        words = _words(text)
        is_known = bool(words) and any(known.startswith(words) for known in self._numbers)
        if is_known and not text.endswith(".."):
            return Novelty.REPEATED  # caught half written
        whole_words = words.split()[1:] if len(unfinished) > _WIDTH else words.split()  # the first may be cut
        new_words = [word for word in whole_words if self._is_first(f"\n{word}")]
        if new_words and not is_known:
            return Novelty.NEW
        if _WAITING.search(text):
            return Novelty.REPEATED
        # A spinner comes back to what it has shown. A row of marks never does, though its end looks the same.
        has_grown = len(unfinished) > _WIDTH and "\b" not in text
        is_row = _MARKS.fullmatch(text[-1:]) is not None
        return Novelty.WEAK if self._is_first(text[text.rfind("\b") + 1 :]) or has_grown or is_row else Novelty.REPEATED


def _trim(remembered: dict[str, T]) -> None:
    while len(remembered) > _REMEMBERED:
        del remembered[next(iter(remembered))]
