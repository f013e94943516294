"""One name for a test, whichever build, log or report it comes from."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.parsers.format import all_side_files
from ebwatch.parsers.results import Test

# The path to an installed package holds the build's temporary directory, which is never the same twice.
_PATH_PREFIX = lazy_regex(r"^(?:.*/)?(?:site|dist)-packages/|^(?:\.\.?/)+")
_LINE_NUMBER = lazy_regex(r"(?<=\.[Rr])(?::\d+)+(?=: )")  # testthat's
_LONGEST = 300  # as in a `Failure`
_SEPARATOR = lazy_regex(r"[/.]| ?:: ?")

Key = tuple[str, ...]


class Name(NamedTuple):
    """`suite` is empty for a runner without suites, and `id` for a suite that failed outside any test."""

    suite: str
    id: str

    @property
    def key(self) -> Key:
        """The same for `a/b` and `a.b`, and wherever the suite ends and the id begins."""
        head, bracket, parameters = self.id.partition("[")
        parts = [part for text in (self.suite, head) for part in _SEPARATOR.split(text) if part] or [""]
        return (*parts[:-1], parts[-1] + bracket + parameters)

    def __str__(self) -> str:
        return " ".join(filter(None, self)) or "(outside any test)"


def suite_name(suite: str | None, keeps_variant: bool = False) -> str:
    """A variant, such as a distributed backend, is in a report's path but not in the log."""
    name = _PATH_PREFIX.sub("", suite or "")
    first, _, rest = name.partition("/")
    is_variant = rest and any(files.variant(first) for files in all_side_files())
    return rest if is_variant and not keeps_variant else name


def name_of(suite: str | None, test: str | None, test_id: str | None, keeps_variant: bool = False) -> Name:
    """A subtest gets the name of its test, since a report names only that."""
    test_id = test_id or test or ""
    if test:
        if _is_from_ctest_report(test, test_id):
            return Name("", test)
        if test_id == (suite or "").replace("/", "."):  # pytest's report, for a file that it cannot import
            test_id = ""
        before, found, after = test_id.partition(f"{test} ")
        if found and after.startswith(("(", "[")):
            test_id = before + test
    return Name(suite_name(suite, keeps_variant), _LINE_NUMBER.sub("", test_id))


def is_program(suite: str | None, test: str | None, test_id: str | None) -> bool:
    """Whether it is a test of a runner without suites."""
    return not suite or _is_from_ctest_report(test or "", test_id or "")


def _is_from_ctest_report(test: str, test_id: str) -> bool:
    """There the class repeats the name, and the suite is the machine."""
    return test_id.startswith(f"{test}.{test[:20]}")


def masked_name_of(test: Test, keeps_variant: bool = False) -> Name:
    """For a test straight from a parser, whose text is not yet safe to show or store."""
    suite, name, test_id = (part and safe(part, _LONGEST) for part in test)
    return name_of(suite, name, test_id, keeps_variant)
