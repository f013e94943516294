"""The dashboard: passes the watcher's updates to the screen."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.message import Message

from ebwatch.interface import Watcher
from ebwatch.themes import ThemeSpec
from ebwatch.tui.build_screen import BuildScreen
from ebwatch.tui.mailbox import Mailbox
from ebwatch.tui.palette import Palette, textual_theme

# A lone update is drawn at once. A stream is drawn this often: nobody reads faster, and every frame costs bytes.
_FRAME_SECONDS = 0.25


class UpdateWaiting(Message):
    """The mailbox has something new."""


class Dashboard(App[None]):
    TITLE = "ebwatch"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,ctrl+c", "quit", "Quit", id="quit", priority=True)]

    def __init__(self, watcher: Watcher, theme: ThemeSpec) -> None:
        super().__init__()
        self.animation_level = "none"
        self._watcher = watcher
        self._palette = Palette(theme)
        self._mailbox = Mailbox(self._wake)
        self._next_frame = 0.0
        colors = textual_theme(theme)
        self.register_theme(colors)
        self.theme = colors.name

    def get_default_screen(self) -> BuildScreen:
        self._build_screen = BuildScreen(self._palette)
        return self._build_screen

    def on_mount(self) -> None:
        self._watcher.subscribe(self._mailbox.put)
        # An update that is already there belongs in the first frame.
        self._show_newest()

    def on_update_waiting(self) -> None:
        delay = self._next_frame - time.monotonic()
        if delay > 0:
            # Not set_timer: Textual skips a timer that is late, and the mailbox would never be emptied.
            asyncio.get_running_loop().call_later(delay, self._wake)
        else:
            self._show_newest()

    def _show_newest(self) -> None:
        if update := self._mailbox.take():
            self._next_frame = time.monotonic() + _FRAME_SECONDS
            self._build_screen.show(update)

    def _wake(self) -> None:
        # The watcher outlives the dashboard, and may call while the event loop closes.
        with suppress(RuntimeError):
            self.post_message(UpdateWaiting())
