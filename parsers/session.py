"""Where one run of EasyBuild stands: the state that `easybuild.EasyBuildParser` keeps."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

from ebwatch.model import Ending, Progress
from ebwatch.parsers.formats.slurm import JobEnd

LAST_STEPS = ("permissions", "package", "testcases")


@dataclass(frozen=True)
class Environment:
    """What the log tells of a command's environment. EasyBuild 4 saves no copy of it."""

    module_directory: str | None = None
    modules: tuple[str, ...] = ()  # in the order in which to load them
    variables: tuple[str, ...] = ()  # NAME=value, of those that the easyblock has set
    test_installation: str | None = None  # the command that installs for the tests alone, if eb removes that afterwards


@dataclass(eq=False)
class Command:
    """A shell command that EasyBuild runs."""

    text: str
    started: float | None = None
    directory: str | None = None
    output_file: str | None = None
    thread: int | None = None  # 5.x runs parallel extensions on threads
    possible_files: tuple[str, ...] = ()  # their records interleave, so `output_file` may be any of these
    extension: str | None = None  # 4.x polls them in the background
    logged: bool = False  # the log itself holds the output
    streamed: bool = False  # it does so as the output arrives
    likely_directory: str | None = None  # 4.x does not log `directory`
    environment: Environment = Environment()

    @property
    def parallel(self) -> bool:
        return self.thread is not None or self.extension is not None

    def copy(self) -> Command:
        """A plain `Command`, also of a subclass."""
        return Command(**{one.name: getattr(self, one.name) for one in fields(Command)})


@dataclass
class StepTimes:
    """When a step began, and how long it took."""

    name: str
    started: float | None
    seconds: float | None = None


@dataclass(eq=False)
class Installation:
    """The installation of one easyconfig."""

    name: str | None = None
    easyconfig_file: str | None = None
    dumped_easyconfig: str | None = None  # as hooks and --try-amend have left it
    easyblock: str | None = None
    build_directory: str | None = None
    start_directory: str | None = None
    install_directory: str | None = None
    log: str | None = None  # its own, where eb has left it
    cores: int | None = None  # that it was told to use
    started: float | None = None
    ended: float | None = None
    steps: list[StepTimes] = field(default_factory=list)
    extensions: Progress | None = None
    running_extensions: tuple[str, ...] = ()
    lock: str | None = None  # the one that it holds
    awaited_lock: str | None = None
    awaited_since: float | None = None
    waits_for_lock: bool = False  # by default, eb gives up at once
    error: str | None = None  # an ERROR record that no later step has shown to be harmless
    verdict: Ending | None = None
    failure: str | None = None  # why it failed
    failed_command: Command | None = None
    failed_extension: str | None = None
    environment: Environment = Environment()
    failed_in: Mapping[str, Command] = field(default_factory=dict)  # by suite, or by test where there is no suite
    lacks_output: bool = False  # a command has failed, and this is a console, which does not show all that it printed
    is_partial: bool = False  # eb was told to leave steps out, as with --stop or --module-only
    at_last_step: bool = False
    has_hooks: bool = False  # they can change any parameter after the easyconfig was dumped
    counts_from_reports: bool = False  # PyTorch's easyblock counts the failed tests in the XML, not in the output
    failed_tests: int | None = None  # as that easyblock has counted them
    steps_passed: bool = False  # an error after this is one that EasyBuild only warns of
    left_in_mid_step: bool = False  # it removed its lock then, and logged no error

    @property
    def step(self) -> str | None:
        return self.steps[-1].name if self.steps else None

    @property
    def seconds(self) -> float | None:
        """Of one that has ended. A console has no times, but says what each step took."""
        if self.started is not None and self.ended is not None:
            return max(0.0, self.ended - self.started)
        taken = [step.seconds for step in self.steps if step.seconds is not None]
        return sum(taken) if taken and self.verdict is not None else None

    def end_step(self, now: float | None) -> None:
        if self.steps and now is not None and (started := self.steps[-1].started) is not None:
            self.steps[-1].seconds = now - started

    def copy(self) -> Installation:
        return replace(self, steps=[replace(step) for step in self.steps])


@dataclass(frozen=True)
class PlannedPackage:
    """A package that eb is going to build, has built, or has found installed."""

    name: str
    file: str | None = None
    needs: tuple[str, ...] = ()
    was_installed: bool = False
    job: str | None = None  # that --job has submitted for it


@dataclass(frozen=True)
class Run:
    """What holds for the whole run of eb. It is carried from one of the run's logs to the next."""

    options: str = ""  # its command line, with the settings from files and variables
    directory: str | None = None  # in which it was started
    started: float | None = None
    planned: tuple[PlannedPackage, ...] = ()
    finished: tuple[Installation, ...] = ()  # before the latest; they no longer change
    easystack: str | None = None
    entries_begun: int = 0  # of the easystack

    @property
    def words(self) -> tuple[str, ...]:
        return _split(self.options)

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(word for word in self.words if not word.startswith("--"))


