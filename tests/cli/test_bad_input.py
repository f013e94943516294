import os
import pwd
import re
import sys

import pytest

from tests.rig.parsing import SAMPLE_LOGS
from tests.rig.processes import BackgroundProcess
from tests.rig.users import without_privileges
from tests.rig.waiting import wait_for

# A colour, a window title, a reset, the one-character form of CSI, a backspace and a change of direction.
ESCAPES = "\x1b[31m\x1b]0;title\x07\x1bc\x9b2J\x08\u202eMARK"
RAW = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
OUTPUTS = [["status"], ["status", "--json"], ["report"], ["--headless", "--exit-on-stall", "--stall-after", "1s"]]


def assert_refused(result, *words):
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words), line


@pytest.mark.parametrize("command", [[], ["status"]])
def test_a_missing_path(ebwatch, tmp_path, command):
    assert_refused(ebwatch.run(*command, tmp_path / "nothing.log"), "nothing.log", "No such file")


def test_a_fifo(ebwatch, tmp_path):
    os.mkfifo(tmp_path / "pipe.log")
    assert_refused(ebwatch.run(tmp_path / "pipe.log"), "pipe.log", "FIFO")


@pytest.mark.parametrize("below", ["", "easybuild-run_cmd-abcd1234.log", "easybuild-run_cmd-*.log"])
def test_an_unreadable_directory_is_named_with_its_owner(ebwatch, tmp_path, below):
    directory = tmp_path / "eb-abcd1234"
    directory.mkdir()
    owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    os.chown(directory, owner.pw_uid, -1)
    directory.chmod(0o700 if os.geteuid() == 0 else 0)
    result = ebwatch.run("status", directory / below, prefix=without_privileges())
    directory.chmod(0o700)
    assert_refused(result, "eb-abcd1234", f"belongs to {owner.pw_name}")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--stall-after", "soon"], ["--stall-after", "15m"]),
        (["--frobnicate"], ["--frobnicate", "--help"]),
        (["--pid", "4194305"], ["no process 4194305"]),
        (["--config", "/no/such.yaml"], ["/no/such.yaml"]),
        (["--theme", "plaid"], ["plaid", "dark"]),
        (["--webhook", "example.org"], ["http://"]),
    ],
)
def test_wrong_use(ebwatch, arguments, words):
    assert_refused(ebwatch.run(*arguments), *words)


def test_an_unknown_config_key(ebwatch, tmp_path):
    (tmp_path / "config.yaml").write_text("stall: 5m\n")
    assert_refused(ebwatch.run("status", "--config", tmp_path / "config.yaml"), "unknown key 'stall'")


def assert_inert(result):
    assert "MARK" in result.stdout + result.stderr
    assert RAW.findall(result.stdout + result.stderr) == []


@pytest.mark.parametrize("command", OUTPUTS, ids=" ".join)
def test_escapes_in_logs_names_and_paths_stay_text(ebwatch, tmp_path, command):
    texts = [
        f"m.py::test_a[{ESCAPES}] FAILED\nFAILED m.py::test_a[{ESCAPES}] - {ESCAPES}\n=== 1 failed in 1.0s ===\n",
        f"test_a{ESCAPES} (m.T) ... ok\n    Start 1: t{ESCAPES}\n{ESCAPES}\n",
    ]
    for sample in ("eb4-compile-error.log", "eb5-compile-error.log", "eb5-console.log"):
        words = r"hello|broken|node001|error: |Starting \w+|ShellBuild|make|EasyBuild \d"
        texts.append(re.sub(words, lambda found: found[0] + ESCAPES, (SAMPLE_LOGS / sample).read_text()))
    paths = [tmp_path / f"{number}{ESCAPES}.log" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text)
    assert_inert(ebwatch.run(*command, *paths))


@pytest.mark.parametrize("command", OUTPUTS, ids=" ".join)
def test_escapes_in_a_command_line_stay_text(ebwatch, tmp_path, command):
    log = tmp_path / ESCAPES
    script = f"import signal; open('/proc/self/comm', 'w').write('\\x1bcMARK'); print({ESCAPES!r}); signal.pause()"
    BackgroundProcess([sys.executable, "-uc", script, ESCAPES], None, tmp_path, log, log)
    wait_for(lambda: log.stat().st_size)
    assert_inert(ebwatch.run(*command, log))


def test_escapes_in_a_refused_path_stay_text(ebwatch, tmp_path):
    os.mkfifo(tmp_path / ESCAPES)
    assert_inert(ebwatch.run("status", tmp_path / ESCAPES))


@pytest.mark.parametrize("pid", ["0", "99999999999999"])
def test_a_pid_that_cannot_exist(ebwatch, pid):
    assert_refused(ebwatch.run("status", "--pid", pid), "there is no process")


def test_run_does_not_stay_for_ever(ebwatch):
    assert_refused(ebwatch.run("run", "--forever", "--", "true"), "--forever")


@pytest.mark.parametrize(
    "text", ["read_memory: !!bool maybe", "rules: [{cause: a, contains: b, pattern: 'b{99999999999}'}]"]
)
def test_a_config_that_trips_a_library(ebwatch, tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    assert_refused(ebwatch.run("status", "--config", tmp_path / "config.yaml"), "config.yaml")


def test_help_tells_every_exit_status(ebwatch):
    text = ebwatch.run("status", "--help").stdout
    assert "cancelled" in text and "unreachable" in text
