"""When ebwatch cannot watch a build, it says so."""

import os
import time

import pytest

from tests.rig import wait_for
from tests.rig.faults import patched_parser


def test_a_bug_that_recurs_gives_one_warning_and_stops_the_heartbeat(ebwatch, webhook, tmp_path):
    log, broken = tmp_path / "a.log", tmp_path / "broken"
    log.write_text("test_a (m.T) ... ")
    patch = patched_parser(tmp_path, f"os.path.exists({str(broken)!r}) and {{}}['oops']")
    pings = ["--heartbeat", f"{webhook.url}/ping", "--heartbeat-every", "0.1s"]
    watcher = ebwatch.start(log, "--json", "--stall-after", "1h", "--webhook", webhook.url, *pings, env=patch)

    def requests(method):
        return [request for request in webhook.requests if request.method == method]

    wait_for(lambda: len(requests("GET")) >= 2)
    broken.touch()
    warning = watcher.wait_for_event("warning")
    assert (warning["build"]["state"], "KeyError: 'oops'" in warning["text"]) == ("unknown", True)
    wait_for(lambda: "KeyError: 'oops'" in watcher.errors and requests("POST"))
    pinged, since = len(requests("GET")), time.monotonic()
    wait_for(lambda: time.monotonic() - since > 3)  # that nothing comes is what is tested
    assert len(requests("GET")) <= pinged + 1
    assert (len(requests("POST")), watcher.errors.count("KeyError")) == (1, 1)
    broken.unlink()
    wait_for(lambda: len(requests("GET")) > pinged + 2)


@pytest.mark.parametrize("name", [b"caf\xe9.log", b"token=abc.log"])
def test_the_log_view_finds_a_build_whose_name_is_not_shown_as_it_is(ebwatch, terminal, tmp_path, name):
    folder = tmp_path / "logs"
    folder.mkdir()
    (folder / os.fsdecode(name)).write_text("the very first line\n" + "test_a (m.T) ... ok\n" * 200)
    screen = terminal.start(ebwatch.argv(folder / "*.log"))
    screen.wait_for_text("200 passed")
    screen.keys("l")
    screen.wait_for_text("FOLLOWING")
    screen.keys("Home")
    screen.wait_for_text("the very first line")


def test_two_names_that_are_masked_alike_stay_two_builds(ebwatch, tmp_path):
    for name in ("token=abc.log", "token=xyz.log"):
        (tmp_path / name).write_text("test_a (m.T) ... ok\n")
    ids = [build["id"] for build in ebwatch.status(tmp_path / "token*")]
    assert len(set(ids)) == 2 and "abc" not in ids[0] + ids[1]


@pytest.mark.parametrize("age", [0, 86400])
def test_a_file_of_no_known_format_is_no_quiet_build(ebwatch, tmp_path, age):
    stack = tmp_path / "stack.yml"
    stack.write_text("easyconfigs:\n  - PyTorch-2.1.2-foss-2023a.eb\n")
    os.utime(stack, (time.time() - age,) * 2)
    result = ebwatch.run("status", stack)
    assert (result.returncode, result.stdout.split()[0]) == (0, "UNKNOWN")
    assert "No known format was found" in result.stdout
    watcher = ebwatch.start(stack, "--headless")
    watcher.wait_until(lambda: "No known format was found" in watcher.errors, "the note")
