"""The main screen: which view of which build is shown, and what the keys do."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any, Callable, ClassVar, cast

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.screen import Screen

from ebwatch.interface import Action, Trend, Update, Watcher
from ebwatch.model import Build, Process, Snapshot
from ebwatch.tui import interventions
from ebwatch.tui.charts import History, series_count
from ebwatch.tui.commands import ACTIONS, VIEWS
from ebwatch.tui.layout import BOXED_FROM_HEIGHT, TABS_FROM_HEIGHT, arrange, bands
from ebwatch.tui.palette import Palette
from ebwatch.tui.stage import Stage
from ebwatch.tui.widgets.build_list import BuildList, Choice
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.notices import Remarks
from ebwatch.tui.widgets.tabs import Tabs, TabState
from ebwatch.units import duration

if TYPE_CHECKING:
    from ebwatch.tui.views.listing import Listing

_WIDGETS = {
    "tabs": "widgets.tabs.Tabs",
    "builds": "widgets.build_list.BuildList",
    "header": "widgets.header.BuildHeader",
    "step_line": "widgets.step_line.StepLine",
    "steps": "widgets.step_chart.StepChart",
    "diagnosis": "widgets.diagnosis.DiagnosisPanel",
    "error": "widgets.error.ErrorPanel",
    "notices": "widgets.notices.Notices",
    "progress": "widgets.progress.ProgressPanel",
    "trend_line": "widgets.trend_line.TrendLine",
    "trends": "widgets.trends.TrendsPanel",
    "processes": "widgets.process_tree.ProcessTree",
    "limits": "widgets.limits.LimitsPanel",
    "log": "widgets.log_tail.LogTail",
    "alerts": "widgets.alerts.AlertsPanel",
    "sources": "widgets.sources.SourcesPanel",
    "empty": "widgets.empty_state.EmptyState",
    "message": "widgets.message.MessageLine",
    "hints": "widgets.key_hints.KeyHints",
    "overview": "views.overview.Overview",
    "details": "views.details.Details",
    "suites": "views.suites.Suites",
    "failures": "views.failures.Failures",
    "tree": "views.processes.Processes",
    "resources": "views.resources.Resources",
    "deliveries": "views.alerts.Alerts",
    "stacks": "views.stacks.Stacks",
    "help": "views.help.Help",
}
_HOME = "build"
_TAB_ORDER = ("overview", _HOME, "details", "suites", "failures", "tree", "resources", "deliveries")
# Elsewhere `g` goes to the top, as in vi.
_VIEWS_WITH_GDB = (_HOME, "details", "tree", "stacks")
# Their content comes and goes every second. They keep the most rows they have needed, so that the screen keeps still.
_RESTLESS = ("progress", "processes")
_MESSAGE_SECONDS = 6
_FAR = 10**9


class BuildScreen(Screen[None]):
    DEFAULT_CSS = "BuildScreen { overflow: hidden hidden; }"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", "Down", id="down"),
        Binding("up,k", "move(-1)", "Up", id="up"),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", "Page down", id="page-down"),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", "Page up", id="page-up"),
        Binding("home", f"move({-_FAR})", "First", id="first"),
        Binding("end,G", f"move({_FAR})", "Last", id="last"),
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

    def __init__(self, palette: Palette, watcher: Watcher) -> None:
        super().__init__()
        self._palette, self._watcher = palette, watcher
        self._stage = Stage(self, palette, _WIDGETS)
        self._update: Update | None = None
        self._builds: tuple[Build, ...] = ()
        self._picked_id: str | None = None
        self._studied_id: str | None = None
        self._view = self._came_from = _HOME
        self._examined: Process | None = None  # chosen in the tree, for the stacks
        self._message: str | None = None
        self._message_timer: asyncio.TimerHandle | None = None
        self._phase: object = None
        self._most_rows: dict[str, int] = {}

    def show(self, update: Update) -> None:
        if update.outcome and update.outcome != (self._update and self._update.outcome):
            self._message = None
        self._update = update
        self._builds = tuple(sorted(update.snapshot.builds, key=lambda build: build.urgency))
        if self.is_current:
            self._draw()

    def say(self, message: str | None) -> None:
        if self._message_timer is not None:
            self._message_timer.cancel()
        if message is not None:
            self._message_timer = asyncio.get_running_loop().call_later(
                _MESSAGE_SECONDS, self.call_later, self.say, None
            )
        self._message = message
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def on_screen_resume(self) -> None:
        self._draw()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1 if self._view == _HOME else 3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1 if self._view == _HOME else -3)

    async def on_click(self, event: events.Click) -> None:
        name, (x, y) = self._stage.at(event.screen_offset)
        if name == "tabs":
            if command := cast(Tabs, self._stage.canvas(name)).command_at(x):
                await self.run_action(command.action)
        elif name == "builds":
            if (index := cast(BuildList, self._stage.canvas(name)).index_at(y)) is not None:
                self.action_move(index - self._choice().selected)
        elif name == self._view and (listing := self._listing()) and (steps := listing.steps_to(y)) is not None:
            if steps:
                self.action_move(steps)
            else:
                self.action_open(None)

    def action_view(self, name: str) -> None:
        if name == self._view == "suites":
            self._listing_does(lambda listing: listing.sort(reverse=False))
        elif name == self._view == "help":
            self.action_back()
        elif name != self._view:
            if name in _TAB_ORDER:
                self._came_from, self._examined = _HOME, None
            elif self._view in _TAB_ORDER:
                self._came_from = self._view
            # Another build may become the worst, and must not take the place of the one being studied.
            build = self._build()
            self._studied_id = build.id if build and name not in (_HOME, "overview") else None
            self._view = name
            self._draw()

    def action_back(self) -> None:
        self.action_view(self._came_from)

    def action_cycle(self, step: int) -> None:
        view = self._view if self._view in _TAB_ORDER else self._came_from
        self.action_view(_TAB_ORDER[(_TAB_ORDER.index(view) + step) % len(_TAB_ORDER)])

    def action_move(self, step: int) -> None:
        if self._view not in (_HOME, "overview"):
            self._listing_does(lambda listing: listing.move(step))
        elif self._builds:
            self._picked_id = self._builds[max(0, min(self._choice().selected + step, len(self._builds) - 1))].id
            self._draw()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.app.size.height - 8))

    def action_open(self, unfold: bool | None) -> None:
        if self._view != "overview":
            self._listing_does(lambda listing: listing.unfold(unfold))
        elif unfold is not False:
            self.action_view(_HOME)

    def action_reverse(self) -> None:
        self._listing_does(lambda listing: listing.sort(reverse=True))

    def action_log(self) -> None:
        if build := self._build():
            from ebwatch.tui.log_screen import LogScreen

            self.app.push_screen(LogScreen(self._palette, self._watcher.read_log, build))

    def action_stacks(self) -> None:
        build = self._build()
        if build is None or not _has_live_processes(build):
            self.say("No process of this build can be seen, so there are no stacks to take.")
            return
        process = self._examined = self._process(build)
        identity = (process.pid, process.start_ticks) if process else (None, 0)
        self._watcher.act(Action("stacks", build.id, *identity))
        self.action_view("stacks")

    def action_intervene(self, kind: str) -> None:
        if kind == "native-stacks" and self._view not in _VIEWS_WITH_GDB:
            self.action_move(-_FAR)
            return
        build = self._build()
        process = self._process(build) if build else None
        if build is None or process is None:
            self.say("No process is at fault. Press p and select one.")
            return
        if kind == "end" and process.pid == build.pid:
            self.say("That is the build itself. Cancel it where it was started.")
            return
        from ebwatch.tui.dialogs.question import Question

        def answered(key: str | None) -> None:
            if key is not None:
                self._watcher.act(Action(kind, build.id, process.pid, process.start_ticks))
                if kind == "native-stacks":
                    self._examined = process
                    self.action_view("stacks")
                elif self._view != "tree":
                    self.action_back()

        self.app.push_screen(Question(self._palette, *interventions.warning(kind, process)), answered)

    def action_export(self, what: str, to_file: bool) -> None:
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
                self.say(f"No rerun command is known for {', '.join(suites) if suites else 'this build'}.")
                return
            text = "\n".join(rerun.command for rerun in reruns)
            name = f"the rerun command for {', '.join(rerun.suite for rerun in reruns)}"
        if to_file:
            self._watcher.act(Action("save", build.id, text=text))
        else:
            self.app.copy_to_clipboard(text)
            # A terminal that ignores OSC 52 does not say so.
            self.say(f"Copied {name}. If nothing arrived, {'w' if what == 'report' else 'W'} saves it.")

    def action_snooze(self) -> None:
        build = self._build()
        if self._update and self._update.snoozed_for:
            self._watcher.act(Action("snooze", build.id if build else "", seconds=0))
        else:
            self._ask_duration("snooze", "Snooze alerts", "Hold alerts and the bell for how long?", 3600)

    def action_threshold(self) -> None:
        build = self._build()
        question = "How long without progress counts as a stall? This holds for all builds, until ebwatch exits."
        self._ask_duration("threshold", "Stall threshold", question, (build and build.stall_after) or 900)

    def _ask_duration(self, kind: str, title: str, question: str, suggestion: float) -> None:
        from ebwatch.tui.dialogs.duration_prompt import DurationPrompt

        build = self._build()

        def answered(seconds: float | None) -> None:
            if seconds is not None:
                self._watcher.act(Action(kind, build.id if build else "", seconds=seconds))

        self.app.push_screen(DurationPrompt(self._palette, title, question, suggestion), answered)

    def _choice(self) -> Choice:
        wanted = self._studied_id or self._picked_id
        index = next((index for index, build in enumerate(self._builds) if build.id == wanted), 0)
        return Choice(self._builds, index)

    def _build(self) -> Build | None:
        return self._builds[self._choice().selected] if self._builds else None

    def _process(self, build: Build) -> Process | None:
        """The one that `y`, `g` and `x` are about."""
        listing = self._listing()
        chosen = (listing and listing.process()) or self._examined
        return interventions.still_there(build, chosen) if chosen else interventions.culprit(build)

    def _listing(self) -> Listing[Any] | None:
        shown = self._view == "help" or (self._view != _HOME and self._builds)
        return cast("Listing[Any]", self._stage.canvas(self._view)) if shown else None

    def _listing_does(self, change: Callable[[Listing[Any]], None]) -> None:
        if listing := self._listing():
            change(listing)
            self._stage.forget(self._view)
            self._draw()

    def _draw(self) -> None:
        width, height = self.app.size
        stage, update, build = self._stage, self._update or Update(Snapshot()), self._build()
        stage.set_boxed(height >= BOXED_FROM_HEIGHT)
        subjects = self._subjects(update, build)
        places: dict[str, Region] = {}
        free = Region(0, 0, width, height)

        def take(name: str, rows: int) -> None:
            """From the top, or with negative `rows` from the bottom."""
            nonlocal free
            if 0 < abs(rows) <= free.height:
                upper, lower = free.split_horizontal(rows)
                places[name], free = (upper, lower) if rows > 0 else (lower, upper)

        take("hints", -1)
        if subjects["message"]:
            take("message", -min(3, stage.need("message", subjects["message"], width).rows))
        if build and (self._view != _HOME or height >= TABS_FROM_HEIGHT):
            take("tabs", 1)
        if self._listing():
            if self._view not in ("overview", "help"):
                take("header", 2)
            take(self._view, free.height)
        elif build:
            places.update(self._arrange(build, subjects, free))
        else:
            take("empty", free.height)
        stage.show(subjects, places)

    def _subjects(self, update: Update, build: Build | None) -> dict[str, object]:
        subjects: dict[str, object] = dict.fromkeys(_WIDGETS, build)
        subjects.update(
            empty=self._update and update.snapshot,
            message=self._message or update.outcome,
            hints=self._hints(update, build),
            help=None,
        )
        if build:
            # The error already says why a node is unreachable.
            warnings = tuple(one for one in build.warnings if not (one.key == "unreachable" and build.error))
            choice, remarks = self._choice(), Remarks(warnings, build.notes + update.snapshot.notes)
            silence = (build.silent_for or 0) if build.state == "stalled" else 0
            expected = 0 if build.state not in ("running", "quiet", "stalled") else 3 if build.processes else 1
            history = History(update.trends.get(build.id, Trend()), silence, expected)
            counts = {"o": len(self._builds), "s": len(build.suites), "f": len(build.failure_groups)}
            counts.update(p=len(build.processes), a=len(update.alerts))
            subjects.update(
                tabs=TabState(f"view({self._view!r})", counts),
                builds=choice,
                overview=choice,
                alerts=update.alerts,
                deliveries=update.alerts,
                notices=remarks,
                details=(build, remarks),
                trends=history,
                trend_line=history,
                resources=(build, history),
                stacks=(build.stacks, build.notes, self._examined and self._examined.pid),
            )
        return subjects

    def _hints(self, update: Update, build: Build | None) -> tuple[Hint, ...]:
        hints = [Hint("q", "quit"), Hint("?", "help")]
        if update.snoozed_for:
            hints.append(Hint("z", f"wake (snoozed {duration(update.snoozed_for)})"))
        if listing := self._listing():
            hints += [Hint("esc", "back"), *listing.HINTS]
        elif build:
            hints += [Hint("tab", "views"), Hint("l", "log")]
            hints += [Hint("↑↓", "builds")] if len(self._builds) > 1 else []
            hints += [Hint("d", "diagnosis")] if build.diagnosis or build.error else []
            hints += [Hint("y", "stacks")] if _has_live_processes(build) else []
            hints += [Hint("x", "end process"), Hint("g", "gdb")] if interventions.culprit(build) else []
            hints += [Hint("f", "failures")] if build.failure_groups else []
            hints += [Hint("c", "copy report")]
            hints += [] if update.snoozed_for else [Hint("z", "snooze")]
            hints += [Hint("t", "threshold")]
        return (*hints, Hint(":", "commands"))

    def _arrange(self, build: Build, subjects: dict[str, object], free: Region) -> dict[str, Region]:
        phase = (build.id, build.step, build.ended, build.diagnosis is None, build.loading is None, free.size)
        if phase != self._phase:
            self._phase, self._most_rows = phase, {}
        history = cast(History, subjects["trends"])
        present = {"limits": build.limits, "sources": build.sources, "steps": build.steps}
        missing = {name for name, there in {**present, "trends": series_count(history)}.items() if not there}
        rows = bands(free.width, missing)
        needs = {name: self._stage.need(name, subjects[name], room) for band in rows for name, _, room in band}
        for name in _RESTLESS:
            self._most_rows[name] = max(needs[name].rows, self._most_rows.get(name, 0))
            needs[name] = needs[name]._replace(rows=self._most_rows[name])
        places = arrange(rows, needs, free.height, build.diagnosis is not None)
        return {name: place.translate(free.offset) for name, place in places.items()}


def _has_live_processes(build: Build) -> bool:
    return bool(build.processes) and not build.ended and build.state != "unreachable"
