"""The settings in force. A flag beats EBWATCH_*, which beats the config file."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ebwatch.base.sanitize import printable, register_secrets
from ebwatch.base.storage import xdg_directory
from ebwatch.config.schema import ALIASES, SETTINGS, parse_value, read_file
from ebwatch.config.thresholds import THRESHOLD_KEYS, Override, apply_overrides
from ebwatch.config.webhooks import Webhook, parse_apprise_url, parse_webhook
from ebwatch.parsers.rules import Rule
from ebwatch.stall.stall_clock import Thresholds

_SILENT_COMMANDS = ("status", "report")


@dataclass(frozen=True)
class Config:
    """The value of every setting."""

    stall_after: float = 15 * 60
    busy_stall_after: float = 2 * 3600
    webhooks: tuple[Webhook, ...] = ()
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
    asks_slurm: bool = True  # not a setting: false in an agent that runs inside a job

    def thresholds_for(self, easyconfig: str | None, step: str | None) -> Thresholds:
        general = Thresholds(self.stall_after, self.busy_stall_after)
        return apply_overrides(general, self.thresholds, easyconfig, step)

    def holds_secret(self, text: str) -> bool:
        """For an environment variable, which is then kept from builds and other nodes: EasyBuild logs them."""
        return any(url and url in text for url in (self.heartbeat, *(webhook.url for webhook in self.webhooks)))

    def with_stall_after(self, seconds: float) -> Config:
        """For every package and step."""
        others = tuple(one._replace(stall_after=None) for one in self.thresholds)
        busy = max(self.busy_stall_after, seconds)
        return replace(self, stall_after=seconds, busy_stall_after=busy, thresholds=others)

    @property
    def has_alert_channels(self) -> bool:
        return bool(self.webhooks or self.on_event)

    @property
    def has_channels(self) -> bool:
        """For alerts or for the heartbeat."""
        return self.has_alert_channels or bool(self.heartbeat)

    @property
    def shortest_threshold(self) -> float:
        return min([self.stall_after, *(one.stall_after for one in self.thresholds if one.stall_after)])


def load_config(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Config:
    """Also registers the URLs as secrets. `flags` has the command line's values by setting, and None if not given."""
    values, origins, heartbeats = _merged_values(flags, environment)
    # A threshold given for this run beats the file, also where the file names a package.
    cleared = {key: None for key in THRESHOLD_KEYS if flags.get(key) or environment.get(f"EBWATCH_{key.upper()}")}
    values["thresholds"] = tuple(one._replace(**cleared) for one in values.get("thresholds", ()))
    # A command that sends nothing needs neither a webhook's variable, nor apprise, nor the CA file.
    sends = flags.get("command") not in _SILENT_COMMANDS
    if "webhooks" in values:
        values["webhooks"] = parse_value(
            lambda entries: _parse_webhooks(entries, environment, sends), values["webhooks"], origins["webhooks"]
        )
    if sends and "ca_file" in values:
        parse_value(_check_certificates, values["ca_file"], origins["ca_file"])
    config = Config(**values)
    if "busy_stall_after" not in values:  # a busy build is never given less time than an idle one, unless asked
        config = replace(config, busy_stall_after=max(config.busy_stall_after, config.stall_after))
    register_secrets([*heartbeats, *(webhook.url for webhook in config.webhooks)])
    return config


def _merged_values(
    flags: Mapping[str, Any], environment: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, str], list[str]]:
    """Each setting's value and origin, and all heartbeat URLs, since a replaced one is still a secret."""
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    heartbeats = []
    for given in _given_values(flags, environment):
        names = set()
        for key, value, origin in given:
            name = ALIASES.get(key, key)
            parsed = parse_value(SETTINGS[name], value, origin)
            if name in names:  # `webhook` and `webhooks` in one place add up
                parsed, origin = [*values[name], *parsed], f"{origins[name]} and {origin}"
            names.add(name)
            values[name], origins[name] = parsed, origin
            if name == "heartbeat":
                heartbeats.append(parsed)
    return values, origins, heartbeats


def _given_values(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Iterator[list[tuple[str, Any, str]]]:
    """Each key with its value and origin: those of the file, then of the environment, then of the flags."""
    named_path = flags.get("config") or environment.get("EBWATCH_CONFIG")
    path = named_path or os.path.join(xdg_directory("XDG_CONFIG_HOME", "~/.config"), "config.yaml")
    if named_path or os.path.lexists(path):
        yield [(key, value, f"`{key}` in {path}") for key, value in read_file(path, _warn).items()]
    variables = {key: f"EBWATCH_{key.upper()}" for key in (*ALIASES, *SETTINGS)}
    yield [(key, environment[name], name) for key, name in variables.items() if environment.get(name)]
    yield [(key, flags[key], f"--{key.replace('_', '-')}") for key in variables if flags.get(key) is not None]


def _warn(text: str) -> None:
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print(f"ebwatch: warning: {printable(text)}", file=sys.stderr, flush=True)


def _parse_webhooks(entries: list[Any], environment: Mapping[str, str], sends: bool) -> tuple[Webhook, ...]:
    webhooks = []
    for number, entry in enumerate(entries, 1):
        if not sends and isinstance(entry, dict) and "url_env" in entry and str(entry["url_env"]) not in environment:
            continue
        try:
            webhook = parse_webhook(entry, environment)
            if sends and webhook.kind == "apprise":
                parse_apprise_url(webhook.url)
        except ValueError as error:
            raise ValueError(f"webhook {number}: {error}" if len(entries) > 1 else str(error)) from None
        webhooks.append(webhook)
    return tuple(dict.fromkeys(webhooks))


def _check_certificates(path: str) -> None:
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ValueError(f"cannot use {path}: {reason}. Give the path of a PEM file") from None
