"""The dashboard: passes the watcher's updates to the screen."""

from __future__ import annotations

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
        colors = textual_theme(theme)
        self.register_theme(colors)
        self.theme = colors.name

    def get_default_screen(self) -> BuildScreen:
        self._build_screen = BuildScreen(self._palette)
        return self._build_screen

    def on_mount(self) -> None:
        self._watcher.subscribe(self._mailbox.put)
        # An update that is already there belongs in the first frame.
        self.on_update_waiting()

    def on_update_waiting(self) -> None:
        if update := self._mailbox.take():
            self._build_screen.show(update)

    def _wake(self) -> None:
        # The watcher outlives the dashboard, and may call while the event loop closes.
        with suppress(RuntimeError):
            self.post_message(UpdateWaiting())
