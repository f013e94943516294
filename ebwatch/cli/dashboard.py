"""Show the dashboard until the user quits or the terminal goes."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import threading
from collections import deque

from ebwatch.cli.console import complain
from ebwatch.cli.hangup import let_go_of_terminal, on_hangup
from ebwatch.cli.screen import drawing_on_stdout
from ebwatch.interface import Update
from ebwatch.monitor.service import Service
from ebwatch.themes import ThemeSpec

HUNG_UP = "hung up"
_FIRST_LOOK_SECONDS = 0.2


def show_dashboard(
    service: Service, theme: ThemeSpec, arguments: argparse.Namespace, until: threading.Event | None = None
) -> str | None:
    """`until` is set when the build that ebwatch started has ended. Returns the user's choice about it, or HUNG_UP."""
    complaints: deque[str] = deque(maxlen=20)
    service.complain = complaints.append
    service.start()
    try:
        with drawing_on_stdout() as screen:
            for build in service.first_look(_FIRST_LOOK_SECONDS).builds[:1]:
                if build.loading is not None and build.output:
                    screen.show_end_of_log(build)
            return _run(service, theme, arguments, until)
    finally:
        service.complain = complain
        for line in list(complaints):
            complain(line)


def _run(
    service: Service, theme: ThemeSpec, arguments: argparse.Namespace, until: threading.Event | None
) -> str | None:
    gc.disable()  # what an import makes is there to stay, so searching it for garbage only delays the first frame
    from ebwatch.tui.app import Dashboard

    gc.freeze()
    gc.enable()
    app = Dashboard(service, theme, owns_build=until is not None)
    hung_up = threading.Lock()

    def exit_on_stall(update: Update) -> None:
        if any(build.state == "stalled" and not build.leftover for build in update.snapshot.builds):
            app.close()

    def close_with_build(ended: threading.Event) -> None:
        ended.wait()
        app.close()

    def hang_up() -> None:
        if hung_up.acquire(blocking=False):
            let_go_of_terminal()
            app.close()

    if arguments.exit_on_stall:
        service.subscribe(exit_on_stall)
    if until is None:
        signal.signal(signal.SIGTERM, lambda number, frame: app.close())
    else:
        threading.Thread(target=close_with_build, args=(until,), daemon=True).start()
    on_hangup(hang_up)
    try:
        choice = app.run()
    except OSError:
        if os.isatty(1):
            raise
    if not os.isatty(1):  # Textual can give up on a dead terminal before the hang-up is noticed
        hang_up()
    return HUNG_UP if hung_up.locked() else choice
