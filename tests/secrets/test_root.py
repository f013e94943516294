"""Root reads for another user's build only what that user may read. Every file here is made by the test."""

import gzip
import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import ebwatch as package
from ebwatch.base.acting_user import User, acting_as, tasks_for
from ebwatch.base.background import Task
from ebwatch.interface import LogRequest
from ebwatch.system.stacks import native_stacks
from tests.rig import unavailable, wait_for
from tests.rig.requirements import require_program
from tests.rig.users import as_ordinary_user
from tests.rig.watching import Watching

MARK = "zqxprivate"
REPOSITORY = Path(__file__).parents[2]
FAILED_LOG = (REPOSITORY / "sample_logs" / "eb5-compile-error.log").read_text()
OUTPUT = f"a.c:1:1: error: {MARK}\nmake: *** [Makefile:1: all] Error 1\n"
REPORT = f'<testsuite name="s"><testcase classname="c" name="{MARK}"><failure message="no"/></testcase></testsuite>'
NOTE = "reads only what nobody may read"
NOBODY = pwd.getpwnam("nobody")


class Node:
    """A directory like /tmp, and places in it that only root can read."""

    def __init__(self, top):
        self.top = top
        self.closed = top / "closed"
        self.closed.mkdir(mode=0o700)

    def private(self, name, text, kind="closed directory"):
        path = (self.closed if kind == "closed directory" else self.top) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        path.chmod({"closed directory": 0o644, "closed file": 0o600, "root's group": 0o640}[kind])
        return path

    def users(self, name, text=None, link_to=None):
        """A file, a link or else a directory of the user."""
        path = self.top / name
        if not path.parent.exists():
            self.users(path.parent.relative_to(self.top))
        if link_to is not None:
            path.symlink_to(link_to)
        elif text is not None:
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        else:
            path.mkdir(mode=0o700)
        os.lchown(path, NOBODY.pw_uid, NOBODY.pw_gid)
        return path


@pytest.fixture
def node():
    if os.geteuid() != 0:
        unavailable("only root can read as another user")
    with tempfile.TemporaryDirectory(prefix="ebwatch-node-", dir="/tmp") as top:
        os.chmod(top, 0o1777)
        yield Node(Path(top))


def shown(ebwatch, *arguments, **options):
    result = ebwatch.run(*arguments, **options)
    assert "Traceback" not in result.stderr and "A bug" not in result.stdout
    return result.stdout + result.stderr


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize("kind", ["closed directory", long("closed file"), "root's group"])
def test_a_main_log_that_is_a_link(node, ebwatch, kind):
    private = node.private("private.log", OUTPUT, kind)
    link = node.users("eb-abcdefgh/easybuild-abcdefgh.log", link_to=private)
    text = shown(ebwatch, "status", "--json", link.parent, prefix=["setpriv", "--groups=0"])
    assert MARK not in text and NOTE in text


@pytest.mark.long
@pytest.mark.parametrize("target", ["eb-link", "eb-*", ".", "eb-link/easybuild-abcdefgh.log", "eb-*/easybuild-*.log"])
def test_a_link_in_any_component(node, ebwatch, target):
    private = node.private("eb-ofroot12/easybuild-abcdefgh.log", OUTPUT)
    node.users("eb-link", link_to=private.parent)
    text = shown(ebwatch, "status", "--json", node.top / target)
    assert MARK not in text and NOTE in text


@pytest.mark.parametrize(
    ("name", "text"),
    [long("build.log", OUTPUT), long("build.log.gz", gzip.compress(OUTPUT.encode())), ("report.xml", REPORT)],
    ids=["log", "packed", "report"],
)
def test_root_reads_its_own_file_but_not_through_a_users_link(node, ebwatch, name, text):
    private = node.private(name, text)
    (node.top / "of-root").symlink_to(node.closed)
    assert MARK in shown(ebwatch, "status", "--json", node.top / "of-root" / name)
    refused = shown(ebwatch, "status", "--json", node.users(name, link_to=private))
    assert MARK not in refused and NOTE in refused


@pytest.mark.long
def test_a_copy_that_has_kept_its_owner_stays_readable(node, ebwatch):
    copy = node.private("copy.log", OUTPUT)
    os.chown(copy, NOBODY.pw_uid, NOBODY.pw_gid)
    assert MARK in shown(ebwatch, "status", "--json", copy)


@pytest.mark.long
def test_a_folder_of_reports(node, ebwatch):
    node.users("reports/own.xml", REPORT.replace(MARK, "test_own"))
    node.users("reports/other.xml", link_to=node.private("report.xml", REPORT, "closed file"))
    text = shown(ebwatch, "status", "--json", node.top / "reports")
    assert "test_own" in text and MARK not in text


@pytest.mark.long
def test_saved_evidence(node, ebwatch):
    private = node.private("snapshot.json", json.dumps({"format": 1, "saved": "then", "build": {"id": MARK}}))
    assert MARK in shown(ebwatch, "status", "--json", private)
    text = shown(ebwatch, "status", node.users("evidence/snapshot.json", link_to=private).parent)
    assert MARK not in text and NOTE in text


