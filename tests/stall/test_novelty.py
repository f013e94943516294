import pytest

from ebwatch.parsers.repetition import RepeatDetector


def new_lines(lines):
    novelty = RepeatDetector()
    return sum(novelty.is_new([line], "") for line in lines)


@pytest.mark.parametrize(
    "template",
    [
        "Retrying in 5 s (attempt {0}/100)",
        "12:00:{0:02} waiting for job 0x{0:x}",
        "Continue? [y/n] {0}",
        "heartbeat {0}",
        "test 3: elapsed {0}",
        "latest {0}",
        "12:00:{0:02} building for {0} s",
    ],
)
def test_a_line_that_repeats_with_other_numbers_is_not_progress(template):
    assert new_lines(template.format(number) for number in range(20)) == 1


@pytest.mark.parametrize(
    "template", ["case {0} passed", "Running test {0}", "Compiling part{0}.c", "image {0} of 20", "download {0}.5%"]
)
def test_counting_things_done_is_progress(template):
    assert new_lines(template.format(number) for number in range(20)) == 20


def test_a_repeated_line_caught_half_written_is_not_progress():
    novelty, line = RepeatDetector(), "the server is not ready, code 17"
    novelty.is_new([line], "")
    assert not any(novelty.is_new([line], line[:length]) for length in range(1, len(line)))


def test_a_prompt_that_repeats_on_one_line_stops_being_progress():
    novelty = RepeatDetector()
    assert sum(novelty.is_new([], "Overwrite? [y/n] " * times) for times in range(1, 99)) == 1


def test_the_dots_of_a_test_runner_are_progress():
    novelty = RepeatDetector()
    assert all(novelty.is_new([], "." * dots) for dots in range(1, 900))
