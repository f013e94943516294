"""The main screen: the list of builds, and the selected one in full."""

from __future__ import annotations

from typing import Any, Callable, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.screen import Screen

from ebwatch.interface import Action, Update
from ebwatch.model import Build
from ebwatch.tui import interventions
from ebwatch.tui.layout import BOXED_FROM_HEIGHT, Need, arrange, bands
from ebwatch.tui.palette import Palette
from ebwatch.tui.widgets.alerts import AlertsPanel
from ebwatch.tui.widgets.build_list import BuildList, Choice
from ebwatch.tui.widgets.canvas import Canvas
from ebwatch.tui.widgets.diagnosis import DiagnosisPanel
from ebwatch.tui.widgets.empty_state import EmptyState
from ebwatch.tui.widgets.error import ErrorPanel
from ebwatch.tui.widgets.header import BuildHeader
from ebwatch.tui.widgets.key_hints import Hint, KeyHints
from ebwatch.tui.widgets.limits import LimitsPanel
from ebwatch.tui.widgets.log_tail import LogTail
from ebwatch.tui.widgets.notices import Notices, Remarks
from ebwatch.tui.widgets.panel import Panel
from ebwatch.tui.widgets.process_tree import ProcessTree
from ebwatch.tui.widgets.progress import ProgressPanel
from ebwatch.tui.widgets.sources import SourcesPanel
from ebwatch.tui.widgets.stacks import StacksPanel

_WIDGETS: dict[str, type[Canvas[Any]]] = {
    "builds": BuildList,
    "header": BuildHeader,
    "diagnosis": DiagnosisPanel,
    "error": ErrorPanel,
    "notices": Notices,
    "progress": ProgressPanel,
    "processes": ProcessTree,
    "limits": LimitsPanel,
    "log": LogTail,
    "alerts": AlertsPanel,
    "sources": SourcesPanel,
    "stacks": StacksPanel,
    "empty": EmptyState,
    "hints": KeyHints,
}
# A small terminal cannot hold everything at once, so a key gives a panel the whole screen.
_ZOOM_KEYS = {
    "diagnosis": Hint("d", "diagnosis"),
    "log": Hint("l", "log"),
    "processes": Hint("p", "processes"),
    "alerts": Hint("a", "alerts"),
    "sources": Hint("s", "sources"),
    "notices": Hint("w", "warnings"),
    "progress": Hint("t", "tests"),
    "limits": Hint("u", "ulimits"),
    "error": Hint("e", "error"),
}
# Their content comes and goes every second. They keep the most rows they have needed, so that the screen keeps still.
_RESTLESS = ("progress", "processes")


