"""The settings as people write them: their names, the form of each value, and the file that holds them."""

from __future__ import annotations

import os
from typing import Any, Callable

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import hide_urls
from ebwatch.base.units import parse_duration
from ebwatch.base.yaml_file import read_mapping
from ebwatch.config.thresholds import parse_overrides
from ebwatch.config.webhooks import parse_http_url
from ebwatch.parsers.rules import Rule, parse_rule

FORMAT_VERSION = 1


def _duration(value: Any) -> float:
    return parse_duration(str(value))


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("it must be text")
    return value


def _boolean(value: Any) -> bool:
    spelled = str(value).lower()
    if spelled not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"{value!r} is neither true nor false")
    return spelled in ("true", "yes", "on", "1")


def _entries(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.split()
    return value if isinstance(value, list) else [value]


def _command(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("it must be a shell command, as one piece of text")
    return value


def _path(value: Any) -> str:
    return os.path.abspath(os.path.expanduser(_text(value)))


def _rules(value: Any) -> tuple[Rule, ...]:
    if not isinstance(value, list):
        raise ValueError("it must be a list of rules, each starting with `- cause:`")
    return tuple(map(parse_rule, value))


SETTINGS: dict[str, Callable[[Any], Any]] = {
    "stall_after": _duration,
    "busy_stall_after": _duration,
    "webhooks": _entries,
    "on_event": _command,
    "heartbeat": parse_http_url,
    "heartbeat_every": _duration,
    "ca_file": _path,
    "theme": _text,
    "read_memory": _boolean,
    "kill_stalled_after": _duration,
    "keep_evidence": _boolean,
    "rules": _rules,
    "thresholds": parse_overrides,
    "metrics_file": _path,
    "remote_command": _command,
    "squeue_every": _duration,
}
ALIASES = {"webhook": "webhooks"}


def parse_value(parser: Callable[[Any], Any], value: Any, origin: str) -> Any:
    """Raises UsageError, which names the flag, variable or key that `origin` gives."""
    try:
        return parser(value)
    except ValueError as error:
        raise UsageError(f"{origin}: {hide_urls(str(error))}") from None


def read_file(path: str, warn: Callable[[str], None]) -> dict[str, Any]:
    document = {str(key).replace("-", "_"): value for key, value in read_mapping(path, "config file", warn).items()}
    if document.pop("version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
        raise UsageError(f"{path} is not a version {FORMAT_VERSION} config file. Upgrade ebwatch, or correct `version`")
    for key in document:
        if key not in SETTINGS and key not in ALIASES:
            import difflib

            close = difflib.get_close_matches(key, SETTINGS, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(SETTINGS)}"
            raise UsageError(f"unknown key {hide_urls(key)!r} in {path}. {remedy}")
    return {key: value for key, value in document.items() if value is not None}
