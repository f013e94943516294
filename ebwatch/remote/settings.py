"""The settings that an agent needs to judge builds as this node would. They hold no secret."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ebwatch.config.load import Config
from ebwatch.config.schema import SETTINGS, parse_value

_SIMPLE_KEYS = ("stall_after", "busy_stall_after", "kill_stalled_after", "read_memory", "keep_evidence")


def encode_settings(config: Config) -> str:
    """As JSON, with the keys and values of a config file."""
    settings = _as_written({key: getattr(config, key) for key in _SIMPLE_KEYS})
    settings["thresholds"] = [
        _as_written(one._asdict()) for one in config.thresholds if one.stall_after or one.busy_stall_after
    ]
    settings["rules"] = [
        _as_written({**vars(rule), "pattern": rule.pattern.pattern if rule.pattern else None}) for rule in config.rules
    ]
    return json.dumps(settings)


def decode_settings(text: str) -> Config:
    """Keys of a later version are ignored. Raises UsageError."""
    settings = json.loads(text)
    return Config(**{key: parse_value(SETTINGS[key], value, key) for key, value in settings.items() if key in SETTINGS})


def _as_written(entry: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in entry.items() if value is not None}
    return {key: f"{value:.3f}s" if key.endswith("_after") else value for key, value in given.items()}
