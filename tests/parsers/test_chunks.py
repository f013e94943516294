"""However a log is cut, and whether or not runs of lines are skimmed, the parser ends in the same state."""

import copy
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.logs import KINDS, OUTCOMES, write_log
from benchmarks.record import RECORDED
from ebwatch.parsers.format import all_formats
from ebwatch.parsers.lines import MAX_LINE, LineAssembler, pieces
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.output import OutputParser
from ebwatch.parsers.routine_reader import RoutineReader
from ebwatch.parsers.rules import load_rules, parse_rule
from tests.rig.parsing import SAMPLE_LOGS, counts, parse, records, running

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
LINES = [
    "test_a (m.T) ... ok",
    "test_b (m.T.test_b) ... ok",
    "test_c (m.T) ... skipped 'no GPU'",
    "test_d (m.T) ... skipped 'a' (m.T) ... skipped 'b'",
    "test_e (m.T) ... skipped 'x' (m.T) ... ok",
    "test_f (m.T) ... it's noise'",
    "test_g (m.T) ... FAIL",
    "test_h (m.T) ... ",
    "test_i (m.T)",
    "testing '",
    "ok",
    "",
    "Ran 3 tests in 0.1s",
    "OK",
    "Running test_nn ... [2021-06-28 11:04:48.747289]",
    "test_nn failed!",
    "test_x.py::T::test_a PASSED [0.01s]  [ 10%]",
    "test_x.py::T::test_a FAILED [0.01s]  [ 20%]",
    "test_x.py::T::test_b SKIPPED [0.01s] (no GPU)  [ 30%]",
    "\x1b[32mnaïve → 日本\x1b[0m\r",
    "12:00:01 test_j (m.T) ... ok",
    "== testing...",
]

PRINTED = [
    *(
        "/a/b.py:1: UserWarning: old",
        "  warnings.warn(x)",
        "Is ok ... ok",
        "Doc ... FAIL",
        "Doc ... skipped 'a ... ok'",
    ),
    *("ok", "ok ", "noiseok", "FAIL", "OK", "Ran 2 tests in 0.1s", "-" * 70, "", "expected failure", "skipped 'x'"),
    *("test_nn failed!", "Retrying...", "Got exit code -11", "Selected tests:", " test_nn", "Segmentation fault"),
    *("Running test_nn ... [2021-06-28 11:04:48.747289]", "Running test_x 1/2 ... [2021-06-28 11:04:49.747289]"),
    *(
        "== testing...",
        "  >> running command:",
        "12:00:01 ok",
        "[1/2] Building",
        "make: *** [all] Error 2",
        "x.c: error: y",
    ),
    *("[ RUN      ] A.b", "//a:b PASSED in 1s", "PASS: a", "..s. [ 10%]", "PASSED", "1 passed in 0.1s", "testing '"),
    *("=== test session starts ===", "collected 90 items", "=== FAILURES ===", "___ T.test_a ___", "E   boom"),
    *("--- Captured stdout call ---", "FAIL: test_a (m.T)", "ValueError: x", "setUpClass (m.T) ... skipped 'x'"),
    "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2021-06-28T11:04:48 DUE TO TIME LIMIT ***",
]
# The parts of a test's line. The first choice of each is the usual one.
UNITTEST = [
    ["", "  ", " ", "12:00:01 ", "[1,0]<stdout>:"],
    ["test_a", "test_b", "test_ok", "test_FAIL", "test_é", "test a", "check"],
    [" (m.T)", " (__main__.T.test_a)", " (m.T) (i=1)", " (m.<locals>.T)", " (test_nn.T)", ""],
    [" ... ", "\nDoc ... ", " ...", "... ", " ... test_b (m.T) ... "],
    [
        *("ok", "skipped 'a'", "expected failure", "FAIL", "ERROR", "unexpected success", 'skipped "it\'s"', ""),
        *("ok (0.002s)", "skip: why (0.1s)", "skipped 'a) ... ok'", "skipped 'a) ... ok", "x) ... skipped 'a'", "okok"),
        *(f"{line}\nok" for line in PRINTED),
        *(f"a warning\n{line}\nok" for line in PRINTED),
    ],
    ["", " ", "  ", " FAIL", "\r"],
]
PYTEST = [
    ["", " ", "12:00:01 ", "[gw0] [ 10%] PASSED "],
    ["test_x.py::", "a/test_y.py::", "test/test_nn.py::", "//a.py::", "test_x.py:"],
    ["T::test_a", "test_PASSED", "test_b[1-a]", "test_b[a] FAILED [b]", "test_b[a[0] b]", "test_é", "[a]", ""],
    [
        " PASSED",
        " SKIPPED",
        " XFAIL",
        " XPASS",
        " FAILED",
        " ERROR",
        " RERUN",
        " SUBPASS",
        " PASSEDx",
        " <- a.py PASSED",
        "",
    ],
    [
        " [ 10%]",
        "",
        " [0.01s] (FAILED)  [ 10%]",
        " (a) ... ok",
        " FAILED",
        " (a) ... skipped 'b'",
        " (test_nn failed!)",
    ],
    ["", " ", "\r"],
]

