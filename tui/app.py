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
from ebwatch.themes import ThemeSpec, load_theme, theme_names
from ebwatch.tui.build_screen import BuildScreen
from ebwatch.tui.commands import ACTIONS, VIEWS, Command
from ebwatch.tui.latest_update import LatestUpdate
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.palette import Palette, textual_theme
from ebwatch.tui.toolkit.textual_internals import clear_text_caches, send_only_changed_cells, terminal_driver

# A single update is drawn at once, and a series of them this often. Every frame sends bytes to the terminal.
_FRAME_SECONDS = 0.4
_CLEAR_CACHES_SECONDS = 30.0


class UpdateWaiting(Message):
    """There is an update to take."""


class Dashboard(App[str]):
    """The application. Under `ebwatch run`, it returns "leave" or "cancel" for the build."""

    TITLE = "ebwatch"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit", "Quit", id="quit"),
        Binding("ctrl+c", "quit", "Quit", id="interrupt", priority=True),
        Binding("ctrl+z", "refuse_to_suspend", show=False, id="suspend"),
    ]

    def __init__(self, watcher: Watcher, theme: ThemeSpec, owns_build: bool = False) -> None:
        # The palette gives exact colours, so Textual need not convert each line.
        super().__init__(driver_class=terminal_driver(), ansi_color=True)
        send_only_changed_cells(self)
        self.animation_level = "none"
        self._watcher = watcher
        self._owns_build = owns_build
        self._asking_to_quit = False
        self._given_theme = theme
        # Rounded to 16 colours, a theme loses its greys and its contrast.
        self._few_colors = self.no_color or self.console.color_system not in ("256", "truecolor")
        theme = load_theme("terminal") if self._few_colors else theme
        self._palette = Palette(theme)
        self._latest = LatestUpdate(self._notify)
        self._next_frame = 0.0
        self._stalled: set[str] = set()
        self._close_requested = False
        self._event_loop: asyncio.AbstractEventLoop | None = None
        # Assigning `theme` would parse the style sheets and paint the screen a second time.
        self.set_reactive(App.theme, self._register_theme(theme))
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> BuildScreen:
        self._build_screen = BuildScreen(self._palette, self._watcher, self._owns_build)
        return self._build_screen

    def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        self.set_interval(_CLEAR_CACHES_SECONDS, clear_text_caches)
        if self._close_requested:
            self.exit()
        self._watcher.subscribe(self._latest.put)
        # An update that is already there belongs in the first frame.
        self._show_latest()

    def on_update_waiting(self) -> None:
        delay = self._next_frame - time.monotonic()
        if delay > 0:
            # Not set_timer: Textual skips a timer that is late, and the update would never be taken.
            asyncio.get_running_loop().call_later(delay, self._notify)
        else:
            self._show_latest()

    async def action_quit(self) -> None:
        if not self._owns_build:
            self.exit()
        elif not self._asking_to_quit:
            from ebwatch.tui.dialogs.question import Question

            self._asking_to_quit = True
            choices = {"l": "leave it running", "c": "cancel the build"}
            self.push_screen(Question(self._palette, "The build is still running", (), choices), self._quit_with)

    def action_refuse_to_suspend(self) -> None:
        if self._owns_build:
            self._build_screen.show_message("Ctrl-Z does not suspend a build. Press q to leave it or cancel it.")

    def action_commands(self) -> None:
        from ebwatch.tui.dialogs.command_palette import CommandPalette

        async def run(action: str | None) -> None:
            if action is not None:
                await self._build_screen.run_action(action)

        names = dict.fromkeys([*theme_names(), self._given_theme.name])
        themes = [Command("", f"app.use_theme({name!r})", f"Theme: {name}", "") for name in names]
        self.push_screen(CommandPalette(self._palette, [*VIEWS, *ACTIONS, *themes]), run)

    def action_use_theme(self, name: str) -> None:
        if self._few_colors:
            self._build_screen.show_message("Themes need a terminal with 256 colours, and NO_COLOR unset.")
            return
        theme = self._given_theme if name == self._given_theme.name else load_theme(name)
        self._palette.use(theme)
        self.theme = self._register_theme(theme)
        for canvas in self._build_screen.query(Canvas):
            canvas.repaint()

    def _register_theme(self, theme: ThemeSpec) -> str:
        colors = textual_theme(theme)
        self.register_theme(colors)
        return colors.name

    def _quit_with(self, key: str | None) -> None:
        self._asking_to_quit = False
        if key is not None:
            self.exit("leave" if key == "l" else "cancel")

    def close(self) -> None:
        """This may be called from any thread, and from a signal handler."""
        self._close_requested = True
        if self._event_loop is not None:
            with suppress(RuntimeError):
                self._event_loop.call_soon_threadsafe(self.exit)

    def _show_latest(self) -> None:
        if update := self._latest.take():
            # After a pause, two frames may follow each other at once, so that a routine update does not delay news.
            self._next_frame = max(self._next_frame + _FRAME_SECONDS, time.monotonic())
            self._build_screen.show(update)
            stalled = {one.id for one in update.snapshot.builds if one.state == "stalled" and not one.leftover}
            if stalled - self._stalled and not update.snoozed_for:
                self.bell()
            self._stalled = stalled

    def _notify(self) -> None:
        # The watcher outlives the dashboard, and may call while the event loop closes.
        with suppress(RuntimeError):
            self.post_message(UpdateWaiting())
