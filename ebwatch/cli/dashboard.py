"""Show the dashboard until the user quits or the terminal goes."""

from __future__ import annotations

import argparse
import contextlib
import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator

from ebwatch.cli.console import complain
from ebwatch.cli.hangup import let_go_of_terminal, on_hangup
from ebwatch.interface import Update
from ebwatch.monitor.service import Service
from ebwatch.themes import ThemeSpec

HUNG_UP = "hung up"


def _has_unicode() -> bool:
    """With no locale at all, as in many containers and jobs, the terminal most likely has it."""
    try:
        # Python has changed LC_CTYPE if it found the C locale. This is the environment from before that.
        with open("/proc/self/environ", "rb") as file:
            given = dict(os.fsdecode(entry).partition("=")[::2] for entry in file.read().split(b"\0"))
    except OSError:
        given = dict(os.environ)
    locale = given.get("LC_ALL") or given.get("LC_CTYPE") or given.get("LANG")
    return not locale or "utf8" in locale.lower().replace("-", "")


class _Screen:
    """Stands in for the stream that Textual draws on. Textual would hang for ever after one failed write."""

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._unicode = _has_unicode()

    def write(self, text: str) -> None:
        self._waiting.append(text)

    def flush(self) -> None:
        text, self._waiting = "".join(self._waiting), []
        if not self._unicode:
            from ebwatch.tui.plain import to_ascii

            text = to_ascii(text)
        data = memoryview(text.encode("utf-8", "replace"))
        with contextlib.suppress(OSError):
            while data:
                data = data[os.write(self.fileno(), data) :]

    def fileno(self) -> int:
        return 1

    def isatty(self) -> bool:
        return True


@contextlib.contextmanager
def _drawing_on_stdout() -> Iterator[None]:
    """Textual draws on stderr, which may be redirected to a file."""
    original = sys.__stderr__
    sys.__stderr__ = _Screen()  # type: ignore[misc,assignment]
    try:
        yield
    finally:
        sys.__stderr__ = original  # type: ignore[misc]


def show_dashboard(
    service: Service, theme: ThemeSpec, arguments: argparse.Namespace, until: threading.Event | None = None
) -> str | None:
    """`until` is set when the build that ebwatch started has ended. Returns the user's choice about it, or HUNG_UP."""
    complaints: deque[str] = deque(maxlen=20)
    service.complain = complaints.append
    service.start()  # it reads while Textual is imported
    gc.disable()  # what an import makes is there to stay, so searching it for garbage only delays the first frame
    from ebwatch.tui.app import Dashboard

    gc.freeze()
    gc.enable()
    app = Dashboard(service, theme, owns_build=until is not None)
    hung_up = threading.Lock()

    def exit_on_stall(update: Update) -> None:
        if any(build.state == "stalled" and not build.leftover for build in update.snapshot.builds):
            app.close()

    def close_with_build(ended: threading.Event) -> None:
        ended.wait()
        app.close()

    def hang_up() -> None:
        if hung_up.acquire(blocking=False):
            let_go_of_terminal()
            app.close()

    if arguments.exit_on_stall:
        service.subscribe(exit_on_stall)
    if until is None:
        signal.signal(signal.SIGTERM, lambda number, frame: app.close())
    else:
        threading.Thread(target=close_with_build, args=(until,), daemon=True).start()
    on_hangup(hang_up)
    try:
        with _drawing_on_stdout():
            choice = app.run()
    except OSError:
        if os.isatty(1):
            raise
    if not os.isatty(1):  # Textual can give up on a dead terminal before the hang-up is noticed
        hang_up()
    service.complain = complain
    for line in list(complaints):
        complain(line)
    return HUNG_UP if hung_up.locked() else choice
