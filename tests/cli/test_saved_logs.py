import bz2
import gzip
import json
import subprocess

import pytest

from tests.rig.parsing import SAMPLE_LOGS

REPORT = b"""<testsuite name="pytest"><testcase classname="tests.test_x.T" name="test_a"/>
<testcase classname="tests.test_x.T" name="test_b"><failure>AssertionError: no</failure></testcase></testsuite>"""


@pytest.mark.parametrize("way", ["pipe", "redirected and compressed"])
def test_standard_input(ebwatch, tmp_path, way):
    data = (SAMPLE_LOGS / "eb5-compile-error.log").read_bytes()
    (tmp_path / "log.gz").write_bytes(gzip.compress(data))
    with (tmp_path / "log.gz").open("rb") as file:
        source = {"input": data} if way == "pipe" else {"stdin": file}
        result = subprocess.run(ebwatch.argv("status", "--json", "-"), capture_output=True, timeout=60, **source)
    (build,) = json.loads(result.stdout)["builds"]
    assert (result.returncode, build["state"], build["step"]) == (1, "failed", "build")
    assert ": error: " in build["error"]


def test_installed_logs(ebwatch, tmp_path):
    data, folder = (SAMPLE_LOGS / "eb4-success.log").read_bytes(), tmp_path / "hello/1.0/easybuild"
    folder.mkdir(parents=True)
    (folder / "easybuild-hello-1.0-20260105.100000.log.bz2").write_bytes(bz2.compress(data))
    (build,) = ebwatch.status(folder)
    assert (build["state"], build["easyconfig"]) == ("succeeded", "hello/1.0")


def test_reports_as_targets(ebwatch, tmp_path):
    folder = tmp_path / "reports"
    folder.mkdir()
    (folder / "junit.xml").write_bytes(REPORT)
    (folder / "pom.xml").write_text("<project/>")
    (folder / "cut.xml").write_bytes(REPORT[:30])
    (tmp_path / "junit.xml.gz").write_bytes(gzip.compress(REPORT))
    builds = {build["id"]: build for build in ebwatch.status(tmp_path / "junit.xml.gz", folder)}
    for build in builds.values():
        assert (build["state"], build["tests"]["passed"], build["failed_suites"]) == ("failed", 1, ["tests/test_x"])
        assert build["tests"]["partial"] == (build["id"] == str(folder))
    assert len(builds) == 2
    assert "cut.xml is cut short" in builds[str(folder)]["notes"][0]


def test_xml_that_is_no_report_is_refused(ebwatch, tmp_path):
    (tmp_path / "pom.xml").write_text("<project/>")
    result = ebwatch.run("status", tmp_path / "pom.xml")
    assert result.returncode == 2
    assert "not a JUnit report. Give " in result.stderr
