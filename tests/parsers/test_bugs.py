"""A bug in a parser costs little, leaves a note, and does not end the watch."""

import pytest

from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.parsers import junit, log
from ebwatch.parsers.easybuild import EasyBuildParser
from ebwatch.parsers.formats.python_unittest import Unittest
from ebwatch.render.status import status_lines
from tests.rig.parsing import SAMPLE_LOGS
from tests.rig.waiting import wait_for

TESTS = "".join(f"test_{name} (m.T) ... ok\n" for name in "abcdef")


def bug(*_):
    raise ZeroDivisionError


def look(path):
    monitor = NodeMonitor(Finder(Targets([str(path)])), Config())
    snapshot = wait_for(lambda: (seen := monitor.poll()).builds[0].loading is None and seen, 10)
    assert "parser bug (ZeroDivisionError)" in " ".join(status_lines(snapshot))
    return snapshot.builds[0]


@pytest.mark.parametrize(("owner", "name"), [(Unittest, "line"), (log, "strip_prefix")])
def test_a_bug_on_one_line_costs_that_line(tmp_path, monkeypatch, owner, name):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (bug if "test_x" in given[-1] else real)(*given))
    (tmp_path / "log").write_text(f"{TESTS}12:00:00 test_x (m.T) ... ok\n{TESTS}")
    build = look(tmp_path / "log")
    assert (build.tests.passed, build.tests.partial) == (12, True)
    assert "test_x" in build.notes[0]


@pytest.mark.parametrize(("owner", "name"), [(Unittest, "skim"), (Unittest, "finish"), (EasyBuildParser, "finish")])
def test_a_bug_in_skim_or_finish_costs_no_test(tmp_path, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, bug)
    (tmp_path / "log").write_text(TESTS)
    assert look(tmp_path / "log").tests.passed == 6


@pytest.mark.parametrize(("owner", "name"), [(Unittest, "ending"), (Unittest, "finish"), (EasyBuildParser, "findings")])
@pytest.mark.parametrize(("sample", "state"), [("eb4-success.log", "succeeded"), ("eb5-compile-error.log", "failed")])
def test_a_bug_in_findings_or_finish_does_not_cost_the_verdict(monkeypatch, owner, name, sample, state):
    monkeypatch.setattr(owner, name, bug)
    assert look(SAMPLE_LOGS / sample).state == state


def test_the_note_outlives_the_parser_of_an_earlier_command(tmp_path, monkeypatch):
    monkeypatch.setattr(Unittest, "skim", bug)
    (tmp_path / "eb-abcd1234").mkdir()
    (tmp_path / "eb-abcd1234" / "easybuild-run_cmd-a.log").write_text(TESTS)
    (tmp_path / "eb-abcd1234" / "easybuild-run_cmd-b.log").write_text("installing\n")
    assert look(tmp_path / "eb-abcd1234").tests.passed == 6


@pytest.mark.parametrize(("owner", "name"), [(junit, "Case"), (junit.Attempts, "findings")])
def test_a_bug_in_reading_a_report_ends_the_loading(tmp_path, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, bug)
    (tmp_path / "a.xml").write_text('<testsuite><testcase name="a"><failure/></testcase></testsuite>')
    assert look(tmp_path / "a.xml").state != "succeeded"
