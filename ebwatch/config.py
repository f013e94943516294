"""Settings. A flag beats EBWATCH_*, which beats the config file."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Callable

from ebwatch.alerts.channel import Channel, parse_channel
from ebwatch.errors import UsageError
from ebwatch.parsers.rules import Rule, parse_rule
from ebwatch.stall.overrides import LIMITS, Override, overridden, parse_overrides
from ebwatch.stall.verdict import Thresholds
from ebwatch.storage import xdg_directory
from ebwatch.units import parse_duration
from ebwatch.yaml_file import read_mapping

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Config:
    stall_after: float = 15 * 60
    busy_stall_after: float = 2 * 3600
    webhooks: tuple[Channel, ...] = ()
    theme: str = "dark"
    read_memory: bool = True
    kill_stalled_after: float | None = None
    keep_evidence: bool = True
    rules: tuple[Rule, ...] = ()
    thresholds: tuple[Override, ...] = ()

    def thresholds_for(self, easyconfig: str | None, step: str | None) -> Thresholds:
        return overridden(Thresholds(self.stall_after, self.busy_stall_after), self.thresholds, easyconfig, step)

    @property
    def shortest_threshold(self) -> float:
        return min([self.stall_after, *(one.stall_after for one in self.thresholds if one.stall_after)])


def _duration(value: Any) -> float:
    return parse_duration(str(value))


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("it must be text")
    return value


def _switch(value: Any) -> bool:
    spelled = str(value).lower()
    if spelled not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"{value!r} is neither true nor false")
    return spelled in ("true", "yes", "on", "1")


def _channels(value: Any) -> tuple[Channel, ...]:
    entries = value.split() if isinstance(value, str) else value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(map(parse_channel, entries)))


def _rules(value: Any) -> tuple[Rule, ...]:
    if not isinstance(value, list):
        raise ValueError("it must be a list of rules, each starting with `- cause:`")
    return tuple(map(parse_rule, value))


_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "stall_after": _duration,
    "busy_stall_after": _duration,
    "webhooks": _channels,
    "theme": _text,
    "read_memory": _switch,
    "kill_stalled_after": _duration,
    "keep_evidence": _switch,
    "rules": _rules,
    "thresholds": parse_overrides,
}
_ALIASES = {"webhook": "webhooks"}


def load_config(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Config:
    """`flags` holds the command line's values under the names of the settings, and None for those not given."""
    given: dict[str, Any] = {}
    named_path = flags.get("config") or environment.get("EBWATCH_CONFIG")
    path = named_path or os.path.join(xdg_directory("XDG_CONFIG_HOME", "~/.config"), "config.yaml")
    if named_path or os.path.lexists(path):
        for key, value in _read_file(path).items():
            given.update(_parse(key, value, f"`{key}` in {path}"))
    # What is asked for this run beats the file, also where the file names a package.
    asked = [key for key in LIMITS if flags.get(key) or environment.get(f"EBWATCH_{key.upper()}")]
    given["thresholds"] = tuple(one._replace(**dict.fromkeys(asked)) for one in given.get("thresholds", ()))
    for key in (*_ALIASES, *_SETTINGS):
        if value := environment.get(f"EBWATCH_{key.upper()}"):
            given.update(_parse(key, value, f"EBWATCH_{key.upper()}"))
    for key in (*_ALIASES, *_SETTINGS):
        if flags.get(key) is not None:
            given.update(_parse(key, flags[key], f"--{key.replace('_', '-')}"))
    config = Config(**given)
    if "busy_stall_after" not in given:  # a busy build is never given less time than an idle one, unless asked
        config = replace(config, busy_stall_after=max(config.busy_stall_after, config.stall_after))
    return config


def _parse(key: str, value: Any, where: str) -> dict[str, Any]:
    name = _ALIASES.get(key, key)
    try:
        return {name: _SETTINGS[name](value)}
    except ValueError as error:
        raise UsageError(f"{where}: {error}") from error


def _read_file(path: str) -> dict[str, Any]:
    document = {str(key).replace("-", "_"): value for key, value in read_mapping(path, "config file").items()}
    if document.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise UsageError(f"{path} is not a version {FORMAT_VERSION} config file. Upgrade ebwatch, or correct `version`")
    for key in document:
        if key not in _SETTINGS and key not in _ALIASES:
            close = difflib.get_close_matches(key, _SETTINGS, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(_SETTINGS)}"
            raise UsageError(f"unknown key {key!r} in {path}. {remedy}")
    return {key: value for key, value in document.items() if value is not None}
