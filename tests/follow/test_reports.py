import json
import os
import shutil

import pytest

from ebwatch.follow import report_files
from ebwatch.follow.side_files.suite_reports import SuiteReports
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.formats.pytorch_files import PyTorchFiles
from ebwatch.parsers.rules import load_rules
from tests.follow.following import follower_of, read, settle
from tests.rig.parsing import counts, failures

FOREVER = float("inf")


def passed(suite, shard="1/1", token="0"):
    name = f"{suite.replace('/', '.')}_{shard.replace('/', '.')}_{token * 16}_.log"
    return (
        f"Running {suite} {shard} ... [2026-01-05 10:00:00.000000]\n"
        f"{suite} {shard} was successful, full logs can be found in artifacts with path test/test-reports/{name}\n"
    )


def write_report(root, suite, name, *tests, variant="python-pytest", body=""):
    path = root / "test-reports" / variant / suite.replace("/", ".") / f"{name}.xml"
    path.parent.mkdir(parents=True, exist_ok=True)
    cases = "".join(f'<testcase classname="T" name="{test}">{body}</testcase>' for test in tests)
    path.write_text(f"<testsuite>{cases}</testsuite>")
    return path


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "main.log"
    path.write_text(passed("nn/test_a"))
    return path


def test_a_shard_with_a_log_and_one_without_count_once_each(log, tmp_path):
    log.write_text(passed("nn/test_a", "1/2") + passed("nn/test_a", "2/2"))
    write_report(tmp_path, "nn/test_a", "first", "test_1")
    write_report(tmp_path, "nn/test_a", "second", "test_2", "test_3")
    write_report(tmp_path, "test_of_an_earlier_run", "old", "test_4")
    (tmp_path / f"test-reports/nn.test_a_1.2_{'0' * 16}_.log").write_text(
        "nn/test_a.py::T::test_1 PASSED [0.1s] [100%]\n"
    )
    assert counts(read(log).findings) == {"passed": 3}


def test_a_shard_with_neither_makes_the_counts_partial(log, tmp_path):
    log.write_text(passed("nn/test_a", "1/2") + passed("nn/test_a", "2/2"))
    write_report(tmp_path, "nn/test_a", "first", "test_1")
    assert counts(read(log).findings) == {"passed": 1, "partial": True}


def test_a_half_written_report_is_read_again_later(log, tmp_path, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: now)
    now, follower = 0.0, follower_of(log)
    path = write_report(tmp_path, "nn/test_a", "one", "test_1", "test_2")
    path.write_text(path.read_text()[:-20])
    reading = settle(follower)
    assert counts(reading.findings) == {"passed": 1, "partial": True}
    assert "one.xml is cut short" in reading.notes[0]
    write_report(tmp_path, "nn/test_a", "one", "test_1", "test_2")
    now = 5.0
    reading = settle(follower)
    assert (counts(reading.findings), reading.notes) == ({"passed": 2}, ())


def test_a_growing_log_lists_only_the_suite_that_has_just_ended(log, tmp_path, monkeypatch):
    write_report(tmp_path, "nn/test_a", "one", "test_1")
    write_report(tmp_path, "test_b", "one", "test_1")
    follower, listed, entries = follower_of(log), [], report_files.entries
    assert counts(settle(follower, alive=True).findings) == {"passed": 1}
    monkeypatch.setattr(report_files, "entries", lambda path: listed.append(os.path.basename(path)) or entries(path))
    settle(follower, alive=True)
    assert listed == []
    with log.open("a") as file:
        file.write(passed("test_b"))
    assert counts(settle(follower, alive=True).findings) == {"passed": 2}
    assert listed == ["test-reports", "test_b"]
    shutil.rmtree(tmp_path / "test-reports")  # as eb does at the end
    assert counts(settle(follower).findings) == {"passed": 2}


def test_reports_stand_in_for_withheld_output_until_it_comes(tmp_path):
    write_report(tmp_path, "test_a", "one", "test_1", body="<failure>AssertionError</failure>")
    write_report(tmp_path, "test_has_a_log", "one", "test_1")
    reports, directory = SuiteReports(PyTorchFiles(), load_rules()), str(tmp_path / "test-reports")
    reports.read_new(directory, FOREVER, {}, known={"test_has_a_log"})
    findings = reports.add_to(Findings())
    assert (counts(findings), failures(findings)) == ({"failed": 1}, [("test_a", "test_1", "assertion")])
    reports.read_new(directory, FOREVER, {}, known=None)
    assert counts(reports.add_to(Findings())) == {}


def test_no_file_stays_open_between_steps(tmp_path):
    write_report(tmp_path, "test_a", "large", *(f"test_{number}" for number in range(10_000)))
    reports, steps = SuiteReports(PyTorchFiles(), load_rules()), 0
    while not steps or reports.behind:
        reports.read_new(str(tmp_path / "test-reports"), 0.0, {}, known=())
        steps += 1
        links = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
        assert not [link for link in links if link.startswith(str(tmp_path))]
    assert steps > 2
    assert counts(reports.add_to(Findings())) == {"passed": 10_000}


@pytest.mark.parametrize("removed", ["*.log", "*.xml", "test_[ce]*.log"])
def test_a_real_run_is_exact_with_either_source(shared_logs, tmp_path, removed):
    run = shared_logs / "tools/pytorch-2.6.0-pipe-logs"
    shutil.copytree(run / "test", tmp_path / "test", ignore=shutil.ignore_patterns(removed))
    findings = read(shutil.copy(run / "main.log", tmp_path)).findings
    assert counts(findings) == {**json.loads((run / "truth.json").read_text())["totals_xml_plus_design"], "flaky": 2}
    assert set(findings.suites) == set(read(run / "main.log").findings.suites)


def test_a_real_run_is_partial_with_neither(shared_logs, tmp_path):
    assert read(shutil.copy(shared_logs / "tools/pytorch-2.6.0-pipe-logs/main.log", tmp_path)).findings.tests.partial


@pytest.mark.parametrize("version", ["1.10.2", "1.13.1", "2.1.2", "2.6.0-pipe-logs"])
def test_real_folders_of_reports(shared_logs, version):
    run = shared_logs / f"tools/pytorch-{version}"
    findings = read(run / "test/test-reports", is_reports=True).findings
    truth = json.loads((run / "truth.json").read_text())["suites_from_xml"]
    for suite in findings.suites:
        expected = truth.pop(suite.name)
        numbers = {name.replace("errors", "error"): number for name, number in counts(suite).items()}
        assert numbers.pop("flaky", 0) == len(expected["flaky"])
        assert numbers == {name.replace("errors", "error"): number for name, number in expected["counts"].items()}
        assert sorted(one.failure.id for one in findings.failures if one.failure.suite == suite.name) == expected["bad"]
    assert truth == {}


def test_easybuilds_own_examples(shared_logs):
    folder = shared_logs / "public/easyblocks-xml"
    suites = read(folder / "test-reports", is_reports=True).findings.suites
    found = {
        one.name: {name: getattr(one.tests, name) for name in ("failed", "passed", "skipped", "errors")}
        for one in suites
    }
    assert found == json.loads((folder / "truth.json").read_text())["suites"]
