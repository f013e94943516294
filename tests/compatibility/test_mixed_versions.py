"""The released ebwatch and the present one work together over ssh, whichever is on the node."""

import json
import re
import shlex

import pytest

from tests.compatibility.answers import OPEN_TEST, normalised, write_log
from tests.compatibility.release import SAMPLE_LOGS, recorded_fields


@pytest.fixture(params=["old agent", "new agent"])
def ends(request, sshd, ebwatch, released):
    """The ebwatch where the user sits, and the options that make it start the other one on the node."""
    near, far = (ebwatch, released) if request.param == "old agent" else (released, ebwatch)
    return near, ["--host", "node01", "--remote-command", shlex.join(far.argv())]


def test_status_of_a_node(ends, released, tmp_path):
    near, options = ends
    log = SAMPLE_LOGS / "gtest-crash.log"
    (expected,) = normalised(released.status(log), tmp_path)
    result = near.run("status", "--json", *options, log)
    assert result.returncode == 1
    assert re.fullmatch(r"ebwatch: node01: ebwatch is [\d.]+ there and [\d.]+ here\.\n", result.stderr)
    (build,) = normalised(json.loads(result.stdout)["builds"], tmp_path)
    assert recorded_fields(build, expected) == {**expected, "id": f"node01:{log}", "host": "HOST"}


def test_the_dashboard_follows_a_node_pages_its_log_and_acts_on_it(ends, terminal, tmp_path):
    near, options = ends
    # The first line is too far back to be in a snapshot, so only a page of the log can show it.
    log = write_log(tmp_path / "a.log", "the very first line\n" + "filler\n" * 2000 + OPEN_TEST)
    screen = terminal.start(near.argv(*options, log))
    screen.wait_for_text("test_waits")
    with log.open("a") as file:
        file.write("ok\ntest_later (m.T) ... ")
    assert "STALLED" not in screen.wait_for_text("test_later")
    screen.keys("t")
    screen.wait_for_text("threshold")
    screen.keys("C-u", "1s", "Enter")
    screen.wait_for_text("STALLED")
    screen.keys("l")
    screen.wait_for_text("a.log")
    screen.keys("g")
    screen.wait_for_text("the very first line")
