"""Pages of the log of one package of a run."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ebwatch.base.acting_user import acting_as
from ebwatch.follow.directory import ANY_LOG
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogText
from ebwatch.follow.pages import read_page
from ebwatch.interface import LogPage, LogRequest
from ebwatch.model import Build

_PACKED = (".gz", ".bz2", ".xz")


def read_package_page(
    build: Build, location: BuildLocation, followed: Sequence[LogText], request: LogRequest
) -> LogPage:
    """The request names a package, never a path. May block, as any read can."""
    named = next((package.log for package in build.packages if package.name == request.package), None)
    if named is None:
        return LogPage(problem="No log of this package is known.")
    with acting_as(location.owner):
        path = location.host_path(named)
    if same := [log for log in followed if log.path == path and log.in_file is None]:
        return read_page(same, request)
    if path.endswith(_PACKED):
        return LogPage(problem=f"This log is packed. Read it with: less {named}")
    # The path comes from the text of a log, which a build can write.
    if not ANY_LOG.match(os.path.basename(os.path.realpath(path))):
        return LogPage(problem=f"{named} is not named like a log of EasyBuild, so it is not shown.")
    return read_page([LogText(os.path.basename(named), path, owner=location.owner)], request)
