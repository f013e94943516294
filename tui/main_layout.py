"""What the main screen shows: the data of each widget, and its place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, cast

from textual.geometry import Region

from ebwatch.base.units import duration
from ebwatch.interface import LogPage, Trend, Update
from ebwatch.model import Build, Package, Process, Snapshot
from ebwatch.tui import process_actions
from ebwatch.tui.charts import TrendData, series_count
from ebwatch.tui.layout import BOXED_FROM_HEIGHT, TABS_FROM_HEIGHT, arrange, panel_rows
from ebwatch.tui.toolkit.widget_host import WantedRows, WidgetHost
from ebwatch.tui.widgets.build_list import BuildSelection
from ebwatch.tui.widgets.empty_state import NoBuild
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.limits import limits_worth_showing
from ebwatch.tui.widgets.notices import WarningsAndNotes
from ebwatch.tui.widgets.progress import has_progress
from ebwatch.tui.widgets.tabs import TabState

if TYPE_CHECKING:
    from ebwatch.tui.views.listing import Listing

# The panels of the Build view, and then the other views. Each is imported when it is first shown.
WIDGETS = {
    "tabs": "widgets.tabs.Tabs",
    "builds": "widgets.build_list.BuildList",
    "header": "widgets.header.BuildHeader",
    "stack": "widgets.stack.StackPanel",
    "stack_line": "widgets.stack.StackLine",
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
    "stack_view": "views.stack.Stack",
    "package": "views.package.PackageDetails",
    "diagnosis_view": "views.diagnosis.DiagnosisView",
    "suites": "views.suites.Suites",
    "failures": "views.failures.Failures",
    "process_view": "views.processes.Processes",
    "resources": "views.resources.Resources",
    "alert_view": "views.alerts.Alerts",
    "stack_traces": "views.stack_traces.StackTraces",
    "help": "views.help.Help",
}
HOME = "build"
# Their content comes and goes every second. They keep the most rows they have needed, so that the screen keeps still.
_NEVER_SHRINK = ("progress", "processes", "log")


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
    package: Package | None  # that the user has opened
    package_log: LogPage | None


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
            """Give a widget rows from the top of the free space, or with negative `rows` from its bottom."""
            nonlocal free
            if 0 < abs(rows) <= free.height:
                upper, lower = free.split_horizontal(rows)
                places[name], free = (upper, lower) if rows > 0 else (lower, upper)

        take("hints", -1)
        if data_by_widget["message"]:
            take("message", -min(3, host.wanted_rows("message", data_by_widget["message"], width).content))
        is_tall = height >= TABS_FROM_HEIGHT
        if (build or state.view == "overview") and (is_tall or state.view != HOME):
            take("tabs", 1)
        if state.listing:
            if state.view not in ("overview", "help"):
                take("header", 2)
            take(state.view, free.height)
        elif build:
            places.update(self._arrange(build, data_by_widget, free, is_tall))
        else:
            take("empty", free.height)
        host.show(data_by_widget, places)

    def _arrange(self, build: Build, data: dict[str, object], free: Region, is_tall: bool) -> dict[str, Region]:
        phase = (build.id, build.step, build.ended, build.diagnosis is None, build.loading is None, free.size)
        if phase != self._phase:
            self._phase, self._most_rows = phase, {}
        missing = self._missing_panels(build, cast(TrendData, data["trends"]), is_tall)

        def places_without(absent: set[str]) -> dict[str, Region]:
            rows = panel_rows(free.width, frozenset(absent))
            wanted = {name: self._wanted(name, data, room) for panel_row in rows for name, _, room in panel_row}
            return arrange(rows, wanted, free.height, build.diagnosis is not None)

        places = places_without(missing | {"sources"})
        if "stack" not in missing and "stack" not in places:
            # The tree got no room, so one line takes its place.
            missing = (missing - {"stack_line"}) | {"stack"}
            places = places_without(missing | {"sources"})
        if build.sources and (gap := self._gap_for_sources(places, data)):
            places["sources"] = gap
        elif build.sources:
            with_sources = places_without(missing)
            places = with_sources if with_sources.keys() >= places.keys() else places
        return {name: place.translate(free.offset) for name, place in places.items()}

    def _missing_panels(self, build: Build, trends: TrendData, is_tall: bool) -> set[str]:
        is_present = {
            "limits": limits_worth_showing(build),
            "progress": self._most_rows.get("progress") or has_progress(build),
            "steps": build.steps,
            "trends": series_count(trends),
            "log": not build.excerpt,  # after a failure, the log ends with EasyBuild's own call stack
            "stack": build.builds_several and is_tall,
            "stack_line": build.builds_several and not is_tall,
        }
        return {name for name in is_present if not is_present[name]}

    def _gap_for_sources(self, places: dict[str, Region], data: dict[str, object]) -> Region | None:
        """The free place beside the log and under the limits, if it is large enough."""
        limits = places.get("limits")
        if limits is None or not limits.x:
            return None
        room, wanted = places["log"].bottom - limits.bottom, self._wanted("sources", data, limits.width)
        if room <= wanted.frame:
            return None
        return Region(limits.x, limits.bottom, limits.width, min(room, wanted.total))

    def _wanted(self, name: str, data: dict[str, object], width: int) -> WantedRows:
        wanted = self._host.wanted_rows(name, data[name], width)
        if name in _NEVER_SHRINK:
            self._most_rows[name] = max(wanted.content, self._most_rows.get(name, 0))
            return wanted._replace(content=self._most_rows[name])
        return wanted


def _data_by_widget(state: ViewState, update: Update) -> dict[str, object]:
    build = state.build
    data_by_widget: dict[str, object] = dict.fromkeys(WIDGETS, build)
    data_by_widget.update(
        empty=NoBuild(update.snapshot if state.update else None, state.owns_build),
        message=state.message or update.outcome,
        hints=_hints(state, update),
        help=None,
        overview=state.selection,
        tabs=_tabs(state, update),
    )
    if build:
        # The error already says why a node is unreachable.
        warnings = tuple(one for one in build.warnings if not (one.key == "unreachable" and build.error))
        selection, notices = state.selection, WarningsAndNotes(warnings, build.notes + update.snapshot.notes)
        silence = (build.silent_for or 0) if build.state == "stalled" else 0
        trend_data = TrendData(update.trends.get(build.id, Trend()), silence, _expected_plots(build))
        data_by_widget.update(
            builds=selection,
            package=(build, state.package, state.package_log),
            alerts=update.alerts,
            alert_view=update.alerts,
            notices=notices,
            diagnosis_view=(build, notices),
            trends=trend_data,
            trend_line=trend_data,
            resources=(build, trend_data),
            stack_traces=(build.stacks, build.sources, state.stacks_of.pid if state.stacks_of else None),
        )
    return data_by_widget


def _tabs(state: ViewState, update: Update) -> TabState:
    build = state.build
    view = "stack_view" if state.view == "package" else state.view
    counts = {"o": len(state.selection.entries), "a": len(update.alerts)}
    if build:
        counts.update(e=len(build.packages), s=len(build.suites), f=len(build.failure_groups), p=len(build.processes))
    has_stack = view == "stack_view" or (build and build.builds_several)
    return TabState(f"view({view!r})", counts, () if has_stack else ("view('stack_view')",))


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
            Hint("e", "stack"): build.builds_several,
            Hint("l", "log"): True,
            Hint("↑↓", "builds"): len(state.selection.entries) > 1,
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
