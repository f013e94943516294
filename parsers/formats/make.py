"""GNU make: CMake's percentages, compiler commands, and how make ended."""

from __future__ import annotations

from typing import ClassVar

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Ending, Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Results, signal_named_in
from ebwatch.parsers.routine import COMPILER_LINES, RoutineLines, Run, count_changes

_PERCENT = lazy_regex(r" {0,8}\[([ \d]{2}\d)%\] (?=[A-Za-z])")
_COMPILE = lazy_regex(
    r"  (?:CC|CXX|FC|F77|PPFC|CCLD|CXXLD|FCLD|AR|GEN) +\S+(?!.)"
    r"|(?:libtool: (?:compile|link): +\S+|gcc|g\+\+|cc|c\+\+|gfortran|clang(?:\+\+)?|mpi\w{2,5}) +-"
)
_MESSAGE = lazy_regex(r" {0,8}g?make(?:\[(\d{1,3})\])?: ")
_RECURSION = lazy_regex(r"make  \S|Making [\w-]+ in \S+$")
_COMPILE_LINE = lazy_regex(rf"\n((?:{_COMPILE.pattern}).*)")
# These change nothing, unless make has failed. The end of the outermost make, or of the next one, may be a success.
_BOOKKEEPING = (
    r"g?make\[[2-9]\]: (?:Entering directory|Leaving directory|Nothing to be done)"
    r"|make  -f [!-~]{1,1000} (?<=/build\.make )"
)
_STEP = r"\[(?:  \d%\] | \d\d%\] |100%\] (?!Built target ))[A-Za-z]"
_INTERRUPTED = ("] Interrupt", "] Terminated", "] Hangup")


class Make(Format):
    """Follows make's progress, and sees how it ends."""

    first_characters = "[ mgclM"
    order = 9
    epilogue = lazy_regex(  # of CMake's `make install`
        r"Install the project|-- (?:Install configuration|Installing|Up-to-date): "
        r"|-- Set (?:[\w-]{1,20} )?runtime path "
    )
    routines: ClassVar = {
        "percent": RoutineLines(f"{_STEP}|{_BOOKKEEPING}", COMPILER_LINES),
        "files": RoutineLines(_BOOKKEEPING, f"{_COMPILE.pattern}|{COMPILER_LINES}"),
    }

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._last = ""
        self._files = 0
        self._fatal: Ending | None = None  # the ending, for as long as nothing else advances
        self._fatal_at = (0, 0)  # as `results.position`
        self._jobs_finishing = False  # jobs that were running at the error still print

    def line(self, line: str) -> str | None:
        results = self.results
        if "make" in line and (message := _MESSAGE.match(line)):
            return None if self._message(int(message[1] or 0), line[message.end() :]) else line
        if results.in_test:
            return line
        if "%" in line and (percent := _PERCENT.match(line)):
            done = min(100, int(percent[1].replace(" ", "")))
            self._advance(0 if line == self._last else 1, line)
            results.progress = Progress(done, 100, "percent")
            if line.startswith("[100%] Built target "):
                results.end("succeeded", self)
            return None
        if _COMPILE.match(line):
            self._files += 1
            self._advance(0 if line == self._last else 1, line)
            if results.progress is None or results.progress.unit in ("checks", "files"):
                results.progress = Progress(self._files, None, "files")
        elif _RECURSION.match(line):
            self._go_on()
            return None
        return line

    def heeds(self, line: str) -> bool:
        return _MESSAGE.match(line) is not None

    def is_at_routine(self) -> bool:
        return self._fatal is None and not self._jobs_finishing

    def count_routine(self, run: Run) -> None:
        counts_files = self.results.progress is not None and self.results.progress.unit == "files"
        if counts_files:
            steps = _COMPILE_LINE.findall(f"\n{run.passed_on}")
        else:
            steps = [line for line in run.taken.split("\n") if line.startswith("[")]
        if not steps:
            return
        last = steps.pop()  # it is left to `line`, which shows the progress
        if steps:
            self._advance(count_changes(self._last, steps), steps[-1])
        if counts_files:
            self._files += len(steps)
        self.line(last)

    def ending(self, so_far: Ending | None) -> Ending | None:
        if self._has_stopped():
            return self._fatal
        if self.results.has_succeeded(self) and self.results.failures:
            return "failed"
        return so_far

    def finish(self) -> None:
        results = self.results
        if self._has_stopped() and self._fatal == "failed" and results.suite is None:
            results.abort("crashed")

    def _has_stopped(self) -> bool:
        results = self.results
        if self._fatal is None:
            return False
        if results.running:  # unless its line is the very last, it was a make that a test ran
            return self._fatal_at == results.position
        advances, _ = self._fatal_at
        return advances == results.advances

    def _advance(self, steps: int, line: str) -> None:
        still_failing = self._jobs_finishing and self._has_stopped()
        self.results.advance(steps)
        self._last = line
        if still_failing:
            self._fatal_at = self.results.position
        else:
            self._fatal, self._jobs_finishing = None, False

    def _go_on(self) -> None:
        if not self._jobs_finishing:
            self._fatal = None

    def _message(self, level: int, text: str) -> bool:
        """Whether the line is mere bookkeeping, which the rules need not see."""
        results = self.results
        if results.capturing is not None:
            return False
        if text.startswith("Entering directory"):
            self._jobs_finishing = self._jobs_finishing and level > 0
            self._go_on()
            return True
        if text.startswith(("Leaving directory", "Nothing to be done")) or text.endswith(" is up to date."):
            # A make that was not told to print its directory says nothing at its end; the one below it does.
            is_last = level == 0 or (level == 1 and text.startswith("Leaving"))
            if is_last and results.ending is None and not results.in_test:
                results.end("succeeded", self)
            return True
        if text.endswith("(ignored)"):
            self._go_on()
        elif text.startswith("*** ") or text.endswith("not remade because of errors."):
            if not self._has_stopped():
                self._fatal, self._jobs_finishing = "failed", False
            if any(word in text for word in _INTERRUPTED):
                self._fatal = "cancelled"
            self._jobs_finishing = self._jobs_finishing or "Waiting for unfinished jobs" in text
            if results.running and results.owner is None and results.suite is None:
                results.fatal_signal = results.fatal_signal or signal_named_in(text.rpartition("] ")[2])
            self._fatal_at = (results.advances, results.noted + 1)  # this line is about to be noted
        return False
