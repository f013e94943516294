"""Make text from logs, paths and command lines safe to show."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable

ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-B])"
)
# Control characters, line separators, bidirectional overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = r"(?:token|passw(?:or)?d|passphrase|secret|api[-_]?key|access[-_]?key|credentials?|webhooks?|heartbeat)"
_SECRET_VALUE = r"""(?:"[^"]{1,2000}"|'[^']{1,2000}'|[^\s&'"]+)"""
_SECRET_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/@]{1,500}(?=@)",
        rf"({_SECRET_NAME}(?:_[a-z]{{1,12}})?=){_SECRET_VALUE}",
        rf"""({_SECRET_NAME}(?:_[a-z]{{1,12}})?['"]: *['"])[^'"]{{1,2000}}""",  # a printed dict, or JSON
        rf"(--[\w-]{{0,40}}{_SECRET_NAME} +)(?!-){_SECRET_VALUE}",
        r"""([?&](?:key|sig|signature|auth)=)[^\s&'"]+""",
        r"""((?:authorization|private-token|x-api-key): *(?:bearer |basic |token )?)[^\s'"]+""",
        r"""( (?:-u|--user)[ =]['"]?[^\s:]{1,100}:)[^\s'"]+""",
        r"""((?:hooks\.slack\.com|/api(?:/v\d\d?)?/webhooks|hc-ping\.com|ntfy\.sh|webhook\.office\.com)/)[^\s'"]+""",
        r"(/hooks/)[a-z0-9]{26}\b",
        # In a listed command line its quotes are gone, so only the `--` of `run` tells where it ends.
        r"((?:--on-event[ =]|EBWATCH_ON_EVENT=))(?:(?! -- ).){1,2500}",
        r"(EBWATCH_WEBHOOKS?=\*\*\*)(?: \w{1,20}://\S+)+",
        r"\b()(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|hf_|pypi-)[\w-]{20,}",
    )
]
_SECRET_HINT = re.compile(r"://|=|--| -u|: |gh[pousr]_|_pat_|glpat-|xox|hf_|pypi-|hooks|hc-ping|ntfy")
_URL = re.compile(r"""\b[\w+]{1,20}://[^\s'"]+|(?<![\w./-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,20}(?::\d{1,5})?/[^\s'"]+""")
_registered_secrets: tuple[str, ...] = ()  # longest first, since one may contain another


def register_secrets(urls: Iterable[str]) -> None:
    """Set the URLs that this process masks wherever they appear, whatever their shape. Called once, at start-up."""
    global _registered_secrets
    forms = set()
    for url in urls:
        forms.add(url)
        host_and_path = url.partition("://")[2].rpartition("@")[2].rstrip("/")
        if "/" in host_and_path:  # a host alone is no secret, and may well be the build's
            forms.add(host_and_path)
    _registered_secrets = tuple(sorted(forms, key=len, reverse=True))


def hide_urls(text: str) -> str:
    """For errors that quote what the user typed, where any URL may be a misplaced webhook."""
    return _URL.sub("***", text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    if text.isascii() and text.isprintable():
        return text
    spaced = ESCAPE_SEQUENCE.sub("", text).replace("\t", "    ").replace("\n", " ")
    return _UNPRINTABLE.sub("\ufffd", spaced)


def mask_secrets(text: str) -> str:
    for secret in _registered_secrets:
        text = text.replace(secret, "***")
    if _SECRET_HINT.search(text):
        for pattern in _SECRET_PATTERNS:
            text = pattern.sub(r"\1***", text)
    return text


def safe(text: str, limit: int = 500) -> str:
    """What every piece of outside text goes through on its way into a snapshot."""
    # Mask before cutting, so that the cut cannot hide the shape of a secret.
    return shorten(mask_secrets(printable(text[: limit + 2500])), limit)


def public_name(text: str) -> str:
    """Safe to show, and still different for two names that differ only in what is masked or unprintable."""
    shown = safe(text)
    return shown if shown == text else f"{zlib.crc32(ascii(text).encode()) % 0x10000:04x}:{shown}"
