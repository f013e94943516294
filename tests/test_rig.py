"""The rig itself works, so that a failure elsewhere is ebwatch's."""

import os
import subprocess
import urllib.error
import urllib.request

import psutil
import pytest

from tests.rig import minitorch, wait_for
from tests.rig.processes import kill_owned, owned_processes
from tests.rig.webhook import Response


@pytest.mark.parametrize("version", ["4", "5"])
def test_easybuild_installs_a_package_with_the_promised_test_counts(easybuild, version):
    build = easybuild.start(version, test=minitorch.COMMAND, files=minitorch.files(hang=False))

    assert build.wait() == 0, build.console
    log = build.installed_log.read_text()
    assert f"This is EasyBuild {version}." in log
    assert log.count(" ... ok\n") == minitorch.PASSED + 1
    assert log.count(" ... skipped ") == minitorch.SKIPPED


@pytest.mark.parametrize("long", [False, True])
def test_the_command_log_lags_behind_the_hang(easybuild, long):
    build = easybuild.start(
        "4", test=minitorch.COMMAND, files=minitorch.files(long=long), args=["--trace"], python="3.9"
    )
    build.wait_for_file(minitorch.HANG_MARKER)

    def logged():
        return "".join(log.read_text() for log in build.directory.glob("easybuild-run_cmd-*.log"))

    wait_for(lambda: ("TestTensorExprFuser" if long else "TestNN") in logged())
    assert ("Running test_tensorexpr" in logged()) == long
    assert minitorch.HUNG_TEST not in logged()
    assert "easybuild.main" in psutil.Process(build.pid).cmdline()


def test_teardown_kills_strays_and_spares_strangers(process_owner):
    stranger = subprocess.Popen(["sleep", "60"], env={"PATH": os.environ["PATH"]})
    try:
        subprocess.run(["setsid", "--fork", "sh", "-c", "env -i sleep 60 & wait"], check=True)
        wait_for(lambda: len(owned_processes(process_owner)) == 2)
        strays = owned_processes(process_owner)

        kill_owned(process_owner)

        assert not any(is_alive(process) for process in strays)
        assert stranger.poll() is None
    finally:
        stranger.kill()
        stranger.wait()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_webhook_records_and_answers_as_told(webhook):
    webhook.responder = lambda request: Response(status=503)
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    with pytest.raises(urllib.error.HTTPError, match="503"):
        without_proxy.open(webhook.url, data=b'{"event": "stalled"}')

    [request] = webhook.requests
    assert (request.method, request.path, request.json) == ("POST", "/hook", {"event": "stalled"})


def test_terminal_has_a_size_takes_keys_and_gives_the_exit_status(terminal):
    window = terminal.start(["sh", "-c", "stty size; read status; stty size; exit $status"], size=(90, 20))
    window.wait_for_text("20 90")
    window.resize(70, 15)
    window.keys("7", "Enter")

    assert window.wait() == 7
    window.wait_for_text("15 70")
