from ebwatch.alerts.reminders import Reminders
from ebwatch.model import Build, Snapshot


def reminded_at(minutes, reminders, state="stalled"):
    return [
        one for one in minutes if list(reminders.due(Snapshot(builds=(Build("b", state=state, silent_for=60 * one),))))
    ]


def test_the_intervals_grow_up_to_a_day():
    hours = [minute / 60 for minute in reminded_at(range(15, 4 * 24 * 60), Reminders())]
    assert hours == [1, 2, 4, 8, 16, 32, 56, 80]


def test_a_new_stall_starts_afresh():
    reminders = Reminders()
    reminded_at(range(15, 600), reminders)
    assert reminded_at([0, 5000], reminders, "running") == []
    assert reminded_at(range(15, 100), reminders) == [60]


def test_they_reach_stdout_and_the_webhook(ebwatch, webhook, tmp_path):
    (tmp_path / "hang.log").write_text("test_a (m.T) ... ")
    watcher = ebwatch.start(tmp_path / "hang.log", "--json", "--stall-after", "1s", "--webhook", webhook.url)
    assert "is still stalled" in watcher.wait_for_event("reminder")["text"]
    assert [request.json["event"] for request in webhook.wait_for_requests(2)][:2] == ["stalled", "reminder"]
