"""A case: a script, and the right answer that its header gives."""

from __future__ import annotations

import re
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
_HEADER_LINE = re.compile(r"^# ([a-z]+): (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    """One script. README.md explains the header's lines."""

    path: Path
    expect: str
    needs: str = ""
    culprit: str | None = None
    clock: str = "idle"
    burns: str = "no"
    mentions: str | None = None
    avoids: str | None = None
    test: str | None = None
    certainty: str | None = None
    parallel: str | None = None

    @classmethod
    def read(cls, path):
        return cls(Path(path).resolve(), **dict(_HEADER_LINE.findall(Path(path).read_text())))

    @property
    def name(self):
        return self.path.stem

    @property
    def causes(self):
        return self.expect.split("|")

    @property
    def is_healthy(self):
        return "healthy" in self.causes

    @property
    def hang_count(self):
        return int(self.parallel or 1)

    @property
    def easybuild(self):
        """It goes by the name, so that a new case does not move the others to another version."""
        if self.parallel:
            return "5"
        return "45"[zlib.crc32(self.name.encode()) % 2]

    def missing_packages(self):
        def is_installed(package):
            query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
            try:
                return subprocess.run(query, capture_output=True, text=True).stdout == "installed"
            except FileNotFoundError:
                return False

        return [package for package in self.needs.split() if not is_installed(package)]


def all_cases():
    return [Case.read(path) for path in sorted(DIRECTORY.glob("cases/*.sh"))]
