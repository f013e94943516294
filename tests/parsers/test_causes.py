"""The cause of a failed command is found by the structure of its output."""

import json
import random
from pathlib import Path

import pytest

from ebwatch.parsers.failures import CommandError
from ebwatch.parsers.rules import load_rules, parse_rule
from tests.rig.parsing import parse, records

CASES = sorted((Path(__file__).parent / "failure_cases").glob("*.log"))  # model-labelled
RULES = load_rules()
MAKE = "make: *** [Makefile:9: all] Error 2"
PROBE = "probe.c:1:10: fatal error: nothing.h: No such file or directory"
OTHER_WORK = [f"copying file{number}" for number in range(40)]
BUILDING = [f"[{number // 2:3}%] Building C object CMakeFiles/a.dir/b{number}.c.o" for number in range(150)]
BOX = "-" * 74


def failed(*lines, **options):
    """The findings of an EasyBuild log whose command printed these lines."""
    output = "\n".join(lines)
    log = records(
        "building and installing demo/1.0...",
        "Starting build step",
        "Running shell command in /build:\n\tmake",
        f"WARNING Shell command FAILED (exit code 2)\nOutput (stdout + stderr):\n{output}",
        "ERROR EasyBuild encountered an error: shell command 'make ...' failed with exit code 2 (at a.py:1 in f)",
        "FAILED: Installation ended unsuccessfully",
    )
    return parse(log, **options).findings()


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_shapes_of_public_reports(path):
    truth, parser = json.loads(path.with_suffix(".json").read_text()), parse(path.read_bytes())
    assert (parser.session.verdict or parser.findings().ending) == truth["state"]
    assert (truth["error_contains"] or "") in (parser.findings().error or "")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cargo-test", ["rounds"]),
        ("easystack-no-yaml", ["PyYAML", "the Python that runs eb"]),
        ("keep-going-main", ["'bin/a'", "'bin/b'", "'share'"]),
        ("m4-check", ["198.sysval"]),
        ("perl-tap", ["zz_bad"]),
        ("pip-check", ["mako 1.2.4 requires markupsafe"]),
        ("sanity-three-missing", ["'bin/a'", "'bin/b'", "'share'"]),
    ],
)
def test_real_easyblocks(shared_logs, name, words):
    cause = parse((shared_logs / "stack" / f"{name}.log").read_bytes()).findings().cause
    assert [one for one in words if one not in f"{cause.text} {cause.advice}"] == []


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ([PROBE, *OTHER_WORK, "ImportError: no mesh"], "ImportError: no mesh"),
        ([PROBE, "make: [Makefile:2: all] Error 1 (ignored)", "ld: cannot find a.o", MAKE], "ld: cannot find a.o"),
        ([PROBE, *OTHER_WORK, "make[1]: *** [Makefile:3: obj/probe.o] Error 1", MAKE], PROBE),
        ([PROBE, *BUILDING, "ld: cannot find a.o", MAKE], "ld: cannot find a.o"),
        (["In file included from a.c:1:", PROBE, *BUILDING, "make: *** [Makefile:3: a.c.o] Error 1"], PROBE),
        ([PROBE, "make[1]: *** [Makefile:3: a] Error 1", *OTHER_WORK, "KeyError: 'a'"], PROBE),
        ([PROBE, *["a.h:1:1: note: candidate", "    1 | int a;"] * 100, MAKE], PROBE),
        (["error: linking with `cc` failed", "  /bin/ld: cannot find -lz"], "/bin/ld: cannot find -lz"),
        (
            ["Error compiling Cython file:", "-" * 60, "...", "x = y", "-" * 60, "a.pyx:1:4: undeclared name: y"],
            "Error compiling Cython file: a.pyx:1:4: undeclared name: y",
        ),
        (
            ["Bootstrap comparison failure!", "gcc/tree.o differs", MAKE],
            "Bootstrap comparison failure! gcc/tree.o differs",
        ),
    ],
)
def test_the_fatal_error_wins(lines, error):
    findings = failed(*lines)
    assert (findings.error, findings.cause.is_guess) == (error, False)


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        (["make[1]: Entering directory '/a'", "gcc -O2 -c a.c", "Set MESH_HOME", MAKE], "Set MESH_HOME"),
        (["FAILED: a.c", "python gen.py", "the table is empty", "ninja: build stopped."], "the table is empty"),
        ([PROBE, *OTHER_WORK, "BLAS was not found"], "BLAS was not found"),
        (["no basis set", BOX, "Primary job  terminated normally, but", BOX], "no basis set"),
        (["starting", BOX, "The PML is absent.", BOX, MAKE], "The PML is absent."),
        (["  error: subprocess-exited-with-error", "      Set HDF5_DIR", "      [end of output]"], "Set HDF5_DIR"),
    ],
)
def test_the_last_words_are_a_guess(lines, error):
    findings = failed(*lines)
    assert (findings.error, findings.cause.is_guess, findings.cause.advice) == (error, True, None)


def test_nothing_is_guessed_of_a_command_that_may_yet_succeed():
    assert parse("BLAS was not found\n").findings().error is None


def test_the_excerpt_is_the_commands_own_output():
    excerpt = failed(*OTHER_WORK, PROBE, "compilation terminated.", MAKE).cause.excerpt
    assert excerpt[-4:] == (OTHER_WORK[-1], PROBE, "compilation terminated.", MAKE)


def test_a_message_keeps_its_lines_and_loses_the_call_stack():
    paths = [f"no file found at 'bin/tool{number}' in /apps/{'long/' * 20}demo" for number in range(15)]
    message = "\n".join(paths) + " (at a.py:1 in f)\nCallstack:\n\ta.py:1 in f"
    parser = parse(records("building and installing a/1...", f"ERROR Sanity check failed: {message}", "Closing log"))
    assert all(f"'bin/tool{number}'" in parser.findings().error for number in range(15))
    assert "sanity_check_paths" in parser.findings().cause.advice
    assert "\ta.py:1 in f" not in parser.tail(100)


def test_a_site_rule_takes_lines_around_its_match():
    rule = {"cause": "licence", "contains": "FLEXlm", "before": 1, "after": 5, "until": "^Bye", "only": "="}
    lines = ["user=a", "host=b", "FLEXlm refuses", "please wait", "seats=0", "Bye", "time=1"]
    assert failed(*lines, rules=load_rules((parse_rule(rule),))).error == "host=b FLEXlm refuses seats=0"


@pytest.mark.parametrize(("key", "value"), [("after", "3"), ("after", True), ("before", 31), ("until", "(")])
def test_a_wrong_key_is_named(key, value):
    with pytest.raises(ValueError, match=f"`{key}` of rule 'x'"):
        parse_rule({"cause": "x", "contains": "x", key: value})


@pytest.mark.parametrize("seed", range(40))
def test_blocks_of_plain_lines_count_as_each_of_their_lines(seed):
    choose = random.Random(seed)
    examples = [rule.example for rule in RULES.for_commands]
    by_line, by_block = CommandError(RULES), CommandError(RULES)
    for _ in range(choose.randrange(1, 6)):
        matching = choose.choice(examples)
        plain = choose.choices(["", "  indented", "a.f:1:2:", "it is not so", "x" * 3000], k=choose.randrange(90))
        assert not any(map(RULES.may_match, plain))
        for line in filter(None, [matching, *plain]):
            by_line.line(line, 0)
        by_block.line(matching, 0)
        by_block.skip("".join(f"{line}\n" for line in plain), 0)
        assert (by_block.cause(True), by_block.final_error(0)) == (by_line.cause(True), by_line.final_error(0))
