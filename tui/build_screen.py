"""The main screen: which view of which build is shown, and what the keys do."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Literal, cast

from textual import events
from textual.binding import Binding, BindingType
from textual.screen import Screen

from ebwatch.base.units import plural
from ebwatch.interface import Action, ActionKind, Update, Watcher
from ebwatch.model import Build, Package, Process
from ebwatch.tui import process_actions
from ebwatch.tui.build_order import Entry, ListOptions, group_builds, listed
from ebwatch.tui.commands import ACTIONS, VIEWS
from ebwatch.tui.main_layout import HOME, WIDGETS, MainLayout, ViewState
from ebwatch.tui.package_log import PackageLog, PackageLogRead
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.toolkit.widget_host import WidgetHost
from ebwatch.tui.widgets.build_list import BuildList, BuildSelection
from ebwatch.tui.widgets.tabs import Tabs

if TYPE_CHECKING:
    from ebwatch.tui.views.listing import Listing

_TAB_ORDER = (
    "overview",
    HOME,
    "stack_view",
    "diagnosis_view",
    "suites",
    "failures",
    "process_view",
    "resources",
    "alert_view",
)
# Elsewhere `g` goes to the top, as in vi.
_VIEWS_WITH_GDB = (HOME, "diagnosis_view", "process_view", "stack_traces")
_MESSAGE_SECONDS = 6
_ALL_THE_WAY = 10**9


class BuildScreen(Screen[None]):
    """Holds what the user has selected, and turns keys and clicks into actions."""

    DEFAULT_CSS = "BuildScreen { overflow: hidden hidden; background: $background !important; }"
    AUTO_FOCUS = ""
    # With priority, Textual runs each action before it routes the next key.
    # So keys that are typed ahead keep their order, and reach a dialog that has just opened.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", "Down", id="down", priority=True),
        Binding("up,k", "move(-1)", "Up", id="up", priority=True),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", "Page down", id="page-down", priority=True),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", "Page up", id="page-up", priority=True),
        Binding("home", f"move({-_ALL_THE_WAY})", "First", id="first", priority=True),
        Binding("end,G", f"move({_ALL_THE_WAY})", "Last", id="last", priority=True),
        Binding("enter,space", "open(None)", "Open", id="open", priority=True),
        Binding("right", "open(True)", "Unfold", id="unfold", priority=True),
        Binding("left,h", "open(False)", "Fold", id="fold", priority=True),
        Binding("S", "reverse", "Reverse the order", id="reverse", priority=True),
        Binding("tab", "cycle(1)", "Next view", id="next-view", priority=True),
        Binding("shift+tab", "cycle(-1)", "Previous view", id="previous-view", priority=True),
        Binding("escape", "back", "Back", id="back", priority=True),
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
        self._entries: tuple[Entry, ...] = ()
        self._options = ListOptions()
        self._package_name: str | None = None  # chosen in the stack
        self._package_log = PackageLog(watcher, self.post_message)
        self._selected_id: str | None = None  # like `_pinned_id`, a build's id or an entry's key
        self._pinned_id: str | None = None  # while a view of one build is open
        self._shown_id: str | None = None  # the build that the watcher believes to be on the screen
        self._view = self._previous_view = HOME
        self._stacks_of: Process | None = None  # whose stack traces the user has asked for
        self._message: str | None = None
        self._message_timer: asyncio.TimerHandle | None = None

    def show(self, update: Update) -> None:
        last_outcome = self._update.outcome if self._update else None
        if update.outcome and update.outcome != last_outcome:
            self._message = None
        self._update = update
        self._entries = group_builds(update.snapshot.builds)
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

    def on_package_log_read(self, message: PackageLogRead) -> None:
        if message.request.package == self._package_name and self._package_log.take(message):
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
        elif name == self._view and (listing := self._listing()):
            steps = listing.steps_to(y)
            if steps == 0:
                self.action_open(None)
            elif steps is not None:
                self.action_move(steps)

    def action_view(self, name: str) -> None:
        if name == self._view and name in ("overview", "stack_view", "suites"):
            self._sort(reverse=False)
        elif name == self._view == "help":
            self.action_back()
        elif name != self._view:
            if name in _TAB_ORDER:
                self._previous_view, self._stacks_of = HOME, None
            elif self._view in _TAB_ORDER:
                self._previous_view = self._view
            self._keep_build_for(name)
            self._view = name
            self._draw()

    def action_back(self) -> None:
        self.action_view(self._previous_view)

    def action_cycle(self, step: int) -> None:
        view = self._view if self._view in _TAB_ORDER else self._previous_view
        build = self._build()
        has_stack = view == "stack_view" or (build and build.builds_several)
        order = [one for one in _TAB_ORDER if has_stack or one != "stack_view"]
        self.action_view(order[(order.index(view) + step) % len(order)])

    def action_move(self, step: int) -> None:
        if self._view not in (HOME, "overview"):
            self._change_listing(lambda listing: listing.move(step))
            return
        selection = self._selection()
        if selection.entries:
            index = max(0, min(selection.selected + step, len(selection.entries) - 1))
            self._selected_id = selection.entries[index].key
            self._draw()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.app.size.height - 8))

    def action_open(self, unfold: bool | None) -> None:
        if unfold is None and self._view == "package":
            self.action_log()
        elif unfold is None and (package := self._package()):
            self._open_package(package)
        elif self._view != "overview":
            self._change_listing(lambda listing: listing.unfold(unfold))
        elif unfold is not False:
            self.action_view(HOME)

    def action_reverse(self) -> None:
        self._sort(reverse=True)

    def action_filter(self) -> None:
        from ebwatch.tui.dialogs.filter_prompt import FilterPrompt

        def answered(words: str | None) -> None:
            if words is not None:
                self._options = replace(self._options, words=words)
                if self._view != "overview":
                    self.action_view("overview")
                self._draw()

        self.app.push_screen(FilterPrompt(self._palette), answered)

    def action_dismiss_ended(self, everything: bool) -> None:
        selection = self._selection()
        entries, index = selection.entries, selection.selected
        chosen = entries if everything else entries[index : index + 1]
        keys = {entry.key for entry in chosen if entry.is_over}
        if not keys:
            self.show_message("Only a build that has ended can be dismissed.")
            return
        self._options = replace(self._options, dismissed=self._options.dismissed | keys)
        if entries[index].key in keys:
            nearest = (entry.key for entry in (*entries[index:], *entries[index::-1]) if entry.key not in keys)
            self._selected_id = next(nearest, None) if self._view == "overview" and not everything else None
            if self._view != "overview":
                self.action_view(HOME)
        self.show_message(f"Dismissed {plural(len(keys), 'build')}. Press u to bring back all that were dismissed.")

    def action_restore(self) -> None:
        self._options = replace(self._options, dismissed=frozenset())
        self.show_message(None)

    def action_log(self) -> None:
        if build := self._build():
            from ebwatch.tui.log_screen import LogScreen

            package, name = self._package(), None
            if package is not None:
                build = self._build_of_job(package) or build
                # The build's own logs have more of the running package: also what is still in eb's memory.
                name = None if package.state == "running" else package.name
            self.app.push_screen(LogScreen(self._palette, self._watcher.read_log, build, name))

    def action_stack_traces(self) -> None:
        build = self._build()
        if build is None or not process_actions.has_live_processes(build):
            self.show_message("No process of this build can be seen, so there are no stacks to take.")
            return
        process = self._stacks_of = self._process(build)
        identity = (process.pid, process.start_ticks) if process else (None, 0)
        self._watcher.act(Action("stacks", build.id, *identity))
        self.action_view("stack_traces")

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

        test = process_actions.hung_test_of(build, process) if kind == "end" else None

        def answered(key: str | None) -> None:
            if key is not None:
                chosen: ActionKind = "end-test" if test and key == "y" else kind
                self._watcher.act(Action(chosen, build.id, process.pid, process.start_ticks))
                if kind == "native-stacks":
                    self._stacks_of = process
                    self.action_view("stack_traces")
                elif self._view != "process_view":
                    self.action_back()

        asked = process_actions.hung_test_question(test, process) if test else process_actions.question(kind, process)
        self.app.push_screen(Question(self._palette, *asked), answered)

    def action_export(self, what: Literal["report", "rerun"], to_file: bool) -> None:
        build = self._build()
        if build is None:
            return
        if what == "report":
            from ebwatch.render.report import report

            text, name = report([build]), "the report"
        elif build.resume and (self._view in ("stack_view", "package") or not build.reruns):
            text, name = build.resume, "the command that resumes the run"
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

    def _keep_build_for(self, view: str) -> None:
        """Another build may become the worst, and must not take the place of the one that the view shows."""
        build, entry = self._build(), self._entry()
        if entry and self._view == "overview" and self._options != self._plain_options():
            self._selected_id = entry.key  # without the filter and the order, another would be first
        if build is None or entry is None or view in (HOME, "overview"):
            self._pinned_id = None
        elif view == "stack_view" and not entry.member(self._selected_id):
            self._pinned_id = entry.key  # the job that matters most changes as the stack goes on
        else:
            self._pinned_id = build.id

    def _sort(self, reverse: bool) -> None:
        if self._view == "overview":
            self._options = self._options.with_next_order(reverse)
            self._draw()
        else:
            self._change_listing(lambda listing: listing.sort(reverse))

    def _plain_options(self) -> ListOptions:
        """Outside the overview, no forgotten filter or order may hide a stall."""
        return ListOptions(dismissed=self._options.dismissed)

    def _selection(self) -> BuildSelection:
        options = self._options if self._view == "overview" else self._plain_options()
        entries, wanted = listed(self._entries, options), self._pinned_id or self._selected_id
        index = next((index for index, entry in enumerate(entries) if entry.key == wanted or entry.member(wanted)), 0)
        return BuildSelection(entries, index, options, len(self._entries) - len(entries))

    def _entry(self) -> Entry | None:
        selection = self._selection()
        return selection.entries[selection.selected] if selection.entries else None

    def _build(self) -> Build | None:
        entry = self._entry()
        return None if entry is None else entry.member(self._pinned_id or self._selected_id) or entry.build

    def _package(self) -> Package | None:
        """The one that is open, or under the cursor."""
        if self._view == "package" and (build := self._build()):
            return next((package for package in build.packages if package.name == self._package_name), None)
        listing = self._listing()
        return listing.package() if listing else None

    def _build_of_job(self, package: Package) -> Build | None:
        """The build of the package's Slurm job, unless that is the one that is shown."""
        shown = self._build()
        if package.job is None or (shown and shown.job and shown.job.id == package.job):
            return None
        builds = (build for entry in listed(self._entries, self._plain_options()) for build in entry.members)
        return next((build for build in builds if build.job and build.job.id == package.job), None)

    def _open_package(self, package: Package) -> None:
        self._change_listing(lambda listing: listing.move(0))  # the cursor is to be here on the way back
        if build := self._build_of_job(package):
            self._selected_id = build.id
            self.action_view(HOME)
            self._previous_view = "stack_view"
        else:
            self._package_name = package.name
            self._package_log.invalidate()
            self.action_view("package")
            self.action_move(-_ALL_THE_WAY)

    def _process(self, build: Build) -> Process | None:
        """The one that `y`, `g` and `x` are about."""
        listing = self._listing()
        under_cursor = listing.process() if listing else None
        chosen = under_cursor or self._stacks_of
        return process_actions.find_again(build, chosen) if chosen else process_actions.culprit(build)

    def _listing(self) -> Listing[Any] | None:
        """The open view, unless that is the Build view or has no build to show."""
        if self._view == HOME:
            return None
        if self._view == "overview":
            is_shown = bool(self._entries)
        else:
            is_shown = self._view == "help" or self._build() is not None
        return cast("Listing[Any]", self._host.canvas(self._view)) if is_shown else None

    def _change_listing(self, change: Callable[[Listing[Any]], None]) -> None:
        if listing := self._listing():
            change(listing)
            self._host.invalidate(self._view)
            self._draw()

    def _draw(self) -> None:
        selection, build, listing = self._selection(), self._build(), self._listing()
        if build and build.id != self._shown_id:
            self._shown_id = build.id
            self._watcher.act(Action("show", build.id))
        package = self._package() if self._view == "package" else None
        if build and package:
            self._package_log.read(build, package)
        state = ViewState(
            self._update,
            selection,
            build,
            self._view,
            listing,
            self._message,
            self._stacks_of,
            self._owns_build,
            package,
            self._package_log.page,
        )
        self._main_layout.draw(state, *self.app.size)
