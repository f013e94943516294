"""Causes of failed tests, the line that explains a failed command, and Slurm's last word."""

import time

import pytest

from ebwatch.parsers.failures import group
from ebwatch.parsers.rules import HARMLESS, SURVIVED, load_rules, parse_rule
from tests.rig.parsing import counts, failures, parse, records, running

RULES = load_rules()
MAKE = "make: *** [Makefile:9: all] Error 2"
TIME_LIMIT = "slurmstepd: error: *** JOB 81 ON n07 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***"
SCANCEL = "slurmstepd-n07: error: *** JOB 81 ON n07 CANCELLED AT 2026-01-05T10:00:00 ***"
OOM = "slurmstepd: error: Detected 1 oom_kill event in StepId=81.batch. Some of the step tasks have been OOM Killed."
CONSOLE = "== building and installing zlib/1.3...\n== building...\n"


def each(rules):
    return pytest.mark.parametrize("rule", rules, ids=lambda rule: f"{rule.cause}-{RULES.all.index(rule)}")


def read(*lines, **options):
    return parse("".join(f"{line}\n" for line in lines).encode(), **options).findings()


def failing_test(*printed, raised="RuntimeError: Process 1 exited with error code 10"):
    return ["test_a (m.T) ... ", *printed, "ERROR", "=" * 70, "ERROR: test_a (m.T)", "-" * 70, raised]


@each(RULES.all)
def test_every_rule_has_an_example_and_advice(rule):
    assert rule.example and rule.advice


@each([rule for rule in RULES.for_commands if rule.cause not in (HARMLESS, SURVIVED)])
def test_example_explains_a_command(rule):
    assert RULES.match_command(rule.example).rule is rule
    assert read("gcc -Werror -c error.c", rule.example, MAKE).error == rule.example


@each([rule for rule in RULES.for_tests if rule.cause != HARMLESS])
def test_example_explains_a_test(rule):
    (one,) = read(*failing_test(raised=rule.example)).failures
    assert (one.failure.cause, one.failure.message, one.advice) == (rule.cause, rule.example, rule.advice)


@each([rule for rule in RULES.all if rule.cause == HARMLESS])
def test_harmless_example_would_mislead_without_its_rule(rule):
    others = type(RULES)([other for other in RULES.all if other is not rule])
    if rule.applies_to == "tests":
        lines = failing_test(raised=rule.example)
        assert failures(read(*lines)) == [("m", "test_a", "assertion")] != failures(read(*lines, rules=others))
    else:
        assert read(rule.example).error is None
        assert read(rule.example, rules=others).error


@pytest.mark.parametrize(
    "line",
    [
        "checking for error_at_line... yes",
        "checking whether ld says cannot find -lfoo... no",
        "./configure: line 9: warning: bison: command not found",
        "-- Performing Test HAS_WERROR_FORMAT - Failed",
        "-- Could NOT find MKL (missing: MKL_LIBRARIES)",
        "g++ -Werror=return-type -Wno-error=deprecated -o error.o -c src/error.cpp",
        "copying lib/error.py -> build/lib/error.py",
        "src/error.c:3:1: warning: 'error: ' is unused [-Wunused]",
        "src/error.c:3:1: note: in expansion of macro 'ERROR'",
        "grid.f90(3): warning #6843: A dummy argument is not given a value.",
        "make[1]: [Makefile:3: clean] Error 1 (ignored)",
        '    raise ImportError("No space left on device")',
        "   Compiling thiserror v1.0.40",
    ],
)
def test_harmless_lines_never_win(line):
    findings = read(line)
    assert (findings.error, findings.ending) == (None, None)


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        (["a.cu(3): error: first", "b.c:1:1: error: second"], "a.cu(3): error: first"),
        (["a.c:2:7: error: unused 'x' [-Werror=unused]"], "a.c:2:7: error: unused 'x' [-Werror=unused]"),
        (
            ["m.f90:3:9:", "", "    3 |   x = y", "      |       1", "Error: Symbol 'y' at (1) has no IMPLICIT type"],
            "m.f90:3:9: Error: Symbol 'y' at (1) has no IMPLICIT type",
        ),
        (
            ["error[E0308]: mismatched types", " --> src/lib.rs:4:5", "error: could not compile `a`"],
            "src/lib.rs:4:5: error[E0308]: mismatched types",
        ),
        (
            ["CMake Error at CMakeLists.txt:7 (message):", "  Could NOT find ZLIB", "Call Stack (most recent):"],
            "CMake Error at CMakeLists.txt:7 (message): Could NOT find ZLIB",
        ),
        (
            ["configure: error: in `/build':", "configure: error: no acceptable C compiler"],
            "configure: error: no acceptable C compiler",
        ),
        (
            ["a.c:(.text+0x5): undefined reference to `f'", "collect2: error: ld returned 1 exit status"],
            "a.c:(.text+0x5): undefined reference to `f'",
        ),
        (
            ["a.s:9: Error: unknown pseudo-op", "c++: fatal error: Killed signal terminated program cc1plus"],
            "c++: fatal error: Killed signal terminated program cc1plus",
        ),
        (["  error: subprocess-exited-with-error", "      a.c:1:1: error: oops"], "a.c:1:1: error: oops"),
    ],
)
def test_the_explaining_line(lines, error):
    assert read(*lines, MAKE).error == error


