"""Each kind of file that the release wrote or read still does its job."""

import dataclasses
import hashlib
import json
import shutil
import socket
import subprocess
import time

import pytest
import yaml

from ebwatch.themes import load_theme
from tests.compatibility.answers import alert_on_a_stall, unfinished_build, write_log
from tests.compatibility.release import RECORDED, recorded, recorded_fields
from tests.rig.requirements import require_program


@pytest.fixture
def state(tmp_path):
    directory = tmp_path / "state" / "ebwatch"
    for name in ("", "history", "alerts", "alerts/journal", "alerts/delivered"):
        (directory / name).mkdir(mode=0o700, parents=True)
    return directory


@pytest.fixture
def configured(tmp_path, webhook, monkeypatch):
    """The recorded config in its default place, with the files and the variable that it names."""
    path = tmp_path / "config" / "ebwatch" / "config.yaml"
    path.parent.mkdir(parents=True)
    path.write_text((RECORDED / "config.yaml").read_text().replace("PORT", str(webhook.port)))
    shutil.copy(RECORDED / "theme.yaml", tmp_path)
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=site -keyout site-ca.key -out site-ca.pem"
    subprocess.run([require_program("openssl"), *request.split()], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("OPS_HOOK", f"http://127.0.0.1:{webhook.port}/phone")


def test_the_config_sets_thresholds_and_rules(configured, ebwatch, tmp_path):
    logs = [unfinished_build(tmp_path), write_log(tmp_path / "a.log"), tmp_path / "b.log"]
    write_log(logs[2], "FLEXlm error -15: no server\n", age=3600)
    builds = {build["path"]: build for build in ebwatch.status(*logs)}
    hello, other, licence = (builds[str(log)] for log in logs)
    assert (hello["stall_after"], other["stall_after"]) == (420, 600)
    assert (licence["state"], licence["advice"]) == ("failed", ["Ask the service desk for a seat."])


def test_the_config_sets_where_alerts_go(configured, ebwatch, webhook, tmp_path):
    watcher = ebwatch.start("--headless", write_log(tmp_path / "a.log", age=598))
    paths = {"/plain", "/phone", "/ping"}
    watcher.wait_until(lambda: {request.path for request in webhook.requests} == paths, "each channel")
    bodies = {request.path: request.json for request in webhook.requests if request.body}
    assert bodies["/plain"]["event"] == "stalled"
    assert "event" not in bodies["/phone"] and "test_waits" in bodies["/phone"]["text"]
    events = tmp_path / "events.jsonl"
    watcher.wait_until(lambda: events.exists() and '"stalled"' in events.read_text(), "the command")
    watcher.wait_until((tmp_path / "ebwatch.prom").exists, "the metrics")


def test_the_theme_colours_the_dashboard(configured, ebwatch, terminal, tmp_path):
    theme, written = load_theme(tmp_path / "theme.yaml"), yaml.safe_load((RECORDED / "theme.yaml").read_text())
    colours = recorded_fields(dataclasses.asdict(theme.colors), written["colors"])
    assert (theme.dark, colours) == (False, written["colors"])
    environment = {"COLORTERM": "truecolor", "NO_COLOR": None}
    screen = terminal.start(ebwatch.argv(write_log(tmp_path / "a.log")), env=environment)
    screen.wait_for_text("test_waits")
    assert ";2;18;52;86m" in screen.screen(colours=True)  # the accent


def test_evidence_opens_with_every_field(ebwatch):
    document = recorded("evidence/snapshot.json")
    saved = document["build"]
    (build,) = ebwatch.status(RECORDED / "evidence")
    assert saved["stacks"] and saved["diagnosis"] and saved["processes"]
    assert document["saved"] in build["notes"].pop(0)
    assert recorded_fields(build, saved) == {**saved, "leftover": True}


def test_the_history_gives_usual_times_and_an_estimate(ebwatch, state, tmp_path):
    (path,) = (RECORDED / "history").iterdir()
    shutil.copy(path, state / "history")
    times = {step["name"]: step["seconds"] for step in json.loads(path.read_text())["record"]["steps"]}
    (build,) = ebwatch.status(unfinished_build(tmp_path))
    assert build["estimate"]["basis"] == "1 earlier build of hello/1.0"
    assert build["estimate"]["seconds_left"] > 0
    assert [step["usual"] for step in build["steps"]] == [times.get(step["name"]) for step in build["steps"]]


def digest(*parts):
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def test_the_ledger_holds_back_a_repeated_alert(ebwatch, state, webhook, tmp_path):
    ledger, log = recorded("ledger.json"), tmp_path / "a.log"
    ledger["told"]["at"] = time.time()  # an alert is remembered for only 12 hours
    (state / "alerts/delivered" / f"{digest(webhook.url)}-{digest(None, str(log))}.json").write_text(json.dumps(ledger))
    assert alert_on_a_stall(ebwatch, log, webhook, state)[-1]["delivery"]["state"] == "held"
    assert not webhook.requests


def test_the_release_and_the_present_version_share_one_ledger(ebwatch, released, state, webhook, tmp_path):
    for watcher, outcome in ((ebwatch, "sent"), (released, "held")):
        assert alert_on_a_stall(watcher, tmp_path / "a.log", webhook, state)[-1]["delivery"]["state"] == outcome
    assert len(webhook.requests) == 1


def form(value):
    return {key: form(item) for key, item in value.items()} if isinstance(value, dict) else type(value)


def test_the_journal_is_appended_in_the_same_form(ebwatch, state, webhook, tmp_path):
    journal = state / "alerts/journal" / f"{socket.gethostname()}.jsonl"
    shutil.copy(RECORDED / "journal.jsonl", journal)
    old = [json.loads(line) for line in journal.read_text().splitlines()]
    entries = alert_on_a_stall(ebwatch, tmp_path / "a.log", webhook, state)
    assert entries[: len(old)] == old
    new = recorded_fields(entries[len(old) :], old)
    assert list(map(form, new)) == list(map(form, old))
    for key in ("version", "event"):
        assert [entry[key] for entry in new] == [entry[key] for entry in old]
    assert new[-1]["delivery"]["state"] == "sent"
