"""Mask the secrets that can be told by their name or their form."""

from __future__ import annotations

import re

from ebwatch.base.regex import lazy_regex
from ebwatch.base.secret_names import Kind, is_path, is_trivial, kind_of, looks_random

_NAME_HINT = lazy_regex(r"token|pass|pw|secret|key|cred|auth|cookie|jwt|webhook|heartbeat|_pat\b")
_NAME = lazy_regex(
    r"(?<![\w.-])(?P<name>[\w.-]+)(?::(?:STRING|BOOL|PATH|FILEPATH|INTERNAL|UNINITIALIZED))?(?:"
    r"""(?P<quote>\\?['"]\]?)?(?P<sign> {0,80}(?:=>|[:?+]?=(?!=)|:(?!:)) {0,80})"""
    r"""|(?P<comma>\\?['"], ?)(?=\\?['"])|(?P<tag>>)(?=[^<>]{1,500}</)|(?P<space> set to | {1,80}))"""
)
# A quote may itself be escaped, by Python or for a shell. One that is never closed was cut off.
_QUOTED = lazy_regex(r"""[bu]?('"'"'|'\\''|\\{0,3}['"])((?:\\.|[^\\]|\\\Z)*?)(\1|\Z)""", re.DOTALL)
_BARE = lazy_regex(r"""(?:\\ |[^\s'"]|['"](?=\w))+""")
_IN_QUERY = lazy_regex(r"""[^\s&'")]+""")
_IN_TAG = lazy_regex(r"[^<]+")
_UP_TO_QUOTE = lazy_regex(r"""[^'"]+""")
_REST = lazy_regex(r".+")
_CODE = lazy_regex(r"[*&!(]*[A-Za-z_][\w.:]*(?:[(\[<]|->).*|[A-Za-z_]+(?:\.[A-Za-z_]+)+,?|.*;|[\W\d]{1,5}|new|await")
_IDENTIFIER = lazy_regex(r"[A-Za-z_.:-]+\d{0,2}\W*")
_KEY_LINE = lazy_regex(r"[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?")  # of PEM, or of OpenSSH
WEBHOOK_HOSTS = r"(?:hooks\.slack\.com|/api(?:/v\d\d?)?/webhooks|hc-ping\.com|ntfy\.sh|webhook\.office\.com)/"
_WORD_OR_QUOTED = r"""(?:"[^"]{1,500}"|'[^']{1,500}'|[^\s'"]+)"""

# Each pattern is tried only if the text, in lower case, holds one of its hints. Its first group stays.
_FORMS = [
    (hints.split("|"), lazy_regex(pattern, re.IGNORECASE))
    for hints, pattern in (
        (  # A password may hold @ and /, but a path may hold @ too.
            "@",
            r"""(://)[^\s/:\['"]{0,100}:(?!\d{1,5}/)(?:[^\s'"]{1,200}?(?=@[\w-]{1,63}\.[\w.:-]{1,200}(?:[/\s'"]|$))"""
            r"""|[^\s'"]{1,200}(?=@))""",
        ),
        ("@", r"(://)[^\s/@]{1,500}(?=@)"),
        ("?|&", r"""([?&;](?:key|sig|auth|code|jwt|hmac|[\w-]{0,20}signature)=)[^\s&'"]+"""),
        (
            "authorization",
            r"""(authorization\\?['"]?\]? {0,9}[:=,] {0,9}b?\\?['"]?(?:bearer|basic|token|negotiate|apikey) +"""
            r"""|authorization\\?['"]?: {0,9}\\?['"]?(?!(?:bearer|basic|token|negotiate|apikey) ))[^\s'"\\]+""",
        ),
        ("bearer ", r"(\bbearer )(?=[a-z_.-]{0,40}\d)[\w.~+/=-]{8,}"),
        ("cookie: ", r"""(\bcookie: )[\w.-]{1,100}=[^'"]+"""),
        (" -u| --user|-user", r"""( (?:-u|--user|--proxy-user)[ =]?(['"])[^\s:]{1,100}:)[^'"]{1,500}(?=\2)"""),
        (" -u| --user|-user", r"""( (?:-u|--user|--proxy-user)[ =]['"]?[^\s:]{1,100}:)[^\s'"]+"""),
        ("password", rf"(\b(?:machine|login) +\S{{1,200}} +password +){_WORD_OR_QUOTED}"),  # netrc
        ("password", r"^( {0,20}password +)(?=\S{0,200}[^a-z\s])[^\s:=]\S*$"),
        ("sshpass| login ", rf"(\b(?:sshpass|(?:docker|podman) login(?: \S{{1,99}}){{0,4}}?) -p ?){_WORD_OR_QUOTED}"),
        ("mysql", rf"(\bmysql(?:dump|admin)?(?: \S{{1,99}}){{0,6}}? -p){_WORD_OR_QUOTED}"),
        ("pass:", r"""(-pass(?:in|out)? pass:)[^\s'"]+"""),
        ("private key-", r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^-]{20,}"),
        ("hook|hc-ping|ntfy", rf"""({WEBHOOK_HOSTS})[^\s'"]+"""),
        ("/hooks/", r"(/hooks/)[a-z0-9]{26}\b"),
        # In a listed command line its quotes are gone, so only the `--` of `run` tells where it ends.
        ("on-event|on_event", r"((?:--on-event[ =]|EBWATCH_ON_EVENT=))(?:(?! -- ).){1,2500}"),
        ("ebwatch_webhook", r"(EBWATCH_WEBHOOKS?=\*\*\*)(?: \w{1,20}://\S+)+"),
        (
            "ghp_|gho_|ghu_|ghs_|ghr_|_pat_|glpat-|xox|hf_|pypi-",
            r"\b()(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|hf_|pypi-)[\w-]{20,}",
        ),
        ("akia|asia|aiza", r"\b()(?-i:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})"),
        ("eyj", r"(?<![\w-])()(?-i:eyJ)[\w-]{10,}\.[\w-]{10,}\.[\w-]*"),  # a JSON web token
    )
]
_FORM_HINT = lazy_regex("|".join(sorted({re.escape(hint) for hints, _ in _FORMS for hint in hints})))


