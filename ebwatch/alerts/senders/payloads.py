"""An event in the shape that each service takes, with log text that pings nobody and formats nothing."""

from __future__ import annotations

import html
import json
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from ebwatch.alerts.senders.message import compose, title
from ebwatch.codec import to_json
from ebwatch.config.webhooks import Channel
from ebwatch.model import Event

_JSON = {"Content-Type": "application/json"}
_BREAK = "\u200b"
_URGENT = ("stalled", "reminder", "failed", "died")


class Payload(NamedTuple):
    url: str
    body: bytes | None  # None makes it a GET
    headers: dict[str, str]


def payload(channel: Channel, event: Event) -> Payload:
    if channel.kind == "json":
        return Payload(channel.url, to_json(event).encode(), _JSON)
    if channel.kind == "ntfy":
        headers = {
            "Content-Type": "text/plain; charset=utf-8",
            # ntfy decodes RFC 2047 words in headers, so log text must not form one.
            "Title": title(event).encode("ascii", "replace").decode().replace("=?", "= ?"),
            "Priority": "high" if event.event in _URGENT else "default",
        }
        return Payload(channel.url, compose(event, 3900, str).encode(), headers)
    url = _confirmed(channel.url) if channel.kind == "discord" else channel.url
    return Payload(url, json.dumps(_document(channel.kind, event), ensure_ascii=False).encode(), _JSON)


def inert(text: str) -> str:
    """Mattermost acts on mentions even inside a code block, and Google Chat has no switch for them."""
    return text.replace("@", f"@{_BREAK}").replace("<", f"<{_BREAK}").replace("`", "'")


def _fenced(text: str) -> str:
    return f"```\n{inert(text)}\n```"


def _slack_text(text: str) -> str:
    return html.escape(text, quote=False).replace("@", f"@{_BREAK}").replace("`", "'")


def _document(kind: str, event: Event) -> dict[str, Any]:
    if kind == "slack":
        text = compose(event, 3000, _slack_text)
        return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    if kind == "discord":
        return {"content": compose(event, 1900, _fenced), "allowed_mentions": {"parse": []}}
    if kind == "teams":
        # A TextRun, unlike a TextBlock, is not Markdown.
        runs = [{"type": "TextRun", "text": line} for line in compose(event, 3900, inert).split("\n")]
        runs[0]["weight"] = "Bolder"
        body = [{"type": "RichTextBlock", "spacing": "None", "inlines": [run]} for run in runs]
        card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return {"type": "message", "attachments": [attachment]}
    return {"text": compose(event, 3900, _fenced)}


def _confirmed(url: str) -> str:
    """Without `wait`, Discord reports success even for a message that it failed to save."""
    parts = urlsplit(url)
    if "wait" in parse_qs(parts.query):
        return url
    return parts._replace(query=f"{parts.query}&wait=true".lstrip("&")).geturl()
