"""Watching without a screen: one line for each event, until the builds have ended."""

from __future__ import annotations

import argparse
import threading
import time

from ebwatch.alerts.events import is_announced, make_event
from ebwatch.cli.console import complain, say
from ebwatch.cli.hangup import on_hangup
from ebwatch.cli.printer import Printer
from ebwatch.codec import to_json
from ebwatch.interface import Update
from ebwatch.model import Event, Snapshot
from ebwatch.render.status import headline
from ebwatch.service.loop import Service


def event_line(event: Event, as_json: bool) -> str:
    return to_json(event) if as_json else f"{event.time} {event.event.upper()} {event.text}"


class Headless:
    def __init__(self, service: Service, arguments: argparse.Namespace) -> None:
        self.done = threading.Event()
        self._service = service
        self._arguments = arguments
        self._say, self._complain = Printer(say), Printer(complain)
        self._listed = False
        service.on_event = self._print
        service.complain = self._complain
        service.subscribe(self._look)
        on_hangup(self._lose_reader)

    def close(self, timeout: float | None) -> None:
        self._say.close(timeout)
        self._complain.close(timeout)

    def _print(self, event: Event) -> None:
        self._say(event_line(event, self._arguments.json))

    def _lose_reader(self) -> None:
        if not self._service.dispatcher.has_channels:
            self.done.set()

    def _look(self, update: Update) -> None:
        snapshot = update.snapshot
        if snapshot.is_loading:
            return
        if not self._listed:
            self._listed = True
            self._list_leftovers(snapshot)
        watched = [build for build in snapshot.builds if not build.leftover]
        if self._arguments.exit_on_stall and any(build.state == "stalled" for build in watched):
            self.done.set()
        if not self._arguments.forever and any(map(is_announced, watched)) and all(build.ended for build in watched):
            self.done.set()

    def _list_leftovers(self, snapshot: Snapshot) -> None:
        leftovers = [build for build in snapshot.builds if build.leftover]
        only_leftovers = len(leftovers) == len(snapshot.builds)
        if only_leftovers and self._service.monitor.names_a_build and not self._arguments.forever:
            for build in leftovers:
                name = "warning" if build.gone else build.state
                self._print(make_event(name, build, time.time(), "It has ended, and nothing tells how."))
            self.done.set()
            return
        for line in (*map(headline, leftovers), *snapshot.notes):
            self._complain(line)
        for build in snapshot.builds:
            if build.state == "unknown" and build.notes and not build.leftover:
                self._complain(f"{build.title}: {build.notes[-1]}")
        if only_leftovers:
            self._complain("Waiting for a build.")
