"""The main job on each release of EasyBuild, by each way of watching, through the command line alone."""

import json

import psutil
import pytest

from tests.rig import minitorch, wait_for
from tests.rig.installations import RELEASES_TO_TEST, VERSIONS
from tests.rig.watching import positions, status_of

ENDINGS = ("succeeded", "failed", "cancelled", "died", "unknown")
OPTIONS = ("--json", "--stall-after", "3s")
RETRY_LOOP = 'until [ -e go ]; do echo "server is not up yet, retrying (attempt $((i += 1)))"; sleep 0.3; done'

every_release = pytest.mark.parametrize("release", RELEASES_TO_TEST)
# The other tests run these cases on the newest.
older_releases_of_5 = pytest.mark.parametrize(
    "release", [release for release in RELEASES_TO_TEST if release.startswith("5") and release not in VERSIONS]
)


class WatchedBuild:
    """One build under `ebwatch run`, which a bare ebwatch and one with the glob of command logs watch too."""

    def __init__(self, ebwatch, build):
        self.run = ebwatch.start("run", *OPTIONS, "--", *build.argv, env=build.env, cwd=build.cwd)
        build.wait_for_step("test")
        self.pid = wait_for(self._eb_pid)
        self.by_glob = ebwatch.start(f"{build.tmp}/eb-*/easybuild-run_cmd-*.log", *OPTIONS)
        self.bare = ebwatch.start(*OPTIONS)
        self.watchers = (self.run, self.by_glob, self.bare)

    def _eb_pid(self):
        processes = psutil.Process(self.run.pid).children(recursive=True)
        return next((one.pid for one in processes if "easybuild.main" in one.cmdline()), None)

    def events(self, watcher, *names):
        """Under `run` they are among eb's own lines, and a bare ebwatch also sees the builds of other tests."""
        events = [json.loads(line) for line in watcher.lines if line.startswith('{"')]
        return [event for event in events if event["build"]["pid"] == self.pid and event["event"] in names]

    def wait_for(self, *names):
        """The build in the first such event of each watcher."""
        return [
            watcher.wait_until(lambda watcher=watcher: self.events(watcher, *names), f"one of {names}")[0]["build"]
            for watcher in self.watchers
        ]

    def endings(self):
        """The names of each watcher's endings, once it has no more to say."""
        self.wait_for(*ENDINGS)
        self.run.wait()
        self.by_glob.wait()
        self.bare.kill()
        self.bare.wait()
        return [[event["event"] for event in self.events(watcher, *ENDINGS)] for watcher in self.watchers]


@every_release
def test_a_hang_is_named_and_then_succeeds(easybuild, ebwatch, release):
    files = minitorch.files(wait_for_file="go")
    build = easybuild.prepare(version=release, test=minitorch.COMMAND, files=files, args=["--trace"])
    watched = WatchedBuild(ebwatch, build)
    for found in watched.wait_for("stalled"):
        assert found["easybuild"].startswith(release)
        assert (found["step"], found["command"], found["notes"]) == ("test", minitorch.COMMAND, [])
        assert positions(found) == [(minitorch.HUNG_SUITE, minitorch.HUNG_TEST, "memory", True)]
        tests = found["tests"]
        assert (tests["passed"], tests["skipped"], tests["partial"]) == (minitorch.PASSED, minitorch.SKIPPED, False)
    (build.source_dir / "go").touch()
    assert watched.endings() == [["succeeded"]] * 3
    assert (watched.run.wait(), watched.by_glob.wait()) == (0, 0)
    assert (build.install_dir / "README").exists()
    assert [found["tests"]["passed"] for found in watched.wait_for("succeeded")] == [minitorch.PASSED + 1] * 3


@every_release
def test_a_retry_loop_is_noticed_and_then_fails(easybuild, ebwatch, release):
    build = easybuild.prepare(version=release, test=f"{RETRY_LOOP}; echo 'a.c:1:2: error: no such thing'; false")
    watched = WatchedBuild(ebwatch, build)
    for found in watched.wait_for("stalled"):
        assert "server is not up yet" in found["output"][-1]
    (build.source_dir / "go").touch()
    assert watched.endings() == [["failed"]] * 3
    assert (watched.run.wait() != 0, watched.by_glob.wait()) == (True, 1)
    assert not (build.install_dir / "README").exists()
    for found in watched.wait_for("failed"):
        assert (found["step"], found["error"], found["notes"]) == ("test", "a.c:1:2: error: no such thing", [])


@older_releases_of_5
def test_memory_is_read_with_logtostdout(easybuild, ebwatch, release):
    build = easybuild.start(version=release, test=minitorch.COMMAND, files=minitorch.files(), args=["--logtostdout"])
    build.wait_for_file(minitorch.HANG_MARKER)
    hung = [(minitorch.HUNG_SUITE, minitorch.HUNG_TEST, "memory", True)]
    wait_for(lambda: positions(status_of(ebwatch, build)) == hung)
    found = status_of(ebwatch, build)
    assert (found["tests"]["passed"], found["tests"]["partial"], found["notes"]) == (minitorch.PASSED, False, [])


@older_releases_of_5
def test_one_hung_extension_is_named_while_another_prints(easybuild, ebwatch, release):
    extensions = {
        "talks": 'i=0; while sleep 0.3; do echo "test_$((i += 1)) (m.Talks) ... ok"; done',
        "hangs": "printf 'test_stuck (m.Hangs) ... '\nsleep 600",
    }
    build = easybuild.start(version=release, extensions=extensions, parallel_extensions=True)
    build.wait_for_step("extensions")
    found = ebwatch.start("--pid", build.pid, *OPTIONS).wait_for_event("stalled")["build"]
    build.kill()  # it fills its log for as long as it waits
    assert positions(found) == [("m", "test_stuck", "memory", True)]
    assert found["tests"]["passed"] > 3
    assert (sorted(found["running_extensions"]), found["notes"]) == (["hangs", "talks"], [])