def test_a_cause_printed_during_the_test_beats_the_symptom():
    findings = read(*failing_test("Memory access fault by GPU node-1 on address 0x10."))
    assert failures(findings) == [("m", "test_a", "gpu-fault")]


def test_one_segfault_in_many_suites_is_one_group_with_advice():
    lines = []
    for number in range(19):
        suite = f"distributed/test_{number}"
        lines.append(f"Running {suite} ... [2026-01-05 10:00:00.000000]")
        if number % 2:
            lines.append(f"test_case{number} (__main__.T) ... Fatal Python error: Segmentation fault")
        lines.append(f"{suite} failed! Received signal: SIGSEGV")
    (only,) = group(read(*lines).failures)
    assert (only.count, len(only.suites), only.example.cause) == (19, 19, "crash")
    assert "NCCL" in only.advice[0]


def test_a_site_rule_comes_first():
    rules = load_rules((parse_rule({"cause": "licence", "contains": "FLEXlm", "fatal": True}),))
    findings = read("a.c:1:1: error: oops", "FLEXlm has no seat", rules=rules)
    assert (findings.error, findings.ending) == ("FLEXlm has no seat", "failed")


def test_a_site_rule_can_look_for_a_compiler_flag():
    rules = load_rules((parse_rule({"cause": "flag", "contains": "-Werror"}),))
    assert read("cc -Werror a.c", rules=rules).error == "cc -Werror a.c"


def test_fatal_must_be_a_boolean():
    with pytest.raises(ValueError, match="true or false"):
        parse_rule({"cause": "x", "contains": "x", "fatal": "yes"})


def test_a_log_that_stops_after_a_death_has_failed():
    missing = "ModuleNotFoundError: No module named 'a'"
    assert read(missing).ending == "failed"
    assert read("Fatal Python error: Aborted", *['  File "a.py", line 1 in f'] * 200).ending == "failed"
    assert read(missing, *["compiling"] * 100).ending is None
    assert read(missing, "test_a (m.T) ... ok").ending is None
    hanging = read("test_a (m.T) ... ", missing)
    assert (hanging.ending, running(hanging)) == (None, [("m", "test_a")])


def test_few_literals_and_no_slow_pattern():
    assert len({text for rule in RULES.for_commands if rule.cause != HARMLESS for text in rule.contains}) <= 27
    started = time.process_time()
    for rule in RULES.all:
        for unit in ("a", " ", "1", "a:1", "Error: ", "/", "+", "error: "):
            if rule.pattern:
                rule.pattern.search(unit * (20_000 // len(unit)))
    assert time.process_time() - started < 5


@pytest.mark.parametrize(("line", "state"), [(TIME_LIMIT, "failed"), (SCANCEL, "cancelled"), (OOM, "failed")])
def test_slurm_ends_a_log(line, state):
    findings = read("compiling", line)
    assert (findings.ending, findings.error) == (state, line)
    for before in (CONSOLE, CONSOLE + "half a li", records("Starting build step").decode()):
        parser = parse(f"{before}{line}\nWARNING: signal received (15), cleaning up locks (a)...\n")
        assert (parser.session.verdict, parser.findings().error) == (state, line)


def test_the_time_limit_names_the_test_that_was_running():
    findings = read(f"test_a (m.T) ... {TIME_LIMIT}")
    assert (counts(findings), failures(findings)) == ({"timed_out": 1}, [("m", "test_a", "timeout")])
    assert findings.failures[0].advice


def test_a_job_goes_on_after_one_of_its_steps():
    step = OOM.replace("batch", "0")
    assert read(step).ending == "failed"
    assert read(step, "test_a (m.T) ... ok").ending is None


def test_slurm_does_not_undo_an_installation():
    parser = parse(f"{CONSOLE}== COMPLETED: Installation ended successfully\n{TIME_LIMIT}\n")
    assert parser.session.verdict == "succeeded"
