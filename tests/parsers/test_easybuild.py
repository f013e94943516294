import pytest

from tests.rig.parsing import SAMPLE_LOGS, counts, parse, records, running

START = (
    "This is EasyBuild 4.9.4 (framework: 4.9.4, easyblocks: 4.9.4) on host node7.",
    "processing EasyBuild easyconfig /ecs/a-1.eb",
    "building and installing a/1...",
)


@pytest.mark.parametrize("version", ["eb4", "eb5"])
@pytest.mark.parametrize("kind", ["success", "console"])
def test_a_real_success(version, kind):
    session = parse((SAMPLE_LOGS / f"{version}-{kind}.log").read_bytes()).session
    assert (session.package.name, session.verdict, session.commands) == ("hello/1.0", "succeeded", [])
    assert "test" in [step.name for step in session.package.steps]


@pytest.mark.parametrize("version", ["eb4", "eb5"])
def test_a_real_compile_error_is_explained_by_the_compiler(version):
    parser = parse((SAMPLE_LOGS / f"{version}-compile-error.log").read_bytes())
    assert parser.session.verdict == "failed"
    assert ": error: " in parser.findings().error
    assert "make" not in parser.findings().error


def test_harmless_failures_are_not_errors():
    parser = parse(
        records(
            "Running shell command in /home:\n\ttype module",
            "WARNING Shell command FAILED (exit code 1)\nOutput (stdout + stderr):\nbash: type: module: not found",
            *START,
            "Starting configure step",
            "running cmd: cmake .. ",
            'cmd "cmake .." exited with exit code 0 and output:\n-- Failed to find LLVM FileCheck',
            "ERROR EasyBuild crashed with an error (at a.py:1 in f): caught and ignored",
            "Starting build step",
            "running cmd: make -j 4 ",
        )
    )
    assert (parser.session.verdict, parser.findings().error) == (None, None)
    assert (parser.session.package.step, parser.session.commands[0].text.strip()) == ("build", "make -j 4")


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        (["Starting package step", "Removing lock /l...", "Closing log for application name a version 1"], "succeeded"),
        (["ERROR EasyBuild encountered an error: no", "Closing log for application name a version 1"], "failed"),
        (["Removing lock /l...", "... (took 4 secs)"], "cancelled"),
        (["running cmd: make check ", "Removing lock /l...", "Removing lock /l..."], "cancelled"),
        (["... (took 4 secs)", "Removing lock /l..."], "failed"),
        (["Stopping after test step.", "Removing lock /l..."], None),
        (["running cmd: make check "], None),
    ],
)
def test_verdicts_without_the_main_log(ending, verdict):
    assert parse(records(*START, "Starting test step", *ending)).session.verdict == verdict


def test_one_success_is_not_the_end_of_a_robot_run():
    plan = ", ".join(f"{{'full_mod_name': '{name}/1', 'dependencies': []}}" for name in "ab")
    log = records(
        f"Dependency resolution complete, building as follows: [{plan}]",
        *START,
        "COMPLETED: Installation ended successfully (took 3 secs)",
    )
    assert (parse(log).session.plan, parse(log).session.verdict) == (("a/1", "b/1"), None)


def test_output_that_is_logged_twice_counts_once():
    exited = "cmd 'python t.py' exited with exit code 0 and output:\ntest_a (m.T) ... ok"
    parser = parse(records(*START, "Starting test step", "running cmd: python t.py ", exited, exited))
    assert counts(parser.findings()) == {"passed": 1}


def test_debug_records_of_5_are_live_output():
    parser = parse(
        records(
            "This is EasyBuild 5.4.1 (framework: 5.4.1, easyblocks: 5.4.1) on host node7.",
            "Running shell command in /b:\n\tpython t.py",
            "DEBUG Captured stdout: test_a (m.T) ...",
            "DEBUG Captured stdout: ok",
            "DEBUG Captured stdout: test_b (m.T) ...",
        )
    )
    assert (counts(parser.findings()), running(parser.findings())) == ({"passed": 1}, [("m", "test_b")])


def test_the_console_of_4_explains_a_failure_from_its_excerpt():
    parser = parse("""
        == building and installing a/1...
        == building...
        == FAILED: Installation ended unsuccessfully (build directory: /b): build failed (first 300 chars): cmd "make"
        a.c:2:25: error: x undeclared
        == Results of the build can be found in the log file(s) /tmp/a.log
    """)
    assert (parser.session.verdict, parser.findings().error) == ("failed", "a.c:2:25: error: x undeclared")


BEGIN = "== Temporary log file in case of crash /t/eb-a/easybuild-a.log"
BUILDING = "== processing EasyBuild easyconfig /e/a-1.eb\n== building and installing a/1...\n== testing..."
BUILT = f"{BUILDING}\n== COMPLETED: Installation ended successfully (took 1 secs)"
CLEANED = "== Build succeeded for 1 out of 1\n== Temporary log file(s) /t/eb-a/easybuild-a.log* have been removed."
MISSING = "ERROR: Missing dependencies: b/2"
SIGNAL = "WARNING: signal received (15), cleaning up locks (l)..."


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ([BEGIN, MISSING], "failed"),
        ([MISSING, BEGIN], "failed"),  # a file gets stderr first
        ([MISSING, BEGIN, MISSING, BEGIN], "failed"),
        ([BEGIN, BUILT, CLEANED, MISSING, BEGIN], "failed"),
        ([BEGIN, MISSING, BEGIN], None),
        ([MISSING, BEGIN, BEGIN, BUILT, CLEANED], "succeeded"),
        (["ERROR: pip's resolver had a conflict", BEGIN, BUILT, CLEANED], "succeeded"),
        ([BEGIN, BUILDING, "ERROR: test_a (m.T)", "== COMPLETED: Installation ended successfully"], "succeeded"),
        ([BEGIN, BUILT, "== Build succeeded for 1 out of 1", "== resolving dependencies ..."], None),
        ([SIGNAL, BEGIN, BUILDING], "cancelled"),
        ([BEGIN, BUILDING, SIGNAL, BEGIN, BUILDING], None),
        (["Usage: eb [options] easyconfig [...]", "eb: error: no such option: --robt"], "failed"),
        (["ERROR: Build did NOT complete successfully"], None),
    ],
)
def test_the_last_run_in_a_console_decides(lines, verdict):
    assert parse("\n".join(lines) + "\n").session.verdict == verdict


def test_an_error_after_the_last_step_that_easybuild_survives():
    ending = ["Starting package step", "Removing lock /l...", "ERROR EasyBuild encountered an error: no repository"]
    assert (
        parse(records(*START, *ending, "Closing log for application name a version 1")).session.verdict == "succeeded"
    )
