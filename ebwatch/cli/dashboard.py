"""Show the dashboard until the user quits or the terminal goes."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import threading
from collections import deque

from ebwatch.cli.hangup import let_go_of_terminal, on_hangup
from ebwatch.cli.printer import Printer
from ebwatch.cli.terminal_output import Screen, drawing_on_stdout
from ebwatch.interface import Update
from ebwatch.service.loop import Service
from ebwatch.themes import ThemeSpec

HUNG_UP = "hung up"
TERMINATED = "terminated"
_FIRST_LOOK_SECONDS = 0.2


def show_dashboard(
    service: Service,
    theme: ThemeSpec,
    arguments: argparse.Namespace,
    printer: Printer,
    until: threading.Event | None = None,
) -> str | None:
    """Returns HUNG_UP, TERMINATED, or the user's choice about the build that ebwatch started.

    `until` is set when that build has ended. The last writes to a frozen terminal may still wait in `printer`.
    """
    complaints: deque[str] = deque(maxlen=20)
    service.complain = complaints.append
    service.start()
    try:
        with drawing_on_stdout(printer) as screen:
            for build in service.first_look(_FIRST_LOOK_SECONDS).builds[:1]:
                if build.loading is not None and build.output:
                    screen.show_end_of_log(build)
            return _run(service, theme, arguments, screen, until)
    finally:
        service.complain = printer
        for line in list(complaints):
            printer(line)


def _run(
    service: Service, theme: ThemeSpec, arguments: argparse.Namespace, screen: Screen, until: threading.Event | None
) -> str | None:
    gc.disable()  # what an import makes is there to stay, so searching it for garbage only delays the first frame
    from ebwatch.tui.app import Dashboard

    gc.freeze()
    gc.enable()
    app = Dashboard(service, theme, owns_build=until is not None)
    hung_up = threading.Lock()
    terminated = threading.Event()

    def close() -> None:
        screen.stop_waiting()
        app.close()

    def terminate(number: int, frame: object) -> None:
        terminated.set()
        close()

    def exit_on_stall(update: Update) -> None:
        if any(build.state == "stalled" and not build.leftover for build in update.snapshot.builds):
            close()

    def close_with_build(ended: threading.Event) -> None:
        ended.wait()
        close()

    def hang_up() -> None:
        if hung_up.acquire(blocking=False):
            let_go_of_terminal()
            close()

    if arguments.exit_on_stall:
        service.subscribe(exit_on_stall)
    if until is None:
        signal.signal(signal.SIGTERM, terminate)
    else:
        threading.Thread(target=close_with_build, args=(until,), name="close-dashboard", daemon=True).start()
    on_hangup(hang_up)
    on_suspend = signal.getsignal(signal.SIGTSTP)
    try:
        choice = app.run()
    except OSError:
        if os.isatty(1):
            raise
    finally:  # Textual leaves its handlers in place
        signal.signal(signal.SIGTSTP, on_suspend)
        signal.signal(signal.SIGCONT, signal.SIG_DFL)
    if not os.isatty(1):  # Textual can give up on a dead terminal before the hang-up is noticed
        hang_up()
    if terminated.is_set():
        return TERMINATED
    return HUNG_UP if hung_up.locked() else choice
