"""Tell the names of variables, options, keys and headers that hold a secret, and the values that cannot be one."""

from __future__ import annotations

import functools
from typing import Literal

from ebwatch.base.regex import lazy_regex

# A `possible` name is just as common in code and test output, so its value decides.
Kind = Literal["password", "secret", "possible"]

_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+")
_PASSWORDS = ("password", "passwords", "passwd", "passphrase", "passcode")
_SECRETS = ("token", "secret", "secrets", "credential", "credentials", "webhook", "webhooks", "heartbeat")
_SHORT_WORDS = ("key", "pass", "pwd", "pw", "pat", "auth", "cookie", "jwt", "creds")
_SECRET_KEY = lazy_regex(
    r"(?:api|access|secret|private|priv|licen[cs]e|signing|ssh|gpg|encryption|deploy|auth|account|master|client|app"
    r"|application|subscription|activation|product)key$"
)
_LOGIN = lazy_regex(
    r"(?:db|database|sql|pg|redis|smtp|mail|ftp|ssh|proxy|admin|root|user|login|store|key)(?:pass|pwd?)$"
)
# After these, the name speaks of something else than the secret itself.
_DESCRIPTION = lazy_regex(
    r"file|path|dir|directory|name|type|kind|ids?|len|length|size|count|limit|max|min|index|idx|list|stdin|prompt|env"
    r"|helper|timeout|every|interval|enabled?|required|sock|[a-z]|cc|cpp|hpp|py|rs|go"
)
_NO_SECRET = lazy_regex(r"(?:sort|cache|primary|foreign|public|pub|dispatch|first|second|must|should|expected|old)$")
_TRIVIAL = lazy_regex(
    r"(?i:none|null|nil|true|false|yes|no|on|off|unset|default|disabled|enabled|required|optional|str|string|int)"
    r"|[01]|\*+|\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|\$\(.*|%s|%\(\w+\)s"
)
_VERSION = lazy_regex(r"v?\d+\.\d[\w.-]*")
_BASE64 = lazy_regex(r"[A-Za-z0-9+/]{40,}=*")
_SHORTEST_VALUE, _SHORTEST_WORD = 6, 8


@functools.lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or (words[0] == "test" and not name.isupper()):
        return None
    if kind := _kind_by_last_word(words, name.isupper()):
        return kind
    if _DESCRIPTION.fullmatch(words[-1]) or "." in name:
        return None
    # As in TOKEN_GITHUB and SECRET_KEY_BASE.
    if any(word.endswith((*_PASSWORDS, *_SECRETS)) for word in words) or _SECRET_KEY.search("".join(words[:-1])):
        return "secret" if name.isupper() else "possible"
    return None


def _kind_by_last_word(words: list[str], is_upper_case: bool) -> Kind | None:
    last, joined = words[-1], "".join(words)
    if last.endswith(_PASSWORDS) or _LOGIN.search(joined):
        return "password"
    if joined == "token" and not is_upper_case:
        return "possible"
    if last.endswith(_SECRETS) or _SECRET_KEY.search(joined):
        return "secret"
    if last not in _SHORT_WORDS or _NO_SECRET.search(joined.removesuffix(last)):
        return None
    return "secret" if is_upper_case and len(words) > 1 else "possible"


def is_trivial(value: str) -> bool:
    """A switch, a placeholder or a reference to a variable."""
    return not value or _TRIVIAL.fullmatch(value) is not None


def is_path(value: str) -> bool:
    """A key in base64 can start with a slash too."""
    return value.startswith(("/", "~/", "./", "../")) and not (_BASE64.fullmatch(value) and looks_random(value))


def looks_random(value: str) -> bool:
    return len(value) >= _SHORTEST_VALUE and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def is_worth_masking(value: str) -> bool:
    """Whether a secret's value can be masked wherever it appears without spoiling ordinary text."""
    if is_trivial(value) or is_path(value) or _VERSION.fullmatch(value) or value.lower() in _PASSWORDS:
        return False
    return len(value) >= _SHORTEST_WORD or looks_random(value)
