"""The entries of the `webhooks` setting."""

from __future__ import annotations

import importlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from ebwatch.model import ENDED, EventName

Kind = Literal["json", "slack", "mattermost", "discord", "teams", "google-chat", "ntfy", "apprise"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DEFAULT_EVENTS: frozenset[EventName] = frozenset(
    {"stalled", "reminder", "recovered", "warning", "package-failed", *ENDED}
)
ALL_EVENTS: frozenset[EventName] = frozenset({"started", "step", "package-succeeded", *DEFAULT_EVENTS})
_KIND_ALIASES = {"plain": "json", "generic": "json", "googlechat": "google-chat", "gchat": "google-chat"}
_KEYS = ("url", "url_env", "kind", "format", "type", "events", "name")
# The host or the path is enough: a service may be self-hosted, or behind a relay.
_PATH_PATTERNS: dict[Kind, str] = {
    "slack": r"/services/T\w+/B\w+/\w+|/api(/v\d+)?/webhooks/\d+/[\w-]+/slack",
    "discord": r"/api(/v\d+)?/webhooks/\d+/[\w.-]+",
    "teams": r".*/workflows/[^/]+/triggers/[^/]+/paths/invoke",
    "google-chat": r"/v1/spaces/[^/]+/messages",
    "mattermost": r".*/hooks/[A-Za-z0-9]{26}",
}
_HOST_PATTERNS: dict[Kind, str] = {
    "slack": r"hooks\.slack(-gov)?\.com",
    "discord": r"(.+\.)?discord(app)?\.com",
    "teams": r".+\.(logic\.azure\.(com|us)|api\.powerplatform\.com|webhook\.office\.com)",
    "google-chat": r"chat\.googleapis\.com",
    "mattermost": r"mattermost\..+|.+\.mattermost\.com",
    "ntfy": r"ntfy\..+",
}


@dataclass(frozen=True)
class Webhook:
    """A URL that alerts are sent to, with the events that it wants and the service behind it."""

    url: str = field(repr=False)  # a secret
    events: frozenset[EventName] = DEFAULT_EVENTS
    kind: Kind = "json"
    name: str | None = None


def parse_webhook(entry: Any, environment: Mapping[str, str]) -> Webhook:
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
    if not kinds and re.match(r"(?!https?:)[a-z][a-z0-9+]*://.", url, re.IGNORECASE):
        kinds = {"apprise"}
    if "apprise" not in kinds:
        url = parse_http_url(url)
    name = str(settings["name"]) if "name" in settings else None
    if name is not None and not re.fullmatch(r"[\w #@.()-]{1,40}", name):
        raise ValueError("a webhook's name is shown on screen: use up to 40 letters, digits, spaces and dashes")
    return Webhook(url, _events(settings.get("events", "default")), kinds.pop() if kinds else detect_kind(url), name)


def parse_http_url(value: Any) -> str:
    url = value.strip() if isinstance(value, str) else ""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and bool(host) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ValueError("it must be a URL that starts with http:// or https:// and holds no spaces")
    return url


def detect_kind(url: str) -> Kind:
    parts = urlsplit(url)
    for patterns, text in ((_PATH_PATTERNS, parts.path.rstrip("/")), (_HOST_PATTERNS, parts.hostname or "")):
        for kind, pattern in patterns.items():
            if re.fullmatch(pattern, text):
                return kind
    return "json"


def parse_apprise_url(url: str) -> Any:
    """The apprise service for it. Slow. Raises ValueError, without repeating the URL."""
    import logging

    logging.getLogger("apprise").disabled = True  # its warnings quote the URL
    try:
        apprise = importlib.import_module("apprise")
    except ImportError:
        raise ValueError(
            "a URL that does not start with http:// or https:// needs apprise: pip install 'ebwatch[apprise]'"
        ) from None
    service = apprise.Apprise.instantiate(url)
    if service is None:
        raise ValueError("the URL must start with http:// or https:// or else be one that apprise accepts")
    return service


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


def _kind(value: Any) -> Kind:
    spelled = re.sub("[ _]", "-", str(value).lower())
    for kind in KINDS:
        if kind == _KIND_ALIASES.get(spelled, spelled):
            return kind
    raise ValueError(f"{_quoted(value)} is not a kind of webhook. The kinds are {', '.join(KINDS)}")


def _events(value: Any) -> frozenset[EventName]:
    names = list(map(str, value)) if isinstance(value, list) else str(value).replace(",", " ").split()
    meanings = {"all": ALL_EVENTS, "default": DEFAULT_EVENTS}
    meanings.update({name: frozenset({name}) for name in ALL_EVENTS})
    for name in names or [""]:
        if name not in meanings:
            raise ValueError(f"{_quoted(name)} is not an event. Choose from {', '.join(sorted(meanings))}")
    return frozenset().union(*(meanings[name] for name in names))


def _quoted(value: Any) -> str:
    """A mistake in the file can put the URL where a word belongs."""
    return repr(value) if re.fullmatch(r"[\w -]{0,20}", str(value)) else "***"
