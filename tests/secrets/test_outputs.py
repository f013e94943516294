"""No made-up secret of a real build reaches anything that ebwatch prints, sends or stores."""

import json
import os
import signal

import pytest

from tests.secrets.texts import LINES, MARK, ORDINARY

VARIABLES = {
    "SITE_LICENSE_KEY": "zqx/only+by+value",
    "SSH_PRIVATE_KEY": "zqx-first-line\nzqx-second-line",
    "USE_TOKEN": "true",
    "SIGNING_KEY": "/build/keys",
}
SCRIPT = f"""
cat lines.txt
export LATER_TOKEN=$(echo zqxlater123)
echo "$SSH_PRIVATE_KEY"
echo "error: true, /build/keys was refused with $SITE_LICENSE_KEY"
sleep 1 && touch printed
python -c 'import os, time; print("got", os.environ["LATER_TOKEN"], flush=True); time.sleep(600)' \
    --password '{MARK}one {MARK}two' --next
exit 1
"""


def stored(tmp_path):
    files = [tmp_path / "debug.log", *(one for one in (tmp_path / "state").rglob("*") if one.is_file())]
    return {str(one.relative_to(tmp_path)): one.read_text() for one in files}


def leaks(texts):
    return [(name, line[:300]) for name, text in texts.items() for line in text.split("\n") if MARK in line.lower()]


@pytest.mark.parametrize("version", [pytest.param("4", marks=pytest.mark.long), "5"])
def test_a_build_that_prints_secrets_stalls_and_fails(easybuild, ebwatch, webhook, tmp_path, version):
    files = {"lines.txt": "\n".join([*ORDINARY, *LINES, ""]), "test.sh": SCRIPT}
    build = easybuild.start(version, test="sh test.sh", files=files, env=VARIABLES)
    build.wait_for_file("printed")
    config = tmp_path / "config.yaml"
    channels = [{"url": webhook.url}, {"url": f"{webhook.url}/chat", "kind": "slack"}]
    config.write_text(json.dumps({"webhooks": channels}))
    options = ("--pid", build.pid, "--stall-after", "3s", "--debug-log", tmp_path / "debug.log")
    watcher = ebwatch.start("--headless", "--json", "--config", config, *options)
    stalled = watcher.wait_for_event("stalled")["build"]
    assert "error: true, /build/keys was refused with ***" in stalled["output"]
    assert any("--password *** --next" in one["cmdline"] for one in stalled["processes"])
    texts = {"report": ebwatch.run("report", *options).stdout}
    assert "was refused with ***" in texts["report"]

    (sleeper,) = (one for one in stalled["processes"] if "--next" in one["cmdline"])
    os.kill(sleeper["pid"], signal.SIGKILL)
    watcher.wait_for_event("failed")
    webhook.wait_for_requests(4)
    watcher.wait_until(lambda: list((tmp_path / "state").rglob("minitorch@*.json")), "the history")
    watcher.kill()
    watcher.wait()
    texts |= stored(tmp_path) | {"stdout": "\n".join(watcher.lines), "stderr": watcher.errors}
    texts |= {f"{number}{one.path}": one.body.decode() for number, one in enumerate(webhook.requests)}
    texts["history"] = ebwatch.run("history", "--json").stdout
    assert leaks(texts) == []
    (recovered,) = (text for name, text in texts.items() if name.endswith("recovered-output.log"))
    assert set(ORDINARY) <= set(recovered.split("\n"))


@pytest.mark.parametrize(
    ("name", "value", "warns"),
    [
        ("EBWATCH_WEBHOOK", "http://127.0.0.1:1/zqx", True),
        pytest.param("EBWATCH_ON_EVENT", "notify zqx", True, marks=pytest.mark.long),
        pytest.param("CHAT", "https://example.org/api/webhooks/1/zqx", True, marks=pytest.mark.long),
        pytest.param("EBWATCH_THEME", "light", False, marks=pytest.mark.long),
    ],
)
def test_a_warning_names_the_variable_that_eb_should_not_have(easybuild, ebwatch, name, value, warns):
    build = easybuild.start("5", test="touch started; sleep 600", env={name: value})
    build.wait_for_file("started")
    (found,) = ebwatch.status("--pid", build.pid)
    warnings = [one["text"] for one in found["warnings"] if one["key"] == "secret-in-environment"]
    assert [name in text for text in warnings] == ([True] if warns else [])
    assert MARK not in json.dumps(found)


def test_run_keeps_the_settings_of_alerts_from_the_build(ebwatch, webhook):
    variables = {"EBWATCH_ON_EVENT": "true zqx", "EBWATCH_WEBHOOK": f"{webhook.url}/zqx", "KEPT": "yes"}
    printed = ebwatch.run("run", "--webhook", webhook.url, "--", "printenv", *variables, env=variables).stdout
    assert printed == "yes\n"
