import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from ebwatch.base.storage import state_path
from ebwatch.follow import earlier_builds
from ebwatch.model import Job, Step, Suite
from ebwatch.outlook.estimate import Record, overrun, time_left, typical_times, with_usual_times
from ebwatch.outlook.summary import Outlook
from ebwatch.parsers.session import Installation
from ebwatch.store import history
from tests.rig import wait_for

NAME = "PyTorch/2.1.2"
STEPS = (Step("build", 1000), Step("test", 4000), Step("install", 100))
EARLIER = Record(NAME, 1e9, True, STEPS, {"a": 1000, "b": 3000})


def estimated(*steps, records=(EARLIER,), suites=()):
    typical = typical_times(NAME, records)
    steps, suites = with_usual_times(steps, suites, typical)
    return Outlook(steps=steps, suites=suites, estimate=time_left(steps, suites, typical))


def test_the_rest_of_this_step_and_all_later_ones():
    build = estimated(Step("build", 400))
    assert (build.steps[0].usual, build.estimate.seconds_left) == (1000, 4700)


def test_finished_suites_tell_the_speed_of_this_node():
    build = estimated(Step("build", 1), Step("test", 2000), suites=(Suite("a", "passed"), Suite("b", "running")))
    assert build.estimate.seconds_left == 6100
    assert [suite.usual for suite in build.suites] == [1000, 3000]


def test_no_ground_no_estimate():
    assert estimated(Step("build", 1), records=()).estimate is None
    assert estimated(Step("build", 2000)).estimate is None
    failed = estimated(Step("build", 1), records=[replace(EARLIER, succeeded=False, steps=STEPS[:1])])
    assert (failed.estimate, failed.steps[0].usual) == (None, 1000)


def test_the_same_easyconfig_beats_a_newer_build_of_another_version():
    other = Record("PyTorch/2.6.0", 2e9, True, (Step("build", 9),), {})
    assert estimated(Step("build", 0), records=[other, EARLIER]).estimate.seconds_left == 5100
    assert estimated(Step("build", 0), records=[other]).estimate.basis == "1 earlier build of PyTorch/2.6.0"


def test_warns_when_the_job_ends_first():
    assert overrun(NAME, Job("7", 4701), estimated(Step("build", 400)).estimate) is None
    assert "about 1h 18m more" in overrun(NAME, Job("7", 3600), estimated(Step("build", 400)).estimate).text


def test_many_writers_leave_the_newest_records():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(history.save, (replace(EARLIER, started=start) for start in range(100))))
    assert [record.started for record in history.load(NAME)] == list(range(99, 89, -1))
    assert len(os.listdir(state_path("history"))) == history.MAX_FOR_SOFTWARE


def test_format_1_opens():
    history.save(EARLIER)
    record = {"easyconfig": "x/1", "started": 5, "succeeded": True, "steps": [{"name": "build", "seconds": 2}]}
    document = {"format": 1, "record": {**record, "suites": {"a": 1.5}}}
    Path(state_path("history", "x@5.json")).write_text(json.dumps(document))
    assert history.load("x/2") == [Record("x/1", 5, True, (Step("build", 2),), {"a": 1.5})]


@pytest.mark.parametrize("damage", ["", "[]", "{", '{"format": 2, "record": {}}', "\0" * 100, "NaN"])
def test_damage_costs_one_record(damage):
    history.save(EARLIER)
    good = Path(state_path("history", "PyTorch@1000000000.json")).read_text()
    Path(state_path("history", "PyTorch@5.json")).write_text(good.replace("4000", "NaN") if damage == "NaN" else damage)
    assert history.load(NAME) == [EARLIER]


def test_the_zipped_log_of_an_installed_version(tmp_path):
    log = tmp_path / "hello/1.0/easybuild/easybuild-hello-1.0-20260101.120000.log.gz"
    log.parent.mkdir(parents=True)
    log.write_bytes(gzip.compress(Path("sample_logs/eb4-success.log").read_bytes()))
    package = Installation(name="hello/2.0", install_directory=str(tmp_path / "hello/2.0"))
    (record,) = earlier_builds.earlier_builds(package, str)
    assert (record.easyconfig, record.succeeded, record.steps[0].name) == ("hello/1.0", True, "fetch")
    log.unlink()
    assert earlier_builds.earlier_builds(package, str) == [record]


@pytest.mark.parametrize("version", ["4", "5"])
def test_a_watched_build_gives_the_next_one_an_estimate(easybuild, ebwatch, version):
    options = {"version": version, "test": "touch began; until [ -e go ]; do sleep 0.1; done"}
    first, second = easybuild.start(**options), easybuild.prepare(**options)
    first.wait_for_file("began")
    watcher = ebwatch.start("--pid", first.pid, "--json")
    assert watcher.wait_for_event("started")["build"]["estimate"] is None
    (first.source_dir / "go").touch()
    watcher.wait_for_event("succeeded")
    (record,) = wait_for(lambda: history.load("minitorch/1.0"))
    second = second.start()
    second.wait_for_file("began")
    (build,) = ebwatch.status("--pid", second.pid)
    assert build["estimate"]["basis"] == "1 earlier build of minitorch/1.0"
    assert build["steps"][-1]["usual"] == next(step.seconds for step in record.steps if step.name == "test")