OTHER_COMMANDS = [
    *("depbase=`echo src/a.o | sed 's|[^/]*$|.deps/&|'`;\\", "mv -f .deps/a.Tpo .deps/a.Po"),
    *("/bin/sh ../libtool  --tag=CC   --mode=compile gcc -c a.c", "/usr/bin/ccache /usr/bin/g++  -DA -c a.cc"),
    *("/usr/bin/ar qc liba.a a.o", "/usr/bin/ranlib liba.a"),
]
ROUTINE = [
    *OTHER_COMMANDS,
    *(line for name in ("cmake", "ninja") for line in (RECORDED / f"{name}.txt").read_text("utf-8").splitlines()),
    *("gcc -O2 -c a.c", "libtool: compile:  gcc -c a.c", "  CC       a.o", "  [2/4] Building", "[ 99%] Built target a"),
    *("a.c:1:2: note: no quota", "                 from ../a.h:3,", "  123 |", "cd /a && cc --out-of-memory"),
]
UNUSUAL = [
    *(RECORDED / "cmake-error.txt").read_text("utf-8").splitlines(),
    *(
        "make[2]: *** Waiting for unfinished jobs....",
        "make[2]: [a] Error 1 (ignored)",
        "FAILED: a.o",
        "[04/4] Linking",
    ),
    *("ninja: build stopped: subcommand failed.", "make  check-TESTS", "/usr/bin/make -j2 check-TESTS", "      | "),
    *("cd /a && cc -Islurmstepd: error: Exceeded job memory limit", "a.f90:3:4:", "Error: Bad at (1)", "CMake Error:"),
    *("/usr/bin/ld: a.o: undefined reference to `b'", "12:00:01: warning: a.c", "12:00:01 [1/9] Building", "a\rb"),
    *PRINTED,
]


def tricky_build(rng):
    lines = [records('cmd "make" exited with exit code 1 and output:').decode().strip()] * (rng.random() < 0.2)
    for _ in range(rng.randrange(1, 8)):
        usual = [
            rng.choice(["[ 25%] Building", "[1/4] Building", "gcc -c b.c"]),
            *rng.sample(ROUTINE, rng.randint(1, 9)),
        ]
        lines += [*rng.choices(UNUSUAL, k=rng.randrange(3)), *rng.choices(usual, k=rng.choice([3, 20, 150]))]
    # A suite that fails without a test shows what was printed before.
    return "\n".join([*lines, *rng.choice([[], ["test_nn failed!"], rng.choices(UNUSUAL, k=2)]), ""]).encode()