@functools.lru_cache(maxsize=1024)
def _option(command_line: str, name: str) -> str | None:
    found = re.search(rf"(?:^| )--{name}(?:='?([^' ]*)| |$)", command_line)
    return (found[1] or "") if found else None


@functools.lru_cache(maxsize=64)
def _split(command_line: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(command_line.replace("\\'", "'\\''")))  # eb escapes a quote inside quotes
    except ValueError:
        return ()


@dataclass
class ConsoleEnding:
    """What only the console tells of how eb ended."""

    error: str | None = None
    crashed: bool = False  # with a Python exception, which `error` sums up
    signalled: bool = False
    cleaned_up: bool = False


@dataclass
class Session:
    """One run of eb, as far as its log has been read."""

    seen: bool = False  # the log is EasyBuild's at all
    version: str | None = None
    easyblocks_version: str | None = None
    machine: dict[str, str] = field(default_factory=dict)  # what the log says of the node
    max_failed_tests: dict[str, int] = field(default_factory=dict)  # by easyconfig file
    host: str | None = None
    directory: str | None = None
    options: str = ""
    run: Run = field(default_factory=Run)
    plan: tuple[str, ...] = ()  # the names of the packages that eb has set out to build
    packages_begun: int = 0
    package: Installation = field(default_factory=Installation)
    commands: list[Command] = field(default_factory=list)  # those that run now
    last_command: Command | None = None
    logged_outputs: int = 0  # how often the log has held a command's whole output
    started: float | None = None
    last_time: str | None = None
    failed_package: Installation | None = None  # the first
    failure: str | None = None  # why it failed
    later_error: str | None = None  # after an easyconfig had succeeded, and before the next began
    job_end: JobEnd | None = None
    between_entries: bool = False  # of an easystack: the next is being resolved
    completed: bool = False  # eb has counted its successes, or has submitted its jobs
    console: ConsoleEnding = field(default_factory=ConsoleEnding)
    advances: int = 0

    @property
    def verdict(self) -> Ending | None:
        """How the whole run ended, if the log stopped here."""
        package, console = self.package, self.console
        if package.verdict == "cancelled" or (package.verdict is None and console.signalled):
            return "cancelled"
        if self.failed_without_a_word or (self.seen and console.crashed):
            return "failed"
        if self.is_building:
            return "failed" if package.error and package.name is None else None
        if package.verdict is None and package.error:
            return "failed"
        if self.later_error or (self.seen and console.error):
            return "failed"
        if self.between_entries and not console.cleaned_up:
            return None
        if self.failure is not None or package.verdict == "failed":
            return "failed"
        if self.completed or console.cleaned_up:
            return "succeeded"
        return None if self.packages_begun < len(self.plan) else package.verdict

    @property
    def is_building(self) -> bool:
        return self.packages_begun > 0 and self.package.verdict is None

    @property
    def failed_without_a_word(self) -> bool:
        """A Python exception makes eb remove its lock in mid-step. So does a signal, but that leaves more traces."""
        package = self.package
        return package.left_in_mid_step and package.error is None and package.verdict in (None, "failed")

    @property
    def easyblocks_release(self) -> tuple[int, ...]:
        """As numbers, for comparing. Empty if the log does not say."""
        return tuple(map(int, re.findall(r"\d{1,4}", self.easyblocks_version or self.version or "")[:3]))

    @property
    def is_dry_run(self) -> bool:
        return self.option("extended-dry-run") is not None

    @property
    def is_partial(self) -> bool:
        """Whether the run leaves out work that an installation needs."""
        options = ("stop", "fetch", "sanity-check-only", "module-only", "extended-dry-run")
        return self.package.is_partial or any(self.option(name) is not None for name in options)

    @property
    def leaves_a_log(self) -> bool:
        return not self.is_dry_run and self.option("sanity-check-only") is None

    @property
    def only_submits_jobs(self) -> bool:
        return self.option("job") is not None

    @property
    def keeps_going(self) -> bool:
        options = ("keep-going", "dump-test-report", "upload-test-report")
        return self.failed_package not in (None, self.package) or any(self.option(one) is not None for one in options)

    def option(self, name: str) -> str | None:
        """The value of one of eb's options, "" for a switch, or None. The log spells out each that was set."""
        return _option(self.options, name)

    def continue_from(self, earlier: Session) -> None:
        last = [earlier.package.copy()] if earlier.package.name else []
        self.plan, self.run = earlier.plan, replace(earlier.run, finished=(*earlier.run.finished, *last))

    def copy(self) -> Session:
        """Shares nothing that the parser changes, so another thread can read it while parsing goes on."""
        package = self.package.copy()
        failed = self.failed_package
        if failed is not None:
            failed = package if failed is self.package else failed.copy()
        return replace(
            self,
            machine=dict(self.machine),
            max_failed_tests=dict(self.max_failed_tests),
            package=package,
            commands=[command.copy() for command in self.commands],
            last_command=self.last_command.copy() if self.last_command else None,
            failed_package=failed,
            console=replace(self.console),
        )
