"""Watching without a screen: one line for each event, until the builds have ended."""

from __future__ import annotations

import argparse
import threading
import time

from ebwatch.alerts.events import event_json, is_announced, make_event
from ebwatch.cli.hangup import on_hangup
from ebwatch.cli.printer import Printer
from ebwatch.config.webhooks import DEFAULT_EVENTS
from ebwatch.model import ENDED, Event, EventName, Snapshot
from ebwatch.render.status import headline
from ebwatch.service.loop import Service, ServiceUpdate


def print_event(printer: Printer, event: Event, as_json: bool, is_late: bool = False) -> None:
    """However slow the reader is, it gets every event that is worth an alert."""
    line = event_json(event, is_late) if as_json else f"{event.time} {event.event.upper()} {event.text}"
    if event.event in DEFAULT_EVENTS:
        printer.print_always(line)
    else:
        printer(line)


def is_printed(event: Event, arguments: argparse.Namespace) -> bool:
    return not (arguments.no_steps and event.event == "step")


class EventPrinter:
    """Prints the service's events, and sets `done` when there is no more reason to watch."""

    def __init__(self, service: Service, arguments: argparse.Namespace, output: Printer, errors: Printer) -> None:
        self.done = threading.Event()
        self._service = service
        self._arguments = arguments
        self._output, self._errors = output, errors
        self._has_listed_leftovers = False
        service.subscribe(self._on_update)
        on_hangup(self._on_reader_gone)

    def _print(self, event: Event) -> None:
        print_event(self._output, event, self._arguments.json)

    def _on_reader_gone(self) -> None:
        if not self._service.sends_alerts:
            self.done.set()

    def _on_update(self, update: ServiceUpdate) -> None:
        for event in update.events:
            if is_printed(event, self._arguments):
                self._print(event)
        snapshot = update.snapshot
        # Without --forever, a script that waits for one build would take the ending of another for its own.
        if self._arguments.forever:
            for event in update.late_endings:
                print_event(self._output, event, self._arguments.json, is_late=True)
        if snapshot.is_loading:
            return
        if not self._has_listed_leftovers:
            self._has_listed_leftovers = True
            self._list_leftovers(snapshot)
        watched = [build for build in snapshot.builds if not build.leftover]
        if self._arguments.exit_on_stall and any(build.state == "stalled" for build in watched):
            self.done.set()
        if not self._arguments.forever and any(map(is_announced, watched)) and all(build.ended for build in watched):
            self.done.set()

    def _list_leftovers(self, snapshot: Snapshot) -> None:
        leftovers = [build for build in snapshot.builds if build.leftover]
        only_leftovers = len(leftovers) == len(snapshot.builds)
        if only_leftovers and self._service.source.names_a_build and not self._arguments.forever:
            for build in leftovers:
                name: EventName = "warning"
                if build.state in ENDED and not build.gone:
                    name = build.state
                self._print(make_event(name, build, time.time(), "It has ended, and nothing tells how."))
            self.done.set()
            return
        for line in (*map(headline, leftovers), *snapshot.notes):
            self._errors(line)
        for build in snapshot.builds:
            if build.state == "unknown" and build.notes and not build.leftover:
                self._errors(f"{build.title}: {build.notes[-1]}")
        if only_leftovers:
            self._errors("Waiting for a build.")
