"""Holding back repeats, and the files that this takes."""

import errno
import hashlib
import json
import os
import threading
import time

import pytest

from ebwatch.alerts import journal, repeats, sent_store
from ebwatch.alerts.events import warning_event
from ebwatch.base.storage import state_directory
from ebwatch.model import Notice
from tests.alerts.alerting import event, names
from tests.rig.webhook import Response


def flaps(count):
    return [event(name) for _ in range(count) for name in ("stalled", "recovered")]


def test_a_flapping_build_is_left_as_stalled_while_it_is(webhook, sender):
    one = sender(webhook.url)
    assert one.deliver(*flaps(5), event("stalled")) == ["sent"] * 3 + ["held"] * 8
    one.close(5)
    assert names(webhook) == ["stalled", "recovered", "stalled"]


def test_a_held_recovery_goes_out_when_it_lasts(webhook, sender, monkeypatch):
    monkeypatch.setattr(repeats, "LONGEST_DELAY", 0.2)
    one = sender(webhook.url)
    one.deliver(*flaps(3))
    one.reaches("sent", "sent", "sent", "held", "held", "sent")


@pytest.mark.parametrize(("more", "last"), [([], "recovered"), ([event("failed")], "failed")])
def test_a_held_recovery_goes_out_at_exit_unless_the_build_ended(webhook, sender, more, last):
    one = sender(webhook.url)
    one.deliver(*flaps(2), *more)
    one.close(5)
    assert names(webhook) == ["stalled", "recovered", "stalled", last]


def test_a_restart_repeats_only_what_a_destination_missed(webhook, sender):
    urls = f"{webhook.url}/a", f"{webhook.url}/b"
    webhook.responder = lambda request: Response(403 if request.path.endswith("b") else 200)
    assert sender(*urls).deliver(event("stalled")) == ["sent", "failed"]
    webhook.responder = lambda request: Response()
    assert sender(*urls).deliver(event("started"), event("stalled")) == ["held", "sent"]
    news = event("stalled", "test_other"), event("died"), event("died")
    assert sender(urls[0]).deliver(*news) == ["sent", "sent", "held"]


def test_two_watchers_at_once_send_one_alert(webhook, sender):
    webhook.responder = lambda request: Response(delay=0.2)
    both = sender(webhook.url), sender(webhook.url)
    for one in both:
        one.send(event("stalled"))
    assert sorted(one.deliver()[0] for one in both) == ["held", "sent"]


def test_a_recovery_that_no_watcher_saw_is_told(webhook, sender):
    sender(webhook.url).deliver(event("stalled"))
    later = sender(webhook.url)
    later.send(event("started", "test_further"))
    later.reaches("sent")
    assert names(webhook) == ["stalled", "recovered"]


def test_another_parallel_suite_is_no_sign_of_recovery(webhook, sender):
    sender(webhook.url).deliver(event("stalled"))
    both = (*event("started", "test_beside").build.current, *event("stalled").build.current)
    assert sender(webhook.url).deliver(event("started", current=both), event("stalled")) == ["held"]


def test_reminders_and_warnings_are_told_once(webhook, sender):
    def news(free):
        notice = Notice("disk", f"{free} free")
        warning = warning_event(notice, event("stalled", warnings=(notice,)).build, 0)
        return event("stalled"), event("reminder", silent_for=1920), warning

    assert sender(webhook.url).deliver(*news("1 GiB")) == ["sent"] * 3
    assert sender(webhook.url).deliver(*news("9 MiB"), event("reminder", silent_for=3840)) == ["held"] * 3 + ["sent"]


def test_a_warning_is_stored_under_the_digest_of_its_key():
    notice = Notice("disk", "1 GiB free")
    warning = warning_event(notice, event("stalled", warnings=(Notice("memory", "low"), notice)).build, 0)
    stored = repeats.after_delivery(repeats.LastSent(), warning, 5)
    assert stored.notices == {hashlib.sha256(b"(42, 'warning', ['disk'])").hexdigest()[:32]: 5}


@pytest.mark.parametrize("damage", ["{", "[]", '{"version": 2, "told": {}}', '{"version": 1, "told": {"at": "x"}}'])
def test_a_record_that_cannot_be_read_holds_nothing(webhook, sender, tmp_path, damage):
    sender(webhook.url).deliver(event("stalled"))
    [record] = tmp_path.glob("state/ebwatch/alerts/delivered/*.json")
    record.write_text(damage)
    assert sender(webhook.url).deliver(event("stalled")) == ["sent"]


@pytest.mark.parametrize("fault", ["full", "hanging"])
def test_a_broken_state_directory_stops_nothing(webhook, sender, monkeypatch, fault):
    def broken(*parts):
        if fault == "hanging":
            threading.Event().wait(30)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for module in (journal, sent_store):
        monkeypatch.setattr(module, "state_directory", broken)
    one, started = sender(webhook.url), time.monotonic()
    one.send(event("stalled"))
    assert time.monotonic() - started < 0.5
    assert one.deliver(event("stalled"), event("died")) == ["sent", "held", "sent"]
    assert len(one.errors) == (fault == "full")


@pytest.fixture
def disk_answers(monkeypatch):
    """The state directory hangs until this is set."""
    answers = threading.Event()
    for module in (journal, sent_store):
        monkeypatch.setattr(module, "state_directory", lambda *parts: answers.wait() and state_directory(*parts))
    yield answers
    answers.set()


def test_writes_wait_for_a_slow_disk_and_leave_no_lock(webhook, sender, tmp_path, disk_answers):
    one = sender(webhook.url)
    assert one.deliver(event("stalled"), event("stalled", id="other")) == ["sent", "sent"]
    disk_answers.set()
    one.close(5)
    state = tmp_path / "state/ebwatch/alerts"
    assert [path.suffix for path in state.glob("delivered/*")] == [".json", ".json"]
    assert len(next(state.glob("journal/*")).read_text().splitlines()) == 4
    assert sender(webhook.url).deliver(event("stalled"), event("stalled", id="other")) == ["held", "held"]


def test_a_journal_line_that_finds_no_room_is_reported(disk_answers):
    errors = []
    record = journal.Journal(errors.append)
    for _ in range(1100):
        record.write(event("stalled"))
    assert len(errors) == 1 and "cannot record alerts" in errors[0]
    disk_answers.set()
    record.flush(10)


def test_the_journal_comes_first_and_the_files_are_bounded(webhook, sender, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MOST_BYTES", 2000)
    monkeypatch.setattr(sent_store, "MOST_RECORDS", 5)
    state, seen = tmp_path / "state/ebwatch/alerts", []
    webhook.responder = lambda request: seen.append(next(state.glob("journal/*")).read_text()) or Response()
    one = sender(f"{webhook.url}/SECRET")
    one.deliver(event("stalled"))
    assert {"version": 1, "event": "stalled"}.items() <= json.loads(seen[0]).items()
    webhook.responder = lambda request: Response()
    one.deliver(*(event("stalled", id=f"eb-{number}") for number in range(20)))
    one.close(5)
    files = [path for path in state.rglob("*") if path.is_file()]
    assert len(files) <= 7 and max(path.stat().st_size for path in files) <= 2000
    assert not any("SECRET" in f"{path}{path.read_text()}" for path in files)
