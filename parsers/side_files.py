"""How a format describes the files that its suites write beside the output. `follow.side_files` reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple


class SuiteLogName(NamedTuple):
    """What the name of a suite's log says. A live log is kept as it is, deleted, or renamed when it is finished."""

    suite: str
    stage: Literal["live", "live-until-renamed", "finished"]


class SideFiles:
    """Names only, and no I/O. One directory holds a log for each suite, and JUnit reports in VARIANT/FOLDER/."""

    directories: tuple[str, ...] = ()  # where it may be, relative to the directory of the sources or of the command

    def suite_log(self, file_name: str) -> SuiteLogName | None:
        """None for a file that is no log of a suite."""
        return None

    def variant(self, folder_name: str) -> str | None:
        """None for a folder without reports. A test counts once for each variant, and "" is the ordinary one."""
        return None

    def folder_of_suite(self, suite: str) -> str:
        return suite

    def suite_of_folder(self, folder_name: str, classes: Sequence[str] | None = None) -> str | None:
        """None for a folder that does not count. `classes` are those of a report's tests, if it has been read."""
        return folder_name
