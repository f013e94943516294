"""Check the TARGETs of the command line, and expand them to the directories and files that they stand for."""

from __future__ import annotations

import fnmatch
import glob
import os
import pwd
import stat
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ebwatch.base import acting_user, thread_identity
from ebwatch.base.acting_user import User, acting_as
from ebwatch.base.background import BackgroundCall
from ebwatch.base.errors import UsageError
from ebwatch.follow import report_files
from ebwatch.follow.compressed import STDIN
from ebwatch.follow.directory import MAIN_LOG, installed_log, list_logs
from ebwatch.follow.owner import owner_of_path, require_readable
from ebwatch.store import evidence

_TIMEOUT = 5.0  # for the first look at a target; once one has not answered, the others get less
_LATER_TIMEOUT = 0.3


class Refusal(NamedTuple):
    """Why a path cannot be watched, and the remedy."""

    text: str
    is_denied: bool = False
    stops_the_start: bool = True


@dataclass
class Expansion:
    """What some targets stand for."""

    directories: dict[str, bool] = field(default_factory=dict)  # and whether a target matched it as written
    files: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    reports: list[str] = field(default_factory=list)  # JUnit files, and folders of them
    evidence: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    owners: dict[str, User | None] = field(default_factory=dict)  # of the directories, files and reports

    def refuse(self, text: str) -> None:
        self.refusals.append(Refusal(text))

    def extend(self, other: Expansion) -> None:
        for path, matched_directly in other.directories.items():
            self.directories[path] = matched_directly or self.directories.get(path, False)
        self.owners.update(other.owners)
        self.files += other.files
        self.refusals += other.refusals
        self.reports += other.reports
        self.evidence += other.evidence


class _Target:
    """Each is looked at by itself, so that one on a dead mount hides no other."""

    def __init__(self, word: str) -> None:
        self.word = word
        self.pattern: str | None = None
        self.found: Expansion | None = None
        self.blocked = False
        self._call: BackgroundCall[Expansion] = BackgroundCall("expand-target")
        self._asked_at = 0.0

    def refresh(self, timeout: float) -> None:
        if self.found is not None and self.pattern is None:  # only a pattern can stand for something new
            return
        if not self._call.pending:
            self._asked_at = time.monotonic()
        self.found = self._call.run(self._expand, timeout) or self.found
        self.blocked = self._call.pending and (not self.found or time.monotonic() - self._asked_at > _TIMEOUT)

    def _expand(self) -> Expansion:
        found, path = Expansion(), os.path.expanduser(self.word)
        if self.word == STDIN:
            return Expansion(files=[STDIN])
        if self.pattern is None:
            if glob.has_magic(path) and not os.path.lexists(path):
                self.pattern = os.path.abspath(path)
            elif evidence.is_saved(path):
                return Expansion(evidence=[path])
            elif os.path.isdir(path) and not _is_build_directory(path) and glob.glob(_builds_below(path)):
                self.pattern = _builds_below(path)
            else:
                _add(found, path, matched_directly=True)
                return found
        _add_matches(found, self.pattern, matched_directly=True)
        # 5.x writes no command logs, so the usual pattern matches only its directories.
        if directories := _directory_part(self.pattern):
            _add_matches(found, directories, matched_directly=False)
        if thread_identity.can_change():  # no user can keep root's watcher from starting
            found.refusals = [refusal._replace(stops_the_start=False) for refusal in found.refusals]
        return found


class Targets:
    """The TARGETs of the command line. Raises UsageError for one that cannot be watched."""

    def __init__(self, words: Sequence[str]) -> None:
        if STDIN in words and os.isatty(0):
            raise UsageError("`-` means standard input, which is a terminal. Pipe a log in, or name its file")
        self._targets = [_Target(word) for word in dict.fromkeys(words)]
        self.given = bool(words)
        first = self.expand(_TIMEOUT)
        self.evidence = first.evidence
        # The shell's glob also matches other users' directories, which is no reason to give up on one's own.
        only_theirs = not (first.directories or first.files or first.reports)
        for refusal in first.refusals:
            if refusal.stops_the_start and (only_theirs or not refusal.is_denied):
                raise UsageError(refusal.text)

    def expand(self, timeout: float = _LATER_TIMEOUT) -> Expansion:
        found = Expansion()
        for target in self._targets:
            target.refresh(_LATER_TIMEOUT / len(found.blocked) if found.blocked else timeout)
            found.extend(target.found or Expansion())
            if target.blocked:
                found.blocked.append(target.word)
        return found

    def covers(self, directory: str) -> bool:
        """For a directory that only its own mount namespace has."""
        patterns = (_directory_part(target.pattern) for target in self._targets if target.pattern)
        return any(fnmatch.fnmatchcase(directory, pattern or "") for pattern in patterns)


