"""Where one run of EasyBuild stands: the state that `easybuild.EasyBuildParser` keeps."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ebwatch.model import Progress

LAST_STEPS = ("permissions", "package", "testcases")


@dataclass(eq=False)
class Command:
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


@dataclass
class StepTimes:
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
    verdict: str | None = None

    @property
    def step(self) -> str | None:
        return self.steps[-1].name if self.steps else None


@dataclass
class Session:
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
    failure: str | None = None  # why the first easyconfig that failed did
    advances: int = 0

    @property
    def verdict(self) -> str | None:
        """How the whole run ended, if the log stopped here."""
        verdict = self.package.verdict
        if verdict is None:
            return "failed" if self.package.error and not self.packages_begun else None
        if self.failure is not None and verdict != "cancelled":
            return "failed"
        return None if verdict == "succeeded" and self.packages_begun < len(self.plan) else verdict

    def copy(self) -> Session:
        """One that another thread can read while parsing goes on."""
        package = replace(self.package, steps=[replace(step) for step in self.package.steps])
        return replace(self, package=package, commands=list(self.commands))
