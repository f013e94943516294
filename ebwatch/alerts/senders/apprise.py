"""Email and other services, through the optional apprise package."""

from __future__ import annotations

import importlib

from ebwatch.alerts.outcome import Outcome
from ebwatch.alerts.senders.message import compose, title
from ebwatch.alerts.senders.payloads import escape_chat
from ebwatch.config.webhooks import parse_apprise_url
from ebwatch.model import Event

_SMALLEST_BODY = 400


def notify(url: str, event: Event, is_late: bool) -> Outcome:
    try:
        service = parse_apprise_url(url)
    except ValueError as error:
        return Outcome(False, str(error))
    # Mail has no mentions, and its commands stay fit to paste.
    escape = str if url.lower().startswith("mailto") else escape_chat
    limit = max(_SMALLEST_BODY, min(service.body_maxlen - 250, 3900))  # some services put the title in the body
    sender = importlib.import_module("apprise").Apprise(service)
    if sender.notify(compose(event, limit, escape, is_late), title=escape(title(event, is_late)), body_format="text"):
        return Outcome(True)
    return Outcome(False, "apprise could not deliver it. `apprise -vv -b test URL` shows why", retry=True)
