"""Make text from logs, paths and command lines safe to show."""

from __future__ import annotations

import re

ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-B])"
)
# Control characters, line separators, bidirectional overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = r"(?:token|passw(?:or)?d|passphrase|secret|api[-_]?key|access[-_]?key|credentials?|webhooks?|heartbeat)"
_SECRET_VALUE = r"""(?:"[^"]{1,2000}"|'[^']{1,2000}'|[^\s&'"]+)"""
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/@]{1,500}(?=@)",
        rf"({_SECRET_NAME}(?:_[a-z]{{1,12}})?=){_SECRET_VALUE}",
        rf"(--[\w-]{{0,40}}{_SECRET_NAME} +)(?!-){_SECRET_VALUE}",
        r"""([?&](?:key|sig|signature|auth)=)[^\s&'"]+""",
        r"""((?:authorization|private-token|x-api-key): *(?:bearer |basic |token )?)[^\s'"]+""",
        r"""( (?:-u|--user)[ =]['"]?[^\s:]{1,100}:)[^\s'"]+""",
        r"""((?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks|hc-ping\.com|ntfy\.sh)/)[^\s'"]+""",
        r"\b()(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|hf_|pypi-)[\w-]{20,}",
    )
]
_SECRET_HINT = re.compile(r"://|=|--| -u|: |gh[pousr]_|_pat_|glpat-|xox|hf_|pypi-")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    if text.isascii() and text.isprintable():
        return text
    spaced = ESCAPE_SEQUENCE.sub("", text).replace("\t", "    ").replace("\n", " ")
    return _UNPRINTABLE.sub("\ufffd", spaced)


def mask_secrets(text: str) -> str:
    if _SECRET_HINT.search(text):
        for pattern in _SECRETS:
            text = pattern.sub(r"\1***", text)
    return text


def safe(text: str, limit: int = 500) -> str:
    """What every piece of outside text goes through on its way into a snapshot."""
    # Mask before cutting, so that the cut cannot hide the shape of a secret.
    return shorten(mask_secrets(printable(text[: limit + 2500])), limit)
