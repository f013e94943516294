import json
import os
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from ebwatch import model
from ebwatch.model import Build, Diagnosis, Failure, FailureGroup, FlakyTest, Suite
from ebwatch.render.report import report
from tests.rig import minitorch
from tests.rig.watching import wait_until_older

HOSTILE = "``` EVIL ```` @team <img src=x> [a](b) ~~~ `"


def prose(markdown):
    """All that is rendered outside code."""
    tokens = MarkdownIt().parse(markdown)
    leaves = [child for token in tokens for child in token.children or [token]]
    return " ".join(token.content for token in leaves if token.type not in ("fence", "code_inline"))


def filled_with(text, lines=3):
    failure = Failure(text, text, text, text)
    return Build(
        text,
        **dict.fromkeys(("host", "step", "command", "error", "easybuild"), text),
        diagnosis=Diagnosis("unknown", 1, text, (text,), (text,)),
        failure_groups=(FailureGroup(2, (text, text), failure, (text,) * lines, (text,)),) * lines,
        failures=(failure,),
        flaky_tests=(FlakyTest(text, text),),
        suites=(Suite(text, "failed", seconds=9, retry_seconds=3),),
        output=("```", text) * lines,
    )


def test_log_text_stays_inside_code():
    text = report([filled_with(HOSTILE)])
    assert text.count("EVIL") > 15
    assert "EVIL" not in prose(text)
    assert "Last output" in prose(text)


@pytest.mark.parametrize(("filler", "builds"), [("x", 1), ("`", 1), ("😀", 1), ("x", 200)])
def test_it_fits_a_github_issue(filler, builds):
    text = report([filled_with(filler * 500, lines=100)] * builds)
    assert len(text.encode()) < 65_536
    assert "Last output" in prose(text)
    assert "Made by ebwatch" in prose(text)


@pytest.mark.parametrize("version", ["4", "5"])
def test_a_live_hang(easybuild, ebwatch, version):
    command = f"export API_TOKEN=hunter2 URL=https://me:hunter2@example.org; {minitorch.COMMAND}"
    build = easybuild.start(version, command, minitorch.files())
    build.wait_for_file(minitorch.HANG_MARKER)
    wait_until_older(build.source_dir / minitorch.HANG_MARKER, 2)
    text = ebwatch.run("report", "--pid", build.pid, "--stall-after", "1s").stdout
    for wanted in ("minitorch/1.0", os.uname().release, "### Diagnosis", "deadlock", minitorch.HUNG_TEST, "nofile"):
        assert wanted in text
    assert f"python test_tensorexpr.py -v TestTensorExprFuser.{minitorch.HUNG_TEST}" in text
    assert "**Python:** `3." in text
    assert "API_TOKEN=***" in text
    assert "hunter2" not in text


def test_a_finished_build(ebwatch):
    result = ebwatch.run("report", os.path.abspath("sample_logs/eb5-compile-error.log"))
    assert result.returncode == 1
    assert "hello.c:4:10: error" in result.stdout


def test_a_site_rule_gives_the_cause(ebwatch, tmp_path):
    config, log = tmp_path / "site.yaml", tmp_path / "run.log"
    config.write_text(json.dumps({"rules": [{"cause": "licence", "contains": "FLEXlm", "advice": "Ask for a seat."}]}))
    traceback = f"{'=' * 70}\nERROR: test_a (m.T)\n{'-' * 70}\nOSError: FLEXlm says no\n\n{'-' * 70}"
    log.write_text(f"test_a (m.T) ... ERROR\n\n{traceback}\nRan 1 test in 0.1s\n\nFAILED (errors=1)\n")
    text = ebwatch.run("report", log, "--config", config).stdout
    assert "1 failure: `licence`" in text
    assert "Ask for a seat." in text


def with_failures(count):
    failures = tuple(
        Failure(f"suite{n % 7}", f"test_{n}", "error", "", f"TestCommonCUDA.test_compare_{n}_cuda_float32")
        for n in range(count)
    )
    return replace(filled_with("x" * 500, lines=100), failures=failures, tests=model.Tests(failed=count + 3))


def test_every_failed_test_is_named_before_other_details_are_given():
    text = report([with_failures(1000)])
    assert len(text.encode()) < 65_536
    assert sorted(map(int, re.findall(r"test_compare_(\d+)_", text))) == list(range(1000))
    assert "did not fit" not in text
    assert "3 more failures counted" in text


def test_it_says_how_many_names_did_not_fit_and_keeps_the_new_ones():
    build = with_failures(2000)
    text = report([replace(build, failures=(*build.failures[:-1], replace(build.failures[-1], seen_before=False)))])
    left_out = int(re.search(r"([\d,]+) more failed tests did not fit", text)[1].replace(",", ""))
    assert 65_000 < len(text.encode()) < 65_536
    assert text.count("test_compare_") + left_out == 2000
    assert "test_compare_1999_cuda_float32  (new)" in text
