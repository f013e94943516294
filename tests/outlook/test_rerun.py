import shlex

import pytest

from ebwatch.alerts.senders.message import compose
from ebwatch.base.shell import main_part
from ebwatch.model import Build, Current, Diagnosis, Event, Failure, FailureGroup, Progress, Suite
from ebwatch.outlook.rerun import Reruns, hung_in
from ebwatch.parsers.failures import Explained
from ebwatch.parsers.findings import Findings, SeenRunner
from ebwatch.parsers.formats.python_reruns import pytorch_exclusion
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.session import Command, Environment, Installation, Session
from ebwatch.render.report import report
from tests.rig.installations import ROOT
from tests.rig.pasting import paste


def reruns_of(command, *failed, directory="/build", environment=None, output_file=None, **findings):
    """`failed` are pairs of a suite and a test's id."""
    failures = [Explained(Failure(suite, test, "assertion", "", test), "", (), None) for suite, test in failed]
    suites = tuple(Suite(name, "failed") for name in dict.fromkeys(suite for suite, _ in failed) if name)
    last = Command(command, directory=directory, output_file=output_file, environment=environment or Environment())
    session = Session(package=Installation(start_directory="/src"), last_command=last)
    return Reruns(Findings(suites=suites, failures=tuple(failures), **findings), session)


def commands(*arguments, **options):
    return [one.command for one in reruns_of(*arguments, **options).all()]


@pytest.mark.parametrize(
    ("command", "rerun"),
    [
        ("/usr/bin/pytest tests", "/usr/bin/pytest -v a.py::A::b"),
        ("cd /pytest/8.0 && python -m unittest", "cd /pytest/8.0 && python -m unittest -v a.A.b"),
        ("pip install pytest && cd t; pytest -n 4 -c x.ini >out 2>&1 || true", "cd t && pytest -c x.ini -v a.py::A::b"),
        ("(cd doc && make) && rm -r old && A=1 xvfb-run pytest", "A=1 xvfb-run pytest -v a.py::A::b"),
        (
            "cd t # a comment\npython \\\n -m unittest discover -s u",
            'cd t && python -m unittest discover -s u -k "*a.A.b"',
        ),
        ("cd test && python3 run_test.py -x b", "cd test && python3 a.py -v A.b"),
        ("cd /pytest-xdist-3.5 && make check", None),
        ("cd $(cat where) && pytest", None),
    ],
)
def test_the_runner_is_called_as_the_build_called_it(command, rerun):
    assert commands(command, ("a", "A.b")) == ([f"cd /build && {rerun}"] if rerun else [])


@pytest.mark.parametrize(
    ("command", "test", "rerun"),
    [
        ("ctest -j4 -C Release", "a.b", "ctest -C Release --output-on-failure -R '^a[.]b$'"),
        ("meson test -C out", "demo:unit / sums", "meson test -C out --verbose sums"),
        ("meson test", "unit - demo:sums", "meson test --verbose demo:sums"),
        ("bazel test -c opt //... -- -//x", "//a:b", "bazel test -c opt --test_output=streamed //a:b"),
    ],
)
def test_a_runner_without_suites_is_asked_for_each_test(command, test, rerun):
    assert commands(command, (None, test), (None, "--help")) == [f"cd /build && {rerun}"]


def test_a_hidden_runner_is_known_by_its_output():
    assert commands("cd x && make test", (None, "a"), runner=SeenRunner("CTest", "/obj")) == [
        "cd /build && cd /obj && ctest --output-on-failure -R '^a$'"
    ]
    assert commands("sh tests.sh", ("a", None), progress=Progress(1, 2, "suites")) == [
        "cd /build && python test/run_test.py --verbose --include a"
    ]
    assert commands("pytest", (None, "a")) == []


@pytest.mark.parametrize(
    ("suite", "tests", "words"),
    [
        ("a", ["A.b (i=1)", "A.b (i=2)", "A.c"], "a.py -v A.b A.c"),
        ("a", [f"A.b{number}" for number in range(6)], "run_test.py --verbose --include a"),
        ("a", ["A.b", None], "run_test.py --verbose --include a"),
        ("a", ["A.b…"], "run_test.py --verbose --include a"),
        ("a", ["b[1.5]"], "run_test.py --verbose --include a -- -k b"),
        ("a", ["A.setUpClass"], "run_test.py --verbose --include a"),
        ("distributed/a", ["A.b"], "run_test.py --verbose --include distributed/a -- -k b"),
    ],
)
def test_only_a_few_tests_with_whole_names_are_picked_out(suite, tests, words):
    assert commands("python run_test.py", *((suite, test) for test in tests)) == [f"cd /build && python {words}"]


@pytest.mark.parametrize(("log", "name"), [("meson-verbose.log", "Meson"), ("ctest-verbose.log", "CTest")])
def test_ctest_and_meson_say_where_they_ran(log, name):
    parser = LogParser()
    parser.feed((ROOT / "sample_logs" / log).read_bytes())
    seen = parser.findings().runner
    assert seen.name == name and seen.directory.startswith("/build/demo/") and "meson-logs" not in seen.directory


