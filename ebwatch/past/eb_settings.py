"""Where eb installs and keeps its temporary files, worked out from its settings as eb does it."""

from __future__ import annotations

import configparser
import glob
import os
import pwd
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from ebwatch.base.sanitize import safe

_OPTIONS = (
    "prefix",
    "installpath",
    "installpath-software",
    "subdir-software",
    "pretend",
    "tmpdir",
    "tmp-logdir",
)


class EbSettings(NamedTuple):
    """The places that eb would use if it were started here and now."""

    software_directory: str
    temporary_directory: str
    log_directory: str | None  # where its logs go instead of the temporary directory
    notes: tuple[str, ...]


class _ConfigParser(configparser.ConfigParser):
    """eb's option names are case-sensitive."""

    def optionxform(self, optionstr: str) -> str:
        return optionstr


def read_settings(environment: Mapping[str, str]) -> EbSettings:
    """A variable overrides the config files, and a later file an earlier one. This can block."""
    options, notes = _read_files(_config_files(environment))
    for name in _OPTIONS:
        if value := environment.get(f"EASYBUILD_{name.upper().replace('-', '_')}"):
            options[name] = value
    top = options.get("installpath") or options.get("prefix") or "~/.local/easybuild"
    if options.get("pretend", "0").lower() not in ("0", "no", "false", "off"):
        top = "~/easybuildinstall"
    software = options.get("installpath-software") or os.path.join(top, options.get("subdir-software", "software"))
    logs = options.get("tmp-logdir")
    temporary = options.get("tmpdir") or tempfile.gettempdir()
    return EbSettings(_absolute(software), _absolute(temporary), logs and _absolute(logs), tuple(notes))


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _config_files(environment: Mapping[str, str]) -> list[str]:
    # EasyBuild 4 looks in /etc, and 5 in /etc/xdg. The order of several directories is that of 5.
    directories = environment.get("XDG_CONFIG_DIRS", "/etc/xdg:/etc").split(os.pathsep)
    patterns = (os.path.join(glob.escape(one), "easybuild.d", "*.cfg") for one in reversed(directories))
    files = [path for pattern in patterns for path in sorted(glob.glob(pattern))]
    home = environment.get("XDG_CONFIG_HOME", os.path.expanduser("~/.config"))
    files += [os.path.join(home, "easybuild", "config.cfg"), *environment.get("EASYBUILD_CONFIGFILES", "").split(",")]
    ignored = environment.get("EASYBUILD_IGNORECONFIGFILES", "").split(",")
    return [path for path in files if path not in ignored and os.path.isfile(path)]


def _read_files(paths: list[str]) -> tuple[dict[str, str], list[str]]:
    parser, notes = _ConfigParser({"HOME": os.path.expanduser("~"), "USER": _user_name()}), []
    for path in paths:
        try:
            parser.read(path, encoding="utf-8")
        except (configparser.Error, UnicodeError):
            notes.append(f"{safe(path)} is not a valid config file of EasyBuild. Check it with `eb --show-config`.")
    options = {}
    for name in _OPTIONS:
        try:
            value = parser.get("override" if name == "pretend" else "config", name, fallback="")
        except (configparser.Error, AttributeError):
            notes.append(f"EasyBuild's setting {name} cannot be read. Check it with `eb --show-config`.")
            continue
        if isinstance(value, str) and value and "\0" not in value:
            options[name] = value
    return options, notes


def _user_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return "unknown_userid"
