import os
import stat
import subprocess
import threading
from pathlib import Path

import pytest

from ebwatch.base.storage import state_directory
from ebwatch.config.load import load_config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.interface import Action, LogPage, LogRequest
from ebwatch.model import Build, Process, Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.service.exports import MOST_SAVED, save_export
from ebwatch.service.log_requests import LogPageServer
from ebwatch.service.loop import Service
from ebwatch.service.poll_timer import PollTimer
from ebwatch.service.trends import Trends
from tests.rig import wait_for
from tests.rig.watching import Watching


@pytest.fixture
def monitor(tmp_path, webhook):
    (tmp_path / "a.log").write_text("test_a (m.T) ... ")
    return NodeMonitor(Finder(Targets([str(tmp_path / "a.log")])), load_config({"webhook": webhook.url}, {}))


@pytest.fixture
def served(monitor):
    service, updates = Service(monitor, print), []
    service.subscribe(updates.append)
    service.start()
    wait_for(lambda: updates)
    yield service, updates
    service.stop()


def test_a_stall_during_a_snooze_is_told_after_it(served, webhook):
    service, updates = served
    service.act(Action("snooze", "", seconds=3600))
    service.act(Action("threshold", "", seconds=1))
    (alert,) = wait_for(lambda: updates[-1].alerts)
    assert (alert.event.event, alert.deliveries[0].state, webhook.requests) == ("stalled", "held", [])
    assert updates[-1].snapshot.builds[0].stall_after == 1
    service.act(Action("snooze", "", seconds=0))
    assert webhook.wait_for_requests()[0].json["build"]["state"] == "stalled"


def test_the_wait_after_an_expensive_poll_does_not_hold_up_a_key(monitor):
    monitor.interval = 3600
    service, updates = Service(monitor, print, PollTimer(monitor, cpu_share=1e-12)), []
    service.subscribe(updates.append)
    service.start()
    wait_for(lambda: updates)
    for seconds in (60, 0, 60):
        service.act(Action("snooze", "", seconds=seconds))
        wait_for(lambda seconds=seconds: (updates[-1].snoozed_for is not None) == bool(seconds))
    service.stop()


def test_saving_names_a_private_file(served):
    service, updates = served
    service.act(Action("save", "../x", text="## report"))
    path = Path(wait_for(lambda: updates[-1].outcome).removeprefix("Saved in "))
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode), path.parent.name) == ("## report\n", 0o600, "saved")


def test_saves_behind_a_slow_one_are_neither_dropped_nor_reported_early(served, monkeypatch):
    service, updates = served
    saved, permits, replace_file = Path(state_directory("saved")), threading.Semaphore(0), os.replace

    def slow_replace(source, target):
        if Path(target).parent == saved:
            assert permits.acquire(timeout=60)
        replace_file(source, target)

    def texts():
        return sorted(path.read_text() for path in saved.glob("x-*"))

    monkeypatch.setattr(os, "replace", slow_replace)
    for text in ("1", "2", "3"):
        service.act(Action("save", "x", text=text))
    service.act(Action("snooze", "", seconds=60))
    wait_for(lambda: updates[-1].snoozed_for)
    wait_for(lambda: updates[-1].outcome == "Not saved yet: the state directory does not answer.")
    assert not any("Saved" in (update.outcome or "") for update in updates)

    permits.release()
    wait_for(lambda: updates[-1].outcome.startswith("The last one is not saved yet. Saved in"))
    assert texts() == ["1\n"]

    permits.release(2)
    wait_for(lambda: updates[-1].outcome.startswith("Saved in"))
    assert texts() == ["1\n", "2\n", "3\n"]
    assert Path(updates[-1].outcome.rpartition("Saved in ")[2]).read_text() == "3\n"


def test_a_save_that_fails_says_why(served, tmp_path):
    service, updates = served
    (Path(state_directory()) / "saved").touch()
    service.act(Action("save", "x", text="text"))
    assert wait_for(lambda: updates[-1].outcome).startswith("Not saved: File exists")


