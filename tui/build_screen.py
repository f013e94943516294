"""The main screen: which view of which build is shown, and what the keys do."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Literal, cast

from textual import events
from textual.binding import Binding, BindingType
from textual.screen import Screen

from ebwatch.interface import Action, ActionKind, Update, Watcher
from ebwatch.model import Build, Process
from ebwatch.tui import process_actions
from ebwatch.tui.commands import ACTIONS, VIEWS
from ebwatch.tui.main_layout import HOME, WIDGETS, MainLayout, ViewState
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.toolkit.widget_host import WidgetHost
from ebwatch.tui.widgets.build_list import BuildList, BuildSelection
from ebwatch.tui.widgets.tabs import Tabs

if TYPE_CHECKING:
    from ebwatch.tui.views.listing import Listing

_TAB_ORDER = ("overview", HOME, "details", "suites", "failures", "tree", "resources", "deliveries")
# Elsewhere `g` goes to the top, as in vi.
_VIEWS_WITH_GDB = (HOME, "details", "tree", "stacks")
_MESSAGE_SECONDS = 6
_ALL_THE_WAY = 10**9


class BuildScreen(Screen[None]):
    """Holds what the user has selected, and turns keys and clicks into actions."""

    DEFAULT_CSS = "BuildScreen { overflow: hidden hidden; }"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", "Down", id="down"),
        Binding("up,k", "move(-1)", "Up", id="up"),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", "Page down", id="page-down"),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", "Page up", id="page-up"),
        Binding("home", f"move({-_ALL_THE_WAY})", "First", id="first"),
        Binding("end,G", f"move({_ALL_THE_WAY})", "Last", id="last"),
        Binding("enter,space", "open(None)", "Open", id="open"),
        Binding("right", "open(True)", "Unfold", id="unfold"),
        Binding("left,h", "open(False)", "Fold", id="fold"),
        Binding("S", "reverse", "Reverse the order", id="reverse"),
        Binding("tab", "cycle(1)", "Next view", id="next-view"),
        Binding("shift+tab", "cycle(-1)", "Previous view", id="previous-view"),
        Binding("escape", "back", "Back", id="back"),
        # Priority runs them before the next key is routed, so what is typed ahead reaches the dialog that they open.
        Binding("ctrl+p,colon", "app.commands", "Command palette", id="commands", priority=True),
        *(
            Binding(one.key, one.action, one.title, tooltip=one.help, id=one.title, priority=True)
            for one in (*VIEWS, *ACTIONS)
        ),
    ]

    def __init__(self, palette: Palette, watcher: Watcher, owns_build: bool) -> None:
        super().__init__()
        self._palette, self._watcher, self._owns_build = palette, watcher, owns_build
        self._host = WidgetHost(self, palette, WIDGETS)
        self._main_layout = MainLayout(self._host)
        self._update: Update | None = None
        self._builds: tuple[Build, ...] = ()
        self._selected_id: str | None = None
        self._pinned_id: str | None = None  # while a view of one build is open
        self._view = self._previous_view = HOME
        self._stacks_of: Process | None = None  # chosen in the tree, for the stacks
        self._message: str | None = None
        self._message_timer: asyncio.TimerHandle | None = None

    def show(self, update: Update) -> None:
        last_outcome = self._update.outcome if self._update else None
        if update.outcome and update.outcome != last_outcome:
            self._message = None
        self._update = update
        self._builds = tuple(sorted(update.snapshot.builds, key=lambda build: build.urgency))
        if self.is_current:
            self._draw()

    def show_message(self, message: str | None) -> None:
        if self._message_timer is not None:
            self._message_timer.cancel()
        if message is not None:
            self._message_timer = asyncio.get_running_loop().call_later(
                _MESSAGE_SECONDS, self.call_later, self.show_message, None
            )
        self._message = message
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def on_screen_resume(self) -> None:
        self._draw()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1 if self._view == HOME else 3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1 if self._view == HOME else -3)

    async def on_click(self, event: events.Click) -> None:
        name, (x, y) = self._host.at(event.screen_offset)
        if name == "tabs":
            if command := cast(Tabs, self._host.canvas(name)).command_at(x):
                await self.run_action(command.action)
        elif name == "builds":
            if (index := cast(BuildList, self._host.canvas(name)).index_at(y)) is not None:
                self.action_move(index - self._selection().selected)
        elif name == self._view and (listing := self._listing()) and (steps := listing.steps_to(y)) is not None:
            if steps:
                self.action_move(steps)
            else:
                self.action_open(None)

    def action_view(self, name: str) -> None:
        if name == self._view == "suites":
            self._change_listing(lambda listing: listing.sort(reverse=False))
        elif name == self._view == "help":
            self.action_back()
        elif name != self._view:
            if name in _TAB_ORDER:
                self._previous_view, self._stacks_of = HOME, None
            elif self._view in _TAB_ORDER:
                self._previous_view = self._view
            # Another build may become the worst, and must not take the place of the one that is shown.
            build = self._build()
            self._pinned_id = build.id if build and name not in (HOME, "overview") else None
            self._view = name
            self._draw()

    def action_back(self) -> None:
        self.action_view(self._previous_view)

    def action_cycle(self, step: int) -> None:
        view = self._view if self._view in _TAB_ORDER else self._previous_view
        self.action_view(_TAB_ORDER[(_TAB_ORDER.index(view) + step) % len(_TAB_ORDER)])

    def action_move(self, step: int) -> None:
        if self._view not in (HOME, "overview"):
            self._change_listing(lambda listing: listing.move(step))
        elif self._builds:
            self._selected_id = self._builds[max(0, min(self._selection().selected + step, len(self._builds) - 1))].id
            self._draw()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.app.size.height - 8))

    def action_open(self, unfold: bool | None) -> None:
        if self._view != "overview":
            self._change_listing(lambda listing: listing.unfold(unfold))
        elif unfold is not False:
            self.action_view(HOME)

    def action_reverse(self) -> None:
        self._change_listing(lambda listing: listing.sort(reverse=True))

    def action_log(self) -> None:
        if build := self._build():
            from ebwatch.tui.log_screen import LogScreen

            self.app.push_screen(LogScreen(self._palette, self._watcher.read_log, build))

    def action_stacks(self) -> None:
        build = self._build()
        if build is None or not process_actions.has_live_processes(build):
            self.show_message("No process of this build can be seen, so there are no stacks to take.")
            return
        process = self._stacks_of = self._process(build)
        identity = (process.pid, process.start_ticks) if process else (None, 0)
        self._watcher.act(Action("stacks", build.id, *identity))
        self.action_view("stacks")

    def action_act_on_process(self, kind: process_actions.Kind) -> None:
        if kind == "native-stacks" and self._view not in _VIEWS_WITH_GDB:
            self.action_move(-_ALL_THE_WAY)
            return
        build = self._build()
        process = self._process(build) if build else None
        if build is None or process is None:
            self.show_message("No process is at fault. Press p and select one.")
            return
        if kind == "end" and process.pid == build.pid:
            self.show_message("That is the build itself. Cancel it where it was started.")
            return
        from ebwatch.tui.dialogs.question import Question

        def answered(key: str | None) -> None:
            if key is not None:
                self._watcher.act(Action(kind, build.id, process.pid, process.start_ticks))
                if kind == "native-stacks":
                    self._stacks_of = process
                    self.action_view("stacks")
                elif self._view != "tree":
                    self.action_back()

        self.app.push_screen(Question(self._palette, *process_actions.question(kind, process)), answered)

    def action_export(self, what: Literal["report", "rerun"], to_file: bool) -> None:
        build = self._build()
        if build is None:
            return
        if what == "report":
            from ebwatch.render.report import report

            text, name = report([build]), "the report"
        else:
            listing = self._listing()
            suites = listing.suites() if listing else None
            reruns = [rerun for rerun in build.reruns if suites is None or rerun.suite in suites]
            if not reruns:
                self.show_message(f"No rerun command is known for {', '.join(suites) if suites else 'this build'}.")
                return
            text = "\n".join(rerun.command for rerun in reruns)
            name = f"the rerun command for {', '.join(rerun.suite for rerun in reruns)}"
        if to_file:
            self._watcher.act(Action("save", build.id, text=text))
        else:
            self.app.copy_to_clipboard(text)
            # A terminal that ignores OSC 52 does not say so.
            self.show_message(f"Copied {name}. If nothing arrived, {'w' if what == 'report' else 'W'} saves it.")

    def action_snooze(self) -> None:
        build = self._build()
        if self._update and self._update.snoozed_for:
            self._watcher.act(Action("snooze", build.id if build else "", seconds=0))
        else:
            self._ask_duration("snooze", "Snooze alerts", "Hold alerts and the bell for how long?", 3600)

    def action_threshold(self) -> None:
        build = self._build()
        question = "How long without progress counts as a stall? This holds for all builds, until ebwatch exits."
        suggestion = build.stall_after if build and build.stall_after else 900
        self._ask_duration("threshold", "Stall threshold", question, suggestion)

    def _ask_duration(self, kind: ActionKind, title: str, question: str, suggestion: float) -> None:
        from ebwatch.tui.dialogs.duration_prompt import DurationPrompt

        build = self._build()

        def answered(seconds: float | None) -> None:
            if seconds is not None:
                self._watcher.act(Action(kind, build.id if build else "", seconds=seconds))

        self.app.push_screen(DurationPrompt(self._palette, title, question, suggestion), answered)

    def _selection(self) -> BuildSelection:
        wanted = self._pinned_id or self._selected_id
        index = next((index for index, build in enumerate(self._builds) if build.id == wanted), 0)
        return BuildSelection(self._builds, index)

    def _build(self) -> Build | None:
        return self._builds[self._selection().selected] if self._builds else None

    def _process(self, build: Build) -> Process | None:
        """The one that `y`, `g` and `x` are about."""
        listing = self._listing()
        under_cursor = listing.process() if listing else None
        chosen = under_cursor or self._stacks_of
        return process_actions.find_again(build, chosen) if chosen else process_actions.culprit(build)

    def _listing(self) -> Listing[Any] | None:
        shown = self._view == "help" or (self._view != HOME and self._builds)
        return cast("Listing[Any]", self._host.canvas(self._view)) if shown else None

    def _change_listing(self, change: Callable[[Listing[Any]], None]) -> None:
        if listing := self._listing():
            change(listing)
            self._host.invalidate(self._view)
            self._draw()

    def _draw(self) -> None:
        selection, build, listing = self._selection(), self._build(), self._listing()
        state = ViewState(
            self._update, selection, build, self._view, listing, self._message, self._stacks_of, self._owns_build
        )
        self._main_layout.draw(state, *self.app.size)
