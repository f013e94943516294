"""EasyBuild's messages about the package that it builds: its directories, steps, extensions and lock."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.model import Progress
from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers.easybuild_commands import CommandMessages, Route, advance
from ebwatch.parsers.session import LAST_STEPS, Session, StepTimes

_MAX_STEPS = 400
_SECONDS_IN = {"hour": 3600, "min": 60, "sec": 1}


class PackageMessages:
    """Handles the messages about the current package, and keeps `session.package` true."""

    def __init__(self, session: Session, route: Route, commands: CommandMessages) -> None:
        self._session, self._route, self._commands = session, route, commands

    def on_results(self, paths: str) -> None:
        self._session.package.log = paths.partition(", /")[0]

    def on_parallelism(self, number: str) -> None:
        self._session.package.cores = int(number)

    def on_easyblock(self, name: str) -> None:
        self._session.package.easyblock = self._session.package.easyblock or name

    def on_dumped(self, path: str) -> None:
        self._session.package.dumped_easyconfig = self._session.package.dumped_easyconfig or path

    def on_build_directory(self, path: str) -> None:
        self._session.package.build_directory = self._session.package.build_directory or path

    def on_install_directory(self, path: str) -> None:
        self._session.package.install_directory = self._session.package.install_directory or path

    def on_start_directory(self, path: str) -> None:
        self._session.package.start_directory = path

    def on_hooks(self, _: str) -> None:
        self._session.package.has_hooks = True

    def on_test_reports(self, _: str) -> None:
        self._session.package.counts_from_reports = True

    def on_failed_tests(self, number: str) -> None:
        self._session.package.failed_tests = int(number)

    def on_step(self, name: str) -> None:
        package, now = self._session.package, advance(self._session)
        if package.step == "extensions" and package.extensions is not None:
            package.extensions = replace(package.extensions, done=package.extensions.total or 0)
        package.end_step(now)
        self._route.headline = f"== {name} step"
        package.steps = [*package.steps[-_MAX_STEPS:], StepTimes(name, now)]
        package.error = package.awaited_lock = package.verdict = package.failure = None
        package.running_extensions, package.failed_extension = (), None
        package.at_last_step, package.left_in_mid_step = name in LAST_STEPS, False
        self._session.job_end = None
        self._commands.begin_step(name)

    def on_console_step(self, title: str) -> None:
        if not self._route.has_records:
            self.on_step(wording.CONSOLE_STEPS[title])

    def on_took(self, text: str) -> None:
        if self._session.package.left_in_mid_step:  # after an exception, this line comes before the lock is removed
            self._note_signal()
        if not self._route.has_records and self._session.package.steps:
            parts = () if "<" in text else wording.TOOK.findall(text)
            seconds = sum(int(number) * _SECONDS_IN[unit] for number, unit in parts)
            self._session.package.steps[-1].seconds = seconds

    def on_partial(self, _: str) -> None:
        self._session.package.is_partial = True

    def on_stopping(self, _: str) -> None:
        self._session.package.is_partial = self._session.package.at_last_step = True

    def on_last_step_skipped(self, _: str) -> None:
        self._session.package.at_last_step = True

    def on_extension(self, text: str) -> None:
        number, _, total = text.rpartition("(")[2].partition("/")
        self._session.package.extensions = Progress(int(number) - 1, int(total), "extensions")
        self._session.package.running_extensions = (text.partition(" ")[0],)
        advance(self._session)

    def on_extensions(self, text: str) -> None:
        done, _, rest = text.partition(" out of ")
        self._session.package.extensions = Progress(int(done), int(rest.partition(" ")[0]), "extensions")
        names = text.partition("running: ")[2].rstrip(")").split(", ")
        self._session.package.running_extensions = tuple(name for name in names if name not in ("", "..."))

    def on_extension_failed(self, name: str) -> None:
        self._session.package.failed_extension = name

    def on_background(self, name: str) -> None:
        for command in self._session.commands[-1:]:
            if command.output_file is None and not command.parallel:
                command.extension = name
        package = self._session.package
        package.running_extensions = (*package.running_extensions, name)

    def on_extension_done(self, name: str) -> None:
        self._session.commands = [command for command in self._session.commands if command.extension != name]
        advance(self._session)

    def on_lock(self, path: str) -> None:
        self._session.package.lock, self._session.package.awaited_lock = path, None

    def on_lock_wait(self, path: str) -> None:
        self.on_lock_found(path)
        self._session.package.waits_for_lock = True

    def on_lock_found(self, path: str) -> None:
        package = self._session.package
        limit = self._session.option("wait-on-lock-limit") or self._session.option("wait-on-lock")
        package.waits_for_lock = limit not in (None, "0")  # only the console says that it waits
        self._route.headline = f"== waiting for the lock {path}"
        if package.awaited_lock is None:
            package.awaited_lock, package.awaited_since = path, wording.record_time(self._session.last_time)

    def on_unlock(self, _: str) -> None:
        package = self._session.package
        package.lock = None
        if package.left_in_mid_step:  # the signal's handler has removed it already
            self._note_signal()
        elif package.verdict is None and package.error is None:
            package.steps_passed, package.left_in_mid_step = package.at_last_step, not package.at_last_step

    def unlock_during_command(self) -> None:
        """Only a signal makes eb do anything while it waits for a command. 4.x may log no end for a command."""
        if any(command.output_file and not command.parallel for command in self._session.commands):
            self._note_signal()

    def _note_signal(self) -> None:
        package = self._session.package
        if package.verdict is None and package.error is None:
            package.verdict = "cancelled"