def mask_patterns(text: str) -> str:
    lower = text.lower()
    if _NAME_HINT.search(lower):
        text = _mask_named_values(text)
    if _FORM_HINT.search(lower):
        for hints, pattern in _FORMS:
            if any(hint in lower for hint in hints):
                text = pattern.sub(r"\1***", text)
    return "***" if _is_line_of_a_key(text.strip()) else text


def _is_line_of_a_key(line: str) -> bool:
    """Unlike a checksum, a path or a test's name, about four in ten of its characters are capitals."""
    return _KEY_LINE.fullmatch(line) is not None and 16 <= sum(map(str.isupper, line)) <= 50 and looks_random(line)


def _mask_named_values(text: str) -> str:
    pieces, copied = [], 0
    for named in _NAME.finditer(text):
        kind = kind_of(named["name"][-100:]) if named.start() >= copied else None
        if kind and (span := _secret_after(named, kind)):
            pieces += [text[copied : span[0]], "***"]
            copied = span[1]
    return "".join([*pieces, text[copied:]])


def _secret_after(named: re.Match[str], kind: Kind) -> tuple[int, int] | None:
    text, start, name = named.string, named.end(), named["name"]
    before = text[max(0, named.start() - 8) : named.start()]
    if not named["sign"] and not _takes_a_value(named, kind, before):
        return None
    if quoted := _QUOTED.match(text, start, start + 2500):
        # In `grep "password:" file`, that quote closes the name.
        closes_name = not named["quote"] and not named["comma"] and before.endswith(quoted[1])
        if closes_name or is_trivial(quoted[2]) or not _is_secret(named, kind, quoted[2], is_quoted=True):
            return None
        return quoted.span() if named["sign"] == "=" else quoted.span(2)
    bare = _extent(named, kind, before).match(text, start, start + 2500)
    if bare is None or is_trivial(bare[0].rstrip(",;:)}") if bare[0][0] != "$" else bare[0]):
        return None
    if not named["sign"] and bare[0].startswith("-"):
        return None
    if named["sign"] and ":" in named["sign"] and "=" not in named["sign"] and not name.isupper():
        is_in_sentence = before.endswith("/") or (before.endswith(" ") and before[-2:-1].isalpha())
        if is_in_sentence and _IDENTIFIER.fullmatch(bare[0]) and not looks_random(bare[0]) and "-" not in name:
            is_last_word = not text[bare.end() : bare.end() + 2].strip()
            return bare.span() if kind == "password" and is_last_word else None
    return bare.span() if _is_secret(named, kind, bare[0], is_quoted=False) else None


def _takes_a_value(named: re.Match[str], kind: Kind, before: str) -> bool:
    """Without `=` or `:`, only an option, an XML tag, a pair and the setting of a variable do."""
    name = named["name"]
    if named["tag"]:
        return before.endswith("<")
    if name.startswith("-"):
        return name[:2] == "--" or name.islower()
    if named["comma"]:
        return kind != "possible" and before[-2:-1] == "("
    return named["space"] == " set to " or before.endswith("setenv ")


def _extent(named: re.Match[str], kind: Kind, before: str) -> re.Pattern[str]:
    if named["tag"]:
        return _IN_TAG
    if before.endswith(("?", "&")):
        return _IN_QUERY
    if kind == "password" and named["sign"] == "=" and before.endswith(("'", '"')) and named["name"][0] == "-":
        return _UP_TO_QUOTE
    starts_line = not before.strip(" -")
    if kind == "password" and starts_line and (named["sign"] or "").endswith(" "):
        return _REST  # as in YAML and INI files
    return _BARE


def _is_secret(named: re.Match[str], kind: Kind, value: str, is_quoted: bool) -> bool:
    name, sign = named["name"], named["sign"] or ""
    is_spaced = sign not in ("", "=")
    if kind != "password" and is_path(value):
        return False
    if not is_quoted and (is_spaced or name.islower()) and _CODE.fullmatch(value.partition(" ")[0]):
        return not is_spaced and "(" not in value and (kind != "possible" or name == "token")
    if kind != "possible":
        return True
    if name.lower().lstrip("-") == "token":
        if is_spaced and not named["quote"]:
            return looks_random(value) or len(value) >= 16
        return len(value) > 3
    # What follows `PASS:` is the name of a test.
    is_result = name.lower().endswith("pass") and ":" in sign and not named["quote"]
    return not is_result and looks_random(value) and len(value) >= 8 and not _IDENTIFIER.fullmatch(value)
