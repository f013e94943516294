import os

import pytest

from ebwatch.follow.tail import FileTail


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "build.log"
    path.write_bytes(b"first\n")
    return path


@pytest.fixture
def tail(log):
    tail = FileTail(str(log))
    assert tail.read(100) == b"first\n"
    return tail


def test_only_what_is_new_is_read(log, tail):
    with log.open("ab") as file:
        file.write(b"sec")
    assert (tail.read(100), tail.read(100), tail.restarts) == (b"sec", b"", 0)


@pytest.mark.parametrize("text", [b"x\n", b"longer than before\n"])
def test_truncation_is_noticed_even_after_the_file_has_grown_again(log, tail, text):
    log.write_bytes(text)
    assert (tail.read(100), tail.restarts) == (text, 1)


def test_replacement_is_noticed_even_with_the_same_start(log, tail):
    log.with_suffix(".new").write_bytes(b"first\nsecond\n")
    log.with_suffix(".new").replace(log)
    assert (tail.read(100), tail.restarts) == (b"first\nsecond\n", 1)


def test_deletion(log, tail):
    log.unlink()
    assert (tail.read(100), tail.missing) == (b"", True)


def test_a_fifo_in_its_place_does_not_block(log, tail):
    log.unlink()
    os.mkfifo(log)
    assert tail.read(100) == b""
    assert "no longer a regular file" in tail.problem


def test_the_file_is_not_kept_open(log, tail):
    assert str(log) not in [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