def _builds_below(path: str) -> str:
    return os.path.join(glob.escape(os.path.abspath(path)), "eb-*")


def _directory_part(pattern: str) -> str | None:
    """The pattern up to its last `eb-*` directory."""
    parts = pattern.split("/")
    positions = [at for at, part in enumerate(parts) if part.startswith("eb-")]
    return "/".join(parts[: positions[-1] + 1]) if positions and not parts[positions[-1]].endswith(".log") else None


def _is_build_directory(path: str) -> bool:
    return os.path.basename(os.path.abspath(path)).startswith("eb-") or bool(list_logs(path))


def _nested_builds(directory: str) -> list[str]:
    """With --bwrap and --job, an eb makes its directory in that of an earlier one."""
    return [path for path in sorted(glob.glob(_builds_below(directory))) if list_logs(path, MAIN_LOG)]


def _may_hold_a_build(path: str) -> bool:
    return not os.access(path, os.R_OK | os.X_OK) or bool(list_logs(path))


def _enclosing_build(path: str) -> str | None:
    directory, name = os.path.split(path)
    if os.path.basename(directory).startswith("eb-") and name.startswith("easybuild-"):
        return _directory_of_run(directory)
    above, _, below = path.partition("/run-shell-cmd-output/")
    return _directory_of_run(above) if below else None


def _directory_of_run(directory: str) -> str:
    """Each entry of an easystack has a directory without a main log, inside that of the whole run."""
    outer = os.path.dirname(directory)
    return outer if list_logs(outer, MAIN_LOG) and not list_logs(directory, MAIN_LOG) else directory


def _add_matches(found: Expansion, pattern: str, matched_directly: bool) -> None:
    for path in sorted(glob.glob(pattern)):
        if (os.path.isfile(path) and matched_directly) or (os.path.isdir(path) and _may_hold_a_build(path)):
            _add(found, path, matched_directly)
        for nested in _nested_builds(path):
            _add(found, nested, matched_directly)


def _add(found: Expansion, given: str, matched_directly: bool) -> None:
    path, owner = os.path.abspath(given), None
    try:
        owner = owner_of_path(path)
        with acting_as(owner):
            require_readable(path)
            added = Expansion()
            _add_readable(added, given, matched_directly)
    except PermissionError as error:
        with acting_user.tasks_for(owner):
            text = f"cannot read {path}: {acting_user.reason(error)}" if owner else _denial(path)
        found.refusals.append(Refusal(text, is_denied=True))
    except OSError as error:
        found.refuse(f"cannot open {given}: {error.strerror}. Check the path, or give none to find running builds")
    else:
        added.owners = dict.fromkeys([*added.directories, *added.files, *added.reports], owner)
        found.extend(added)


def _add_readable(found: Expansion, given: str, matched_directly: bool) -> None:
    path = os.path.abspath(given)
    mode = os.stat(path).st_mode
    directory = path if stat.S_ISDIR(mode) else _enclosing_build(path)
    if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
        kind = "a FIFO, and reading it would take output from its reader" if stat.S_ISFIFO(mode) else "not a file"
        found.refuse(f"{given} is {kind}. Give a log file or an eb-* directory, or pipe the text to `-`")
    elif not stat.S_ISDIR(mode) and report_files.REPORT_NAME.search(path):
        if problem := report_files.why_no_report(path):
            found.refuse(f"{given} {problem}. Give a JUnit report, a folder of them, or a log file")
        else:
            found.reports.append(path)
    elif directory is None:
        found.files.append(path)
    elif _is_build_directory(directory):
        found.directories[directory] = matched_directly
    elif os.path.basename(path) == "easybuild" and (log := installed_log(os.path.dirname(path), 0)):
        found.files.append(log)
    elif report_files.holds_reports(directory):
        found.reports.append(directory)
    else:
        found.refuse(
            f"{given} holds no EasyBuild logs. Give an eb-* directory, a log file, or a folder of JUnit reports"
        )


def _denial(path: str) -> str:
    while not os.path.exists(path):  # the directory that hides it is the one to name
        path = os.path.dirname(path)
    status = os.stat(path)
    try:
        owner = pwd.getpwuid(status.st_uid).pw_name
    except KeyError:
        owner = f"uid {status.st_uid}"
    mode = f"{stat.S_IMODE(status.st_mode):o}"
    return f"cannot read {path}: it belongs to {owner} and has mode {mode}. Run ebwatch as {owner} or as root"
