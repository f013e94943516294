"""The build has used up a limit that it shares with ebwatch."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import psutil
import pytest

import ebwatch as package
from tests.alerts.alerting import names
from tests.alerts.test_network import secure  # noqa: F401
from tests.rig import unavailable
from tests.rig.requirements import require_program
from tests.rig.users import as_ordinary_user
from tests.rig.waiting import wait_for

ROOT = Path(package.__file__).parent.parent
# It takes every thread that it can get, and then hangs.
GREEDY_BUILD = """
import os, sys, threading, time
while not os.path.exists("go"):
    print("waiting", time.time(), os.urandom(8).hex(), flush=True)
    time.sleep(0.1)
threading.stack_size(1 << 18)
try:
    while True:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
except RuntimeError:
    open("full", "w").close()
open("end").read()
os._exit(1)
"""


def waiting_shells(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(one.name() == "sh" and not one.children() for one in psutil.Process(pid).children(recursive=True))
    return 0


@pytest.fixture
def home():
    path = Path(tempfile.mkdtemp(prefix="ebwatch-nproc-"))
    yield path
    shutil.rmtree(path)


def test_a_stall_and_an_ending_leave_when_the_build_has_used_up_nproc(ebwatch, secure, webhook, home):  # noqa: F811
    if os.geteuid() != 0:
        unavailable("only root can give the build a user of its own")
    require_program("prlimit")
    server, certificate = secure
    shutil.copy(certificate, home / "ca.pem")
    (home / "build.py").write_text(GREEDY_BUILD)
    os.mkfifo(home / "end")
    os.chmod(home / "end", 0o644)
    user = 200_000 + os.getpid() % 100_000  # the limit counts all processes of a user
    prefix = as_ordinary_user(home, [ROOT, sys.prefix, sys.base_prefix, *filter(os.path.isdir, sys.path)])
    prefix = [f"--reuid={user}" if word.startswith("--reuid=") else word for word in prefix]
    os.chown(home, user, -1)
    watcher = ebwatch.start(
        *("run", "--json", "--stall-after", "3s", "--busy-stall-after", "3s", "--ca-file", home / "ca.pem"),
        *("--webhook", server.url, "--webhook", webhook.url.replace("127.0.0.1", "localhost")),
        *("--on-event", "cat >> got", "--", sys.executable, "build.py"),
        prefix=[*prefix, "prlimit", "--nproc=64"],
        env={"XDG_STATE_HOME": home / "state", "XDG_CONFIG_HOME": home, "HOME": home, "TMPDIR": home},
        cwd=home,
    )

    def commands():
        lines = (home / "got").read_text().split("\n")[:-1] if (home / "got").exists() else []
        return [json.loads(line)["event"] for line in lines]

    watcher.wait_until(commands, "the first event")
    watcher.wait_until(lambda: waiting_shells(watcher.pid) >= 4, "the shells for the next command")
    (home / "go").touch()
    watcher.wait_until((home / "full").exists, "the limit")
    for got in (lambda: names(server), lambda: names(webhook)):
        watcher.wait_until(lambda got=got: "stalled" in got(), "the stall")
    stall = next(one.json for one in server.requests if one.json["event"] == "stalled")
    assert stall["build"]["diagnosis"] and "bug in ebwatch" not in json.dumps(stall) + watcher.errors
    watcher.wait_until(lambda: "stalled" in commands(), "the command")
    (home / "end").write_text("")
    assert watcher.wait() == 1
    assert [got.count("failed") for got in (names(server), names(webhook), commands())] == [1, 1, 1]


def test_an_alert_needs_no_new_descriptor(secure, webhook):  # noqa: F811
    server, certificate = secure
    script = """
        import os, sys
        from tests.alerts.alerting import Sender, event
        one = Sender(sys.argv[1], ca_file=sys.argv[2])
        one.deliver(event("stalled"))
        one.disk.flush(60), one._journal.flush(60), one._workers[0]._sender.store.flush(60)
        while len(one._workers[0]._descriptors._held) < 12:
            pass
        try:
            while True:
                os.open(os.devnull, os.O_RDONLY)
        except OSError:
            one.deliver(event("died"))
    """
    limit = f"--nofile={min(64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])}"
    require_program("prlimit")
    command = ["prlimit", limit, sys.executable, "-c", textwrap.dedent(script), server.url, certificate]
    subprocess.run(command, cwd=ROOT, check=True, timeout=120)
    wait_for(lambda: names(server) == ["stalled", "died"])
