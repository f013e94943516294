"""Every use of a private name of Textual or Rich. Where a name is gone, their stock behaviour stays.

Importing this module imports neither, so the command line can show text before they are loaded.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from rich.console import Console
    from textual.app import App
    from textual.driver import Driver


@contextmanager
def drawing_on(stream: object) -> Iterator[None]:
    """An app that starts inside this block draws on `stream`, which needs `write`, `flush`, `fileno` and `isatty`.

    Textual has no option for it, and always draws on `sys.__stderr__`.
    """
    original = sys.__stderr__
    sys.__stderr__ = stream  # type: ignore[misc,assignment]
    try:
        yield
    finally:
        sys.__stderr__ = original  # type: ignore[misc]


def send_only_changed_cells(app: App[Any]) -> None:
    """Textual sends a widget's row again from its left edge, which takes 2 to 4 times the bytes."""
    try:
        from textual._compositor import ChopsUpdate

        stock_display = app._display
    except (ImportError, AttributeError):
        return

    def display(*arguments: Any, **options: Any) -> None:
        for update in arguments:
            if isinstance(update, ChopsUpdate):
                with suppress(AttributeError):
                    render = partial(_render_spans, update.spans, update.chops, update.chop_ends)
                    update.render_segments = render  # type: ignore[method-assign]
        stock_display(*arguments, **options)

    app._display = display  # type: ignore[method-assign]


def _render_spans(spans: Any, chops: Any, chop_ends: Any, console: Console) -> str:
    """A span is a changed part of a row. A chop is the part of a row that one widget draws."""
    from rich.segment import Segment
    from textual.strip import Strip

    segments = []
    for y, left, right in spans:
        for end, (x, strip) in zip(chop_ends[y], chops[y].items()):
            if strip is not None and x < right and end > left:
                start = max(x, left)
                move = f"\x1b[{y + 1};{start + 1}H"
                for text, style, _ in strip.crop(start - x, min(end, right) - x):
                    segments.append(Segment(move + text, style))
                    move = ""
    # The terminal keeps a style while the cursor moves, and a style takes more bytes than most changes.
    return Strip(Segment.simplify(segments)).render(console)


def clear_text_caches() -> None:
    """Rich keeps thousands of the texts that it has measured or cut. A log never repeats them, so they pile up."""
    from rich import cells, segment

    for owner, name in ((segment.Segment, "_split_cells"), (cells, "cached_cell_len")):
        with suppress(AttributeError):
            getattr(owner, name).cache_clear()


def terminal_driver() -> type[Driver] | None:
    """Textual's terminal driver with safer signal handlers, or None to let Textual choose."""
    try:
        from textual.drivers.linux_driver import LinuxDriver
    except ImportError:
        return None

    class TerminalDriver(LinuxDriver):
        """Keeps an earlier handler of SIGTSTP, and survives a SIGCONT that follows no suspension."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            on_suspend = signal.getsignal(signal.SIGTSTP)
            super().__init__(*arguments, **options)
            if callable(on_suspend):  # `ebwatch run` refuses to be suspended
                signal.signal(signal.SIGTSTP, on_suspend)
            if callable(stock_handler := signal.getsignal(signal.SIGCONT)):
                signal.signal(signal.SIGCONT, partial(_on_continue, self, stock_handler))

    return TerminalDriver


def _on_continue(driver: Any, stock_handler: Callable[..., object], *arguments: object) -> None:
    """Textual starts a new key thread at each SIGCONT, and the old one would keep the process from ending."""
    try:
        is_closing = driver._app._exit or not os.isatty(driver.fileno)  # every hang-up comes with a SIGCONT
        key_thread, stop_reading, original_modes = driver._key_thread, driver.exit_event, driver.attrs_before
    except AttributeError:
        stock_handler(*arguments)
        return
    if is_closing:
        return
    if key_thread is not None:
        stop_reading.set()
        key_thread.join()
        stop_reading.clear()
    stock_handler(*arguments)
    driver.attrs_before = original_modes or driver.attrs_before
