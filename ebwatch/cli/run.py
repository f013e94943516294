"""`ebwatch run -- eb ...`: start the build as a descendant, which grants the permission to read its memory."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from typing import IO

from ebwatch.cli.console import complain, say
from ebwatch.cli.hangup import on_hangup
from ebwatch.cli.headless import event_line
from ebwatch.cli.metrics_file import check_path
from ebwatch.cli.printer import Printer
from ebwatch.cli.watch import make_service, wants_dashboard
from ebwatch.config import Config
from ebwatch.errors import EXIT_OK, EXIT_STALLED, UsageError
from ebwatch.follow.discover import Finder
from ebwatch.follow.targets import Targets
from ebwatch.model import Event
from ebwatch.monitor.local import Monitor
from ebwatch.render.status import headline
from ebwatch.text import printable
from ebwatch.themes import load_theme

_UNSAID_BY_EB = ("stalled", "reminder", "recovered", "warning", "died")
_LAST_LINES_SECONDS = 3.0


def main(arguments: argparse.Namespace, config: Config) -> int:
    if not arguments.build_command:
        raise UsageError("`run` needs a command, as in `ebwatch run -- eb PyTorch-2.1.2-foss-2023a.eb`")
    theme = load_theme(config.theme)
    if config.metrics_file is not None:  # a wrong path is refused before there is a build to leave behind
        check_path(config.metrics_file)
    with contextlib.ExitStack() as stack:
        console = None
        if wants_dashboard(arguments):
            console = stack.enter_context(
                tempfile.NamedTemporaryFile(prefix="ebwatch-console-", suffix=".log", delete=False)
            )
        build = _start(arguments.build_command, console, config)
    ended = _forward_signals_until_it_ends(build)
    events_wanted = arguments.headless or arguments.json
    errors = Printer(complain)
    lines = Printer(say) if events_wanted else errors
    service = make_service(Monitor(Finder(Targets([]), [build.pid]), config), errors)
    stalled = threading.Event()

    def announce(event: Event) -> None:
        """Unless events were asked for, stdout is eb's, and only what eb does not say itself goes to stderr."""
        if events_wanted or (console is None and event.event in _UNSAID_BY_EB):
            lines(event_line(event, arguments.json))
        if arguments.exit_on_stall and event.event == "stalled":
            stalled.set()

    service.on_event = announce
    if console is None:
        if service.dispatcher.has_channels:
            on_hangup(lambda: None)
        service.start()
        stays = True
    else:
        from ebwatch.cli.dashboard import HUNG_UP, show_dashboard

        choice = show_dashboard(service, theme, arguments, until=ended)
        stays = choice == HUNG_UP and service.dispatcher.has_channels
        if choice == "cancel":
            _send(build, signal.SIGINT)
            ended.wait()
    while stays and not ended.wait(0.25) and not stalled.is_set():
        pass
    service.stop()
    for printer in {lines, errors}:
        printer.close(_LAST_LINES_SECONDS)
    if console is not None:
        for one in service.snapshot.builds if service.snapshot else ():
            say("\n".join(filter(None, (headline(one), one.error))))
        say(f"The console output of the build is in {printable(console.name)}")
    if not ended.is_set():
        complain(f"the build goes on as process {build.pid}; `ebwatch --pid {build.pid}` watches it again")
        return EXIT_STALLED if stalled.is_set() else EXIT_OK
    status = build.wait()
    return status if status >= 0 else 128 - status


def _start(command: list[str], console: IO[bytes] | None, config: Config) -> subprocess.Popen[bytes]:
    """In a session of its own, with no pipe to ebwatch: nothing that happens to ebwatch or its terminal reaches it."""
    try:
        return subprocess.Popen(
            command,
            env=_callers_environment(config),
            stdin=console and subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            close_fds=False,
            start_new_session=True,
        )
    except OSError as error:
        if console is not None:
            os.unlink(console.name)
        raise UsageError(f"cannot start {command[0]}: {error.strerror}. Is the EasyBuild module loaded?") from error


def _callers_environment(config: Config) -> dict[bytes, bytes]:
    """Not `os.environ`, to which Python adds LC_CTYPE in the C locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = (entry.partition(b"=") for entry in file.read().split(b"\0") if entry)
    return {name: value for name, _, value in entries if name and not config.holds_secret(os.fsdecode(value))}


def _send(build: subprocess.Popen[bytes], number: int) -> None:
    # The pid cannot have been reused: the process is collected only at the very end.
    if build.returncode is None:
        with contextlib.suppress(OSError):
            os.killpg(build.pid, number)


def _forward_signals_until_it_ends(build: subprocess.Popen[bytes]) -> threading.Event:
    ended = threading.Event()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: _send(build, number))

    def wait() -> None:
        # As a zombie it still shows the monitor its exit status.
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, build.pid, os.WEXITED | os.WNOWAIT)
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    return ended