def test_a_delivery_does_not_call_a_listener_while_the_poll_does(served, webhook):
    service, updates = served
    in_call, overlapped, events = threading.Lock(), threading.Event(), []

    def listener(update):
        if not in_call.acquire(blocking=False):
            overlapped.set()
            return
        events.extend(event.event for event in update.events)
        if update.alerts and update.alerts[0].deliveries[0].state == "queued":
            webhook.wait_for_requests()
            overlapped.wait(1)  # the delivery is being reported now
        in_call.release()

    service.subscribe(listener)
    service.act(Action("threshold", "", seconds=1))
    wait_for(lambda: updates[-1].alerts and updates[-1].alerts[0].deliveries[0].state == "sent")
    service.stop()
    assert not overlapped.is_set()
    assert events.count("stalled") == 1


def test_a_newer_log_request_replaces_one_that_waits():
    reading, may_go_on, pages = threading.Event(), threading.Event(), []

    def read(request):
        reading.set()
        may_go_on.wait(60)
        return LogPage(size=request.rows)

    server = LogPageServer(read)
    server.read_log(LogRequest("b", rows=1), pages.append)
    assert reading.wait(60)
    for rows in (2, 3):
        server.read_log(LogRequest("b", rows=rows), pages.append)
    may_go_on.set()
    wait_for(lambda: len(pages) == 2)
    assert [page.size for page in pages] == [1, 3]


def test_a_trend_stays_small_and_still_shows_the_work_before_a_stall():
    trends = Trends()
    for second in range(20_900):
        process = Process(1, 0, "S", 100.0 * (second < 20_000), 5, 1, None, "x")
        build = Build(
            "b", state="running", stall_after=900, output_bytes=10 * min(second, 20_000), processes=(process,)
        )
        trend = trends.observe(Snapshot(builds=(build,)), second)["b"]
    assert len(trend.output) == len(trend.cpu) == 120
    assert (trend.output[0], trend.cpu[0], trend.output[-1], trend.cpu[-1]) == (10, 100, 0, 0)
    assert trend.output.count(0) * trend.step == pytest.approx(900, abs=2 * trend.step)


def test_a_log_that_gets_a_writer_is_not_read_again(tmp_path, process_owner):
    log = tmp_path / "a.log"
    log.write_text("test_a (m.T) ... ok\n")
    watching = Watching(log)
    follower = watching.monitor.monitors[str(log)].collector.log_reader
    with log.open("a") as output:
        writer = subprocess.Popen(["sleep", "60"], stdout=output)
    watching.pass_time(11)
    assert (watching.build.pid, watching.build.tests.passed) == (writer.pid, 1)
    assert watching.monitor.monitors[str(log)].collector.log_reader is follower


def test_only_the_newest_saved_files_stay():
    saved = Path(state_directory("saved"))
    for number in range(MOST_SAVED):
        (saved / f"{number}.txt").touch()
        os.utime(saved / f"{number}.txt", (number, number))
    save_export("new", "text")
    names = os.listdir(saved)
    assert (len(names), "0.txt" in names, "1.txt" in names) == (MOST_SAVED, False, True)


def test_a_writer_that_ends_before_its_first_sample(tmp_path, process_owner):
    log = tmp_path / "a.log"
    log.write_text("test_a (m.T) ... ok\nRan 1 test in 0.1s\nOK\n")
    with log.open("a") as output:
        writer = subprocess.Popen(["sleep", "60"], stdout=output)
    finder = Finder(Targets([str(log)]))
    found = finder.find(thorough=True)
    assert found.locations[0].root.pid == writer.pid
    writer.kill()
    writer.wait()
    finder.find = lambda *arguments: found
    monitor = NodeMonitor(finder, load_config({}, {}))
    (build,) = wait_for(lambda: [one for one in monitor.poll().builds if one.loading is None])
    assert (build.state, build.notes) == ("succeeded", ())
