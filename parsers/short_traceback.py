"""Cut a failed test's traceback down to its own frames and its exception."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ebwatch.base.regex import lazy_regex
from ebwatch.parsers.results import Excerpt, FailedTest, Results

NATIVE_FRAME = lazy_regex(r"(?:E +)?(?:\[rank\d{1,6}\]: )?(?:#\d{1,4} (?!0x)\S.* from |frame #\d{1,4}: )")
_PYTEST_PLACE = lazy_regex(r"(\S{1,1000}\.pyx?|<[\w. ]{1,100}>):\d{1,9}:(?: \w{1,200}| )?$")
_PYTHON_PLACE = lazy_regex(r' *File "(.{1,1000})", line \d{1,9},? in ')
_LIBRARY = lazy_regex(r"/(?:site|dist)-packages/|/lib(?:64)?/python\d")
_RUNNER = lazy_regex(r"/(?:_pytest|pluggy|python[\d.]+/unittest|xmlrunner|pytest_(?:subtests|rerunfailures))[/.]")
_NATIVE_FRAMES = 6  # the innermost
_SOURCE_LINES = 12  # of one frame, down to the line that raised
_MESSAGE_LINES = 14  # of an exception's start, and as many of its end
_LONGEST_FRAME = 1000


class ShortTraceback(Excerpt):
    """With --full-trace or C++ stack traces, the first and last lines of a traceback hold nothing of the test."""

    def __init__(self) -> None:
        super().__init__()
        self._earlier = Excerpt()
        self._frame: list[str] = []  # pytest names a frame's file only after its source
        self._native_frames = 0

    def __deepcopy__(self, memo: dict[int, object]) -> ShortTraceback:
        twin = ShortTraceback()
        twin._earlier, twin._frame = self._earlier.__deepcopy__(memo), self._frame.copy()
        twin.length, twin._native_frames = self.length, self._native_frames
        return twin

    def add(self, line: str) -> None:
        self.length += 1
        line = line[: self._WIDTH]
        self._native_frames = self._native_frames + 1 if "#" in line and NATIVE_FRAME.match(line) else 0
        if self._native_frames > _NATIVE_FRAMES or line.startswith("_ _ _ "):
            return
        if ":" in line and (place := _PYTEST_PLACE.match(line)):
            self._keep([*_shorten(self._frame, place[1]), line] if _matters(self._frame, place[1]) else [])
        else:
            self._frame.append(line)
            if len(self._frame) >= _LONGEST_FRAME:
                self._keep(self._frame)

    def add_all(self, text: str, count: int) -> None:
        for line in text.split("\n")[:count]:
            self.add(line)

    def lines(self) -> list[str]:
        whole = self._earlier.__deepcopy__({})
        for line in without_runner_frames(self._frame):
            whole.add(line)
        return whole.lines()

    def _keep(self, lines: list[str]) -> None:
        for line in without_runner_frames(lines):
            self._earlier.add(line)
        self._frame = []


def capture_traceback(results: Results, failed: FailedTest) -> None:
    results.capture(failed)
    failed.traceback = ShortTraceback()


def without_runner_frames(lines: Iterable[str]) -> Iterator[str]:
    """For tracebacks in Python's own form, where a frame's source follows its place and is indented further."""
    skipped_indentation = None
    for line in lines:
        indentation = len(line) - len(line.lstrip(" "))
        if skipped_indentation is not None and indentation > skipped_indentation:
            continue
        place = _PYTHON_PLACE.match(line)
        skipped_indentation = indentation if place and _RUNNER.search(place[1]) else None
        if skipped_indentation is None:
            yield line


def _is_message(line: str) -> bool:
    return line == "E" or line.startswith("E ")


def _matters(frame: list[str], file: str) -> bool:
    return not _RUNNER.search(file) or any(map(_is_message, frame))


def _shorten(frame: list[str], file: str) -> list[str]:
    raised_at = next((at for at, line in enumerate(frame) if line.startswith(">")), None)
    if raised_at is None:
        return frame
    first = raised_at if _LIBRARY.search(file) else max(0, raised_at + 1 - _SOURCE_LINES)
    rest = [line for line in frame[raised_at + 1 :] if line != "E"]
    if len(rest) > 2 * _MESSAGE_LINES + 1:
        rest[_MESSAGE_LINES:-_MESSAGE_LINES] = ["[...]"]
    return [*frame[first : raised_at + 1], *rest]
