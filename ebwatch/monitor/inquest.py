"""Explain a stall."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.config import Config
from ebwatch.follow.place import Place
from ebwatch.follow.reading import Reading
from ebwatch.model import Build, Diagnosis
from ebwatch.monitor.lanes import Lane
from ebwatch.monitor.vitals import Vitals
from ebwatch.stall.verdict import Thresholds
from ebwatch.system.processes import ProcessTable


class Inquest:
    def __init__(self, place: Place, config: Config) -> None:
        self._place = place

    def attend(
        self,
        build: Build,
        lane: Lane,
        reading: Reading,
        vitals: Vitals | None,
        thresholds: Thresholds,
        table: ProcessTable,
        now: float,
    ) -> Build:
        if build.state != "stalled":
            return build
        summary = f"Its processes are {build.activity}." if vitals else "Judged from the log alone."
        return replace(build, diagnosis=Diagnosis("unknown", None, summary))
