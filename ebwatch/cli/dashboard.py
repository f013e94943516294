"""Show the dashboard until the user quits or the terminal goes."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import threading
from typing import Literal

from ebwatch.cli.hangup import detach_from_terminal, on_hangup
from ebwatch.cli.printer import Printer
from ebwatch.cli.terminal_output import TerminalOutput, terminal_output
from ebwatch.interface import Update
from ebwatch.service.loop import Service
from ebwatch.themes import ThemeSpec

# With "cancel", the user has quit and wants the build that ebwatch started to be cancelled.
CloseReason = Literal["quit", "cancel", "hung-up", "terminated"]
_FIRST_SNAPSHOT_SECONDS = 0.2


def show_dashboard(
    service: Service,
    theme: ThemeSpec,
    arguments: argparse.Namespace,
    errors: Printer,
    build_ended: threading.Event | None = None,
) -> CloseReason:
    """Starts the service. `build_ended` is given if ebwatch started the build.

    On return, the last writes to a frozen terminal may still wait in `errors`.
    """
    with errors.deferring_lines(), terminal_output(errors) as terminal:
        service.start()
        for build in service.wait_for_snapshot(_FIRST_SNAPSHOT_SECONDS).builds[:1]:
            if build.loading is not None and build.output:
                terminal.show_end_of_log(build)
        return _run(service, theme, arguments, terminal, build_ended)


def _run(
    service: Service,
    theme: ThemeSpec,
    arguments: argparse.Namespace,
    terminal: TerminalOutput,
    build_ended: threading.Event | None,
) -> CloseReason:
    gc.disable()  # what an import makes is there to stay, so searching it for garbage only delays the first frame
    from ebwatch.tui.app import Dashboard
    from ebwatch.tui.toolkit.textual_internals import drawing_on

    gc.freeze()
    gc.enable()
    with drawing_on(terminal):
        app = Dashboard(service, theme, owns_build=build_ended is not None)
    hung_up = threading.Lock()  # taken once, by whoever notices first
    terminated = threading.Event()

    def close() -> None:
        terminal.stop_waiting()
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
            detach_from_terminal()
            close()

    if arguments.exit_on_stall:
        service.subscribe(exit_on_stall)
    if build_ended is None:
        signal.signal(signal.SIGTERM, terminate)
    else:
        threading.Thread(target=close_with_build, args=(build_ended,), name="close-dashboard", daemon=True).start()
    on_hangup(hang_up)
    choice = None
    on_suspend = signal.getsignal(signal.SIGTSTP)
    try:
        with drawing_on(terminal):  # and not on stderr, which may be redirected to a file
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
        return "terminated"
    if hung_up.locked():
        return "hung-up"
    return "cancel" if choice == "cancel" else "quit"
