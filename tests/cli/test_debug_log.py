"""`--debug-log`: enough for a bug report, and no secret."""

import stat

import pytest

from ebwatch import __version__

TOKEN = "ghp_" + "s3cr3t" * 6
OUTPUT = f"test_a (m.T) ... ok\nfetching with {TOKEN}\ntest_waits (m.T) ... "


@pytest.fixture
def path(tmp_path):
    return tmp_path / "debug.txt"


def test_a_stall_is_named_and_no_secret(ebwatch, webhook, tmp_path, path):
    log = tmp_path / "a.log"
    log.write_text(OUTPUT)
    channels = ["--webhook", f"{webhook.url}/s3cr3t", "--heartbeat", f"{webhook.url}/s3cr3t-ping"]
    options = ["--exit-on-stall", "--stall-after", "1s", "--on-event", "true s3cr3t", *channels]
    result = ebwatch.run(log, *options, "--debug-log", path)
    text = path.read_text()
    assert result.returncode == 3, result.stderr
    for expected in (f"ebwatch {__version__}", "option stall_after: 1s", "option on_event is given", "event stalled"):
        assert expected in text
    assert "s3cr3t" not in text and webhook.url not in text
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("command", ["status", "report"])
def test_a_single_snapshot_is_named(ebwatch, tmp_path, path, command):
    log = tmp_path / "a.log"
    log.write_text(f"{OUTPUT}FAIL\n\nRan 2 tests in 0.1s\n\nFAILED (failures=1)\n")
    assert ebwatch.run(command, log, "--debug-log", path).returncode == 1
    assert "result: FAILED" in path.read_text()
    assert "s3cr3t" not in path.read_text()


def test_run_leaves_out_the_command_line_of_the_build(ebwatch, path):
    assert ebwatch.run("run", "--debug-log", path, "--", "sh", "-c", "exit 5", TOKEN).returncode == 5
    assert "option command: run" in path.read_text()
    assert "s3cr3t" not in path.read_text()


@pytest.mark.parametrize("command", ["watch", "status", "report", "run", "demo"])
def test_a_bad_path_is_refused_before_anything_starts(ebwatch, tmp_path, command):
    build = ["--", "touch", "started"] if command == "run" else []
    result = ebwatch.run(command, "--debug-log", "missing/debug.txt", *build)
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot write the debug log missing/debug.txt: No such file or directory" in result.stderr
    assert not (tmp_path / "started").exists()
