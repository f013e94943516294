"""The settings in force. A flag beats EBWATCH_*, which beats the config file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Callable

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import hide_urls
from ebwatch.base.storage import xdg_directory
from ebwatch.config.schema import ALIASES, SETTINGS, read_file
from ebwatch.config.thresholds import LIMITS, Override, overridden
from ebwatch.config.webhooks import Channel, parse_channel
from ebwatch.parsers.rules import Rule
from ebwatch.stall.stall_clock import Thresholds

_SILENT_COMMANDS = ("status", "report")


@dataclass(frozen=True)
class Config:
    stall_after: float = 15 * 60
    busy_stall_after: float = 2 * 3600
    webhooks: tuple[Channel, ...] = ()
    on_event: str | None = field(default=None, repr=False)
    heartbeat: str | None = field(default=None, repr=False)
    heartbeat_every: float = 60
    ca_file: str | None = None
    theme: str = "dark"
    read_memory: bool = True
    kill_stalled_after: float | None = None
    keep_evidence: bool = True
    rules: tuple[Rule, ...] = ()
    thresholds: tuple[Override, ...] = ()
    metrics_file: str | None = None
    remote_command: str | None = None
    squeue_every: float = 60
    asks_slurm: bool = True  # no setting: an agent leaves that to the end that started it

    def thresholds_for(self, easyconfig: str | None, step: str | None) -> Thresholds:
        return overridden(Thresholds(self.stall_after, self.busy_stall_after), self.thresholds, easyconfig, step)

    def holds_secret(self, text: str) -> bool:
        """For an environment variable, which is then kept from builds and other nodes: EasyBuild logs them."""
        return any(url and url in text for url in (self.heartbeat, *(channel.url for channel in self.webhooks)))

    def with_stall_after(self, seconds: float) -> Config:
        """For every package and step."""
        others = tuple(one._replace(stall_after=None) for one in self.thresholds)
        busy = max(self.busy_stall_after, seconds)
        return replace(self, stall_after=seconds, busy_stall_after=busy, thresholds=others)

    @property
    def shortest_threshold(self) -> float:
        return min([self.stall_after, *(one.stall_after for one in self.thresholds if one.stall_after)])


def load_config(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Config:
    """`flags` holds the command line's values under the names of the settings, and None for those not given."""
    given: dict[str, Any] = {}
    origins: dict[str, str] = {}

    def take(key: str, value: Any, where: str) -> None:
        name = ALIASES.get(key, key)
        given[name], origins[name] = _parse(SETTINGS[name], value, where), where

    named_path = flags.get("config") or environment.get("EBWATCH_CONFIG")
    path = named_path or os.path.join(xdg_directory("XDG_CONFIG_HOME", "~/.config"), "config.yaml")
    if named_path or os.path.lexists(path):
        for key, value in read_file(path).items():
            take(key, value, f"`{key}` in {path}")
    # What is asked for this run beats the file, also where the file names a package.
    asked = [key for key in LIMITS if flags.get(key) or environment.get(f"EBWATCH_{key.upper()}")]
    given["thresholds"] = tuple(one._replace(**dict.fromkeys(asked)) for one in given.get("thresholds", ()))
    for key in (*ALIASES, *SETTINGS):
        if value := environment.get(f"EBWATCH_{key.upper()}"):
            take(key, value, f"EBWATCH_{key.upper()}")
    for key in (*ALIASES, *SETTINGS):
        if flags.get(key) is not None:
            take(key, flags[key], f"--{key.replace('_', '-')}")
    # A command that sends nothing needs neither a webhook's variable, nor apprise, nor the CA file.
    sends = flags.get("command") not in _SILENT_COMMANDS
    if "webhooks" in given:
        entries = given["webhooks"]
        given["webhooks"] = _parse(lambda value: _channels(value, environment, sends), entries, origins["webhooks"])
    if sends and "ca_file" in given:
        _parse(_check_certificates, given["ca_file"], origins["ca_file"])
    config = Config(**given)
    if "busy_stall_after" not in given:  # a busy build is never given less time than an idle one, unless asked
        config = replace(config, busy_stall_after=max(config.busy_stall_after, config.stall_after))
    return config


def carried_settings(config: Config) -> dict[str, Any]:
    """What another node needs to judge builds as this one would, as a config file would say it. It holds no secret."""

    def spelled(entry: Mapping[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in entry.items() if value is not None}
        return {key: f"{value:.3f}s" if key.endswith("_after") else value for key, value in given.items()}

    plain = ("stall_after", "busy_stall_after", "kill_stalled_after", "read_memory", "keep_evidence")
    return {
        **spelled({key: getattr(config, key) for key in plain}),
        "thresholds": [spelled(one._asdict()) for one in config.thresholds if one.stall_after or one.busy_stall_after],
        "rules": [spelled({**vars(one), "pattern": one.pattern and one.pattern.pattern}) for one in config.rules],
    }


def carried_config(settings: Mapping[str, Any]) -> Config:
    return Config(**{key: _parse(SETTINGS[key], value, key) for key, value in settings.items() if key in SETTINGS})


def _parse(parser: Callable[[Any], Any], value: Any, where: str) -> Any:
    try:
        return parser(value)
    except ValueError as error:
        raise UsageError(f"{where}: {hide_urls(str(error))}") from None


def _channels(entries: list[Any], environment: Mapping[str, str], sends: bool) -> tuple[Channel, ...]:
    channels = []
    for number, entry in enumerate(entries, 1):
        if not sends and isinstance(entry, dict) and "url_env" in entry and str(entry["url_env"]) not in environment:
            continue
        try:
            channels.append(parse_channel(entry, environment))
            if sends and channels[-1].kind == "apprise":
                from ebwatch.alerts.senders.apprise import load_service

                load_service(channels[-1].url)
        except ValueError as error:
            raise ValueError(f"webhook {number}: {error}" if len(entries) > 1 else str(error)) from None
    return tuple(dict.fromkeys(channels))


def _check_certificates(path: str) -> None:
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ValueError(f"cannot use {path}: {reason}. Give the path of a PEM file") from None
