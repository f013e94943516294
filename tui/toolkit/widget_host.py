"""Keeps a screen's widgets, and measures or draws one only when its data or its place has changed."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from textual.geometry import Offset, Region
from textual.widget import Widget

from ebwatch.model import Build
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.toolkit.panel import Panel

_OUTDATED = object()  # equal to no data


class WantedRows(NamedTuple):
    """How many rows a widget would like."""

    content: int  # a widget that wants none is left out
    frame: int

    @property
    def total(self) -> int:
        return self.content + self.frame


class WidgetHost:
    """`classes` names each widget as `module.Class` below `ebwatch.tui`. It is imported and mounted when needed."""

    def __init__(self, screen: Widget, palette: Palette, classes: Mapping[str, str]) -> None:
        self._screen, self._palette, self._classes = screen, palette, classes
        self._canvases: dict[str, Canvas[Any]] = {}
        self._wanted: dict[str, tuple[object, WantedRows]] = {}
        self._shown: dict[str, tuple[object, Region]] = {}
        self._reduced_builds: dict[str, tuple[dict[str, Any], Build]] = {}
        self._mounted: set[str] = set()
        self._boxed = True

    def canvas(self, name: str) -> Canvas[Any]:
        if name not in self._canvases:
            module, _, widget = self._classes[name].rpartition(".")
            self._canvases[name] = getattr(import_module(f"ebwatch.tui.{module}"), widget)(self._palette)
        canvas = self._canvases[name]
        if isinstance(canvas, Panel):
            canvas.boxed = self._boxed
        return canvas

    def set_boxed(self, boxed: bool) -> None:
        if boxed != self._boxed:
            self._boxed = boxed
            self._wanted.clear()
            for name in list(self._shown):
                self.invalidate(name)

    def invalidate(self, name: str) -> None:
        """Have a widget drawn again although its data is the same."""
        if name in self._shown:
            _, place = self._shown[name]
            self._shown[name] = (_OUTDATED, place)

    def wanted_rows(self, name: str, data: object, width: int) -> WantedRows:
        canvas = self.canvas(name)
        data = self._fields_read(name, data)
        measured_for, wanted = self._wanted.get(name, (None, None))
        if wanted is None or measured_for != (data, width):
            wanted = WantedRows(canvas.rows_wanted(data, width), canvas.frame_rows())
            self._wanted[name] = (data, width), wanted
        return wanted

    def show(self, data_by_widget: Mapping[str, object], places: Mapping[str, Region]) -> None:
        for name in self._shown.keys() - places.keys():
            del self._shown[name]
            self._canvases[name].hide()
        for name, place in places.items():
            canvas = self.canvas(name)
            shown = self._fields_read(name, data_by_widget[name]), place
            if shown != self._shown.get(name):
                self._shown[name] = shown
                canvas.show(*shown)
        if new := [name for name in places if name not in self._mounted]:
            self._mounted.update(new)
            self._screen.mount_all(self._canvases[name] for name in new)

    def at(self, point: Offset) -> tuple[str, Offset]:
        """The name of the widget under `point`, and the point within it."""
        for name, (_, place) in self._shown.items():
            if place.contains_point(point):
                return name, point - place.offset
        return "", point

    def _fields_read(self, name: str, data: object) -> object:
        """Of a Build, only the fields in the widget's READS. While they stay the same, so does the object."""
        reads = self._canvases[name].READS
        if not reads or not isinstance(data, Build):
            return data
        values = {field: getattr(data, field) for field in ("id", *reads)}
        earlier_values, build = self._reduced_builds.get(name, (None, data))
        if values != earlier_values:
            build = Build(**values)
            self._reduced_builds[name] = values, build
        return build
