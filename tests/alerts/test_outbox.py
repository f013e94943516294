"""Alerts that outlive their watcher."""

import json
import stat
import threading

import pytest

from ebwatch.alerts.events import package_event, stall_event, warning_event
from ebwatch.alerts.stored_events import from_stored, to_stored
from ebwatch.model import Notice, Package
from ebwatch.store import outbox
from tests.alerts.alerting import STALLED, event, names
from tests.rig.waiting import wait_for
from tests.rig.webhook import Response


@pytest.fixture
def leave(webhook, sender):
    """Runs a watcher that exits while the webhook is down."""

    def leave(*events, hook=f"{webhook.url}/SECRET"):
        webhook.responder = lambda request: Response(503)
        earlier_threads = set(threading.enumerate())
        one = sender(hook)
        [worker] = [new for new in set(threading.enumerate()) - earlier_threads if new.name == "alert-delivery"]
        for each in events:
            one.send(each)
        wait_for(lambda: "retrying" in one.states and one.disk.flush(10))
        one.close(0.3)
        wait_for(lambda: not worker.is_alive())
        webhook.responder = lambda request: Response()
        webhook.requests.clear()
        return one

    return leave


def test_the_next_watcher_sends_what_was_left_in_order_and_marked_as_late(webhook, sender, leave, tmp_path):
    first = leave(event("stalled"), event("failed"))
    assert "2 alerts for webhook 1 not delivered" in " ".join(first.errors)
    files = list(tmp_path.glob("state/ebwatch/alerts/outbox/*"))
    assert [(stat.S_IMODE(one.stat().st_mode), json.loads(one.read_text())["version"]) for one in files] == [
        (0o600, 1)
    ] * 2
    assert not any("SECRET" in f"{one}{one.read_text()}" for one in tmp_path.rglob("*") if one.is_file())
    sender(f"{webhook.url}/other").close(10)
    sender(f"{webhook.url}/SECRET").reaches("sent", "sent")
    assert names(webhook) == ["stalled", "failed"] and all(one.json["late"] for one in webhook.requests)
    wait_for(lambda: outbox.load() == [])


def test_a_late_chat_message_says_so(webhook, sender, leave):
    hook = {"url": webhook.url, "kind": "slack"}
    leave(event("failed"), hook=hook)
    later = sender(hook)
    later.reaches("sent")
    later.deliver(event("failed", id="other"))
    assert ["\nLate: " in one.json["text"] for one in webhook.requests] == [True, False]


def test_doctor_lists_and_sends_what_waits(webhook, ebwatch, leave):
    leave(event("failed"))
    [waiting] = json.loads(ebwatch.run("doctor", "--json").stdout)["waiting"]
    assert (waiting["event"], waiting["configured"], webhook.requests) == ("failed", False, [])
    options = "doctor", "--send-waiting", "--webhook", f"{webhook.url}/SECRET"
    webhook.responder = lambda request: Response(503)
    result = ebwatch.run(*options)
    assert result.returncode == 1 and "WAITING" in result.stdout and "SECRET" not in result.stdout + result.stderr
    webhook.responder = lambda request: Response()
    result = ebwatch.run(*options)
    assert (result.returncode, "WAITING" in result.stdout, names(webhook)) == (0, False, ["failed"] * 2)


@pytest.mark.parametrize("damage", ["{", "[]", '{"version": 1, "channel": "", "queued_at": 9e9, "event": {"time": 1}}'])
def test_a_damaged_entry_stops_no_other(webhook, sender, leave, tmp_path, damage):
    leave(event("stalled"), event("failed"))
    min(tmp_path.glob("state/ebwatch/alerts/outbox/*")).write_text(damage)
    sender(f"{webhook.url}/SECRET").reaches("sent")
    assert names(webhook) == ["failed"]


def test_the_outbox_is_bounded(leave, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_FILES", 3)
    leave(*(event("failed", id=f"eb-{number}", output=("x" * 300_000,)) for number in range(6)))
    sizes = [one.stat().st_size for one in tmp_path.glob("state/ebwatch/alerts/outbox/*")]
    assert len(sizes) == 3 and max(sizes) < outbox.MOST_BYTES


def test_every_kind_of_event_is_read_back():
    notice, package = Notice("disk", "It is full."), Package("a/1", "failed")
    build = event("stalled", warnings=(notice,), packages=(package,)).build
    events = [
        warning_event(notice, build, 0),
        package_event(package, build, 0),
        stall_event(STALLED.diagnosis, build, 0),
    ]
    assert [from_stored(json.loads(json.dumps(to_stored(one)))) for one in events] == events


def test_two_watchers_send_one_ending_and_a_new_run_sends_its_own(webhook, sender):
    webhook.responder = lambda request: Response(delay=0.2)
    both = [sender(webhook.url) for _ in range(2)]
    for one, name in zip(both, ("died", "cancelled")):
        one.send(event(name))
    assert [state for one in both for state in one.deliver()].count("sent") == 1
    both[0].deliver(event("died", pid=43))
    assert len(webhook.requests) == 2