class BuildScreen(Screen[None]):
    DEFAULT_CSS = "BuildScreen { overflow: hidden hidden; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "select(1)", "Next build", id="next-build"),
        Binding("up,k", "select(-1)", "Previous build", id="previous-build"),
        Binding("y", "stacks", "Python stacks", id="stacks"),
        Binding("g", "intervene('native-stacks')", "Native stacks", id="native-stacks"),
        Binding("x", "intervene('end')", "End the stuck process", id="end"),
        Binding("escape", "zoom(None)", "Back", id="back"),
        *(Binding(hint.key, f"zoom({name!r})", hint.effect, id=f"zoom-{name}") for name, hint in _ZOOM_KEYS.items()),
    ]

    def __init__(self, palette: Palette, act: Callable[[Action], None]) -> None:
        super().__init__()
        self._act = act
        self._canvases = {name: widget(palette) for name, widget in _WIDGETS.items()}
        self._update: Update | None = None
        self._picked_id: str | None = None
        self._zoomed: str | None = None
        self._phase: object = None
        self._most_rows: dict[str, int] = {}

    def compose(self) -> ComposeResult:
        yield from self._canvases.values()

    def on_resize(self) -> None:
        self._draw()

    def show(self, update: Update) -> None:
        if update != self._update:
            self._update = update
            self._draw()

    def action_select(self, step: int) -> None:
        builds, selected = self._choice()
        if builds:
            self._picked_id = builds[max(0, min(selected + step, len(builds) - 1))].id
            self._draw()

    def action_zoom(self, name: str | None) -> None:
        self._zoomed = None if name == self._zoomed else name
        self._draw()

    def action_stacks(self) -> None:
        builds, selected = self._choice()
        if builds and builds[selected].processes:
            self._act(Action("stacks", builds[selected].id))
            self._zoomed = "stacks"
            self._draw()

    def action_intervene(self, kind: str) -> None:
        builds, selected = self._choice()
        proposal = interventions.propose(kind, builds[selected]) if builds else None
        if proposal is None:
            return

        def answered(key: str | None) -> None:
            if key is not None:
                self._act(proposal.action)
                self._zoomed = "stacks" if kind == "native-stacks" else None
                self._draw()

        self.app.push_screen(proposal.question, answered)

    def _choice(self) -> Choice:
        builds = self._update.snapshot.builds if self._update else ()
        return Choice(builds, next((index for index, build in enumerate(builds) if build.id == self._picked_id), 0))

    def _draw(self) -> None:
        width, full_height = self.app.size
        height = max(0, full_height - 1)
        for canvas in self._canvases.values():
            if isinstance(canvas, Panel):
                canvas.boxed = full_height >= BOXED_FROM_HEIGHT
        choice, update = self._choice(), self._update
        hints = [Hint("q", "quit")]
        subjects: dict[str, object]
        if update and choice.builds:
            build = choice.builds[choice.selected]
            subjects = dict.fromkeys(_WIDGETS, build)
            remarks = Remarks(build.warnings, build.notes + update.snapshot.notes)
            subjects.update(builds=choice, alerts=update.alerts, notices=remarks)
            places, filled = self._arrange(build, subjects, width, height)
            hints += [Hint("esc", "back")] if self._zoomed else []
            hints += [Hint("↑↓", "builds")] if len(choice.builds) > 1 else []
            hints += [Hint("x", "end process")] if interventions.culprit(build) else []
            hints += [Hint("g", "gdb")] if interventions.culprit(build) and self._zoomed == "stacks" else []
            hints += [Hint("y", "stacks")] if build.processes and not build.ended else []
            hints += [hint for name, hint in _ZOOM_KEYS.items() if name in filled]
        else:
            subjects = {"empty": update.snapshot if update else None}
            places = {"empty": Region(0, 0, width, height)}
        subjects["hints"], places["hints"] = tuple(hints), Region(0, height, width, 1)
        for name, canvas in self._canvases.items():
            if name in places:
                canvas.show(subjects[name], places[name])
            else:
                canvas.hide()

    def _arrange(
        self, build: Build, subjects: dict[str, object], width: int, height: int
    ) -> tuple[dict[str, Region], set[str]]:
        """Where each panel goes, and which panels have something to show."""
        phase = (build.id, build.step, build.ended, build.diagnosis is None, width, height)
        if phase != self._phase:
            self._phase, self._most_rows = phase, {}
        rows = bands(width, bool(build.limits), bool(build.sources))
        needs = {name: self._need(name, subjects[name], room) for band in rows for name, _, room in band}
        filled = {name for name, need in needs.items() if need.rows} | {"stacks"}
        if self._zoomed not in filled:
            self._zoomed = None
        if self._zoomed is None:
            return arrange(rows, needs, height, build.diagnosis is not None), filled
        top = min(needs["header"].rows, height)
        return {"header": Region(0, 0, width, top), self._zoomed: Region(0, top, width, height - top)}, filled

    def _need(self, name: str, subject: object, width: int) -> Need:
        canvas = self._canvases[name]
        rows = canvas.rows_wanted(subject, width)
        if name in _RESTLESS:
            rows = self._most_rows[name] = max(rows, self._most_rows.get(name, 0))
        return Need(rows, canvas.frame_rows())
