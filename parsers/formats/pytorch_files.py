"""What PyTorch's suites write to test/test-reports. From 1.13 on, only these logs name the running tests."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.parsers.side_files import SideFiles, SuiteLogName

# The random part can hold underscores, so it is cut by its length.
_FINISHED = lazy_regex(r"(.+)_\d+\.\d+_[0-9a-f]{16}_\.log$")
_RENAMED_LATER = lazy_regex(r"(.+)_\d+\.\d+_\w{8}_toprint\.log$")
_DELETED_LATER = lazy_regex(r"([\w-]+)_[a-z0-9_]{8}(?:\.log)?$")


class PyTorchFiles(SideFiles):
    """The names of PyTorch's suite logs and report folders."""

    directories = ("test/test-reports", "test-reports")

    def suite_log(self, file_name: str) -> SuiteLogName | None:
        if found := _FINISHED.match(file_name):
            return SuiteLogName(found[1].replace(".", "/"), "finished")
        if found := _RENAMED_LATER.match(file_name):
            return SuiteLogName(found[1].replace(".", "/"), "live-until-renamed")
        if (found := _DELETED_LATER.match(file_name)) and "test" in found[1]:
            return SuiteLogName(found[1].replace("-", "/"), "live")
        return None

    def variant(self, folder_name: str) -> str | None:
        if folder_name in ("python-pytest", "python-unittest"):
            return ""
        # The backend `test` has no name of its own.
        return folder_name if folder_name.startswith(("dist-", "-init-")) else None

    def folder_of_suite(self, suite: str) -> str:
        return suite.replace("/", ".")

    def suite_of_folder(self, folder_name: str, classes: Sequence[str] | None = None) -> str | None:
        if folder_name == "-c":  # what a test ran through `python -c`, where failing may be the point
            return None
        if folder_name == "run_test":  # shared by all suites that run_test.py hands to pytest as a directory
            return None if classes is None else _common_module(classes)
        return folder_name.replace(".", "/")


def _common_module(classes: Sequence[str]) -> str:
    modules = [name.replace(".", "/") for name in classes if name.startswith("test.")]
    common = os.path.commonpath(modules).split("/")[1:] if modules else []
    return "/".join(part for part in common if not part[:1].isupper()) or "run_test"
