"""The terminal as the dashboard draws on it."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from functools import partial

from ebwatch.cli.console import write_bytes
from ebwatch.cli.printer import Printer
from ebwatch.model import Build
from ebwatch.render.phrases import position

_ENTER, _LEAVE = "\x1b[?1049h", "\x1b[?1049l"


def _has_unicode() -> bool:
    """With no locale at all, as in many containers and jobs, the terminal most likely has it."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_CTYPE") or os.environ.get("LANG")
    return not locale or "utf8" in locale.lower().replace("-", "")


class TerminalOutput:
    """Stands in for the stream that Textual draws on. Textual would hang for ever after one failed write."""

    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._waits_for_terminal = True
        self._waiting: list[str] = []
        self.is_alternate = False
        self._unicode = _has_unicode()

    def write(self, text: str) -> None:
        if text == _ENTER and self.is_alternate:  # a second time would clear it
            return
        self.is_alternate = text == _ENTER or (self.is_alternate and text != _LEAVE)
        self._waiting.append(text)

    def show_end_of_log(self, build: Build) -> None:
        """As plain text, which need not wait for Textual to be imported."""
        columns, rows = shutil.get_terminal_size()
        heading = [f"Reading {build.title}", *map(position, build.current[:1]), ""]
        lines = [*heading, *build.output[-max(1, rows - len(heading)) :]]
        self.write(_ENTER)
        self.write("\x1b[2J" + "".join(f"\x1b[{row};2H{line[: columns - 2]}" for row, line in enumerate(lines, 1)))
        self._send()

    def flush(self) -> None:
        self._send()
        # Waiting keeps frames from piling up before a slow terminal.
        written = self._printer.written()
        while self._waits_for_terminal and not written.wait(0.1):
            pass

    def _send(self) -> None:
        text, self._waiting = "".join(self._waiting), []
        if not self._unicode:
            from ebwatch.tui.ascii import to_ascii

            text = to_ascii(text)
        self._printer.submit(partial(write_bytes, text.encode("utf-8", "replace"), self.fileno()))

    def stop_waiting(self) -> None:
        """Let the dashboard close although the terminal is frozen. The printer keeps what restores the terminal."""
        self._waits_for_terminal = False

    def fileno(self) -> int:
        return 1

    def isatty(self) -> bool:
        return True


@contextlib.contextmanager
def terminal_output(printer: Printer) -> Iterator[TerminalOutput]:
    """Leaves the alternate screen at the end, if the dashboard has not."""
    screen = TerminalOutput(printer)
    try:
        yield screen
    finally:
        screen.stop_waiting()
        if screen.is_alternate:
            screen.write(_LEAVE)
            screen.flush()
