"""Show the dashboard until the user quits."""

from __future__ import annotations

import argparse
import signal
import threading

from ebwatch.cli.console import complain
from ebwatch.interface import Update
from ebwatch.monitor.service import Service
from ebwatch.themes import ThemeSpec


def show_dashboard(
    service: Service, theme: ThemeSpec, arguments: argparse.Namespace, until: threading.Event | None = None
) -> str | None:
    """`until` is set when the build that ebwatch started has ended. Returns what the user chose to do with that."""
    complaints: list[str] = []
    service.complain = complaints.append
    service.start()  # it reads while Textual is imported
    from ebwatch.tui.app import Dashboard

    app = Dashboard(service, theme, owns_build=until is not None)

    def exit_on_stall(update: Update) -> None:
        if any(build.state == "stalled" and not build.leftover for build in update.snapshot.builds):
            app.close()

    def close_with_build(ended: threading.Event) -> None:
        ended.wait()
        app.close()

    if arguments.exit_on_stall:
        service.subscribe(exit_on_stall)
    if until is None:
        signal.signal(signal.SIGTERM, lambda number, frame: app.close())
    else:
        threading.Thread(target=close_with_build, args=(until,), daemon=True).start()
    choice = app.run()
    service.complain = complain
    for line in complaints[-20:]:
        complain(line)
    return choice
