"""Play EasyBuild 4.9 with --robot and --trace on a small stack, whose PyTorch builds, runs its tests and hangs.

Usage: python -I build.py DIRECTORY, where DIRECTORY is an empty `eb-XXXXXXXX`.

When standard input ends, or on SIGTERM, it ends its children, removes DIRECTORY and exits.
If someone ends the hung test, it fails and exits at once, and DIRECTORY stays until standard input ends.
It runs as a script, so it imports only the standard library.
"""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path
from typing import NoReturn

NAME = "PyTorch"
VERSION = "1.8.1-demo"
# In build order, each with its version and what it needs. Those before PyTorch only take a moment.
PLAN = {
    "libyaml": ("0.2.5", ()),
    "PyYAML": ("5.3.1", ("libyaml",)),
    "protobuf": ("3.14.0", ()),
    NAME: (VERSION, ("PyYAML", "protobuf")),
    "Pillow": ("8.0.1", ()),
    "torchvision": ("0.9.1-demo", (NAME, "Pillow")),
}
QUICK_STEP_SECONDS = 0.2
SOURCES = Path(__file__).resolve().parent / "pytorch"
READ_SIZE = 8192
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

PYTHON = shlex.quote(sys.executable)
# Each is the step's name, what the console calls it, and its command.
STEPS = (
    ("fetch", "fetching files", None),
    ("ready", "creating build dir, resetting environment", None),
    ("source", "unpacking", None),
    ("patch", "patching", None),
    ("prepare", "preparing", None),
    ("configure", "configuring", f"{PYTHON} configure.py"),
    ("build", "building", f"{PYTHON} compile.py"),
    ("test", "testing", f"cd test && PYTHONUNBUFFERED=1 {PYTHON} run_test.py --continue-through-error --verbose"),
)


class CommandFailed(Exception):
    """Its text is the error that EasyBuild would log."""


class Build:
    """Runs the steps, and writes the logs that EasyBuild would."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._source_dir = directory / "build" / "pytorch"
        descriptor, self._log_path = tempfile.mkstemp(prefix="easybuild-", suffix=".log", dir=directory)
        self._log = os.fdopen(descriptor, "w", encoding="utf-8", errors="replace")

    def run(self) -> None:
        self._announce()
        for name in itertools.takewhile(lambda name: name != NAME, PLAN):
            self._install_quickly(name)
        self._begin(NAME)
        shutil.copytree(SOURCES, self._source_dir, ignore=shutil.ignore_patterns("__*"), copy_function=shutil.copyfile)
        # An installation may be read-only, and the copy must be removable.
        for folder in (self._source_dir, self._source_dir / "test"):
            folder.chmod(0o700)
        os.chdir(self._source_dir)
        try:
            for step, description, command in STEPS:
                started = time.monotonic()
                self._begin_step(step, description)
                if step == "prepare":
                    self._record("easyblock.py:2146", f"Using {self._source_dir}/ as start dir")
                if command:
                    self._run_command(command, is_test=step == "test")
                self._record("build_log.py:267", f"... (took {_duration(time.monotonic() - started)})")
        except CommandFailed as failure:
            # Reached when someone ends the hung test.
            self._report(failure)

    def _announce(self) -> None:
        easyconfig = self._easyconfig(list(PLAN)[-1]).name
        versions = "4.9.4 (framework: 4.9.4, easyblocks: 4.9.4)"
        self._record("build_log.py:229", f"This is EasyBuild {versions} on host {socket.gethostname()}.")
        self._record("build_log.py:232", f"Command line: --robot --trace {easyconfig}")
        self._record("build_log.py:234", f"Using {self._directory} as temporary directory")
        for name, (version, needs) in PLAN.items():
            self._record("easyconfig.py:767", f"Parsing easyconfig file {self._easyconfig(name)} with rawcontent: ")
            parameters = {"dependencies": [(need, PLAN[need][0]) for need in needs], "name": name, "version": version}
            for key, value in parameters.items():
                message = f"setting easyconfig parameter {key}: value {value} (type: {type(value)})"
                self._record("easyconfig.py:747", message)
        plan = [
            {"spec": str(self._easyconfig(name)), "full_mod_name": _module(name), "dependencies": []} for name in PLAN
        ]
        self._record("robot.py:460", f"Dependency resolution complete, building as follows: {plan}")

    def _easyconfig(self, name: str) -> Path:
        return self._directory / f"{name}-{PLAN[name][0]}.eb"

    def _begin(self, name: str) -> None:
        self._record("build_log.py:267", f"processing EasyBuild easyconfig {self._easyconfig(name)}")
        self._record("easyblock.py:1063", f"Build dir set to {self._source_dir.parent}")
        self._record("build_log.py:267", f"building and installing {_module(name)}...")

    def _begin_step(self, step: str, description: str) -> None:
        self._record("build_log.py:267", f"{description}...")
        self._record("easyblock.py:3962", f"Starting {step} step")

    def _install_quickly(self, name: str) -> None:
        self._begin(name)
        for step, description in (("build", "building"), ("install", "installing")):
            self._begin_step(step, description)
            time.sleep(QUICK_STEP_SECONDS)
            self._record("build_log.py:267", f"... (took {_duration(QUICK_STEP_SECONDS)})")
        self._record("easyblock.py:328", f"Closing log for application name {name} version {PLAN[name][0]}")
        self._record("build_log.py:267", "COMPLETED: Installation ended successfully (took < 1 sec)")

    def _run_command(self, command: str, is_test: bool) -> None:
        self._record("run.py:260", f"running cmd: {command} ")
        descriptor, _ = tempfile.mkstemp(prefix="easybuild-run_cmd-", suffix=".log", dir=self._directory)
        output = bytearray()
        with os.fdopen(descriptor, "wb", buffering=0) as command_log:
            command_log.write(os.fsencode(f"# output for command: {command}\n\n"))
            child = subprocess.Popen(
                command,
                shell=True,
                executable=shutil.which("bash"),
                env=self._child_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            assert child.stdout is not None
            while chunk := os.read(child.stdout.fileno(), READ_SIZE):
                command_log.write(chunk)
                output += chunk
            child.stdout.close()
        status = child.wait()
        text = output.decode(errors="replace")
        outcome = f'cmd "{command}" exited with exit code {status} and output:\n{text}'
        if status and not is_test:
            raise CommandFailed(outcome)
        self._record("run.py:702", outcome)
        if status:
            raise CommandFailed(_judge_tests(text))

    def _child_environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        temporary = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self._directory))
        return {**inherited, **temporary, "PYTHONDONTWRITEBYTECODE": "1"}

    def _report(self, failure: CommandFailed) -> None:
        origin = "easybuild/tools/build_log.py:111 in caller_info"
        self._record("build_log.py:171", f"EasyBuild crashed with an error (at {origin}): {failure}", "ERROR")
        self._record("easyblock.py:328", f"Closing log for application name {NAME} version {VERSION}")
        self._record(
            "build_log.py:267",
            f"FAILED: Installation ended unsuccessfully (build directory: {self._source_dir.parent}): "
            f"build failed (first 300 chars): {str(failure)[:300]}",
        )
        self._record("build_log.py:267", f"Results of the build can be found in the log file(s) {self._log_path}")

    def _record(self, origin: str, message: str, level: str = "INFO") -> None:
        now = datetime.now()
        self._log.write(f"== {now:%Y-%m-%d %H:%M:%S},{now.microsecond // 1000:03} {origin} {level} {message}\n")
        self._log.flush()


def _judge_tests(output: str) -> str:
    """PyTorch's easyblock goes by the output, and marks with `+` a suite in which it finds nothing to count."""
    summary = r"^Ran (\d+) tests? in .*\n\nFAILED \(failures=(\d+)[,)].*\n(\w+) failed!"
    counted = re.findall(summary, output, re.MULTILINE)
    uncounted = set(re.findall(r"^(\w+) failed!", output, re.MULTILINE)) - {suite for _, _, suite in counted}
    failures = sum(int(failed) for _, failed, _ in counted)
    total = sum(map(int, re.findall(r"^Ran (\d+) test", output, re.MULTILINE)))
    noun = "failure" if failures == 1 else "failures"
    lines = [f"{failures} test {noun}, 0 test errors (out of {total}):", "Failed tests (suites/files):"]
    lines += [f"{suite} ({ran} total tests, failures={failed})" for ran, failed, suite in counted]
    return "\n".join([*lines, *(f"+ {suite}" for suite in sorted(uncounted))])