@pytest.mark.long
def test_history(node, ebwatch):
    success = (REPOSITORY / "sample_logs" / "eb5-success.log").read_text()
    name = "building and installing "
    node.users("eb-ownownow/easybuild-abcdefgh.log", FAILED_LOG.replace(name, f"{name}own"))
    private = node.private("failed.log", FAILED_LOG.replace(name, name + MARK))
    node.users("eb-abcdefgh/easybuild-abcdefgh.log", link_to=private)
    node.users("software/a/1/easybuild/easybuild-a-1.log", success.replace(name, f"{name}installed"))
    private = node.private("installed.log", success.replace(name, name + MARK))
    node.users("software/b/1/easybuild/easybuild-b-1.log", link_to=private)
    text = shown(ebwatch, "history", "--json", node.top)
    assert '"own' in text and '"installed' in text and MARK not in text


@pytest.mark.long
def test_ebwatch_may_be_installed_where_only_root_can_look(node, ebwatch):
    shutil.copytree(Path(package.__file__).parent, node.closed / "ebwatch")
    log = node.users("build.log.gz", gzip.compress(FAILED_LOG.encode("utf-16")))
    (build,) = ebwatch.status(log, cwd=node.closed)
    assert (build["state"], build["notes"]) == ("failed", [])


def test_the_log_view_after_the_log_has_become_a_link(node):
    log = node.top / "eb-abcdefgh/easybuild-abcdefgh.log"
    node.users(log.relative_to(node.top), re.sub(r"/\S*/easybuild-\S*\.log", str(log), FAILED_LOG))
    watching = Watching(log.parent)
    wait_for(lambda: not watching.poll().is_loading)
    (failed,) = watching.build.packages
    requests = [LogRequest(watching.build.id, 5), LogRequest(watching.build.id, 5, package=failed.name)]
    assert all(watching.monitor.read_log(request).lines for request in requests)
    log.unlink()
    log.symlink_to(node.private("easybuild-private.log", OUTPUT))
    for request in requests:
        page = watching.monitor.read_log(request)
        assert page.lines == () and NOTE in page.problem


def test_only_the_acting_thread_and_its_tasks_lose_their_rights(node):
    private, user = node.private("private", "text"), User(NOBODY.pw_uid, NOBODY.pw_gid)

    def can_read():
        return os.path.exists(private)

    def in_task():
        task = Task(can_read).start("test")
        assert task.wait(60)
        return task.result()

    groups = os.getgroups()
    with tasks_for(user):
        assert (can_read(), in_task()) == (True, False)
    with acting_as(user), tasks_for(None):
        assert (can_read(), in_task()) == (False, True)
    assert (can_read(), in_task(), os.getgroups()) == (True, True, groups)


def start_users_build(node, easybuild, version, test):
    easybuild = type(easybuild)(node.users("home"))
    build = easybuild.prepare(version, test=test, env={"HOME": node.top / "home"})
    build.argv.remove("--allow-use-as-root-and-accept-consequences")
    needed = [REPOSITORY, sys.base_prefix, sys.prefix, Path(build.argv[0]).resolve().parents[2]]
    build.argv[:0] = as_ordinary_user(build.root, needed)
    subprocess.run(["chown", "-R", "nobody:", build.root], check=True)
    return build.start()


@pytest.mark.long
@pytest.mark.parametrize("linked", ["out.txt", "main log"])
def test_a_real_build_of_another_user(node, easybuild, ebwatch, webhook, tmp_path, linked):
    private = node.private("private.log", OUTPUT)
    build = start_users_build(node, easybuild, "5", "echo its own output; touch started; sleep 600")
    build.wait_for_file("started")
    options = ("--pid", build.pid, "--stall-after", "3s", "--debug-log", tmp_path / "debug.log")
    watcher = ebwatch.start("--headless", "--json", "--webhook", webhook.url, *options)
    stalled = watcher.wait_for_event("stalled")["build"]
    assert "its own output" in stalled["output"] and stalled["evidence"]
    if linked == "out.txt":
        path = max(build.directory.glob("run-shell-cmd-output/*"), key=os.path.getmtime) / "out.txt"
    else:
        path = build.main_log
    node.users("link", link_to=private).rename(path)
    text = shown(ebwatch, "status", "--json", build.directory)
    os.kill(build.pid, 9)
    died = watcher.wait_for_event("died")
    assert NOTE in text + json.dumps(died)
    watcher.wait_until(lambda: [one for one in webhook.requests if one.json["event"] == "died"], "the alert")
    watcher.kill()
    watcher.wait()
    files = [tmp_path / "debug.log", *(one for one in (tmp_path / "state").rglob("*") if one.is_file())]
    texts = [text, shown(ebwatch, "report", build.directory), *watcher.lines, *(one.read_text() for one in files)]
    assert not [one for one in [*texts, *(one.body.decode() for one in webhook.requests)] if MARK in one]


@pytest.mark.long
def test_gdb_runs_as_the_owner_of_the_process(node, process_owner, monkeypatch):
    require_program("gdb")
    with subprocess.Popen(["sleep", "600"], user=NOBODY.pw_uid, group=NOBODY.pw_gid, extra_groups=[]) as sleeper:
        try:
            (frames,) = native_stacks(sleeper.pid, time.monotonic() + 60)
            assert any("sleep" in frame.function for frame in frames)
            recorder = node.private("bin/gdb", f"#!/bin/sh\nid -u > {node.top}/uid\n", "closed file")
            recorder.chmod(0o755)
            monkeypatch.setenv("PATH", str(recorder.parent), prepend=os.pathsep)
            native_stacks(sleeper.pid, time.monotonic() + 60)
            assert int((node.top / "uid").read_text()) == NOBODY.pw_uid
        finally:
            sleeper.kill()