def tricky_log(rng):
    shapes, oddness = rng.choice([[UNITTEST], [PYTEST], [UNITTEST, PYTEST]]), rng.choice([0.02, 0.1, 0.3])
    lines = [records('cmd "make check" exited with exit code 1 and output:').decode().strip()] * (rng.random() < 0.2)
    for _ in range(rng.randrange(1, 8)):
        shape = rng.choice(shapes)
        lines += rng.choices(PRINTED, k=rng.randrange(4))
        for _ in range(rng.randrange(20)):
            odds = (min(0.6, 5 * oddness) if len(part) > 10 else oddness for part in shape)
            lines.append("".join(rng.choice(part) if rng.random() < odd else part[0] for part, odd in zip(shape, odds)))
    return "\n".join([*lines, ""]).encode()


def state(parser):
    session = parser.session
    return parser.findings(), parser.tail(50), parser.fault, session.package.name, session.package.step, session.verdict


def parse_in_pieces(data, cuts, **options):
    parser, edges = LogParser(**options), sorted(cut % (len(data) + 1) for cut in cuts)
    for start, end in zip([0, *edges], [*edges, len(data)]):
        parser.feed(data[start:end])
        parser.findings()
    return parser


@pytest.mark.parametrize("path", sorted(SAMPLE_LOGS.glob("*.log")), ids=lambda path: path.name)
@settings(SEEDED, max_examples=12)
@given(cuts=st.lists(st.integers(0, 1 << 20), max_size=40))
def test_any_cuts_of_a_real_log_give_the_same_state(path, cuts):
    data = path.read_bytes()
    assert state(parse_in_pieces(data, cuts)) == state(parse(data, finish=False))


@settings(SEEDED, max_examples=400)
@given(
    runs=st.lists(st.tuples(st.sampled_from(LINES), st.integers(1, 6)), max_size=20),
    cuts=st.lists(st.integers(0, 5000), max_size=8),
)
def test_skimming_in_any_chunks_equals_reading_line_by_line(runs, cuts):
    data = "".join(f"{line}\n" * times for line, times in runs).encode()
    assert state(parse_in_pieces(data, cuts)) == state(parse(data, finish=False, skim=False))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("make_log", "logs"), [(tricky_log, 250), (tricky_build, 80)])
def test_skimming_tricky_lines_equals_reading_line_by_line(make_log, logs, seed):
    rng = random.Random(seed)
    for _ in range(logs):
        data = make_log(rng)
        skimmed = parse_in_pieces(data, [rng.randrange(1 << 20) for _ in range(rng.choice([0, 3, 30]))])
        plain = parse(data, finish=False, skim=False)
        assert plain.fault is None
        assert state(skimmed) == state(plain), data
        skimmed.finish()
        plain.finish()
        assert state(skimmed) == state(plain), data


@pytest.mark.parametrize("path", sorted([*SAMPLE_LOGS.glob("*.log"), *RECORDED.iterdir()]), ids=lambda path: path.name)
def test_other_formats_and_the_rules_miss_nothing_in_routine_lines(path, monkeypatch):
    usual = state(parse(path.read_bytes()))
    monkeypatch.setattr(RoutineReader, "line", lambda reader, line: False)
    assert state(parse(path.read_bytes())) == usual


def test_no_built_in_rule_is_about_a_routine_line():
    rules = load_rules()
    examples = [rule.example for rule in rules.for_commands if rule.example and "rror: " not in rule.example]
    routines = [routine for kind in all_formats() for routine in kind.routines.values()]
    for line in [*examples, *ROUTINE]:
        assert not (rules.may_match(line) and any(routine.matches(line) for routine in routines)), line


@pytest.mark.parametrize("first", ["gcc -c b.c", "[ 25%] Building", "[1/4] Building"])
def test_the_commands_of_automake_ccache_and_ar_are_passed_over_in_bulk(first, monkeypatch):
    read, real = [], OutputParser.line
    monkeypatch.setattr(OutputParser, "line", lambda parser, line: read.append(line) or real(parser, line))
    error = "/usr/bin/ranlib: liba.a: No space left on device"
    parser = parse("\n".join([first, *OTHER_COMMANDS * 50, error, "make: *** [all] Error 1", ""]))
    assert error in parser.findings().error
    assert len(read) < 10


