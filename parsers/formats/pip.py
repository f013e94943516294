"""The phases of `pip install` and `pip wheel`. What the package's own build prints is left to the other formats."""

from __future__ import annotations

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format

# Each group is a phase: the build's requirements, the metadata, the wheel, the installation, and the end.
_PHASE = lazy_regex(
    r"(Using pip \d|  (?:Installing build dependencies|Getting requirements to build \w{1,20}): started)"
    r"|(  Preparing (?:wheel |editable )?metadata(?: \(.{1,20}\))?: started)"
    r"|(Building wheels for collected packages: |  Building (?:wheel|editable) for \S{1,200} \(.{1,20}\): started)"
    r"|(Installing collected packages: )"
    r"|(Successfully installed \S{1,200}-\d)"
)
_PHASES = 4
_PHASE_STARTS = ("Using pip ", "Building wheels for ", "Installing collected ", "Successfully installed ")
_ERRORS = (
    "ERROR: Could not build wheels for ",
    "ERROR: Could not install packages ",
    "ERROR: Failed to build ",
    "ERROR: ERROR: Failed to build ",
    "ERROR: No matching distribution found ",
    "error: failed-wheel-build",
    "error: legacy-install-failure",
    "error: metadata-generation-failed",
)
_STARTS = (*_PHASE_STARTS, "Successfully built ", *_ERRORS)


class Pip(Format):
    """Follows pip's phases, and sees how it ends."""

    first_characters = " UBISEe"
    order = 9
    epilogue = lazy_regex(
        r"\[notice\] |You should consider upgrading via |Removed build tracker"
        r"|Remote version of pip|Local version of pip|Was pip installed by pip"
    )

    def line(self, line: str) -> str | None:
        if not self.heeds(line) or self.results.in_test:
            return line
        results = self.results
        if line.startswith(_ERRORS):
            results.end("failed", self)
        elif line.startswith("Successfully built "):
            results.advance()
        elif phase := _PHASE.match(line):
            done = (phase.lastindex or 1) - 1
            results.advance()
            results.progress = Progress(done, _PHASES, "phases")
            if done == _PHASES:
                results.end("succeeded", self)
            return None
        return line

    def heeds(self, line: str) -> bool:
        return line.endswith(": started") if line[0] == " " else line.startswith(_STARTS)
