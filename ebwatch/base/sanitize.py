"""Make text from logs, paths and command lines safe to show."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote

from ebwatch.base.regex import lazy_regex
from ebwatch.base.secret_names import is_worth_masking, kind_of
from ebwatch.base.secret_patterns import WEBHOOK_HOSTS, mask_patterns

ESCAPE_SEQUENCE = lazy_regex(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-B])"
)
# Control characters, line separators, bidirectional overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = lazy_regex("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_URL = lazy_regex(r"""\b[\w+]{1,20}://[^\s'"]+|(?<![\w./-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,20}(?::\d{1,5})?/[^\s'"]+""")
_WEBHOOK = lazy_regex(WEBHOOK_HOSTS)
_MOST_VALUES, _LONGEST_VALUE, _LONGEST_NAME = 500, 2000, 100
_lock = threading.Lock()
_urls: set[str] = set()
_values: dict[str, None] = {}  # oldest first
_registered_secrets: tuple[str, ...] = ()  # both, longest first, since one may contain another


def register_secrets(urls: Iterable[str]) -> None:
    """Set the URLs that this process masks wherever they appear, whatever their shape. Called once, at start-up."""
    forms = set()
    for url in urls:
        forms.add(url)
        host_and_path = url.partition("://")[2].rpartition("@")[2].rstrip("/")
        if "/" in host_and_path:  # a host alone is no secret, and may well be the build's
            forms.add(host_and_path)
    with _lock:
        _urls.clear()
        _urls.update(forms)
        _publish()


def register_environment(environment: Mapping[str, str]) -> None:
    """From now on, mask the values of its secret-named variables wherever they appear."""
    _register_values(value for name, value in environment.items() if _is_secret_name(name))


def register_arguments(argv: Sequence[str]) -> bool:
    """Likewise for a secret of several words, whose end is lost once the arguments are joined. Says if there is one."""
    values = []
    for before, word in zip(argv, argv[1:]):
        if " " not in word:
            continue
        name, _, value = word.partition("=")
        if _is_secret_option(before):
            values.append(word)
        elif _is_secret_option(name) or (before == "env" and _is_secret_name(name)):
            values.append(value)
    _register_values(values)
    return bool(values)


def is_webhook(name: str, value: str) -> bool:
    """Of an environment variable, whichever watcher it may be meant for."""
    return "://" in value and ("WEBHOOK" in name.upper() or _WEBHOOK.search(value) is not None)


def _is_secret_name(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and " " not in name and kind_of(name) in ("password", "secret")


def _is_secret_option(word: str) -> bool:
    return word.startswith("-") and "=" not in word and (word == "--token" or _is_secret_name(word))


def _register_values(values: Iterable[str]) -> None:
    forms = [form for value in values for form in _printed_forms(value)]
    with _lock:
        if any(form not in _values for form in forms):
            _values.update(dict.fromkeys(forms[:_MOST_VALUES]))
            for oldest in list(_values)[:-_MOST_VALUES]:
                del _values[oldest]
            _publish()


def _printed_forms(value: str) -> Iterator[str]:
    """Text is masked line by line, and a value may be printed by Python or as part of a URL."""
    for line in value.splitlines():
        line = line.strip()[:_LONGEST_VALUE]
        if is_worth_masking(line):
            yield from {printable(line), repr(line)[1:-1], quote(line, safe="", errors="replace")}


def _publish() -> None:
    global _registered_secrets
    _registered_secrets = tuple(sorted({*_urls, *_values}, key=len, reverse=True))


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


def mask_registered(text: str) -> str:
    for secret in _registered_secrets:
        text = text.replace(secret, "***")
    return text


def mask_secrets(text: str) -> str:
    return mask_patterns(mask_registered(text))


def safe(text: str, limit: int = 500) -> str:
    """What every piece of outside text goes through on its way into a snapshot."""
    # Mask before cutting, so that the cut cannot hide the shape of a secret.
    return shorten(mask_secrets(printable(text[: limit + 2500])), limit)


def secrets_version() -> int:
    """Changes when another secret becomes known. It belongs in the key of any cache of masked text."""
    return hash(_registered_secrets)


def public_name(text: str) -> str:
    """Safe to show, and still different for two names that differ only in what is masked or unprintable."""
    shown = safe(text)
    return shown if shown == text else f"{zlib.crc32(ascii(text).encode()) % 0x10000:04x}:{shown}"
