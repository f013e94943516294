"""Put the programs into a real build, and exchange facts with them."""

import re
from pathlib import Path

from tests.rig.processes import read_text
from tests.rig.requirements import require_program

PROGRAMS = Path(__file__).parent / "programs"
STALL_AFTER = 4
BUSY_STALL_AFTER = 6
# Put before a command to hold it back until ebwatch has seen the build.
ONCE_WATCHED = 'echo yes > "$FACTS/begun"; until [ -e "$FACTS/watched" ]; do sleep 0.1; done; echo Starting; '


class Facts:
    """One file for each fact, written by the test or by the programs, which find the directory in $FACTS."""

    def __init__(self, directory):
        self.directory = directory
        directory.mkdir()

    def note(self, **facts):
        for name, value in facts.items():
            (self.directory / name).write_text(f"{value}\n")

    def values(self, name):
        return read_text(self.directory / name).splitlines()

    def as_patterns(self):
        return {path.name: re.escape(read_text(path).strip()) for path in self.directory.iterdir()}


def prepare(easybuild, version, command, args=()):
    """A build that compiles the C programs that the command names, and runs the command as its test step."""
    files = {path.name: path.read_bytes() for path in PROGRAMS.iterdir() if path.is_file()}
    compiled = [name for name in re.findall(r"\./(\w+)", command) if f"{name}.c" in files]
    compilations = [f"{require_program('gcc')} -pthread -o {name} {name}.c" for name in compiled]
    # In a file, the command is safe from the easyconfig's templates and gives ebwatch no hint by its text.
    files["check.sh"] = f"#!/bin/bash\n{command}\n"
    build = easybuild.prepare(
        version=version, name="pkg", test="./check.sh", build=" && ".join(compilations), files=files, args=args
    )
    facts = Facts(build.root / "facts")
    build.env["FACTS"] = str(facts.directory)
    return build, facts


def watch(ebwatch, build, facts, busy_stall_after=BUSY_STALL_AFTER):
    thresholds = ["--stall-after", f"{STALL_AFTER}s", "--busy-stall-after", f"{busy_stall_after}s"]
    watcher = ebwatch.start("--pid", build.pid, "--json", *thresholds)
    watcher.wait_for_event("started")
    facts.note(watched=True)
    return watcher
