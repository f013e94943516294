"""The command that goes on where a run has stopped."""

from __future__ import annotations

import os
import shlex

from ebwatch.base.sanitize import safe
from ebwatch.parsers.session import Run, Session

_LONGEST = 50_000
# The log spells out these paths even where eb has only derived them from --prefix.
_BELOW_PREFIX = {
    "--installpath": "",
    "--buildpath": "build",
    "--bwrap-installpath": "bwrap",
    "--containerpath": "containers",
    "--packagepath": "packages",
    "--repositorypath": "ebfiles_repo",
    "--sourcepath": "sources",
    "--sourcepath-data": "sources",
}


def resume_command(session: Session, directory: str | None) -> str | None:
    """eb skips what is installed, so this is its own command line, with the settings from files and variables."""
    run = session.run
    options = [word for word in run.words if word.startswith("--")]
    arguments = list(run.arguments)
    if not options and not arguments:
        return None
    if "--force" in options or "--rebuild" in options:
        built = _built_files(run, session)
        arguments = [one for one in arguments if os.path.basename(one) not in built]
    prefix = next((word.partition("=")[2] for word in options if word.startswith("--prefix=")), None)
    command = shlex.join(["eb", *arguments, *(word for word in options if not _follows_from(prefix, word))])
    if directory:
        command = f"cd {shlex.quote(directory)} && {command}"
    # A command that was masked or cut would do something else than the run did.
    return command if safe(command, _LONGEST) == command else None


def _built_files(run: Run, session: Session) -> set[str]:
    begun = (*run.finished, session.package)
    return {os.path.basename(one.easyconfig_file or "") for one in begun if one.verdict == "succeeded"}


def _follows_from(prefix: str | None, option: str) -> bool:
    name, _, value = option.partition("=")
    if prefix is None or name not in _BELOW_PREFIX:
        return False
    return os.path.normpath(value) == os.path.normpath(os.path.join(prefix, _BELOW_PREFIX[name]))
