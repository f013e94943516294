"""A real build ends while no watcher runs."""

import shutil
import signal

import pytest

from tests.alerts.alerting import names
from tests.compatibility.answers import SAMPLE_LOGS
from tests.rig.easyconfigs import Package
from tests.rig.waiting import wait_for

long = pytest.mark.long


@pytest.mark.parametrize(
    ("version", "fate", "expected"),
    [
        ("5", "exit 0", "succeeded"),
        pytest.param("4", "exit 0", "succeeded", marks=long),
        pytest.param("5", "stack", "succeeded", marks=long),
        pytest.param("5", "exit 1", "failed", marks=long),
        pytest.param("4", "kill", "died", marks=long),
        pytest.param("5", "kill and delete", "warning", marks=long),
    ],
)
def test_a_build_that_was_seen_alive_owes_its_ending(easybuild, ebwatch, webhook, tmp_path, version, fate, expected):
    test = f"touch {tmp_path}/waits; until test -e {tmp_path}/go; do sleep 0.1; done"
    if fate == "stack":
        build = easybuild.start(version, "true", dependencies=[Package("first", test)])
    else:
        build = easybuild.start(version, f"{test}; {fate}")
    build.wait_for_file(tmp_path / "waits", timeout=200)
    directory = build.directory
    options = "--headless", "--json", "--forever", "--webhook", webhook.url, build.tmp / "eb-*"
    first = ebwatch.start(*options)
    wait_for(lambda: any('"step": "test"' in one.read_text() for one in tmp_path.glob("state/*/alerts/alive/*.json")))
    first.kill(signal.SIGKILL)
    first.wait()
    if fate.startswith("kill"):
        build.kill(signal.SIGKILL)
    else:
        (tmp_path / "go").touch()
    assert (build.wait(200) == 0) == (expected == "succeeded")
    if fate == "kill and delete":
        shutil.rmtree(directory)

    second = ebwatch.start(*options)
    assert second.wait_for_event(expected)["late"]
    wait_for(lambda: expected in names(webhook))
    alert = webhook.requests[-1].json
    assert alert["late"] and (alert["build"]["id"], alert["build"]["pid"]) == (directory.name, build.pid)
    wait_for(lambda: not list(tmp_path.glob("state/*/alerts/alive/*.json")))
    second.kill(signal.SIGTERM)
    second.wait()
    assert names(webhook).count(expected) == 1


def test_only_a_log_that_was_seen_alive_owes_an_ending(ebwatch, webhook, tmp_path):
    text = (SAMPLE_LOGS / "eb5-success.log").read_text()
    seen, unseen = tmp_path / "seen.log", tmp_path / "unseen.log"
    seen.write_text(text.partition("Starting build step\n")[0])
    first = ebwatch.start("--headless", "--webhook", webhook.url, seen)
    wait_for(lambda: list(tmp_path.glob("state/*/alerts/alive/*.json")))
    first.kill(signal.SIGTERM)
    first.wait()
    for log in (seen, unseen):
        log.write_text(text)
    assert ebwatch.run("--headless", "--webhook", webhook.url, seen, unseen).returncode == 0
    assert [(one.json["event"], one.json["build"]["id"]) for one in webhook.requests] == [("succeeded", str(seen))]
