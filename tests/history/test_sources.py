"""Saved logs, old and damaged files, and Slurm's accounting."""

import bz2
import gzip
import json
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest

from ebwatch.base.storage import state_path
from ebwatch.model import Package, Step
from ebwatch.outlook.estimate import Record
from ebwatch.outlook.job_size import recent_peak, suggest
from ebwatch.store import history
from tests.compatibility.answers import unfinished_build
from tests.compatibility.release import RECORDED, ReleasedEbwatch, extract_release

SAMPLES = Path(__file__).parents[2] / "sample_logs"
GIB = 1 << 30


def install(prefix, name, pack=bytes, suffix="", filler=0):
    """A real log, made two hours longer."""
    lines = (SAMPLES / "eb5-success.log").read_bytes().replace(b"hello", name.encode()).splitlines(keepends=True)
    log = prefix / f"software/{name}/1.0/easybuild/easybuild-{name}-1.0-20261225.064551.log{suffix}"
    log.parent.mkdir(parents=True)
    output = b"".join(b"gcc -c %060d.c\n" % number for number in range(filler))
    log.write_bytes(pack(b"".join([*lines[:-1], output, lines[-1].replace(b" 04:", b" 06:")])))
    return log


def test_plain_packed_and_huge_installed_logs(past, tmp_path):
    install(tmp_path, "plain")
    install(tmp_path, "long", filler=50_000)
    install(tmp_path, "bzip", bz2.compress, ".bz2")
    install(tmp_path, "huge", lambda data: gzip.compress(data, 1), ".gz", filler=300_000)
    install(tmp_path, "junk").write_bytes(os.urandom(1000))
    packages = past(tmp_path)
    assert {one["name"]: (one["seconds"], one["cores"], one["host"]) for one in packages} == {
        f"{name}/1.0": (7200, 2, "node001") for name in ("plain", "long", "bzip", "huge")
    }
    assert [one["name"] for one in past(tmp_path, "--package", "PL*-1.0")] == ["plain/1.0"]


def test_the_cache_follows_the_prefix_and_survives_damage(past, tmp_path):
    kept, removed = install(tmp_path, "kept"), install(tmp_path, "removed")
    assert len(past(tmp_path)) == 2
    removed.unlink()
    kept.write_bytes(kept.read_bytes().replace(b"parallelism: 2", b"parallelism: 16"))
    expected = past(tmp_path)
    assert [(one["name"], one["cores"]) for one in expected] == [("kept/1.0", 16)]
    (cache,) = Path(state_path("installed")).iterdir()
    for damage in ("{", json.dumps({"format": 1, "logs": {str(kept): [1, None]}})):
        cache.write_text(damage)
        assert past(tmp_path) == expected


def test_nested_leftovers(past, tmp_path):
    directory = tmp_path / "TMPDIR/eb-aaaaaaaa/eb-bbbbbbbb/eb-cccccccc"
    directory.mkdir(parents=True)
    shutil.copy(SAMPLES / "eb4-compile-error.log", directory / "easybuild-abcdefgh.log")
    (package,) = past()
    assert (package["name"], package["state"], package["step"]) == ("hello/1.0", "failed", "build")
    assert past(tmp_path / "TMPDIR") == past(directory) == [package]


def test_a_real_run_with_keep_going(past, shared_logs):
    log = shared_logs / "stack/keep-going-main.log"
    summary = [line.split()[1:3] for line in log.read_text().splitlines() if line.startswith("   * [")]
    succeeded = {one["name"] for one in past(log) if one["state"] == "succeeded"}
    assert succeeded == {name for state, name in summary if state == "[SUCCESS]"} != set()


def test_a_file_of_the_first_release(past):
    shutil.copytree(RECORDED / "history", state_path("history"))
    assert [(one["name"], one["state"]) for one in past()] == [("hello/1.0", "succeeded")]


def built(started, state="succeeded", unseen=0.0, name="x/1", **fields):
    package = Package(name, state, **{"seconds": 3600, "cores": 8, **fields})
    return Record(name, started, state == "succeeded", (Step("build", 1),), {}, package, unseen)


def test_the_first_release_reads_what_is_stored_now(tmp_path, process_owner):
    history.save(built(1, name="hello/1.0", peak_memory=GIB))
    (tmp_path / "release").mkdir()
    released = ReleasedEbwatch(tmp_path, extract_release(tmp_path / "release"))
    (build,) = released.status(unfinished_build(tmp_path))
    assert build["estimate"]["basis"] == "1 earlier build of hello/1.0"


def test_since_and_order(past):
    for name, age in (("old/1", 9), ("new/1", 2), ("long/1", 3.5)):
        history.save(built(time.time() - age * 3600, name=name))
    assert [one["name"] for one in past("--since", "3h")] == ["new/1", "long/1"]


def test_failures_do_not_push_out_the_last_success_nor_one_version_another():
    for record in (built(1), built(50, name="x/2", state="failed"), *(built(at, "failed") for at in range(40, 51))):
        history.save(record)
    kept = {(record.easyconfig, record.started) for record in history.load("x/1")}
    assert {("x/1", 1), ("x/2", 50), ("x/1", 50)} <= kept


def test_a_second_watcher_keeps_what_the_first_has_measured(past):
    history.save(built(1, peak_memory=GIB, cpu_seconds=9))
    history.save(built(1, unseen=3000, peak_memory=5))
    history.save(built(2))
    assert [(one["peak_memory"], one["cpu_seconds"]) for one in past()] == [(GIB, 9)]
    assert suggest(history.load("x/1")).memory == 1.25 * GIB


def test_suggestions_need_ground():
    whole = built(2, peak_memory=8 * GIB, cpu_seconds=7 * 3600)
    assert suggest([whole]).options == "--time=01:30:00 --mem=10G --cpus-per-task=8"
    assert suggest([built(1)]).options == "--time=01:30:00"
    assert suggest([built(1, "failed", peak_memory=GIB)]) is None
    assert suggest([replace(whole, unseen_seconds=3000)]).memory is None
    assert suggest([built(2, peak_memory=GIB, cpu_seconds=3600)]).options.endswith("--cpus-per-task=2")
    assert recent_peak([built(1, peak_memory=20 * GIB), whole, built(3, "failed", peak_memory=GIB)]) == 8 * GIB


def test_jobs_whose_output_is_gone(past, sacct):
    sacct.write_text("""#!/bin/sh
cat <<'END'
7|TIMEOUT|2026-01-02T03:04:05|600|node1|/gone|wrap|sbatch --wrap cd /x &&
eb GCC-13.2.0.eb --robot | cat
8|FAILED|2026-01-02T03:04:05|5|node1|/gone|science|sbatch science.sh
9|CANCELLED by 0|None|0|None assigned|/gone|wrap|sbatch --wrap eb zlib-1.3.eb
END
""")
    (package,) = past()
    assert (package["name"], package["state"], package["job"], package["seconds"]) == ("GCC/13.2.0", "failed", "7", 600)
    assert "time limit" in package["error"]


@pytest.mark.long
def test_an_sacct_that_hangs(ebwatch, sacct):
    sacct.write_text("#!/bin/sh\nsleep 600\n")
    history.save(built(1))
    result = ebwatch.run("history")
    assert (result.returncode, "x/1" in result.stdout, "sacct does not answer" in result.stderr) == (0, True, True)


@pytest.mark.parametrize("args", [["--since", "12"], ["/no/such/prefix"]], ids=str)
def test_wrong_use(ebwatch, args):
    result = ebwatch.run("history", *args)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
