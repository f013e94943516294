"""A place that alerts are sent to, as the user describes it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ebwatch.base.sanitize import keep_secret
from ebwatch.model import ENDED

DEFAULT_EVENTS = frozenset({"stalled", "reminder", "recovered", "warning", *ENDED})
ALL_EVENTS = DEFAULT_EVENTS | {"started", "step"}
KINDS = ("json", "slack", "mattermost", "discord", "teams", "google-chat", "ntfy", "apprise")
_KIND_ALIASES = {"plain": "json", "generic": "json", "googlechat": "google-chat", "gchat": "google-chat"}
_KEYS = ("url", "url_env", "kind", "format", "type", "events", "name")
# The host or the path is enough: a service may be self-hosted, or behind a relay.
_SHAPES = {
    "slack": (r"hooks\.slack(-gov)?\.com", r"/services/T\w+/B\w+/\w+|/api(/v\d+)?/webhooks/\d+/[\w-]+/slack"),
    "discord": (r"(.+\.)?discord(app)?\.com", r"/api(/v\d+)?/webhooks/\d+/[\w.-]+"),
    "teams": (
        r".+\.(logic\.azure\.(com|us)|api\.powerplatform\.com|webhook\.office\.com)",
        r".*/workflows/[^/]+/triggers/[^/]+/paths/invoke",
    ),
    "google-chat": (r"chat\.googleapis\.com", r"/v1/spaces/[^/]+/messages"),
    "mattermost": (r"mattermost\..+|.+\.mattermost\.com", r".*/hooks/[A-Za-z0-9]{26}"),
    "ntfy": (r"ntfy\..+", r"(?!)"),
}
_NOT_A_URL = "it must be a URL that starts with http:// or https:// and holds no spaces"


@dataclass(frozen=True)
class Channel:
    url: str = field(repr=False)  # a secret
    events: frozenset[str] = DEFAULT_EVENTS
    kind: str = "json"
    name: str | None = None


def parse_channel(entry: Any, environment: Mapping[str, str] = os.environ) -> Channel:
    """Raises ValueError, without repeating the URL."""
    given = entry if isinstance(entry, dict) else {"url": entry}
    settings = {str(key).replace("-", "_"): value for key, value in given.items() if value is not None}
    for key in settings:
        if key not in _KEYS:
            raise ValueError(f"a webhook has no key {_quoted(key)}. Its keys are url, url_env, kind, events and name")
    url = _url_of(settings, environment)
    kinds = {_kind(settings[key]) for key in ("kind", "format", "type") if key in settings}
    if len(kinds) > 1:
        raise ValueError("kind, format and type are one setting, and they disagree. Keep only kind")
    foreign = re.match(r"(?!https?:)[a-z][a-z0-9+]*://.", url, re.IGNORECASE)
    if kinds == {"apprise"} or (foreign and not kinds):
        keep_secret(url)
        kind = "apprise"
    else:
        url = parse_http_url(url)
        kind = kinds.pop() if kinds else detect_kind(url)
    name = settings.get("name")
    if name is not None and not re.fullmatch(r"[\w #@.()-]{1,40}", str(name)):
        raise ValueError("a webhook's name is shown on screen: use up to 40 letters, digits, spaces and dashes")
    return Channel(url, _events(settings.get("events", "default")), kind, None if name is None else str(name))


def parse_http_url(value: Any) -> str:
    url = value.strip() if isinstance(value, str) else ""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna") and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ValueError(_NOT_A_URL)
    keep_secret(url)
    return url


def detect_kind(url: str) -> str:
    parts = urlsplit(url)
    for which, text in ((1, parts.path.rstrip("/")), (0, parts.hostname or "")):
        for kind, shape in _SHAPES.items():
            if re.fullmatch(shape[which], text):
                return kind
    return "json"


def _url_of(settings: Mapping[str, Any], environment: Mapping[str, str]) -> str:
    if ("url" in settings) == ("url_env" in settings):
        raise ValueError("a webhook needs either `url:` or `url_env:`, and not both")
    if "url" in settings:
        return str(settings["url"]).strip()
    variable = str(settings["url_env"])
    if not re.fullmatch(r"[A-Za-z_]\w*", variable):
        raise ValueError("url_env takes the name of an environment variable, without $. For a URL, use `url:`")
    if not environment.get(variable, "").strip():
        raise ValueError(f"url_env names {variable}, which is not set. Export it, or use `url:`")
    return environment[variable].strip()


def _kind(value: Any) -> str:
    spelled = re.sub("[ _]", "-", str(value).lower())
    kind = _KIND_ALIASES.get(spelled, spelled)
    if kind not in KINDS:
        raise ValueError(f"{_quoted(value)} is not a kind of webhook. The kinds are {', '.join(KINDS)}")
    return kind


def _events(value: Any) -> frozenset[str]:
    names = list(map(str, value)) if isinstance(value, list) else str(value).replace(",", " ").split()
    meanings = {"all": ALL_EVENTS, "default": DEFAULT_EVENTS, **{name: frozenset({name}) for name in ALL_EVENTS}}
    for name in names or [""]:
        if name not in meanings:
            raise ValueError(f"{_quoted(name)} is not an event. Choose from {', '.join(sorted(meanings))}")
    return frozenset().union(*(meanings[name] for name in names))


def _quoted(value: Any) -> str:
    """A slip in the file can put the URL where a word belongs."""
    return repr(value) if re.fullmatch(r"[\w -]{0,20}", str(value)) else "***"
