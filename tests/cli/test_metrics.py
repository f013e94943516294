"""The metrics, the file that holds them and the documented rules, with promtool as the judge."""

import os
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from ebwatch import model
from ebwatch.base.clock import Clock
from ebwatch.base.errors import UsageError
from ebwatch.model import Build, Snapshot
from ebwatch.render.metrics import render_metrics
from ebwatch.service.metrics_file import MetricsFile
from tests.rig.processes import read_text
from tests.rig.requirements import require_program
from tests.rig.waiting import wait_for

DOCS = Path(__file__).parents[2] / "docs" / "metrics.md"
BUILD = Build(
    "a",
    host="node1",
    easyconfig="zlib/1.3",
    state="running",
    silent_for=1.5,
    elapsed=60,
    progress=model.Progress(1, 4, "tests"),
    processes=(model.Process(7, 1, "R", 150.0, 2**36, 1, None, "cc"),),
    estimate=model.Estimate(30, 10, "history"),
    job=model.Job("12", 600),
)
LABELS = 'host="node1",easyconfig="zlib/1.3",copy="1"'


def snapshot(**changes):
    return Snapshot(builds=(replace(BUILD, **changes),))


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.split("\n") if line and not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "duplicate series"
    return {series: float(value) for series, value in pairs}


def promtool(*args, text=""):
    argv = [require_program("promtool"), *args]
    result = subprocess.run(argv, input=text, capture_output=True, encoding="utf-8", timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ebwatch.prom"


def test_values_are_in_base_units_and_documented():
    found = samples(render_metrics(snapshot(), 1800000000.25))
    assert found["ebwatch_last_update_timestamp_seconds"] == 1800000000.25
    assert found[f"ebwatch_build_cpu_cores{{{LABELS}}}"] == 1.5
    assert found[f"ebwatch_build_resident_memory_bytes{{{LABELS}}}"] == 2**36
    assert found[f"ebwatch_build_progress_ratio{{{LABELS}}}"] == 0.25
    for series in found:
        assert "`" + series.partition("{")[0].removeprefix("ebwatch_") in DOCS.read_text(encoding="utf-8")


@pytest.mark.parametrize("state", ["stalled", "died", "from-a-later-version"])
def test_the_series_stay_and_one_state_is_set(state):
    found = samples(render_metrics(snapshot(state=state, step="test", pid=99), 0))
    assert found.keys() == samples(render_metrics(snapshot(), 0)).keys()
    assert sum(value for series, value in found.items() if "state=" in series) == 1


def test_promtool_accepts_hostile_names_and_twins():
    names = ["twin", "twin", 'a"} 1\nb{c="', "end\\", "\udcff", "\udcfe", "a\nb", "a b", "\x1b[1m\0\r", "é漢", "", None]
    builds = [replace(BUILD, id=str(number), host=name, easyconfig=name) for number, name in enumerate(names)]
    text = render_metrics(Snapshot(builds=tuple(builds)), 0)
    promtool("check", "metrics", text=text)
    promtool("check", "metrics", text=render_metrics(Snapshot(), 0))
    assert sum('state="running"' in series for series in samples(text)) == len(names)
    assert render_metrics(Snapshot(builds=tuple(reversed(builds))), 0) == text


@pytest.mark.parametrize(
    ("changes", "watching", "minutes", "expected"),
    [
        ({}, True, 1, []),
        ({}, True, 10, ["WatcherDead"]),
        ({"state": "stalled"}, True, 1, ["BuildStalled"]),
        ({"state": "stalled"}, False, 10, []),
        ({"state": "failed"}, False, 10, ["BuildFailed"]),
        ({"state": "failed"}, False, 70, []),
        ({"state": "failed", "leftover": True}, True, 1, []),
    ],
)
def test_documented_rules(tmp_path, changes, watching, minutes, expected):
    rules, tests = tmp_path / "rules.yml", tmp_path / "tests.yml"
    rules.write_text(DOCS.read_text(encoding="utf-8").split("```yaml\n")[1].split("```")[0])
    found = samples(render_metrics(snapshot(**changes), 0, watching))
    firing = {
        "expr": "count by (alertname) (ALERTS)",
        "eval_time": f"{minutes}m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in expected],
    }
    series = [{"series": name, "values": f"{value}+0x80"} for name, value in found.items()]
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    tests.write_text(yaml.safe_dump({"rule_files": [str(rules)], "tests": [case]}))
    promtool("check", "rules", rules)
    promtool("test", "rules", tests)


@pytest.mark.parametrize(
    ("name", "remedy"), [("missing/a.prom", "Create it"), (".", "Name a file in it"), ("pipe", "regular file")]
)
def test_a_bad_path_is_refused(tmp_path, name, remedy):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match=remedy):
        MetricsFile(tmp_path / name, print)


def test_an_unwritable_directory_is_refused(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # no mode keeps root out
    with pytest.raises(UsageError, match="not writable"):
        MetricsFile(path, print)


def test_the_final_state_is_readable_by_all(path):
    umask = os.umask(0o077)
    try:
        MetricsFile(path, print).close(snapshot())
    finally:
        os.umask(umask)
    assert samples(path.read_text())["ebwatch_watching"] == 0
    assert path.stat().st_mode & 0o777 == 0o644
    assert list(path.parent.iterdir()) == [path]


class ManualClock(Clock):
    seconds = 0.0

    def monotonic(self):
        return self.seconds


def test_only_a_new_state_cuts_the_interval_short(path, monkeypatch):
    written = []
    monkeypatch.setattr(os, "replace", lambda source, _: written.append(read_text(Path(source))))
    file = MetricsFile(path, print, ManualClock())
    file.update(snapshot())
    wait_for(lambda: written, 10)
    for seconds in range(5000):
        file.update(snapshot(elapsed=seconds))
    file.update(snapshot(state="stalled"))
    wait_for(lambda: 'state="stalled"} 1' in written[-1], 10)
    file.close(snapshot())
    assert len(written) == 3


def test_the_same_state_is_written_again_after_the_interval(path):
    clock = ManualClock()
    file = MetricsFile(path, print, clock)
    file.update(snapshot())
    wait_for(path.exists, 10)
    clock.seconds += 5
    file.update(snapshot(elapsed=777))
    wait_for(lambda: "} 777\n" in read_text(path), 10)
    file.close(snapshot())


def test_failures_are_reported_once(tmp_path):
    errors, directory = [], tmp_path / "gone"
    directory.mkdir()
    file = MetricsFile(directory / "a.prom", errors.append)
    directory.rmdir()
    file.update(snapshot())
    wait_for(lambda: errors, 10)
    file.close(snapshot())
    assert len(errors) == 1
    assert "No such file" in errors[0]


def test_a_dead_disk_holds_nobody_up(path, monkeypatch):
    errors, revived = [], threading.Event()
    monkeypatch.setattr(os, "replace", lambda *_: revived.wait(60))
    file = MetricsFile(path, errors.append)
    file.update(snapshot())
    file.update(snapshot(state="stalled"))
    file.close(snapshot())
    revived.set()
    assert "does not answer" in errors[0]
