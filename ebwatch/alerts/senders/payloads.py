"""An event in the shape that each service takes, with log text that pings nobody and formats nothing."""

from __future__ import annotations

import html
import json
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from ebwatch.alerts.events import event_json
from ebwatch.alerts.senders.message import compose, title
from ebwatch.config.webhooks import Kind, Webhook
from ebwatch.model import Event

_JSON_HEADERS = {"Content-Type": "application/json"}
_ZERO_WIDTH_SPACE = "\u200b"
_URGENT = ("stalled", "reminder", "failed", "package-failed", "died")


class Payload(NamedTuple):
    """One HTTP request."""

    url: str
    body: bytes | None  # None makes it a GET
    headers: dict[str, str]


def make_payload(webhook: Webhook, event: Event, is_late: bool = False) -> Payload:
    if webhook.kind == "json":
        return Payload(webhook.url, event_json(event, is_late).encode(), _JSON_HEADERS)
    if webhook.kind == "ntfy":
        headers = {
            "Content-Type": "text/plain; charset=utf-8",
            # ntfy decodes RFC 2047 words in headers, so log text must not form one.
            "Title": title(event, is_late).encode("ascii", "replace").decode().replace("=?", "= ?"),
            "Priority": "high" if event.event in _URGENT else "default",
        }
        return Payload(webhook.url, compose(event, 3900, str, is_late).encode(), headers)
    url = _with_wait(webhook.url) if webhook.kind == "discord" else webhook.url
    return Payload(url, json.dumps(_document(webhook.kind, event, is_late), ensure_ascii=False).encode(), _JSON_HEADERS)


def escape_chat(text: str) -> str:
    """Mattermost acts on mentions even inside a code block, and Google Chat has no switch for them."""
    return text.replace("@", f"@{_ZERO_WIDTH_SPACE}").replace("<", f"<{_ZERO_WIDTH_SPACE}").replace("`", "'")


def _code_block(text: str) -> str:
    return f"```\n{escape_chat(text)}\n```"


def _escape_slack(text: str) -> str:
    return html.escape(text, quote=False).replace("@", f"@{_ZERO_WIDTH_SPACE}").replace("`", "'")


def _document(kind: Kind, event: Event, is_late: bool) -> dict[str, Any]:
    if kind == "slack":
        text = compose(event, 3000, _escape_slack, is_late)
        return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    if kind == "discord":
        return {"content": compose(event, 1900, _code_block, is_late), "allowed_mentions": {"parse": []}}
    if kind == "teams":
        # A TextRun, unlike a TextBlock, is not Markdown.
        runs = [{"type": "TextRun", "text": line} for line in compose(event, 3900, escape_chat, is_late).split("\n")]
        runs[0]["weight"] = "Bolder"
        body = [{"type": "RichTextBlock", "spacing": "None", "inlines": [run]} for run in runs]
        card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return {"type": "message", "attachments": [attachment]}
    return {"text": compose(event, 3900, _code_block, is_late)}


def _with_wait(url: str) -> str:
    """Without `wait`, Discord reports success even for a message that it failed to save."""
    parts = urlsplit(url)
    if "wait" in parse_qs(parts.query):
        return url
    return parts._replace(query=f"{parts.query}&wait=true".lstrip("&")).geturl()