@pytest.mark.parametrize("skim", [True, False])
def test_a_rule_of_the_site_sees_routine_lines(skim):
    rules = load_rules((parse_rule({"cause": "licence", "contains": "no seat"}),))
    parser, warning = LogParser(rules, skim=skim), "a.c:1:2: warning: no seat is free"
    parser.feed(f"[1/9] Building\n[2/9] Building\n[3/9] Building\n{warning}\n[4/9] Building\nFAILED: a.o\n".encode())
    assert warning in parser.findings().error


@pytest.mark.parametrize("was_summed_up", [False, True])
def test_finishing_a_copy_leaves_the_parser_free_to_go_on(was_summed_up):
    rng = random.Random(0)
    for _ in range(250):
        data = tricky_log(rng)
        cut = rng.randrange(len(data) + 1)
        parser = parse_in_pieces(data[:cut], [])
        if was_summed_up:  # then the two share their tallies
            parser.findings()
        twin = copy.deepcopy(parser)
        parser.feed(data[cut:])
        twin.finish()
        assert state(twin) == state(parse(data[:cut])), data
        assert state(parser) == state(parse(data, finish=False)), data


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_log_is_counted_exactly_and_few_of_its_lines_are_read(kind, tmp_path, monkeypatch):
    truth, read, real = write_log(kind, tmp_path / "log", 1), [], OutputParser.line
    monkeypatch.setattr(OutputParser, "line", lambda parser, line: read.append(line) or real(parser, line))
    tests = parse((tmp_path / "log").read_bytes(), finish=False).findings().tests
    assert [getattr(tests, outcome) for outcome in OUTCOMES] == [truth[outcome] for outcome in OUTCOMES]
    assert len(read) < truth["lines"] / 20


def test_findings_keep_the_objects_that_have_not_changed():
    parser = parse(f"{LINES[14]}\n{LINES[6]}\n{LINES[14].replace('_nn', '_x')}\n{LINES[0]}\n", finish=False)
    before = parser.findings()
    parser.feed(f"{LINES[0]}\n".encode())
    after = parser.findings()
    assert after.failures is before.failures
    assert after.suites[0] is before.suites[0]
    assert after.suites[1].tests.passed == 2
    parser.feed(b"noise\n")
    assert parser.findings().suites is after.suites


@pytest.mark.parametrize("length", [MAX_LINE - 1, MAX_LINE + 1, 3 * MAX_LINE])
@pytest.mark.parametrize("before", [1, 1500, 9000])
def test_a_long_line_is_clipped_alike_in_large_and_small_chunks(before, length):
    data = f"{LINES[0]}\n".encode() * before + b"".join(b"%7d," % n for n in range(length))[:length] + b"\n"
    whole, small = LineAssembler(), LineAssembler()
    expected = "".join(small.feed(data[at : at + 999]) for at in range(0, len(data), 999))
    assert "".join(map(whole.feed, pieces(data))) == expected


@pytest.mark.parametrize("odd", ["test_x (m.T)... skipped 'x'", "testing '"])
def test_a_run_that_ends_in_a_line_which_only_looks_plain(odd):
    data = f"{LINES[2]}\n{LINES[0]}\n{odd}\ntest_y\nend\n".encode()
    assert state(parse(data)) == state(parse(data, skim=False))


def test_an_exit_code_too_long_to_convert_is_no_fault():
    parse(records(f"Shell command FAILED (exit code {'9' * 5000})"))


def test_a_character_split_across_reads_stays_whole():
    data = "test_a (m.T) ... skipped 'naïve 日本'\n".encode()
    assert parse_in_pieces(data, range(len(data))).tail(1) == ["test_a (m.T) ... skipped 'naïve 日本'"]


def test_a_line_beyond_the_limit_keeps_its_name_and_verdict():
    data = b"test_a (m.T) ... " + b"x" * (10 * MAX_LINE) + b"ok\ntest_b (m.T) ... "
    for parser in (parse(data, finish=False), parse_in_pieces(data, range(0, len(data), 7919))):
        assert counts(parser.findings()) == {"passed": 1}
        assert running(parser.findings()) == [("m", "test_b")]