def _module(name: str) -> str:
    return f"{name}/{PLAN[name][0]}"


def _duration(seconds: float) -> str:
    return f"{int(seconds)} secs" if seconds >= 1 else "< 1 sec"


def _stop(*_: object) -> NoReturn:
    _ignore_stop_signals()
    raise SystemExit(0)


def _ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stop_when_parent_has_gone(main_thread: int) -> None:
    # The signals must interrupt the main thread's read, so this thread may not take them.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    with contextlib.suppress(OSError):
        while os.read(0, READ_SIZE):
            pass
    signal.pthread_kill(main_thread, signal.SIGTERM)


def _end_children() -> None:
    _ignore_stop_signals()
    os.killpg(os.getpid(), signal.SIGTERM)
    # A stopped process acts on SIGTERM only once it runs again.
    os.killpg(os.getpid(), signal.SIGCONT)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def main(arguments: list[str]) -> int:
    directory = Path(arguments[0]).absolute() if len(arguments) == 1 else None
    # The directory is removed at the end, so it must not be one that holds anything else.
    if directory is None or not directory.is_dir() or any(directory.iterdir()):
        print("usage: build.py DIRECTORY, which must exist and be empty", file=sys.stderr)
        return 2
    # With a process group of its own, one signal reaches all its descendants and nobody else.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    try:
        for number in STOP_SIGNALS:
            signal.signal(number, _stop)
        main_thread = threading.get_ident()
        threading.Thread(
            target=_stop_when_parent_has_gone, args=(main_thread,), name="watch-parent", daemon=True
        ).start()
        Build(directory).run()
        # eb exits after a failure. Its logs stay for the watcher until that has gone.
        _ignore_stop_signals()
        subprocess.Popen(["/bin/sh", "-c", 'read -r _; rm -rf "$0"', directory], cwd="/", start_new_session=True)
        os._exit(1)
    finally:
        _end_children()
        shutil.rmtree(directory, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
