"""What the main screen shows: the data of each widget, and its place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, cast

from textual.geometry import Region

from ebwatch.base.units import duration
from ebwatch.interface import Trend, Update
from ebwatch.model import Build, Process, Snapshot
from ebwatch.tui import process_actions
from ebwatch.tui.charts import TrendData, series_count
from ebwatch.tui.layout import BOXED_FROM_HEIGHT, TABS_FROM_HEIGHT, arrange, panel_rows
from ebwatch.tui.toolkit.widget_host import WidgetHost
from ebwatch.tui.widgets.build_list import BuildSelection
from ebwatch.tui.widgets.empty_state import NoBuild
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.notices import WarningsAndNotes
from ebwatch.tui.widgets.tabs import TabState

if TYPE_CHECKING:
    from ebwatch.tui.views.listing import Listing

WIDGETS = {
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
HOME = "build"
# Their content comes and goes every second. They keep the most rows they have needed, so that the screen keeps still.
_NEVER_SHRINK = ("progress", "processes")


class ViewState(NamedTuple):
    """The latest update, and what the user has chosen to see of it."""

    update: Update | None
    selection: BuildSelection
    build: Build | None
    view: str
    listing: Listing[Any] | None
    message: str | None
    stacks_of: Process | None
    owns_build: bool


class MainLayout:
    """Gives each widget of the main screen its data and its place."""

    def __init__(self, host: WidgetHost) -> None:
        self._host = host
        self._phase: object = None  # when it changes, panels may shrink again
        self._most_rows: dict[str, int] = {}

    def draw(self, state: ViewState, width: int, height: int) -> None:
        host, update, build = self._host, state.update or Update(Snapshot()), state.build
        host.set_boxed(height >= BOXED_FROM_HEIGHT)
        data_by_widget = _data_by_widget(state, update)
        places: dict[str, Region] = {}
        free = Region(0, 0, width, height)

        def take(name: str, rows: int) -> None:
            """From the top, or with negative `rows` from the bottom."""
            nonlocal free
            if 0 < abs(rows) <= free.height:
                upper, lower = free.split_horizontal(rows)
                places[name], free = (upper, lower) if rows > 0 else (lower, upper)

        take("hints", -1)
        if data_by_widget["message"]:
            take("message", -min(3, host.wanted_rows("message", data_by_widget["message"], width).content))
        if build and (state.view != HOME or height >= TABS_FROM_HEIGHT):
            take("tabs", 1)
        if state.listing:
            if state.view not in ("overview", "help"):
                take("header", 2)
            take(state.view, free.height)
        elif build:
            places.update(self._arrange(build, data_by_widget, free))
        else:
            take("empty", free.height)
        host.show(data_by_widget, places)

    def _arrange(self, build: Build, data_by_widget: dict[str, object], free: Region) -> dict[str, Region]:
        phase = (build.id, build.step, build.ended, build.diagnosis is None, build.loading is None, free.size)
        if phase != self._phase:
            self._phase, self._most_rows = phase, {}
        trend_data = cast(TrendData, data_by_widget["trends"])
        present = {"limits": build.limits, "sources": build.sources, "steps": build.steps}
        missing = {name for name, there in {**present, "trends": series_count(trend_data)}.items() if not there}
        rows = panel_rows(free.width, missing)
        wanted = {
            name: self._host.wanted_rows(name, data_by_widget[name], room)
            for panel_row in rows
            for name, _, room in panel_row
        }
        for name in _NEVER_SHRINK:
            self._most_rows[name] = max(wanted[name].content, self._most_rows.get(name, 0))
            wanted[name] = wanted[name]._replace(content=self._most_rows[name])
        places = arrange(rows, wanted, free.height, build.diagnosis is not None)
        return {name: place.translate(free.offset) for name, place in places.items()}


def _data_by_widget(state: ViewState, update: Update) -> dict[str, object]:
    build = state.build
    data_by_widget: dict[str, object] = dict.fromkeys(WIDGETS, build)
    data_by_widget.update(
        empty=NoBuild(update.snapshot if state.update else None, state.owns_build),
        message=state.message or update.outcome,
        hints=_hints(state, update),
        help=None,
    )
    if build:
        # The error already says why a node is unreachable.
        warnings = tuple(one for one in build.warnings if not (one.key == "unreachable" and build.error))
        selection, notices = state.selection, WarningsAndNotes(warnings, build.notes + update.snapshot.notes)
        silence = (build.silent_for or 0) if build.state == "stalled" else 0
        trend_data = TrendData(update.trends.get(build.id, Trend()), silence, _expected_plots(build))
        counts = {"o": len(state.selection.builds), "s": len(build.suites), "f": len(build.failure_groups)}
        counts.update(p=len(build.processes), a=len(update.alerts))
        data_by_widget.update(
            tabs=TabState(f"view({state.view!r})", counts),
            builds=selection,
            overview=selection,
            alerts=update.alerts,
            deliveries=update.alerts,
            notices=notices,
            details=(build, notices),
            trends=trend_data,
            trend_line=trend_data,
            resources=(build, trend_data),
            stacks=(build.stacks, build.sources, state.stacks_of.pid if state.stacks_of else None),
        )
    return data_by_widget


def _expected_plots(build: Build) -> int:
    if build.state not in ("running", "quiet", "stalled"):
        return 0
    return 3 if build.processes else 1  # CPU and memory need processes


def _hints(state: ViewState, update: Update) -> tuple[Hint, ...]:
    hints = [Hint("q", "quit"), Hint("?", "help")]
    if update.snoozed_for:
        hints.append(Hint("z", f"wake (snoozed {duration(update.snoozed_for)})"))
    if listing := state.listing:
        hints += [Hint("esc", "back"), *listing.HINTS]
    elif build := state.build:
        culprit = process_actions.culprit(build)
        applies = {
            Hint("tab", "views"): True,
            Hint("l", "log"): True,
            Hint("↑↓", "builds"): len(state.selection.builds) > 1,
            Hint("d", "diagnosis"): build.diagnosis or build.error,
            Hint("y", "stacks"): process_actions.has_live_processes(build),
            Hint("x", "end process"): culprit,
            Hint("g", "gdb"): culprit,
            Hint("f", "failures"): build.failure_groups,
            Hint("c", "copy report"): True,
            Hint("z", "snooze"): not update.snoozed_for,
            Hint("t", "threshold"): True,
        }
        hints += [hint for hint in applies if applies[hint]]
    return (*hints, Hint(":", "commands"))
