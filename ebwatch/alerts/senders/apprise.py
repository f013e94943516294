"""Email and other services, through the optional apprise package."""

from __future__ import annotations

import importlib
import logging
from typing import Any

from ebwatch.alerts.outcome import Outcome
from ebwatch.alerts.senders.message import compose, title
from ebwatch.alerts.senders.payloads import inert
from ebwatch.model import Event

_SMALLEST_BODY = 400


def load_service(url: str) -> Any:
    """Raises ValueError, without repeating the URL."""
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


def notify(url: str, event: Event) -> Outcome:
    try:
        service = load_service(url)
    except ValueError as error:
        return Outcome(False, str(error))
    # Mail has no mentions, and its commands stay fit to paste.
    dress = str if url.lower().startswith("mailto") else inert
    room = max(_SMALLEST_BODY, min(service.body_maxlen - 250, 3900))  # some services put the title in the body
    sender = importlib.import_module("apprise").Apprise(service)
    if sender.notify(compose(event, room, dress), title=dress(title(event)), body_format="text"):
        return Outcome(True)
    return Outcome(False, "apprise could not deliver it. `apprise -vv -b test URL` shows why", retry=True)
