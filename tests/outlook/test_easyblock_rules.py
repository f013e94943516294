"""From a log and its reports to the allowance. tests/real_pytorch has the real easyblock's verdict on such runs."""

import pytest

from ebwatch.follow.location import BuildLocation
from ebwatch.follow.side_files.reader import SideFileReader
from ebwatch.model import Allowance, Build, Package
from ebwatch.outlook.allowance import cannot_pass_warning
from ebwatch.outlook.forecast import Loss, forecast
from ebwatch.outlook.summary import make_outlook
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import load_rules
from ebwatch.parsers.session import Installation, Session
from ebwatch.render.phrases import package_sentence, sentence
from tests.follow.following import read
from tests.follow.test_reports import write_report
from tests.parsers.test_pytorch_counts import SESSION, printed, running
from tests.rig.parsing import records

XML = "Environment variable EASYBUILD_WRITE_PYTORCH_TEST_REPORTS set to 1 (previously undefined)"
HOOKS = "Dumped hooks file /site/hooks.py which is (potentially) required for reproduction to /tmp/hooks.py"
FAILS = f"{SESSION}test_a.py::T::test_x FAILED [100%]\n==== 1 failed in 1.00s ====\n"
CRASHES = f"{SESSION}test_a.py::T::test_y Fatal Python error: Aborted\nGot exit code -6 (SIGABRT)\n"


def failed(body, marker=None, verdict=""):
    return f"{running('test_a', marker=marker)}{printed('test_a', body)}test_a 1/1 failed!{verdict}\n"


@pytest.fixture
def judge(tmp_path):
    def judge(output, *messages, allowed=5):
        log = tmp_path / "easybuild.log"
        begin = ("building and installing PyTorch/2.8.0...", *messages, "Starting test step")
        streamed = (f"DEBUG Captured stdout: {line}" for line in output.splitlines())
        log.write_bytes(records(*begin, "running cmd: run_test.py ", *streamed))
        state, parameters = read(log), {"max_failed_tests": allowed}
        found = make_outlook(state.session, state.findings, 0.0, parameters).allowance
        warning = cannot_pass_warning(found, state.session, parameters)
        return found, warning and warning.text, state.findings

    return judge


def report_failure(root, **options):
    write_report(root, "test_a", "one", "test_x", body="<failure>AssertionError</failure>", **options)


def test_a_failure_in_the_xml_counts_although_its_retries_crashed(judge, tmp_path):
    report_failure(tmp_path)
    retried = f"{FAILS}Got exit code 1\nRetrying single test...\n{CRASHES.replace('test_y', 'test_x')}"
    found, warning, findings = judge(failed(retried), XML)
    assert (findings.tests.failed, found.used, warning) == (0, 1, None)


def test_a_failure_on_one_backend_is_a_doom_only_with_xml(judge, tmp_path):
    report_failure(tmp_path, variant="dist-gloo-init-env")
    found, warning, _ = judge(failed(FAILS), XML)
    assert found.used == 1 and "can no longer pass: test_a failed on a distributed backend" in warning
    assert judge(failed(FAILS))[1] is None


def test_reports_that_are_late_are_no_doom(judge, tmp_path):
    (tmp_path / "test-reports").mkdir()
    found, warning, _ = judge(failed(FAILS), XML)
    assert (found.used, warning) == (1, None)


def test_a_crash_is_no_doom_while_the_suites_second_pass_may_bring_a_failure(judge, tmp_path):
    (tmp_path / "test-reports").mkdir()
    first = failed(CRASHES, "serial")
    assert judge(first, XML)[1] is None
    assert judge(first + running("test_a", marker="not serial"), XML)[1] is None
    assert "test_a crashed" in judge(first + failed(CRASHES, "not serial"), XML)[1]
    report_failure(tmp_path)
    assert judge(first + failed(FAILS, "not serial"), XML)[1] is None


def test_the_suites_logs_tell_of_its_passes_while_the_output_is_withheld(tmp_path):
    directory = tmp_path / "test-reports"
    directory.mkdir()
    reader = SideFileReader(BuildLocation("a", None, None), load_rules(), lambda _: None)
    log = CRASHES.replace(SESSION, f"{SESSION}collected 9 items / 8 deselected / 1 selected\n")
    for number, is_final in enumerate([False, True]):
        path = directory / f"test_a_1.1_{number:016}_.log"
        path.write_text(log)
        reader.read_logs(float("inf"), Session(), Findings(), [str(path)], own_tree=True)
        assert reader.add_to(Findings(), partial=True).suite_failures["test_a"].is_final == is_final


def test_without_xml_only_the_closing_line_counts(judge):
    cut_short = f"{SESSION}test_a.py::T::test_x FAILED [50%]\ntest_a.py::T::test_y Fatal Python error: Aborted\n"
    found, warning, _ = judge(failed(cut_short, verdict=" Received signal: SIGABRT"))
    assert found.used == 0 and "test_a crashed" in warning
    found, warning, _ = judge(failed(f"{CRASHES}AssertionError: 1 unit test(s) failed:\n\ttest_y\n"))
    assert (found.used, warning) == (1, None)


@pytest.mark.parametrize("output", [failed(FAILS), failed(CRASHES)])
def test_with_hooks_the_build_is_never_called_lost(judge, output):
    assert "can no longer pass" in judge(output, allowed=0)[1]
    warning = judge(output, HOOKS, allowed=0)[1]
    assert warning.startswith("The easyconfig's limit is passed: ") and "no longer" not in warning


def test_the_easyblocks_own_count_has_the_last_word(judge):
    assert judge(failed(FAILS), "Detected 4 failed tests (out of 9)")[0].used == 4


def test_success_names_what_was_tolerated(judge, tmp_path):
    report_failure(tmp_path)
    found, _, findings = judge(failed(f"{FAILS}Got exit code 1\n{CRASHES}"), XML)
    failures = tuple(one.failure for one in findings.failures)
    build = Build("a", tests=findings.tests, failed_suites=findings.failed_suites, failures=failures, allowance=found)
    assert sentence("succeeded", build) == (
        "a succeeded. EasyBuild tolerated 1 failed test, in test_a."
        " EasyBuild never counted what crashed or did not finish: test_a test_y (killed by SIGABRT)."
    )
    assert sentence("succeeded", Build("a")) == "a succeeded."


def test_a_run_of_several_remembers_what_an_earlier_package_was_built_with():
    packages = (Package("PyTorch/2", "succeeded", failed_tests=2), Package("torchvision/1", "succeeded"))
    build, text = Build("a", easyconfig="torchvision/1", packages=packages), " tolerated 2 failed tests in PyTorch/2."
    assert sentence("succeeded", build).endswith(text) and package_sentence(packages[0], build).endswith(text)


@pytest.mark.parametrize("has_hooks", [False, True])
def test_with_hooks_ending_a_hung_test_is_not_said_to_lose_the_build(has_hooks):
    found = Allowance(0, 5, "easyconfig", has_hooks=has_hooks)
    session = Session(package=Installation(name="PyTorch/2.8.0"))
    assert forecast(Loss(False), found, session, {}).can_pass is (None if has_hooks else False)
