import os
import pwd

import pytest

from tests.rig.users import without_privileges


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
