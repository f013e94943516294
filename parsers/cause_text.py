"""Put a cause into words: from a rule's line and its neighbours, or from the last lines where no rule matches."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from ebwatch.base.regex import lazy_regex
from ebwatch.parsers.easybuild_wording import ERROR_SUFFIX
from ebwatch.parsers.rules import MAX_MATCHED, Match

_FORTRAN_PLACE = lazy_regex(r"\S{1,500}:\d+[:.][\d-]+:$")
_FORTRAN_LINES = 8  # from the place to the message, with up to two quoted lines and their marks
_INDENTED_LINES = 4
_GUESSED_FROM = 8
_BOX_EDGE = "-" * 74  # of Open MPI's help
_BOX_ONLY_REPORTS = ("Primary job", "MPI_ABORT", "WARNING", "mpirun detected", "mpiexec detected", "prterun detected")
_SAYS_NOTHING = lazy_regex(
    r"[\W_]*$|\S{0,100}make(?:\[\d+\])?: (?:Entering|Leaving|Nothing|Target|\*\*\*|\[)|ninja: |\d* *\| |\+{1,9} "
    r"|checking |-- |\[INFO\]|\[ *\d+%\] |Makefile:\d+: recipe for|In file included from |from \S+:\d+[,:]$"
    r"|(?:libtool: \w+: |cd \S+ && |: && )"
    r"|\S{0,200}(?:cc|\+\+|fortran|clang|ifort|ifx|icp?x|mpif\w+|libtool) .*-[cofIOW]"
    r"|.{0,300}(?:[Ww]arning|WARNING|note)[:\]]|compilation (?:terminated|aborted)|Execution halted|\* removing "
    r"|.{0,200}(?:did not run successfully\.|finished with status '\w+'|exit code: \d+|\[\d+ lines of output\])$"
)
_SOUNDS_BAD = lazy_regex(
    r"\b(?:errors?|fatal|fail(?:ed|ure|s)?|can(?:not|'t| not)|could(?: not|n't)|unable|not found|no \w+|missing"
    r"|denied|invalid|unknown|unsupported|undefined|unrecogni[sz]ed|requires?|required|must|killed|abort\w*"
    r"|too old|does not|is not|not supported)\b(?![-./_]\w)",
    re.IGNORECASE,
)


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def matched_text(found: Match, before: Sequence[str], line: str, after: Sequence[str]) -> str:
    """`line` is the matched one with its indentation."""
    rule, text = found.rule, found.line
    before, following = [one[:MAX_MATCHED].strip() for one in before], [one[:MAX_MATCHED].strip() for one in after]
    if rule.before or rule.after:
        following = list(takewhile(lambda one: not (rule.until and rule.until.search(one)), following[: rule.after]))
        earlier = before[-rule.before :] if rule.before else []
        if rule.only is not None:
            earlier, following = list(filter(rule.only.search, earlier)), list(filter(rule.only.search, following))
        return " ".join([*earlier, text, *following])
    if text.startswith("error") and following and following[0].startswith("--> "):  # rustc
        return f"{following[0].removeprefix('--> ')}: {text}"
    if text.endswith(":"):
        below = takewhile(lambda one: indentation(one) > indentation(line) and "Call Stack" not in one, after)
        return " ".join([text, *(one[:300].strip() for one in list(below)[:_INDENTED_LINES])])
    headings = [one for one in before[-_FORTRAN_LINES:] if one.endswith(":")]
    if text.startswith(("Error: ", "Fatal Error: ")) and headings and _FORTRAN_PLACE.match(headings[-1]):
        return f"{headings[-1]} {text}"
    return text


def sounds_bad(text: str) -> bool:
    return _SOUNDS_BAD.search(text) is not None


def last_words(printed: Sequence[str]) -> list[str]:
    """Of the last lines that a tool printed, the few that most likely say why it failed."""
    lines = [ERROR_SUFFIX.sub("", line[:MAX_MATCHED]).strip() for line in printed]  # EasyBuild 4 ends the output so
    while lines and lines[-1] == _BOX_EDGE and _BOX_EDGE in lines[:-1]:
        start = max(at for at, line in enumerate(lines[:-1]) if line == _BOX_EDGE)
        box = lines[start + 1 : -1]
        if box and not box[0].startswith(_BOX_ONLY_REPORTS):
            return box[:_INDENTED_LINES]
        del lines[start:]
    said = [line for line in lines if not _SAYS_NOTHING.match(line)][-_GUESSED_FROM:]
    bad = [at for at, line in enumerate(said) if sounds_bad(line)]
    if not bad:
        return said[-2:]
    start = bad[-1]
    while start - 1 in bad or (start > 0 and said[start - 1].endswith(":")):  # the first complaint leads to the others
        start -= 1
    return said[start : start + 3]
