"""What a command's output says of its progress."""

import pytest

from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.parsers.rules import load_rules

CURL_METER = [
    "  6 47.6M    6 2929k    0     0  2929k      0  0:00:16  0:00:01  0:00:15 2929k\r",
    "  6 47.6M    6 2929k    0     0   292k      0  0:02:47  0:00:10  0:02:37     0\r",
    "  6 47.6M    6 2929k    0     0  99980      0  0:08:20  0:00:30  0:07:50     0\r",
    "  6 47.6M    6 2929k    0     0   3333      0  4:10:01  0:15:00  3:55:01     0\r",
    "  6 47.6M    6 2929k    0     0    120      0   4d 19h  6:56:40   4d 12h     0\r",
    "  6 47.6M    6 2929k    0     0      0      0 --:--:--  9:56:40 --:--:--     0\r",
]


def counts(pieces, settled=1):
    """How often it was progress, and how often weak progress, after the first pieces."""
    output, seen = ParsedOutput(load_rules(())), []
    for piece in pieces:
        output.parser.feed(piece.encode())
        output.count_progress()
        seen.append((output.progress_count, output.weak_progress_count))
    return tuple(last - first for first, last in zip(seen[settled - 1], seen[-1]))


def lines(template):
    return [template.format(number) + "\n" for number in range(1, 42)]


@pytest.mark.parametrize(
    "template",
    [
        "Retrying in 5 s (attempt {0}/100)",
        "12:00:{0:02} waiting for job 0x{0:x}",
        "Continue? [y/n] {0}",
        "heartbeat {0}",
        "test 3: elapsed {0}",
        "12:00:{0:02} building for {0} s",
        "Fri Dec 25 12:00:{0:02} UTC 2026 no answer after 1m{0}s",
        "request 9f{0:04x}ab refused",
    ],
)
def test_a_line_that_only_waits_or_tells_the_time_is_no_progress(template):
    assert counts(lines(template)) == (0, 0)


@pytest.mark.parametrize(
    "template",
    ["case {0} passed", "image {0} of 99", "download {0}.5%", "ok {0} - connection reused", "ok {0} - retry again"],
)
def test_counting_things_done_is_progress(template):
    assert counts(lines(template)) == (40, 0)


@pytest.mark.parametrize(
    "template",
    ["step {0}: energy = -76.0{0}2", "Running test {0}", "latest {0}", ".", "poll {0}: mean 0.{0} error 1.{0}e-5"],
)
def test_other_numbers_are_weak_progress(template):
    assert counts(lines(template)) == (0, 40)


def test_a_meter_is_never_new_though_its_columns_change():
    assert counts(CURL_METER)[0] == 0


def test_an_old_result_is_not_counted_again_with_each_retry():
    assert counts(["ok\n", "ok\n", *lines("retry {0}")], settled=3) == (0, 0)


def test_a_repeated_line_caught_half_written_is_not_progress():
    line = "the server is not ready, code 17\n"
    assert counts([line, *line, *line]) == (0, 0)


def test_a_prompt_that_repeats_on_one_line_stops_being_progress():
    assert counts(["Overwrite? [y/n] "] * 99) == (0, 0)


@pytest.mark.parametrize("back", ["\b", "\r"])
def test_a_spinner_is_no_progress(back):
    assert counts([f"{mark}{back}" for mark in "|/-\\" * 100], settled=8) == (0, 0)


@pytest.mark.parametrize("marks", [".", "..s.F", "#"])
def test_a_row_of_dots_is_weak_progress(marks):
    assert sum(counts(["Running the suite ", *(marks * 900)[:900]])) == 900


@pytest.mark.parametrize("size", [128, 257])
def test_a_retry_is_no_progress_wherever_a_buffer_cuts_it(size):
    attempt = (
        "--2026-12-25 20:00:{0:02}--  (try:{0:2})  http://127.0.0.1:4455/a.tar.gz\n"
        "Connecting to 127.0.0.1:4455... connected.\nHTTP request sent, awaiting response... No data received.\n"
        "Retrying.\n"
    )
    text = "".join(attempt.format(number % 60) for number in range(400))
    assert counts([text[start : start + size] for start in range(0, len(text), size)], settled=4)[0] == 0
