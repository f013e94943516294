"""`ebwatch run -- eb ...`: start the build as a descendant, which grants the permission to read its memory."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import threading
import time
from functools import partial

from ebwatch.base.errors import EXIT_OK, EXIT_STALLED, UsageError
from ebwatch.base.sanitize import printable, register_environment
from ebwatch.cli.build_console import BuildConsole
from ebwatch.cli.hangup import on_hangup
from ebwatch.cli.headless import is_printed, print_event
from ebwatch.cli.printer import Printer
from ebwatch.cli.suspend import refuse_to_suspend
from ebwatch.cli.watch import wants_dashboard
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.follow.location import Launch, console_file
from ebwatch.model import EventName, Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.secret_finder import holds_alert_secret
from ebwatch.render.packages import tally
from ebwatch.render.status import headline
from ebwatch.service.loop import Service, ServiceUpdate
from ebwatch.service.metrics_file import check_path
from ebwatch.themes import load_theme

_NOT_PRINTED_BY_EB: tuple[EventName, ...] = ("stalled", "reminder", "recovered", "warning", "died")
_LAST_LINES_SECONDS = 2.0


def main(arguments: argparse.Namespace, config: Config) -> int:
    if not arguments.build_command:
        raise UsageError("`run` needs a command, as in `ebwatch run -- eb PyTorch-2.1.2-foss-2023a.eb`")
    register_environment(os.environ)  # the build may end before its own is read
    theme = load_theme(config.theme)
    if config.metrics_file is not None:  # a wrong path is refused before there is a build to leave behind
        check_path(config.metrics_file)
    dashboard = wants_dashboard(arguments)
    console = BuildConsole(behind_dashboard=dashboard)
    stderr_file = console_file(os.getpid(), console.stderr.fileno() if console.stderr else 2)
    stdout_file = console_file(os.getpid(), console.stdout.fileno() if console.stdout else 1)
    errors = Printer(console.print_error, "stderr")
    output = Printer(console.print_line, "stdout", errors)
    refuse_to_suspend(errors)
    build = _start_build(arguments.build_command, console, config)
    ended = _watch_for_exit(build)
    signalled = _forward_signals(build)
    console.start_copying()
    easyconfigs = tuple(word for word in arguments.build_command if word.endswith(".eb"))
    finder = Finder(Targets([]), launch=Launch(build.pid, stderr_file, easyconfigs, stdout_file))
    service = Service(NodeMonitor(finder, config), errors)
    stalled = _print_events(service, arguments, output, errors, dashboard)
    if dashboard:
        from ebwatch.cli.dashboard import show_dashboard

        reason = show_dashboard(service, theme, arguments, errors, build_ended=ended)
        keeps_watching = reason == "hung-up" and service.sends_alerts
        if reason == "cancel":
            _send_signal(build, signal.SIGINT)
            ended.wait()
    else:
        on_hangup(lambda: None)
        service.start()
        keeps_watching = True
    while keeps_watching and not ended.wait(0.25) and not stalled.is_set():
        pass
    has_ended = ended.is_set()
    service.stop(expects_ending=has_ended)

    if dashboard:  # through the printer that restores the terminal, so as to come after that
        errors.submit(partial(console.print_line, _summary(service.snapshot or Snapshot(), console)))
    if has_ended:
        output.submit(console.finish_stdout)
        errors.submit(console.finish_stderr)
        _wait_for_readers([output, errors], signalled)
    _print_last_lines(console, output, errors, running_pid=None if has_ended else build.pid)
    if not has_ended:
        return EXIT_STALLED if stalled.is_set() else EXIT_OK
    status = build.wait()
    return status if status >= 0 else 128 - status


def _print_events(
    service: Service, arguments: argparse.Namespace, output: Printer, errors: Printer, dashboard: bool
) -> threading.Event:
    """Subscribes to the service. The event that it returns is set by a stall, if --exit-on-stall was given."""
    stalled = threading.Event()

    def on_update(update: ServiceUpdate) -> None:
        """Unless events were asked for, stdout is eb's, and only what eb does not say itself goes to stderr."""
        for event in update.events:
            if not is_printed(event, arguments):
                continue
            if arguments.headless or arguments.json:
                print_event(output, event, arguments.json)
            elif not dashboard and event.event in _NOT_PRINTED_BY_EB:
                print_event(errors, event, as_json=False)
            if arguments.exit_on_stall and event.event == "stalled":
                stalled.set()

    service.subscribe(on_update)
    return stalled


