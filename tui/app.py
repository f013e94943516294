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
from ebwatch.tui.question import Question

# A lone update is drawn at once. A stream is drawn this often: nobody reads faster, and every frame costs bytes.
_FRAME_SECONDS = 0.25


class UpdateWaiting(Message):
    """The mailbox has something new."""


class Dashboard(App[str]):
    TITLE = "ebwatch"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,ctrl+c", "quit", "Quit", id="quit", priority=True)]

    def __init__(self, watcher: Watcher, theme: ThemeSpec, owns_build: bool = False) -> None:
        super().__init__()
        self.animation_level = "none"
        self._watcher = watcher
        self._owns_build = owns_build
        self._palette = Palette(theme)
        self._mailbox = Mailbox(self._wake)
        self._next_frame = 0.0
        self._stalled: set[str] = set()
        self._closing_early = False
        self._event_loop: asyncio.AbstractEventLoop | None = None
        colors = textual_theme(theme)
        self.register_theme(colors)
        self.theme = colors.name

    def get_default_screen(self) -> BuildScreen:
        self._build_screen = BuildScreen(self._palette, self._watcher.act)
        return self._build_screen

    def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        if self._closing_early:
            self.exit()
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

    async def action_quit(self) -> None:
        if not self._owns_build:
            self.exit()
        elif not isinstance(self.screen, Question):
            choices = {"l": "leave it running", "c": "cancel the build"}
            self.push_screen(Question("The build is still running", (), choices), self._quit_with)

    def _quit_with(self, key: str | None) -> None:
        if key is not None:
            self.exit("leave" if key == "l" else "cancel")

    def close(self) -> None:
        """From any thread, or a signal handler."""
        self._closing_early = True
        if self._event_loop is not None:
            with suppress(RuntimeError):
                self._event_loop.call_soon_threadsafe(self.exit)

    def _show_newest(self) -> None:
        if update := self._mailbox.take():
            self._next_frame = time.monotonic() + _FRAME_SECONDS
            self._build_screen.show(update)
            stalled = {one.id for one in update.snapshot.builds if one.state == "stalled" and not one.leftover}
            if stalled - self._stalled:
                self.bell()
            self._stalled = stalled

    def _wake(self) -> None:
        # The watcher outlives the dashboard, and may call while the event loop closes.
        with suppress(RuntimeError):
            self.post_message(UpdateWaiting())
