"""However a log is cut, and whether or not runs of lines are skimmed, the parser ends in the same state."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebwatch.parsers.lines import MAX_LINE
from ebwatch.parsers.log import LogParser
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