def _print_last_lines(console: BuildConsole, output: Printer, errors: Printer, running_pid: int | None) -> None:
    _wait_briefly([output, errors])
    output.report_dropped()
    errors.report_dropped()
    for path in console.remove_delivered():
        errors.print_always(f"the whole console output of the build is in {path}")
    if running_pid is not None:
        errors.print_always(
            f"the build goes on as process {running_pid}; `ebwatch --pid {running_pid}` watches it again"
        )
    _wait_briefly([errors])


def _summary(snapshot: Snapshot, console: BuildConsole) -> str:
    lines: list[str] = []
    for build in snapshot.builds:
        lines += filter(None, (headline(build), build.error))
        if len(build.packages) > 1:
            lines += filter(None, (tally(build, with_names=True), build.resume and f"To resume: {build.resume}"))
    lines += [f"The console output of the build is in {printable(path)}" for path in console.paths]
    return "\n".join(lines)


def _wait_for_readers(printers: list[Printer], signalled: threading.Event) -> None:
    """A slow reader, such as `less`, gets all the output, unless ebwatch was told to end."""
    for printer in printers:
        written = printer.written()
        while not signalled.is_set() and not written.wait(0.25):
            pass


def _wait_briefly(printers: list[Printer]) -> None:
    deadline = time.monotonic() + _LAST_LINES_SECONDS
    for printer in printers:
        printer.written().wait(deadline - time.monotonic())


def _start_build(command: list[str], console: BuildConsole, config: Config) -> subprocess.Popen[bytes]:
    """In a session of its own, with no pipe to ebwatch: nothing that happens to ebwatch or its terminal reaches it."""
    environment = _callers_environment(config)
    if console.shown_in_terminal:
        # Python holds back what it prints to a file. eb removes every PYTHON* variable before it builds.
        environment.setdefault(b"PYTHONUNBUFFERED", b"1")
    try:
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL if os.isatty(0) else None,
            stdout=console.stdout,
            stderr=console.stderr,
            close_fds=False,
            start_new_session=True,
        )
    except OSError as error:
        console.remove_all()
        raise UsageError(f"cannot start {command[0]}: {error.strerror}. Is the EasyBuild module loaded?") from error


def _callers_environment(config: Config) -> dict[bytes, bytes]:
    return {
        name: value
        for name, value in os.environb.items()
        if name and not holds_alert_secret(os.fsdecode(name), os.fsdecode(value), config)
    }


def _send_signal(build: subprocess.Popen[bytes], number: int) -> None:
    # The pid cannot have been reused: the process is collected only at the very end.
    if build.returncode is None:
        with contextlib.suppress(OSError):
            os.killpg(build.pid, number)


def _forward_signals(build: subprocess.Popen[bytes]) -> threading.Event:
    """Returns an event that is set by the first signal."""
    signalled = threading.Event()

    def forward(number: int, frame: object) -> None:
        _send_signal(build, number)
        signalled.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    return signalled


def _watch_for_exit(build: subprocess.Popen[bytes]) -> threading.Event:
    ended = threading.Event()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    def wait() -> None:
        # As a zombie it still shows the monitor its exit status.
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, build.pid, os.WEXITED | os.WNOWAIT)
        ended.set()

    threading.Thread(target=wait, name="build-exit", daemon=True).start()
    return ended