def test_a_hung_suite_comes_first_with_its_hung_test():
    found = reruns_of("pytest", ("a", "one"), ("b", "two")).all([Current("b", "three", id="three")])
    assert [(one.suite, one.tests) for one in found] == [("b", ("three",)), ("a", ("one",))]


@pytest.mark.parametrize(("command", "end"), [("python run_test.py", "--include a -- -k b"), ("pytest", "-v a.py")])
def test_a_name_from_a_stack_is_used_only_where_no_class_is_needed(command, end):
    (rerun,) = reruns_of(command).all([Current("a", "b", "stack")])
    assert rerun.command.endswith(end)


@pytest.mark.parametrize(("task", "suite"), [(None, "a"), ("b", "b"), ("an extension", None)])
def test_of_parallel_suites_the_stuck_one_is_rerun(task, suite):
    found = hung_in(Diagnosis("deadlock", 1, "", task=task), [Current("a", exact=True), Current("b", exact=True)])
    assert (found and found.suite) == suite


@pytest.mark.parametrize("text", ["$(touch x)", "`touch x`", "'; touch x; '", '"; touch x; "', "a b\\!*"])
def test_text_from_the_log_stays_text(tmp_path, text):
    directory = tmp_path / text
    directory.mkdir()
    runner = tmp_path / "pytest"
    runner.write_text('#!/bin/sh\nprintf "%s\\n" "$PWD" "$A" "$B" "$@"\n')
    runner.chmod(0o755)
    (command,) = commands(
        f"export B=$A C=$(touch x) && D=`touch x` {runner} -c $(touch x)",
        (text, f"b[{text}]"),
        directory=str(directory),
        environment=Environment(variables=(f"A={text}",)),
    )
    assert paste(command, tmp_path).stdout.splitlines() == [str(directory), text, text, "-v", f"{text}.py::b[{text}]"]
    assert not list(tmp_path.rglob("x"))


def test_secrets_are_left_out_and_the_rest_still_runs():
    environment = Environment(variables=("HF_TOKEN=hunter2secret", "A=1"))
    command = "export DB_PASSWORD=hunter2secret B=2 && API_KEY=hunter2secret C=3 pytest"
    (rerun,) = commands(command, ("a", "b"), environment=environment)
    assert shlex.split(rerun) == ["bash", "-c", "export A=1 && cd /build && export B=2 && C=3 pytest -v a.py::b"]


def test_a_suite_is_excluded_only_as_the_last_remedy_for_a_test():
    group = FailureGroup(1, ("a",), Failure("a", "b", "assertion", "", "A.b"))
    (advised,) = reruns_of("python run_test.py", ("a", "A.b")).advise_on_failures([group])
    run, skip, exclude = advised.advice
    assert run.endswith("a.py -v A.b") and "just this test" in skip and exclude.endswith(pytorch_exclusion("a"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", {"": ["a/b"]}),
        ("excluded_tests = {'': ['c']}", {"": ["c", "a/b"]}),
        ("excluded_tests = {'POWER': ['c']}", {"POWER": ["c"], "": ["a/b"]}),
    ],
)
def test_an_exclusion_adds_to_the_others(before, after):
    easyconfig = {}
    exec(f"{before}\n{pytorch_exclusion('dist-gloo-init-env/a/b')}", easyconfig)
    assert easyconfig["excluded_tests"] == after


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (f"export PYTHONPATH=/{'x' * 90}:$PYTHONPATH &&  A='b c' /bin/python test/a.py -v", "… python test/a.py -v"),
        ("cd test && python run_test.py", "cd test && python run_test.py"),
        (f"export A={'x' * 90}", f"export A={'x' * 90}"),
        ("echo 'unclosed", "echo 'unclosed"),
    ],
)
def test_a_long_preparation_does_not_hide_the_program(command, shown):
    assert main_part(command) == shown


def test_a_report_and_an_alert_give_a_command_whole_or_not_at_all():
    reruns = reruns_of("pytest", ("a", "b"), directory="/" + "long/" * 200)
    (rerun,) = reruns.all()
    group = FailureGroup(1, ("a",), Failure("a", "b", "assertion", "", "b"))
    failed = Build("id", state="failed", failure_groups=reruns.advise_on_failures([group]))
    assert f"{rerun.command}\n" in report([failed])
    assert "long/" not in compose(Event(1, "now", "failed", "", failed), 4000, str)

    diagnosis = reruns.advise_on_stall(Diagnosis("deadlock", 1, "", advice=("End it.",)), Current("a", "b", id="b"))
    stalled = Event(1, "now", "stalled", "", Build("id", state="stalled", diagnosis=diagnosis))
    assert rerun.command in report([stalled.build]) and rerun.command in compose(stalled, 4000, str)
    assert "long/" not in compose(stalled, 900, str)
