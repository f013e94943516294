"""Real tools fail under real EasyBuild, and the card gives the cause in the tool's own words."""

from pathlib import Path

import pytest

from ebwatch.interface import LogRequest
from tests.rig.failing_builds import FAILING_BUILDS
from tests.rig.requirements import require_program
from tests.rig.watching import Watching


@pytest.mark.long
@pytest.mark.parametrize("name", FAILING_BUILDS)
def test_the_log_and_the_console_give_the_cause(easybuild, ebwatch, name):
    case = FAILING_BUILDS[name]
    require_program(case.program)
    build = easybuild.start(case.easybuild, build=case.command, files=case.files, extra=case.extra)
    assert build.wait() != 0
    for path in (build.main_log, build.console_path):
        (found,) = ebwatch.status(str(path))
        assert found["state"] == "failed"
        assert all(words in found["error"] for words in case.cause), found["error"]
        assert case.cause[0] in " ".join(found["excerpt"])


@pytest.mark.parametrize(
    ("version", "args"), [("5", ["--disable-trace"]), pytest.param("4", [], marks=pytest.mark.long)]
)
def test_the_card_of_an_extension(easybuild, ebwatch, version, args):
    command = "seq 500; printf 'the %s is absent\\n' table; exit 3"
    build = easybuild.start(version, extensions={"good": "true", "bad": command}, args=args)
    assert build.wait() != 0
    for path in (build.main_log, build.console_path):
        (found,) = ebwatch.status(str(path))
        assert (found["failed_extension"], found["error_is_guess"]) == ("bad", True)
        assert found["error"].endswith("the table is absent") and found["excerpt"][-2:] == [
            "500",
            "the table is absent",
        ]
        assert command in found["failed_command"]
        assert "the table is absent" in Path(found["log"]).read_text()
        if version == "5":
            assert "seq 500" in Path(found["command_script"]).read_text()

    watching = Watching(build.console_path)
    build.wait_until(lambda: watching.poll().builds[0].excerpt[-1:] == ("the table is absent",), "the cause")
    page = watching.monitor.read_log(LogRequest(watching.build.id, rows=50, find="table is absent", backwards=True))
    assert "the table is absent" in [line.text for line in page.lines]


@pytest.mark.parametrize("version", ["5", pytest.param("4", marks=pytest.mark.long)])
def test_the_card_of_a_parallel_extension(easybuild, ebwatch, version):
    bad = "until [ -e began ]; do sleep 0.1; done; echo 'a.c:1:1: error: no table'; touch failed; exit 3"
    extensions = {"bad": bad, "slow": "touch began; until [ -e failed ]; do sleep 0.1; done; sleep 2"}
    build = easybuild.start(version, extensions=extensions, parallel_extensions=True)
    assert build.wait() != 0
    (found,) = ebwatch.status(build.main_log)
    assert found["failed_extension"] == "bad" and found["failed_command"].endswith(bad)
    if version == "5":  # 4.x loses what a parallel command prints just before it ends
        assert found["error"] == "a.c:1:1: error: no table"
