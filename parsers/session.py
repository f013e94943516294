"""Where one run of EasyBuild stands: the state that `easybuild.EasyBuildParser` keeps."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields, replace

from ebwatch.model import Ending, Progress

LAST_STEPS = ("permissions", "package", "testcases")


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
class Package:
    """The installation of one easyconfig."""

    name: str | None = None
    easyconfig_file: str | None = None
    dumped_easyconfig: str | None = None  # as hooks and --try-amend have left it
    easyblock: str | None = None
    build_directory: str | None = None
    start_directory: str | None = None
    install_directory: str | None = None
    started: float | None = None
    steps: list[StepTimes] = field(default_factory=list)
    extensions: Progress | None = None
    running_extensions: tuple[str, ...] = ()
    lock: str | None = None  # the one that it holds
    awaited_lock: str | None = None
    awaited_since: float | None = None
    error: str | None = None  # an ERROR record that no later step has shown to be harmless
    verdict: Ending | None = None
    is_partial: bool = False  # eb was told to leave steps out, as with --stop or --module-only
    at_last_step: bool = False
    steps_passed: bool = False  # an error after this is one that EasyBuild only warns of
    left_in_mid_step: bool = False  # it removed its lock then, and logged no error

    @property
    def step(self) -> str | None:
        return self.steps[-1].name if self.steps else None

    def copy(self) -> Package:
        return replace(self, steps=[replace(step) for step in self.steps])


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
    plan: tuple[str, ...] = ()
    packages_begun: int = 0
    package: Package = field(default_factory=Package)
    commands: list[Command] = field(default_factory=list)  # those that run now
    last_command: Command | None = None
    logged_outputs: int = 0  # how often the log has held a command's whole output
    started: float | None = None
    last_time: str | None = None
    failed_package: Package | None = None  # the first
    failure: str | None = None  # why it failed
    later_error: str | None = None  # after an easyconfig had succeeded, and before the next began
    earlier_packages: tuple[str, ...] = ()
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

    def option(self, name: str) -> str | None:
        """The value of one of eb's options, "" for a switch, or None. The log spells out each that was set."""
        found = re.search(rf"(?:^| )--{name}(?:='?([^' ]*)| |$)", self.options)
        return (found[1] or "") if found else None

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
