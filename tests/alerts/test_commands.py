"""--on-event, --heartbeat, doctor --send-test, and the secrecy of URLs."""

import json

import psutil
import pytest

from ebwatch.alerts import channels
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe
from ebwatch.cli.arguments import parse_arguments
from tests.alerts.alerting import event
from tests.rig.waiting import wait_for
from tests.rig.webhook import Response


def test_the_command_gets_every_event_and_prints_nothing(sender, tmp_path, capfd):
    one = sender(on_event=f"tee -a {tmp_path}/got; echo noise >&2")
    events = event("step"), event("stalled", output=("x" * 300_000,)), event("stalled", "test_other")
    assert one.has_channels and one.deliver(*events) == ["sent"] * 3
    got = [json.loads(line)["event"] for line in (tmp_path / "got").read_text().splitlines()]
    assert got == ["step", "stalled", "stalled"] and capfd.readouterr() == ("", "")


def test_a_failing_command_is_reported(sender):
    one = sender(on_event="echo no route to http://127.0.0.1/SECRET >&2; exit 7")
    one.deliver(event("died", output=("x" * 300_000,)))
    assert wait_for(lambda: one.errors) == ["command did not get the died alert: exit status 7: no route to ***"]


def test_a_hanging_command_is_ended_with_its_children(sender, tmp_path, monkeypatch):
    monkeypatch.setattr(channels, "COMMAND_SECONDS", 0.5)
    one = sender(on_event=f"sleep 60 & echo $! > {tmp_path}/pid; yes >&2")
    assert one.deliver(event("died", output=("x" * 300_000,))) == ["failed"]

    def ended():
        try:
            return psutil.Process(int((tmp_path / "pid").read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(ended, 5)


def test_the_heartbeat_starts_at_once(webhook, ebwatch, tmp_path):
    ebwatch.start(tmp_path / "eb-*", "--headless", "--heartbeat", webhook.url)
    assert webhook.wait_for_requests(1, timeout=10)[0].method == "GET"


def test_a_failing_heartbeat_goes_on_and_complains_ever_less(webhook, sender):
    webhook.responder = lambda request: Response(500)
    one = sender(heartbeat=webhook.url, heartbeat_every="0.02s")
    wait_for(lambda: one.poll_completed() or len(webhook.requests) >= 9)
    one.close(5)
    assert one.states == ["failed"] and len(one.errors) == len(webhook.requests).bit_length()


@pytest.mark.parametrize(("answer", "status"), [(200, 0), (403, 1)])
def test_send_test(ebwatch, webhook, answer, status):
    webhook.responder = lambda request: Response(answer if request.method == "POST" else 200)
    options = "--webhook", f"{webhook.url}/SECRET", "--on-event", "true"
    result = ebwatch.run("doctor", "--send-test", *options, env={"EBWATCH_HEARTBEAT": webhook.url})
    assert (result.returncode, len(webhook.requests)) == (status, 2)
    assert result.stdout.count(" sent") == 3 - status and "SECRET" not in result.stdout + result.stderr


def test_status_loads_no_network_code(ebwatch, tmp_path):
    (tmp_path / "a.log").write_text("hello\n")
    settings = {"PYTHONPROFILEIMPORTTIME": "1", "EBWATCH_WEBHOOK": "http://127.0.0.1:1/a json://127.0.0.1:1/b"}
    lines = ebwatch.run("status", "a.log", env=settings).stderr.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines}
    assert "ebwatch.config.webhooks" in modules and not modules & {"ssl", "urllib.request", "http.client"}


@pytest.mark.parametrize(
    "line",
    [
        "--webhok=https://example.org/SECRET",
        "--webhok https://example.org/SECRET",
        "--webhook https://example.org/a https://example.org/SECRET",
        "--pid https://example.org/SECRET",
        "doctor example.org/SECRET",
    ],
)
def test_a_misplaced_url_is_not_repeated(line):
    with pytest.raises(UsageError) as error:
        parse_arguments(line.split())
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize(
    "line",
    [
        "ebwatch run --webhook https://example.org/SECRET --heartbeat=https://example.org/SECRET",
        "ebwatch run --on-event curl -d @- https://example.org/SECRET",
        "env EBWATCH_WEBHOOK=https://example.org/a https://example.org/SECRET ebwatch run",
        "curl https://example.org/hooks/SECRET" + "a" * 20,
        "curl https://127.0.0.1:1/configured/SECRET",
    ],
)
def test_listed_command_lines_hide_urls(sender, line):
    sender("https://127.0.0.1:1/configured/SECRET")
    shown = safe(f"{line} -- eb a.eb https://example.org/source.tgz")
    assert "SECRET" not in shown and shown.endswith("-- eb a.eb https://example.org/source.tgz")


def test_the_command_gets_an_event_that_an_earlier_watcher_has_sent(sender, tmp_path):
    for _ in range(2):
        assert sender(on_event=f"cat >>{tmp_path}/events").deliver(event("stalled")) == ["sent"]
    assert len((tmp_path / "events").read_text().splitlines()) == 2
