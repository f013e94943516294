"""`R CMD INSTALL` and `R CMD check`. EasyBuild 4 drops their quotation marks and rules, which are not ASCII."""

from __future__ import annotations

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Outcome, Results, Test

_INSTALL_STARTS = ("* installing *", "** ", "*** ", "* DONE (", "ERROR: ")
_PHASE = lazy_regex(
    r"\*\*\*? (?:libs$|R$|data$|demo$|exec$|inst$|tests$|help$|byte-compile |preparing package |moving datasets "
    r"|installing (?:help|vignettes)|building package indices|testing if installed package )"
)
_INSTALL_ERROR = lazy_regex(r"ERROR: .{1,500} for package \W?[\w.]{1,100}\W?$")
_WORDS = r"(?:\[[\dms/]{1,20}\] )?(OK|NOTE|WARNING|ERROR|INFO|SKIPPED|NONE)$"
_CHECK = lazy_regex(r"\*\*? checking (.{1,300}) \.\.\.(?: (.*))?$")
_VERDICT = lazy_regex(rf" ?{_WORDS}")
_OUTCOMES: dict[str, Outcome] = {"ERROR": "failed", "SKIPPED": "skipped", "NONE": "skipped"}
_REASON = lazy_regex(r"\s{0,8}(?:(?:── |-- )?(?:\d{1,9}\. )?(?:Failure|Error)(?: \(|: )|Error in )")
_SLOT = "R"


class RInstall(Format):
    """Follows the phases of `R CMD INSTALL`, and sees how it ends."""

    first_characters = "*E"
    heeded_starts = _INSTALL_STARTS
    order = 2
    epilogue = lazy_regex(r"The downloaded source packages are in|\s{1,8}\S{1,500}downloaded_packages|> ?$")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._phases = 0

    def line(self, line: str) -> str | None:
        if not line.startswith(_INSTALL_STARTS) or self.results.in_test:
            return line
        results = self.results
        if line.startswith("* installing *"):
            self._phases = 0
            results.advance()
        elif line.startswith("* DONE ("):
            results.advance()
            results.progress = Progress(self._phases, self._phases, "phases") if self._phases else None
            results.end("succeeded", self)
        elif _PHASE.match(line):
            results.advance()
            # While it compiles, the count of files says more.
            results.progress = None if line == "** libs" else Progress(self._phases, None, "phases")
            self._phases += 1
        else:
            if _INSTALL_ERROR.match(line):
                results.end("failed", self)
            return line
        return None


class RCheck(Format):
    """Counts the checks of `R CMD check` as its tests. One of them runs all the tests of the package."""

    first_characters = "* S"
    order = 2
    epilogue = lazy_regex(r"See$|  \S{1,500}00check\.log|for details\.")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._done = 0
        self._active = False

    def line(self, line: str) -> str | None:
        results = self.results
        if not (self._active or self.heeds(line)) or results.in_test_of_another(self):
            return line
        if check := _CHECK.match(line):
            self._explain()
            results.start(Test(None, f"checking {check[1]}", check[1]), _SLOT)
            results.owner, self._active = self, True
            self._verdict(check[2] or "")
        elif not self._active:
            return line
        elif line == "* DONE":
            self._explain()
        elif line.startswith("Status: "):
            self._explain()
            results.running.clear()
            results.owner, results.progress = None, Progress(self._done, self._done, "tests")
            results.end("failed" if "ERROR" in line else "succeeded", self)
            self._done, self._active = 0, False
        elif not self._verdict(line):
            return line
        return None

    def heeds(self, line: str) -> bool:
        return line.startswith("* checking ")

    def heeds_anything(self) -> bool:
        return self._active

    def peek(self, unfinished: str) -> Test | None:
        check = _CHECK.match(unfinished)
        return Test(None, f"checking {check[1]}", check[1]) if check and not check[2] else None

    def _verdict(self, text: str) -> bool:
        results = self.results
        test, verdict = results.running.get(_SLOT), _VERDICT.match(text)
        if test is None or verdict is None:
            return False
        failed = results.finish_test(test, _OUTCOMES.get(verdict[1], "passed"), _SLOT)
        results.capture(failed)
        results.owner = self if failed else None
        self._done += 1
        results.progress = Progress(self._done, None, "tests")
        return True

    def _explain(self) -> None:
        failed = self.results.capturing
        if failed is not None:
            lines = failed.traceback.lines()
            first = next((number for number, line in enumerate(lines) if _REASON.match(line)), 0)
            self.results.give_reason(failed, " ".join(line.strip(" ─-") for line in lines[first : first + 2]))
            self.results.capture(None)
