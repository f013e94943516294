import sys

import pytest

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe
from ebwatch.base.units import duration, parse_duration
from ebwatch.config.load import load_config
from ebwatch.config.webhooks import parse_webhook


def load(tmp_path, text, flags=None, **environment):
    path = tmp_path / "config.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config({"config": str(path), **(flags or {})}, environment)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("15m", 900), ("1h30m", 5400), ("1.5H", 5400), ("2d", 172800)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "15", "-5m", "0s", "soon", "5 minutes", "1h30", "nan"])
def test_bad_durations(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


def test_durations_are_shown_in_two_units():
    assert [duration(seconds) for seconds in (5, 60, 3661, 302400)] == ["5s", "1m", "1h 1m", "3d 12h"]


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path):
    assert load(tmp_path, "stall_after: 1m").stall_after == 60
    assert load(tmp_path, "stall_after: 1m", EBWATCH_STALL_AFTER="2m").stall_after == 120
    assert load(tmp_path, "stall_after: 1m", {"stall_after": "3m"}, EBWATCH_STALL_AFTER="2m").stall_after == 180


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    config = load(tmp_path, "stall-after: 1m\r\nwebhooks:\r\n\t- http://127.0.0.1:1/a\r\n".encode(encoding))
    assert (config.stall_after, config.webhooks[0].url) == (60, "http://127.0.0.1:1/a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stal_after: 1m", "Did you mean stall_after"),
        ("stall_after: 15", "not a duration"),
        ("version: 2", "Upgrade ebwatch"),
        ("- a list", "key: value"),
        ("webhooks: [http://127.0.0.1/SECRET", "not valid YAML at line"),
        ("webhooks: ftp://127.0.0.1/SECRET", "http:// or https://"),
        ("webhooks: [{url: 'http://127.0.0.1/SECRET', kind: irc}]", "The kinds are"),
        ("webhooks: [{url: 'http://127.0.0.1/SECRET', kind: slack, type: ntfy}]", "disagree"),
        ("webhooks: [{url: 'http://127.0.0.1/SECRET', events: [stall]}]", "'stall' is not an event"),
        ("webhooks: [{'http://127.0.0.1/SECRET': slack}]", "Its keys are"),
        ("webhooks: [{url_env: 'http://127.0.0.1/SECRET'}]", "name of an environment variable"),
        ("webhooks: [{url_env: HOOK}]", "HOOK, which is not set"),
        ("webhooks: [{kind: slack}]", "either `url:` or"),
        ("http://127.0.0.1/SECRET: slack", "unknown key"),
        ("heartbeat: 127.0.0.1/SECRET", "http:// or https://"),
        ("heartbeat_every: http://127.0.0.1/SECRET", "not a duration"),
        ("on_event: [a, b]", "shell command"),
        ("ca_file: /dev/null", "holds no certificate"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(UsageError, match=message) as error:
        load(tmp_path, text)
    assert "SECRET" not in str(error.value)


def test_a_webhook_with_settings(tmp_path):
    text = "webhooks: [{url_env: HOOK, format: Google Chat, events: [stalled, died], name: ops}]"
    [webhook] = load(tmp_path, text, HOOK="http://127.0.0.1:1/a\n").webhooks
    assert (webhook.url, webhook.kind, webhook.name) == ("http://127.0.0.1:1/a", "google-chat", "ops")
    assert webhook.events == {"stalled", "died"}
    assert load(tmp_path, text, {"command": "status"}).webhooks == ()


def test_loading_registers_the_secrets_and_parsing_does_not(tmp_path):
    hook, replaced, heartbeat, parsed = (f"http://127.0.0.1:1/{name}" for name in "abcd")
    load(tmp_path, f"webhook: {hook}\nheartbeat: {replaced}", EBWATCH_HEARTBEAT=heartbeat)
    parse_webhook(parsed, {})
    assert safe(f"{hook} {replaced} {heartbeat} {parsed}") == f"*** *** *** {parsed}"


def test_mail_without_apprise_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(UsageError, match=r"pip install 'ebwatch\[apprise\]'"):
        load(tmp_path, "webhook: mailto://me:SECRET@127.0.0.1")


def test_webhook_beside_webhooks_serves_both_and_a_higher_source_replaces_both(tmp_path):
    def paths(config):
        return [one.url.rpartition("/")[2] for one in config.webhooks]

    text = "webhook: http://127.0.0.1:1/a\nwebhooks: [http://127.0.0.1:1/b, http://127.0.0.1:1/a]"
    assert paths(load(tmp_path, text)) == ["a", "b"]
    variables = {"EBWATCH_WEBHOOK": "http://127.0.0.1:1/c", "EBWATCH_WEBHOOKS": "http://127.0.0.1:1/d"}
    assert paths(load(tmp_path, text, **variables)) == ["c", "d"]


@pytest.mark.parametrize(
    ("text", "key", "lines"),
    [
        ("stall_after: 1m\ntheme: dark\nstall-after: 2m", "stall_after", "1 and 3"),
        ("webhooks:\n- url: http://127.0.0.1:1/SECRET\n  url: http://127.0.0.1:1/SECRET2", "url", "2 and 3"),
    ],
)
def test_a_key_given_twice_gets_a_warning_with_its_lines(tmp_path, capsys, text, key, lines):
    load(tmp_path, text)
    [warning] = capsys.readouterr().err.splitlines()
    assert f"`{key}`" in warning and f"lines {lines}" in warning and "SECRET" not in warning


def test_a_quoted_version_is_that_version(tmp_path, capsys):
    assert load(tmp_path, "version: '1'\nstall_after: 1m").stall_after == 60 and not capsys.readouterr().err
